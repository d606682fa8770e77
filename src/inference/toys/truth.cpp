#include "inference/toys/truth.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "inference/run/session.hpp"
#include "model/component_order.hpp"
#include "model/lowering/lower.hpp"
#include "model/mixture.hpp"
#include "options/parse_options.hpp"

namespace bellfit::inference {
namespace {

/// A true value may differ from the model's fix or from its equal, to show what that assumption does to the
/// fits. So the truth's formulas come from the model without either.
std::shared_ptr<const model::Layout> without_assumptions(model::Model model) {
  for (const int p : model.visible) {
    const model::Rule rule = model.rules[p];
    model.rules[p] = {.leader = p, .formula = rule.formula, .is_per_event = rule.is_per_event};
  }
  model.common.clear();
  model.kinships.clear();
  return model::lower(model);
}

/// Fills what was left out from the fixes and from equal parameters, and then applies the formulas.
void complete(std::vector<double>& truth, const model::Model& model, const model::Layout& unassuming) {
  for (const int p : model.visible) {
    const model::Rule& rule = model.rules[p];
    if (std::isnan(truth[p]))
      truth[p] = rule.formula ? 0 : rule.fixed ? rule.fixed->value : truth[rule.leader];
  }
  // A factor that multiplies a sum has a hidden copy in each further part.
  for (int p = 0; p < model.layout->parameter_count; ++p) {
    const model::Rule& rule = model.rules[p];
    if (std::ranges::count(model.visible, p) == 0 && rule.leader != p) truth[p] = truth[rule.leader];
  }
  model::fill_absent_amplitudes(*model.layout, math::Vector(truth.data()));
  for (int p = 0; p < unassuming.parameter_count; ++p) {
    if (unassuming.parameters[p].is_fixed() && unassuming.origins[p].group_column == model::kNone)
      truth[p] = unassuming.parameters[p].fixed_value;  // a formula of constants
  }
  model::complete_set(unassuming, model::HostMap(unassuming), math::Vector(truth.data()));
}

/// By the likelihood's own rule: a set is a model if it can be prepared for a group without events. Formulas
/// are checked further as they are tabulated.
bool is_model(std::vector<double> truth, const model::Layout& layout) {
  for (const model::Component& component : std::span(layout.components, layout.component_count)) {
    if (std::isnan(truth[component.amplitude()])) return false;
  }
  std::vector<double> no_events(model::Summary::size(layout.columns));
  const model::Summary summary(no_events.data(), 0, layout.columns);
  std::vector<double> constants(layout.constant_count);
  model::prepare_set({layout, layout, summary, summary}, math::Vector(truth.data()),
                     math::Vector(constants.data()), /*extras=*/false);
  return model::route_of(math::Vector(constants.data())) != model::Route::kNoModel;
}

/// A fit leaves empty what an empty component, an infinite factor or a width of 0 has made meaningless.
bool is_needed(std::span<const double> truth, const model::Layout& layout, int p) {
  const model::Parameter& parameter = layout.parameters[p];
  if (p >= layout.component_parameter_count) return true;
  if (parameter.role == model::Role::kCorrelation)
    return truth[parameter.partner] * truth[parameter.other_partner] != 0;
  if (parameter.role == model::Role::kFactor && parameter.partner != model::kNone &&
      std::isinf(truth[parameter.partner]))
    return false;
  return truth[layout.components[parameter.component].amplitude()] != 0;
}

/// Of the factor that a parameter belongs to.
std::int64_t bounded_columns_of(const model::Model& model, int p) {
  const model::Layout& layout = *model.layout;
  const model::Factor* own = nullptr;
  for (const model::Factor& factor : model.forms[layout.parameters[p].component].factors)
    own = factor.first <= p ? &factor : own;
  return std::ranges::count_if(std::span(layout.window.column, layout.window.count), [&](int c) {
    return own != nullptr && std::ranges::count(own->columns, c) > 0;
  });
}

void check_truth(const std::vector<double>& truth, const model::Model& model) {
  const model::Layout& layout = *model.layout;
  std::vector<std::string> missing;
  bool lacks_needed = false;
  for (const int p : model.visible) {
    const std::string& name = model.parameter_names[p];
    const model::Role role = layout.parameters[p].role;
    if (std::isnan(truth[p]) && model.rules[p].leader == p && !model.rules[p].formula && !model.is_guest(p)) {
      missing.push_back(name);
      lacks_needed |= layout.has_formula_shapes() && is_needed(truth, layout, p);
    }
    if (role == model::Role::kAmplitude && truth[p] < 0) {
      throw InputError(
          fmt::format("the true {} is {}, but events can only be drawn if it is 0 or more", name, truth[p]));
    }
    if (role == model::Role::kCorrelation && bounded_columns_of(model, p) > 2 && truth[p] != 0) {
      throw InputError(fmt::format("the true {} must be 0, as --window bounds more than two columns", name));
    }
  }
  if (!lacks_needed && is_model(truth, layout)) return;
  if (!missing.empty()) {
    throw InputError(fmt::format("there is no true value for {}; give --true NAME=V or --true-from FIT.csv",
                                 fmt::join(missing, ", ")));
  }
  throw InputError(
      "the true values are no model: each sigma must be above 0, the correlations must form a positive "
      "definite "
      "matrix, and the fractions must add up to at most 1");
}

}  // namespace

model::Observables observables_of(const SimulationOptions& options) {
  const ErrorPool& pool = options.error_pool;
  const bool is_binned = !options.binned.empty();
  if (is_binned && (!pool.errors.empty() || !pool.covariates.empty()))
    throw InputError("bins have no errors and no covariates; leave out --errors-from or --binned");
  return {.names = options.columns,
          .window = options.window,
          .errors = !pool.errors.empty(),
          .correlations = !pool.correlations.empty(),
          .weighting = is_binned ? Weighting::kCounts : Weighting::kNone,
          .excluded = options.excluded,
          .table_columns = pool.covariate_names,
          .has_errors = pool.has_errors,
          .covariates = pool.covariate_names,
          .measure = is_binned ? model::Measure::kBins : model::Measure::kEvents};
}

void check_drawable(const model::Model& model) {
  if (model.count) throw InputError("events are drawn from one model; give --model one count, not a range");
  if (const auto label = open_ended_component(model)) {
    throw InputError(
        fmt::format("'{}' has no range to draw from; give each column a --window NAME=LO:HI", *label));
  }
}

model::Model model_to_draw(const SimulationOptions& options) {
  model::Model model = model::make_model(options::parse_model(options.model), observables_of(options));
  check_drawable(model);
  return model;
}

TruthReader::TruthReader(const model::Model& model)
    : model_(model), unassuming_(without_assumptions(model)) {}

std::vector<double> TruthReader::read(std::span<const NamedValue> given) const {
  std::vector<double> truth(model_.layout->parameter_count, math::kNaN);
  for (const auto& [name, value] : given) {
    const std::string context = fmt::format("--true {}={}", name, value);
    const int parameter = model_.find(name, context);
    const bool may_be_infinite = model_.layout->parameters[parameter].role == model::Role::kFactor;
    if (std::isnan(value) || (std::isinf(value) && !may_be_infinite))
      throw InputError(context + ": expected a finite number");
    if (model_.rules[parameter].formula)
      throw InputError(fmt::format("{}: --tie makes it {}; give what that uses instead", context,
                                   model_.rules[parameter].tie));
    truth[parameter] = value;
  }
  for (const int p : model_.visible) {
    double& leader = truth[model_.rules[p].leader];
    if (std::isnan(leader)) leader = truth[p];
  }
  return truth;
}

std::vector<double> TruthReader::completed(std::vector<double> truth) const {
  complete(truth, model_, *unassuming_);
  check_truth(truth, model_);
  return truth;
}

std::vector<double> TruthReader::with_derived(std::vector<double> truth, double events) const {
  const model::Layout& layout = *unassuming_;
  if (layout.derived_count == 0) return truth;
  model::GroupFacts facts;
  facts.events = events;
  std::ranges::copy(layout.bounds, facts.extent);
  const model::HostMap map(layout);
  map.run(model::Program::kDerived, math::Vector(truth.data()), &facts);
  for (int p = layout.parameter_count; p < layout.result_count(); ++p)
    truth.push_back(map.value(layout.formula_of(p)));
  return truth;
}

std::vector<double> in_order_of_fits(std::span<const double> truth, const model::Layout& layout) {
  const model::ComponentOrder order(layout, truth, [](int) { return 0.0; });
  std::vector<double> ordered(truth.size());
  for (int p = 0; p < layout.parameter_count; ++p) ordered[p] = truth[order.source(p)];
  return ordered;
}

}  // namespace bellfit::inference
