#pragma once

// How each variable moves from the point: its chart, its scale, and how far it may go.

#include "optimise/formula_terms.hpp"

namespace bellfit::optimise {

/// Whether variable j moves in that chart. The test of its role is redundant, but where the structure is
/// known it lets the compiler leave out the other charts.
BELLFIT_INLINE bool has_chart(const Problem& problem, int j, Chart chart) {
  if (problem.chart()[j] != chart) return false;
  const Role role = problem.parameter_of(j).role;
  return role == (chart == kPulled ? Role::kLocation
                  : chart == kTanh ? Role::kCorrelation
                                   : Role::kWidth) ||
         ((role == Role::kFactor || role == Role::kScale) && chart == kLogarithm);
}

/// The variable of a location's width, or kNone.
BELLFIT_HD inline int width_variable(const Problem& problem, int j) {
  const int width = problem.parameter_of(j).partner;
  return width == kNone ? kNone : problem.structure.parameters[width].variable;
}

/// A location's chart depends on its width's, so widths come first.
BELLFIT_HD inline Chart choose_chart(const Problem& problem, int j) {
  constexpr double kLogarithmicErrors = 2;  // A narrower width must be able to reach 0.
  const model::Parameter& parameter = problem.parameter_of(j);
  if (problem.is_held(j)) return kLinear;
  switch (parameter.role) {
    case Role::kWidth:
      if (is_cut(problem, problem.place_of(j))) return kPrecision;
      return problem.value(j) > kLogarithmicErrors * problem.blur_of(problem.place_of(j)) ? kLogarithm
                                                                                          : kLinear;
    case Role::kLocation: {
      const int width = width_variable(problem, j);
      const bool is_loose =
          problem.limits(j).lo == -math::kInfinity && problem.limits(j).hi == math::kInfinity;
      return is_loose && width != kNone && problem.chart()[width] == kPrecision ? kPulled : kLinear;
    }
    case Role::kCorrelation:
      return problem.structure.errors ? kLinear : kTanh;
    case Role::kFactor:
    case Role::kScale:
      return kLogarithm;
    default:
      return kLinear;
  }
}

/// The step that takes a variable to `value`; infinite if its chart never gets there.
BELLFIT_HD inline double step_to(const Problem& problem, int j, double value) {
  const double from = problem.value(j);
  if (has_chart(problem, j, kLogarithm)) {
    if (std::isinf(value) || value == 0 || (value < 0) != (from < 0))
      return std::copysign(math::kInfinity, value - from);
    return from * std::log(value / from);
  }
  if (has_chart(problem, j, kTanh)) {
    if (std::abs(value) >= 1) return value * math::kInfinity;
    return (std::atanh(value) - std::atanh(from)) * problem.scale()[j];
  }
  return has_chart(problem, j, kPrecision) ? from / 2 * (1 - math::square(from / value)) : value - from;
}

/// The value after `share` of the planned step. A step to a bound ends exactly on it.
BELLFIT_HD inline double value_after(const Problem& problem, int j, double share) {
  const Interval bounds = problem.limits(j);
  const double from = problem.value(j);
  const double step = share * problem.step()[j];
  if (step == 0) return from;
  if (step <= problem.lowest_step()[j] && step <= step_to(problem, j, bounds.lo)) return bounds.lo;
  if (step >= problem.highest_step()[j] && step >= step_to(problem, j, bounds.hi)) return bounds.hi;
  double value = from + step;
  if (has_chart(problem, j, kLogarithm)) value = from * std::exp(step / from);
  if (has_chart(problem, j, kTanh)) value = std::tanh(std::atanh(from) + step / problem.scale()[j]);
  if (has_chart(problem, j, kPrecision)) value = from / std::sqrt(1 - 2 * step / from);
  if (has_chart(problem, j, kPulled)) {
    const int width = width_variable(problem, j);
    value = from + step / (1 - 2 * share * problem.step()[width] / problem.value(width));
  }
  return math::clamp(value, bounds.lo, bounds.hi);
}

/// The variable's bounds, and tighter ones where a single step should not go all the way.
BELLFIT_HD inline void limit_step(const Problem& problem, int j) {
  constexpr double kLongestCurvedStep = 2;  // in scales
  constexpr double kLongestPrecisionStep =
      0.42;  // of the width, which then grows 2.5 times; at 0.5 it is infinite
  constexpr double kWayToFullCorrelation = 0.99;
  constexpr double kWayToNoWidth =
      0.9;  // At 0, its correlations could no longer turn to the sign that lets it grow.
  const model::Parameter& parameter = problem.parameter_of(j);
  const double value = problem.value(j);
  double lo = -math::kInfinity;
  double hi = math::kInfinity;
  if (parameter.role == Role::kFactor && std::isinf(value)) {
    problem.lowest_step()[j] = problem.highest_step()[j] = 0;
    return;
  }
  if (has_chart(problem, j, kLogarithm) || has_chart(problem, j, kTanh)) {
    lo = -(hi = kLongestCurvedStep * problem.scale()[j]);
  } else if (has_chart(problem, j, kPrecision)) {
    hi = kLongestPrecisionStep * value;
  } else if (parameter.role == Role::kCorrelation) {
    lo = -kWayToFullCorrelation * (1 + value);
    hi = kWayToFullCorrelation * (1 - value);
  } else if (parameter.is_coupled) {
    lo = -kWayToNoWidth * value;
  } else if (parameter.role == Role::kAmplitude &&
             problem.place_of(j) < problem.structure.component_parameter_count &&
             must_fade_slowly(problem, parameter.component)) {
    lo = (kKeptOfAmplitude - 1) * value;
  }
  problem.lowest_step()[j] = math::max(lo, step_to(problem, j, problem.limits(j).lo));
  problem.highest_step()[j] = math::min(hi, step_to(problem, j, problem.limits(j).hi));
}

/// The chain rule's second term: the gradient times the chart's own curvature.
BELLFIT_HD inline void bend_hessian(const Problem& problem, int j) {
  const double slope = problem.gradient()[j];
  const double value = problem.value(j);
  if (has_chart(problem, j, kLogarithm)) problem.hessian()(j, j) -= slope / value;
  if (has_chart(problem, j, kTanh)) problem.hessian()(j, j) += 2 * value * slope / problem.scale()[j];
  if (has_chart(problem, j, kPrecision)) problem.hessian()(j, j) -= 3 * slope / value;
  if (has_chart(problem, j, kPulled)) {
    const int width = width_variable(problem, j);
    problem.hessian().add_symmetric(j, width, -2 * slope / problem.value(width));
  }
}

BELLFIT_INLINE bool is_constrained(const Problem& problem, int j) {
  for (int i = 0; i < problem.structure.constraint_count; ++i) {
    if (problem.structure.parameters[problem.frame.layout.constraints[i].parameter].variable == j)
      return problem.frame.constraint_deviation(i) < math::kInfinity;
  }
  return false;
}

/// Adds what the companions know of a variable, and says whether it has any effect. The scale is the mean of
/// the samples', with the metric as the weight.
BELLFIT_HD inline bool weigh_with_companions(const Problem& problem, int j, bool has_effect, double& scale,
                                             double& metric) {
  const int a = problem.frame.layout.kinship(problem.place_of(j)).common;
  const Profile companions = problem.companions();
  if (a == kNone || !(companions.metric(a) > 0)) return has_effect;
  // Beside a spring, a variable that only the companions use has an effect but no scale of its own.
  const double own =
      has_effect && problem.place_of(j) < problem.structure.component_parameter_count ? metric : 0;
  metric = own + companions.metric(a);
  if (!has_chart(problem, j, kTanh))
    scale = std::sqrt((own * math::square(scale) + companions.reach(a)) / metric);
  return true;
}

/// Sets a variable's freedom, scale and metric from the parameters that it gives.
BELLFIT_INLINE void weigh_variable(const Problem& problem, int j) {
  const Structure& structure = problem.structure;
  bool has_effect = is_constrained(problem, j);
  double events = 0;
  each_copy(structure, j, [&](int p) {
    if (p >= structure.component_parameter_count || is_dormant(problem, p)) return;
    has_effect = true;
    events += std::abs(problem.component_events()[structure.parameters[p].component]);
  });
  double scale = natural_scale(problem, problem.place_of(j));
  double metric = complete_information(problem, problem.place_of(j), scale, events);
  if (problem.uses_formulas() ||
      (model::kMayHaveGapsOrFormulas && structure.parameter_count > structure.component_parameter_count)) {
    const Influence influence(problem, j);
    has_effect |= influence.has_effect;
    if (problem.place_of(j) >= structure.component_parameter_count) {
      scale = problem.parameter_of(j).role == Role::kPlain ? influence.scale : scale;
      metric = problem.unit / math::square(scale);
    }
    metric += influence.information;
  }
  if (problem.leads()) has_effect = weigh_with_companions(problem, j, has_effect, scale, metric);
  problem.resting_freedom()[j] = has_effect ? kMoving : kDormant;
  problem.scale()[j] = scale;
  problem.metric()[j] = metric;
}

/// Sets up the charts at a new point whose gradient and Hessian are by the plain variables.
BELLFIT_OUTLINED void set_up_charts(const Problem& problem) {
  problem.each_variable([&](int j) {
    if (problem.parameter_of(j).role != Role::kLocation) problem.chart()[j] = choose_chart(problem, j);
  });
  problem.each_variable([&](int j) BELLFIT_INLINE_IF_KNOWN {
    if (problem.parameter_of(j).role == Role::kLocation) problem.chart()[j] = choose_chart(problem, j);
    weigh_variable(problem, j);
    limit_step(problem, j);
    bend_hessian(problem, j);
  });
}

}  // namespace bellfit::optimise
