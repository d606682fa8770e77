#include "plot/fit_legend.hpp"

#include <fmt/format.h>

#include <numeric>

#include "plot/numbers.hpp"
#include "plot/projection.hpp"
#include "text/messages.hpp"

namespace bellfit::plot {
namespace {

constexpr int kMostValues = 30;

std::string_view status_in_words(Status status) {
  constexpr std::string_view kWords[] = {"ok", "at a limit", "singular", "too few", "not converged"};
  return kWords[static_cast<int>(status)];
}

std::int64_t event_count(const FittedGroup& group) {
  const auto counts = group.events.weights;
  if (group.model.layout->weighting != Weighting::kCounts && group.events.bins.empty())
    return group.events.size();
  return std::llround(std::reduce(counts.begin(), counts.end()));
}

std::string p_value_text(double p_value) {
  if (p_value > 0.99) return "> 0.99";
  return p_value < 1e-12 ? "< " + number_text(1e-12) : number_text(p_value, 2);
}

/// Where there are too many, correlations give way first, and then the last components.
void add_values(Legend& legend, const FittedGroup& group) {
  const model::Layout& layout = *group.model.layout;
  const std::vector<int> all = group.model.shown();
  const bool crowded = all.size() > kMostValues;
  int shown = 0;
  for (const int index : all) {
    const model::Parameter* parameter = index < layout.parameter_count ? &layout.parameters[index] : nullptr;
    if (shown == kMostValues ||
        (crowded && parameter != nullptr && parameter->role == model::Role::kCorrelation))
      continue;
    legend.value(group.model.parameter_names[index],
                 measurement_text(group.values[index], group.errors[index]) +
                     (parameter != nullptr && parameter->is_fixed() ? " (fixed)" : ""));
    ++shown;
  }
  if (crowded) legend.note(fmt::format("and {} more", all.size() - shown));
}

}  // namespace

void add_keys(Legend& legend, const model::Model& model) {
  if (model.layout->is_binned() && model.layout->columns == 2) return;  // An image has keys of its own.
  legend.marker({kInk, 5.5}, "data");
  legend.line(kModelPen, "model");
  if (model.labels.size() > 1) {
    for (std::size_t index = 0; index < model.labels.size(); ++index)
      legend.line(component_pen(index), model.labels[index]);
  }
  if (model.layout->columns > 1 && !model.layout->has_formula_shapes())
    legend.note(model.layout->errors ? "ellipses: 1σ and 2σ, without the errors" : "ellipses: 1σ and 2σ");
}

void add_results(Legend& legend, const FittedGroup& group) {
  add_values(legend, group);
  legend.gap();
  legend.value("events", std::to_string(event_count(group)));
  if (group.status != Status::kOk) legend.value("status", std::string(status_in_words(group.status)));
  if (std::isnan(group.goodness.p_value)) return;
  legend.value("χ² / ndf", fmt::format("{:.1f} / {}", group.goodness.chi2, group.goodness.ndf));
  legend.value("p-value", p_value_text(group.goodness.p_value));
}

std::string caption_of(const FittedGroup& group) {
  std::string caption = text::counted(event_count(group), "event");
  if (group.status != Status::kOk) caption += fmt::format(", {}", status_in_words(group.status));
  if (!std::isnan(group.goodness.p_value)) caption += ", p-value " + p_value_text(group.goodness.p_value);
  return caption;
}

}  // namespace bellfit::plot
