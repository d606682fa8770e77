#include "inference/toys/truth.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "engine/backend.hpp"
#include "inference/run/session.hpp"
#include "text/option_text.hpp"

namespace bellfit::inference {
namespace {

/// Fills what was left out from the fixes, and from the parameters that it is tied with.
void complete(std::vector<double>& truth, const model::Model& model) {
  for (std::size_t p = 0; p < truth.size(); ++p) {
    double& leader = truth[model.rules[p].leader];
    if (std::isnan(leader)) leader = truth[p];
  }
  for (std::size_t p = 0; p < truth.size(); ++p) {
    if (std::isnan(truth[p])) truth[p] = model.rules[p].fixed.value_or(truth[model.rules[p].leader]);
  }
}

/// By the likelihood's own rule: with no events, log L is finite just where the parameters are a model.
bool is_model(std::span<const double> truth, const model::Model& model) {
  const double unused = 0;
  const std::int64_t starts[] = {0, 0};
  engine::EventViews no_events;
  no_events.values.assign(model.layout->columns, &unused);
  if (model.layout->errors) no_events.errors = no_events.values;
  no_events.group_starts = starts;
  engine::Sets set;
  set.sets = {0, 1};
  for (const double value : truth) set.sources.emplace_back().constant = value;

  const DeviceGuard guard(Device::cpu());
  const auto backend = engine::make_backend(Device::cpu(), 1);
  backend->load(no_events);
  double log_likelihood = 0;
  backend->evaluate(model.layout, set, Precision::kDouble, {&log_likelihood});
  return std::isfinite(log_likelihood);
}

void check_truth(std::span<const double> truth, const model::Model& model) {
  const model::Layout& layout = *model.layout;
  std::vector<std::string> missing;
  for (int p = 0; p < std::ssize(truth); ++p) {
    const std::string& name = model.parameter_names[p];
    const model::Role role = layout.parameters[p].role;
    if (std::isnan(truth[p]) && model.rules[p].leader == p) missing.push_back(name);
    if (role == model::Role::kAmplitude && truth[p] < 0) {
      throw InputError(
          fmt::format("the true {} is {}, but events can only be drawn if it is 0 or more", name, truth[p]));
    }
    if (role == model::Role::kCorrelation && layout.window.count > 2 && truth[p] != 0) {
      throw InputError(fmt::format("the true {} must be 0, as --window bounds more than two columns", name));
    }
  }
  if (is_model(truth, model)) return;
  if (!missing.empty()) {
    throw InputError(fmt::format("there is no true value for {}; give --true NAME=V or --true-from FIT.csv",
                                 fmt::join(missing, ", ")));
  }
  throw InputError(
      "the true values are no model: each sigma must be above 0, the correlations must form a positive "
      "definite "
      "matrix, and the fractions must add up to at most 1");
}

/// What fits sort a Gaussian by: its first mean or, if it is labelled, its volume. Empty ones come last.
double sort_key(const model::Layout& layout, int k, std::span<const double> values) {
  const model::Component& component = layout.components[k];
  const int columns = layout.columns;
  if (values[component.amplitude()] == 0) return math::kInfinity;
  if (!layout.identities[k].labelled) return values[component.first];
  double volume = 1;
  for (int column = 0; column < columns; ++column) volume *= values[component.first + columns + column];
  return volume;
}

}  // namespace

model::Model model_to_draw(const SimulationOptions& options) {
  const ErrorPool& pool = options.error_pool;
  model::Model model = model::make_model(
      options.model, {options.columns, options.window, !pool.errors.empty(), !pool.correlations.empty()});
  if (model.count) throw InputError("events are drawn from one model; give --model one count, not a range");
  if (const auto label = open_ended_component(model)) {
    throw InputError(
        fmt::format("'{}' has no range to draw from; give each column a --window NAME=LO:HI", *label));
  }
  return model;
}

std::vector<double> read_truth(const SimulationOptions& options, const model::Model& model) {
  std::vector<double> truth(model.layout->visible_count(), math::kNaN);
  for (const std::string& option : options.truth) {
    const std::string context = "--true " + option;
    const text::Assignment assignment = text::parse_assignment(option, "NAME=V", context);
    truth[model.find(assignment.name, context)] = text::parse_number(assignment.value, context);
  }
  complete(truth, model);
  check_truth(truth, model);
  return truth;
}

std::vector<double> in_order_of_fits(std::vector<double> truth, const model::Layout& layout) {
  const std::span components(layout.components, layout.component_count);
  if (!layout.extended) {
    double rest = 1;
    for (const model::Component& component : components.first(components.size() - 1))
      rest -= truth[component.amplitude()];
    truth.push_back(rest);
  }
  for (int a = 0; a < layout.component_count; ++a) {
    const int kind = layout.identities[a].kind;
    for (int b = a + 1; b < layout.component_count && kind != model::kNone; ++b) {
      if (layout.identities[b].kind != kind || !(sort_key(layout, b, truth) < sort_key(layout, a, truth)))
        continue;
      std::swap_ranges(truth.begin() + components[a].first, truth.begin() + components[a].amplitude() + 1,
                       truth.begin() + components[b].first);
    }
  }
  truth.resize(layout.visible_count());
  return truth;
}

}  // namespace bellfit::inference
