#include "inference/checks/small_moves.hpp"

#include <algorithm>
#include <vector>

#include "model/complete_set.hpp"

namespace bellfit::inference {
namespace {

/// A change of a parameter that is small against what it takes to change the model.
double small_step(const Expectation& fit, int index) {
  const model::Parameter& parameter = fit.layout().parameters[index];
  const double value = fit.parameters()[index];
  switch (parameter.role) {
    case model::Role::kLocation:
    case model::Role::kWidth:
      if (!fit.is_peak(parameter.component, parameter.column)) return kRelativeStep * std::abs(value);
      return std::max(kRelativeStep * fit.observed_width(parameter.component, parameter.column),
                      1e-15 * std::abs(value));
    case model::Role::kCorrelation:
      return -std::copysign(kRelativeStep * (1 - std::abs(value)), value);
    case model::Role::kSlope:
      return kRelativeStep / (fit.extent()[parameter.column].hi - fit.extent()[parameter.column].lo);
    case model::Role::kShare:
      return kRelativeStep * std::min(value, 1 - value);
    default:
      return kRelativeStep * std::abs(value);
  }
}

/// The same for a --parameter, which has no scale but that of what it moves. `map` has its derivatives at the
/// fit.
double small_step_through(const model::ParameterMap& map, const Expectation& fit, int variable,
                          std::int64_t group) {
  const model::Layout& layout = fit.layout();
  double step = math::kInfinity;
  map.each_slope(variable, [&](int p, double slope) {
    const double own = p < layout.component_parameter_count ? std::abs(small_step(fit, p) / slope) : 0;
    if (own > 0) step = std::min(step, own);
  });
  for (const model::Constraint& constraint : std::span(layout.constraints, layout.constraint_count)) {
    if (layout.parameters[constraint.parameter].variable == variable)
      step = std::min(step, kRelativeStep * layout.value_for(group, constraint.deviation));
  }
  return std::isfinite(step) ? step : 0;
}

/// Scales the free fractions so that all fractions add up to 1 again.
void restore_fractions(const model::Layout& layout, std::vector<double>& parameters) {
  double fixed = 0;
  double free = 0;
  const auto is_free = [&](int index) { return layout.parameters[index].variable != model::kNone; };
  const std::span terms(layout.terms, layout.term_count);
  for (const int fraction : terms) (is_free(fraction) ? free : fixed) += parameters[fraction];
  for (const int fraction : terms) {
    if (is_free(fraction)) parameters[fraction] *= (1 - fixed) / free;
  }
}

}  // namespace

Expectation with_variable_moved(const Expectation& fit, int variable, std::int64_t group) {
  const model::Layout& layout = fit.layout();
  std::vector<double> parameters(fit.parameters().begin(), fit.parameters().end());
  const math::Vector set(parameters.data());
  const model::HostMap map(layout);
  map.run(model::Program::kDerivatives, set);
  const int own = layout.variables[variable].parameter;
  const double step = layout.parameters[own].role == model::Role::kPlain
                          ? small_step_through(map, fit, variable, group)
                          : small_step(fit, own);
  model::each_copy(layout, variable, [&](int p) { parameters[p] += step; });
  if (layout.balances_fractions) restore_fractions(layout, parameters);
  map.apply(set);
  model::settle_vanished_amplitudes(layout, set);
  return fit.with(parameters);
}

bool can_move(const Expectation& fit, int variable) {
  const Interval limits = fit.layout().limits[variable];
  const double value = fit.parameters()[fit.layout().variables[variable].parameter];
  return limits.lo < value && value < limits.hi;
}

}  // namespace bellfit::inference
