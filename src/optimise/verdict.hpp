#pragma once

// The signs that a fit has no proper maximum. Those that look for a parameter return kNone if there is none.

#include "optimise/charts.hpp"

namespace bellfit::optimise {

/// Whether a group has too little in it to fit.
BELLFIT_HD inline bool has_too_few(const Frame& frame, std::int64_t rows) {
  const Structure& structure = frame.structure;
  if (frame.layout.leniency.takes_few_events) return false;
  int shape_variables = 0;
  for (int j = 0; j < structure.variable_count; ++j) {
    if (structure.parameters[structure.variables[j].parameter].role != Role::kAmplitude) ++shape_variables;
  }
  const double events =
      structure.weighting == Weighting::kCounts ? frame.events.weight() : static_cast<double>(rows);
  return frame.events.is_empty() || events * structure.columns < shape_variables;
}

/// The amplitude of a mixture's component that holds too few events to determine its free shape. In a joint
/// fit, a sample's events must determine its own variables, and those of all samples the common ones too.
BELLFIT_HD inline int thin_amplitude(const Problem& problem) {
  constexpr double kSpareEvents = 0.5;  // beyond one for each variable
  const Structure& structure = problem.structure;
  if (structure.component_count == 1 || problem.frame.has_measured_errors() ||
      problem.frame.layout.leniency.takes_few_events)
    return kNone;
  const auto is_thin = [&](double events, int variables) {
    return variables > 0 && events / problem.unit < variables + kSpareEvents;
  };
  for (int k = 0; k < structure.component_count; ++k) {
    const Component& component = structure.components[k];
    const double events = problem.component_events()[k];
    const bool is_present = problem.point()[component.amplitude()] > 0 &&
                            (problem.frame.part == Part::kAlone || !problem.frame.events.is_empty());
    if (is_present && is_thin(events, problem.free_size(k))) return component.amplitude();
    if (is_present && problem.leads() &&
        is_thin(events + problem.companions().component_events(k), component.free_size))
      return component.amplitude();
  }
  return kNone;
}

/// Whether a parameter has made its component as narrow as doubles can tell, which only identical or
/// collinear events do.
BELLFIT_HD inline bool has_collapsed(const Problem& problem, int p) {
  constexpr double kResolution = 1e-14;          // as a share of the events' range
  constexpr double kRoundingOfLocation = 2e-15;  // some ten units in its last place
  constexpr double kLeastUnexplained = 1e-12;    // 1 - rho^2
  const model::Parameter& parameter = problem.structure.parameters[p];
  const Frame& frame = problem.frame;
  const int c = parameter.column;
  const double value = problem.point()[p];
  if (parameter.role == Role::kSlope) return std::abs(value) * frame.length(c) > 1 / kResolution;
  if (parameter.role == Role::kCorrelation)
    return !frame.has_measured_errors() && (1 - value) * (1 + value) < kLeastUnexplained;
  if (parameter.role != Role::kWidth || value == 0) return false;
  const double mean = problem.location_of(p);
  const double reach = math::max(frame.events.range(c), std::abs(mean - frame.events.origin(c)));
  const double least_error = problem.structure.second_width(p) != kNone ? problem.blur_of(p)
                             : problem.structure.errors ? std::sqrt(frame.error_variances.lo(c))
                                                        : 0;
  return value + least_error < kResolution * (reach > 0 ? reach : 1) + kRoundingOfLocation * std::abs(mean);
}

/// The spread of the events that determine a parameter.
BELLFIT_HD inline double spread_behind(const Problem& problem, int p) {
  const int c = problem.structure.parameters[p].column;
  const double own = problem.frame.events.spread(c);
  if (!problem.leads() || !problem.frame.layout.kinship(p).is_common) return own;
  const Profile companions = problem.companions();
  return companions.scatter(c) > 0 ? math::max(own, std::sqrt(companions.scatter(c) / companions.weight()))
                                   : own;
}

/// Whether a width or a shape's factor is on its way to infinity. A peak that is as wide or as far away as
/// the constants say differs from its exponential limit by less than its derivatives can be trusted to show.
BELLFIT_HD inline bool has_run_away(const Problem& problem, int p, Interval limits) {
  constexpr double kLargestFactor = 1e7;
  constexpr double kWidestInRanges = 3;
  constexpr double kWidestInSpreads = 50;
  constexpr double kFurthestInWidths = 60;
  const model::Parameter& parameter = problem.structure.parameters[p];
  const double value = problem.point()[p];
  if (parameter.role == Role::kFactor)
    return (std::abs(value) > kLargestFactor && std::isfinite(value)) || std::abs(value) < 1 / kLargestFactor;
  if (parameter.role != Role::kWidth) return false;
  const int c = parameter.column;
  const model::Summary events = problem.frame.events;
  const Interval window = problem.frame.window(c);
  if (problem.structure.component_count == 1 && std::isinf(window.lo) && std::isinf(window.hi)) return false;
  const double mean = problem.location_of(p);
  const bool is_loose =
      parameter.partner != kNone && !problem.structure.parameters[parameter.partner].is_fixed();
  const double outside = math::max(window.lo - mean, mean - window.hi);
  const double reach = math::max(events.range(c), is_loose ? 0 : std::abs(mean - events.origin(c)));
  const bool is_too_wide =
      reach > 0 && value > kWidestInRanges * reach && value > kWidestInSpreads * spread_behind(problem, p);
  return limits.hi == math::kInfinity &&
         (is_too_wide || (is_loose && outside > kFurthestInWidths * natural_scale(problem, p)));
}

/// Calls `function(parameter, limits)` for each parameter of a shape that can move from the point.
template <class Function>
BELLFIT_INLINE void each_moving_parameter(const Problem& problem, const Function& function) {
  BELLFIT_UNROLL_IF_KNOWN
  for (int j = 0; j < problem.variables; ++j) {
    if (problem.resting_freedom()[j] == kMoving) function(problem.place_of(j), problem.limits(j));
  }
  for (int f = 0; f < problem.structure.formulas(); ++f) {
    const model::FormulaOutput& formula = problem.map().output(f);
    if (formula.parameter < problem.structure.component_parameter_count &&
        !is_dormant(problem, formula.parameter) && !problem.is_led(formula.parameter))
      function(formula.parameter, formula.limits);
  }
}

/// How narrow a component is in some direction, as a share of the events' spread.
struct Narrowness {
  double width = math::kInfinity;
  int parameter = kNone;

