#pragma once

// How each variable moves from the point: its chart, its scale, and how far it may go.

#include "covariance/correlations.hpp"

namespace bellfit::optimise {

/// The role adds nothing, but where the structure is known it lets the compiler leave out the other charts.
BELLFIT_INLINE bool has_chart(const Problem& problem, int j, Chart chart) {
  if (problem.chart()[j] != chart) return false;
  const Role role = problem.parameter_of(j).role;
  return role == (chart == kPulled ? Role::kLocation
                  : chart == kTanh ? Role::kCorrelation
                                   : Role::kWidth) ||
         (role == Role::kFactor && chart == kLogarithm);
}

BELLFIT_HD inline bool is_dormant(const Problem& problem, int p) {
  const model::Parameter& parameter = problem.structure.parameters[p];
  if (parameter.role == Role::kAmplitude) return false;
  if (problem.point()[problem.structure.components[parameter.component].amplitude()] == 0) return true;
  return parameter.role == Role::kCorrelation &&
         (problem.point()[problem.width_parameter(parameter.component, parameter.column)] == 0 ||
          problem.point()[problem.width_parameter(parameter.component, parameter.other_column)] == 0);
}

/// Whether the window cuts deep into a Gaussian. Then mean and sigma run along a curved valley, which is
/// straight in the natural parameters, mean / sigma^2 and 1 / sigma^2.
BELLFIT_HD inline bool is_cut(const Problem& problem, int k, int c) {
  const Interval window = problem.frame.layout.bounds[c];
  const double mean = problem.point()[problem.structure.components[k].first + c];
  const double sigma = problem.point()[problem.width_parameter(k, c)];
  const bool is_bounded = std::isfinite(window.lo) || std::isfinite(window.hi);
  return problem.structure.components[k].shape == model::kGaussShape && is_bounded &&
         sigma > 3 * problem.frame.typical_error(c) &&
         (sigma > problem.frame.length(c) / 4 || mean < window.lo || mean > window.hi);
}

BELLFIT_HD inline int width_variable(const Problem& problem, int j) {
  const model::Parameter& parameter = problem.parameter_of(j);
  return problem.structure.parameters[problem.width_parameter(parameter.component, parameter.column)]
      .variable;
}

/// A location's chart depends on its width's, so widths come first.
BELLFIT_HD inline Chart choose_chart(const Problem& problem, int j) {
  const model::Parameter& parameter = problem.parameter_of(j);
  if (j == problem.progress.fixed) return kLinear;
  switch (parameter.role) {
    case Role::kWidth:
      if (is_cut(problem, parameter.component, parameter.column)) return kPrecision;
      return problem.value(j) > 2 * problem.frame.typical_error(parameter.column) ? kLogarithm : kLinear;
    case Role::kLocation: {
      const int width = width_variable(problem, j);
      const bool is_loose =
          problem.limits(j).lo == -math::kInfinity && problem.limits(j).hi == math::kInfinity;
      return is_loose && width != kNone && problem.chart()[width] == kPrecision ? kPulled : kLinear;
    }
    case Role::kCorrelation:
      return problem.structure.errors ? kLinear : kTanh;
    case Role::kFactor:
      return kLogarithm;
    default:
      return kLinear;
  }
}

BELLFIT_HD inline double choose_scale(const Problem& problem, int j) {
  const model::Parameter& parameter = problem.parameter_of(j);
  const Frame& frame = problem.frame;
  const int c = parameter.column;
  const double value = problem.value(j);
  switch (parameter.role) {
    case Role::kLocation:
    case Role::kWidth: {
      const double sigma = problem.point()[problem.width_parameter(parameter.component, c)];
      const double width = problem.structure.errors ? std::hypot(sigma, frame.typical_error(c)) : sigma;
      if (parameter.role == Role::kWidth || !is_cut(problem, parameter.component, c)) return width;
      const double lever = sigma / math::max(frame.events.spread(c), 0.01 * sigma);
      return math::max(width * math::max(lever, 1.0), 2 * std::abs(value - frame.events.origin(c)));
    }
    case Role::kCorrelation:
      return problem.structure.errors ? 1 : (1 - value) * (1 + value);
    case Role::kSlope:
      return math::max(3 / frame.length(c), std::abs(value));
    case Role::kFactor:
      return std::abs(value);
    default:
      return math::max(problem.structure.extended ? frame.events.absolute_weight() : 1, std::abs(value)) / 2;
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
  const model::Parameter& parameter = problem.parameter_of(j);
  const double value = problem.value(j);
  double lo = -math::kInfinity;
  double hi = math::kInfinity;
  if (has_chart(problem, j, kLogarithm) || has_chart(problem, j, kTanh)) {
    lo = -(hi = 2 * problem.scale()[j]);
  } else if (has_chart(problem, j, kPrecision)) {
    hi = 0.42 * value;
  } else if (parameter.role == Role::kCorrelation) {
    lo = -0.99 * (1 + value);
    hi = 0.99 * (1 - value);
  } else if (parameter.role == Role::kWidth &&
             Correlations::are_free(problem.structure, parameter.component)) {
    lo = -0.9 * value;  // At 0 its correlations could no longer turn to the sign that lets it grow.
  } else if (parameter.role == Role::kAmplitude && value > 0 &&
             problem.structure.components[parameter.component].free_size > 0 &&
             problem.component_events()[parameter.component] > 0.3 * problem.unit) {
    lo = -0.8 * value;  // At 0 its shape could no longer move to where it is needed.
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

/// The information that a variable would have if each event's component were known. Damping with it makes a
/// heavily damped step much like one of EM.
BELLFIT_HD inline double complete_information(const Problem& problem, int j, double events) {
  events = math::max(events, problem.unit);
  if (problem.parameter_of(j).role != Role::kAmplitude) return events / math::square(problem.scale()[j]);
  const double per_amplitude = problem.structure.extended ? 1 : problem.frame.events.absolute_weight();
  return math::square(per_amplitude) / math::max(std::abs(problem.value(j)) * per_amplitude, problem.unit);
}

BELLFIT_INLINE bool is_constrained(const Problem& problem, int j) {
  for (int i = 0; i < problem.structure.constraint_count; ++i) {
    if (problem.structure.parameters[problem.frame.layout.constraints[i].parameter].variable == j)
      return true;
  }
  return false;
}

/// Sets up the charts at a new point whose gradient and Hessian are by the plain variables.
BELLFIT_OUTLINED void set_up_charts(const Problem& problem) {
  problem.each_variable([&](int j) {
    if (problem.parameter_of(j).role != Role::kLocation) problem.chart()[j] = choose_chart(problem, j);
  });
  problem.each_variable([&](int j) {
    bool has_effect = is_constrained(problem, j);
    double events = 0;
    each_copy(problem.structure, j, [&](int p) {
      if (is_dormant(problem, p)) return;
      has_effect = true;
      events += std::abs(problem.component_events()[problem.structure.parameters[p].component]);
    });
    problem.resting_freedom()[j] = has_effect ? kMoving : kDormant;
    if (problem.parameter_of(j).role == Role::kLocation) problem.chart()[j] = choose_chart(problem, j);
    problem.scale()[j] = choose_scale(problem, j);
    problem.metric()[j] = complete_information(problem, j, events);
    limit_step(problem, j);
    bend_hessian(problem, j);
  });
}

}  // namespace bellfit::optimise
