#pragma once

// What the point says of each parameter, whether it is a variable or a formula: if it has any effect, how far
// it must move to matter, and how well the events would determine it.

#include "optimise/problem.hpp"

namespace bellfit::optimise {

/// The parameter must be a component's.
BELLFIT_HD inline bool is_dormant(const Problem& problem, int p) {
  const model::Parameter& parameter = problem.structure.parameters[p];
  const bool has_no_events =
      (problem.frame.part != Part::kAlone || problem.frame.layout.leniency.takes_few_events) &&
      problem.frame.events.is_empty();
  if (parameter.role == Role::kAmplitude) return has_no_events && !problem.structure.extended;
  if (has_no_events) return true;
  if (problem.has_vanished(parameter.component)) return true;
  if (parameter.role == Role::kFactor)
    return parameter.partner != kNone && std::isinf(problem.point()[parameter.partner]);
  return parameter.role == Role::kCorrelation &&
         (problem.point()[parameter.partner] == 0 || problem.point()[parameter.other_partner] == 0);
}

/// Whether the window cuts deep into the peak of a location or a width. Then the two run along a curved
/// valley, which is straight in the natural parameters, mean / sigma^2 and 1 / sigma^2.
BELLFIT_HD inline bool is_cut(const Problem& problem, int p) {
  constexpr double kLeastWidthInErrors = 3;  // Below it, the measurement errors bend the valley too.
  constexpr double kWidthsInWindow = 4;
  const model::Parameter& parameter = problem.structure.parameters[p];
  const Interval window = problem.frame.window(parameter.column);
  const double mean = problem.location_of(p);
  const double sigma = problem.width_of(p);
  const bool is_bounded = std::isfinite(window.lo) || std::isfinite(window.hi);
  return parameter.has_natural_chart && is_bounded &&
         sigma > kLeastWidthInErrors * problem.frame.typical_error(parameter.column) &&
         (sigma > problem.frame.length(parameter.column) / kWidthsInWindow || mean < window.lo ||
          mean > window.hi);
}

/// A peak that is cut shows only its flank, whose slope changes less with the location the wider the peak is.
BELLFIT_HD inline double scale_of_cut_location(const Problem& problem, int p, double width) {
  constexpr double kLongestLever = 100;
  const int c = problem.structure.parameters[p].column;
  const double sigma = problem.width_of(p);
  const double lever = sigma / math::max(problem.frame.events.spread(c), sigma * (1 / kLongestLever));
  return math::max(width * math::max(lever, 1.0),
                   2 * std::abs(problem.point()[p] - problem.frame.events.origin(c)));
}

/// Nothing is known of a formula's plain parameter, or of an offset, but what the last evaluation says: a
/// move of this size changes the logarithm of each event's density by about 1.
BELLFIT_HD inline double scale_by_curvature(const Problem& problem, int p) {
  const double events = std::abs(problem.component_events()[problem.structure.parameters[p].component]);
  return std::sqrt(math::max(events, problem.unit) / std::abs(problem.evaluation().hessian(p, p)));
}

/// A move of this size changes the model noticeably.
BELLFIT_HD inline double natural_scale(const Problem& problem, int p) {
  constexpr double kNoticeableTilt = 3;  // in the logarithm of the density, across the window
  constexpr double kOffsetsInWindow = 10;
  const model::Parameter& parameter = problem.structure.parameters[p];
  const Frame& frame = problem.frame;
  const double value = problem.point()[p];
  switch (parameter.role) {
    case Role::kLocation:
    case Role::kWidth: {
      const double sigma = problem.width_of(p);
      const double width = problem.structure.may_be_zero(p) ? std::hypot(sigma, problem.blur_of(p)) : sigma;
      return parameter.role == Role::kLocation && is_cut(problem, p)
                 ? scale_of_cut_location(problem, p, width)
                 : width;
    }
    case Role::kCorrelation:
      return problem.structure.errors ? 1 : (1 - value) * (1 + value);
    case Role::kSlope:
      return math::max(kNoticeableTilt / frame.length(parameter.column), std::abs(value));
    case Role::kFactor:
    case Role::kScale:
      return std::isinf(value) ? 1 : std::abs(value);
    case Role::kAmplitude:
      return math::max(
                 problem.structure.extended ? math::max(frame.events.absolute_weight(), problem.unit) : 1,
                 std::abs(value)) /
             2;
    case Role::kShare:
      return 0.5;
    case Role::kOffset:
      return math::min(scale_by_curvature(problem, p), frame.length(parameter.column) / kOffsetsInWindow);
    default:
      return math::min(
          p < problem.structure.component_parameter_count ? scale_by_curvature(problem, p) : math::kInfinity,
          math::max(1.0, std::abs(value)));
  }
}

/// The information that a component's parameter would have if each event's component were known. Damping with
/// it makes a heavily damped step much like one of EM.
BELLFIT_HD inline double complete_information(const Problem& problem, int p, double scale, double events) {
  if (problem.structure.parameters[p].role != Role::kAmplitude)
    return math::max(events, problem.unit) / math::square(scale);
  const double per_amplitude = problem.structure.extended ? 1 : problem.frame.events.absolute_weight();
  return math::square(per_amplitude) / math::max(std::abs(problem.point()[p]) * per_amplitude, problem.unit);
}

}  // namespace bellfit::optimise
