#include "inference/fit/fit_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "inference/checks/goodness_of_fit.hpp"
#include "text/option_text.hpp"

namespace bellfit::inference {
namespace {

/// Half the chi-square quantile for one degree of freedom, which is x^2 where erf(x) is the level.
double drop_for(double level) {
  Interval bracket{0, 7};
  for (int halving = 0; halving < 100; ++halving) {
    const double middle = (bracket.lo + bracket.hi) / 2;
    (std::erfc(middle) > 1 - level ? bracket.lo : bracket.hi) = middle;
  }
  return bracket.hi * bracket.hi;
}

double interval_drop(const FitOptions& options, Weighting weighting) {
  if (options.level && !(*options.level > 0 && *options.level < 1)) {
    throw InputError(
        fmt::format("--level {}: expected a probability between 0 and 1, such as 0.9", *options.level));
  }
  if (options.level && !options.intervals)
    throw InputError("--level is that of the intervals; add --intervals");
  if (!options.intervals) return 0;
  if (weighting == Weighting::kWeights) {
    throw InputError(
        "--intervals cannot be used with --weights, as a weighted log L has no absolute scale. Use the _err "
        "columns, which are corrected, or --counts if the weights are numbers of events");
  }
  return options.level ? drop_for(*options.level) : 0.5;
}

/// Whether the term can be taken out of the model and leave the rest as it is.
bool is_removable(const model::Model& model, std::size_t term) {
  const model::Layout& layout = *model.layout;
  const int variable = layout.parameters[layout.terms[term]].variable;
  return layout.term_count > 1 && variable != model::kNone && layout.variables[variable].copies == 1 &&
         !model.is_used_in_tie(layout.terms[term]);
}

std::string tested_label(const model::Model& model, const std::string& wanted) {
  if (wanted.empty()) return wanted;
  const std::string context = "--significance " + wanted;
  const std::size_t component = text::find_name(wanted, model.labels, "component", context);
  if (is_removable(model, component)) return model.labels[component];
  throw InputError(
      context +
      ": this compares the model with and without the component, so it needs another component, and a "
      "yield or fraction that is neither fixed nor tied");
}

}  // namespace

engine::FitPlan search_plan(const model::Model& model, const StartOptions& search) {
  constexpr std::size_t kMostFree = 200;
  constexpr int kMostStarts = 100'000;
  // In a joint fit, the limit holds for the common variables and for a sample's own.
  const std::size_t own = model.free_parameters().size() - model.common.size();
  if (const std::size_t free = std::max(own, model.common.size()); free > kMostFree) {
    throw InputError(
        fmt::format("the model has {} free parameters, but a fit takes at most {}. Use fewer components or "
                    "columns, or --covariance diag or tied",
                    free, kMostFree));
  }
  if (search.starts < 0 || search.starts > kMostStarts) {
    throw InputError(fmt::format("--starts {}: expected 1 to {}", search.starts, kMostStarts));
  }
  return {.starts = search.starts, .seed = search.seed};
}

std::vector<engine::FitPlan> fit_plans(std::span<const model::Model> models, const FitOptions& options) {
  const model::Layout& largest = *models.back().layout;
  if (models.back().count && models.size() > 1 && largest.weighting == Weighting::kWeights) {
    throw InputError(
        "--model chooses among a range of counts by bic, which --weights leave undefined; give one count");
  }
  if (options.gof && largest.columns > kMostGoodnessColumns) {
    throw InputError(
        fmt::format("--gof bins the events, which works for one or two columns, not {}", largest.columns));
  }
  const double drop = interval_drop(options, largest.weighting);
  const std::string label = tested_label(models.back(), options.significance);

  std::vector<engine::FitPlan> plans;
  for (const model::Model& model : models) {
    engine::FitPlan& plan = plans.emplace_back(search_plan(model, options.search));
    plan.interval_drop = drop;
    plan.covariances = options.covariances;
    const std::size_t component = std::ranges::find(model.labels, label) - model.labels.begin();
    if (component < model.labels.size() && is_removable(model, component)) {
      plan.significance_of = static_cast<int>(component);
    }
  }
  return plans;
}

}  // namespace bellfit::inference