  BELLFIT_INLINE void offer(double own_width, int own_parameter) {
    if (own_width < width) *this = {own_width, own_parameter};
  }
};

/// Looks at a newly accepted point, and says whether to give up on it.
template <class Manifold>
BELLFIT_OUTLINED bool is_hopeless(const Problem& problem) {
  // A thin component may yet grow, or fade to an amplitude of 0, and a very narrow one may be a true cluster.
  // Both are given so many steps to settle, and one that is both gets fewer.
  constexpr double kNarrow = 1e-4;
  constexpr int kMostThinSteps = 30;
  constexpr int kMostNarrowSteps = 80;
  constexpr int kWeightOfThinAndNarrow = 5;
  Progress& progress = problem.progress;
  Narrowness narrowest;
  each_moving_parameter(problem, [&](int p, Interval limits) {
    if (has_collapsed(problem, p)) progress.blame(Cause::kCollapsed, p);
    if (has_run_away(problem, p, limits)) progress.blame(Cause::kRanAway, p);
    const model::Parameter& parameter = problem.structure.parameters[p];
    if (parameter.role == Role::kWidth && !problem.structure.may_be_zero(p))
      narrowest.offer(problem.point()[p] / problem.frame.events.spread(parameter.column), p);
  });
  Manifold::look_for_collapse(problem, narrowest);
  const bool is_narrow = narrowest.width < kNarrow;
  const int thin = thin_amplitude(problem);
  // A companion has had its own steps to settle. Under a fixed variable or a spring, its log L still serves.
  const bool has_failed_companion = problem.leads() && problem.companions().failures() > 0 &&
                                    progress.fixed == kNone && progress.search.direction == 0;
  progress.thin_steps = has_failed_companion || (thin != kNone && is_narrow)
                            ? progress.thin_steps + kWeightOfThinAndNarrow
                        : thin != kNone ? progress.thin_steps + 1
                                        : 0;
  progress.narrow_steps = is_narrow && problem.structure.component_count > 1 ? progress.narrow_steps + 1 : 0;
  if (progress.thin_steps > kMostThinSteps) progress.blame(Cause::kThin, thin);
  if (progress.narrow_steps > kMostNarrowSteps) progress.blame(Cause::kCollapsed, narrowest.parameter);
  return progress.has_diverged();
}

/// A parameter that has no error worth the name at a point that passes for a maximum: a shape's factor or
/// scale is uncertain by a hundred times its value, or the manifold is degenerate.
template <class Manifold>
BELLFIT_OUTLINED int undetermined_parameter(const Problem& problem) {
  constexpr double kLeastInformation = 1e-4;
  for (int j = 0; j < problem.variables; ++j) {
    const Role role = problem.parameter_of(j).role;
    if ((role == Role::kFactor || role == Role::kScale) && problem.freedom()[j] == kMoving &&
        problem.hessian()(j, j) * math::square(problem.scale()[j]) < kLeastInformation * problem.unit)
      return problem.place_of(j);
  }
  return Manifold::degenerate_parameter(problem);
}

/// The parameter of the moving variable for which `measure` is largest, or kNone.
template <class Measure>
BELLFIT_INLINE int parameter_with_most(const Problem& problem, const Measure& measure) {
  int found = kNone;
  double most = -math::kInfinity;
  BELLFIT_UNROLL_IF_KNOWN
  for (int j = 0; j < problem.variables; ++j) {
    if (problem.resting_freedom()[j] != kMoving || !(measure(j) > most)) continue;
    most = measure(j);
    found = problem.place_of(j);
  }
  return found;
}
BELLFIT_HD inline int narrowest_width(const Problem& problem) {
  return parameter_with_most(problem, [&](int j) {
    const model::Parameter& parameter = problem.parameter_of(j);
    return parameter.role == Role::kWidth ? problem.frame.events.spread(parameter.column) / problem.value(j)
                                          : -math::kInfinity;
  });
}
/// A width that has grown beyond the events and has no limit. In a fit that runs out of steps, it is
/// following a ridge to infinity too slowly for `has_run_away`.
BELLFIT_HD inline int width_on_a_ridge(const Problem& problem) {
  constexpr double kWidestInRanges = 3;
  return parameter_with_most(problem, [&](int j) {
    const model::Parameter& parameter = problem.parameter_of(j);
    if (parameter.role != Role::kWidth || problem.limits(j).hi < math::kInfinity) return -math::kInfinity;
    const double ranges = problem.value(j) / problem.frame.events.range(parameter.column);
    return ranges > kWidestInRanges ? ranges : -math::kInfinity;
  });
}
/// Fractions are left out, since their slopes are large even at a maximum.
BELLFIT_HD inline int steepest_parameter(const Problem& problem) {
  return parameter_with_most(problem, [&](int j) {
    return fraction_copies(problem.structure, j) > 0 ? 0
                                                     : std::abs(problem.gradient()[j]) * problem.scale()[j];
  });
}

/// Whether the point rests on a bound, a wall or the manifold's boundary, and which. A sample of a joint fit
/// may well have no use for some variables.
BELLFIT_HD inline Reason bound_reached(const Problem& problem) {
  int parameter = parameter_on_wall(problem);
  bool has_dormant = false;
  for (int j = problem.variables - 1; j >= 0; --j) {
    if (problem.is_held(j)) continue;
    parameter = problem.is_on_bound(j) ? problem.place_of(j) : parameter;
    has_dormant |= problem.resting_freedom()[j] == kDormant && problem.frame.part == Part::kAlone;
  }
  if (parameter != kNone || has_dormant) return {Cause::kOnBound, static_cast<std::int16_t>(parameter)};
  for (int k = 0; k < problem.structure.component_count; ++k) {
    if ((problem.progress.low_rank >> k & 1U) != 0)
      return {Cause::kLowRank, static_cast<std::int16_t>(problem.structure.components[k].first)};
  }
  return {};
}

}  // namespace bellfit::optimise
