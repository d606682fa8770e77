#pragma once

// What formulas add to a maximisation.
//
// A limit on a formula is no bound on a variable. It becomes a wall: a parabola beyond the limit, taken off
// log L. The walls begin soft, about as wide as an error, and are made steeper until the maximum lies on them
// to within model::kLimitTolerance. A search along a formula adds a spring, the same parabola on both sides
// of a point.

#include "optimise/scales.hpp"

namespace bellfit::optimise {

/// The error that a parameter would have if all events determined it. It must not depend on the point, or the
/// walls would change from step to step.
BELLFIT_HD inline double rough_error(const Problem& problem, const model::FormulaOutput& formula) {
  const model::Parameter& parameter = problem.structure.parameters[formula.parameter];
  const Frame& frame = problem.frame;
  const double weight = math::max(frame.events.absolute_weight(), problem.unit);
  double size = 1;
  if (parameter.role == Role::kLocation || parameter.role == Role::kWidth)
    size = frame.events.spread(parameter.column);
  if (parameter.role == Role::kSlope) size = 1 / frame.length(parameter.column);
  if (parameter.role == Role::kAmplitude && problem.structure.extended) size = weight;
  return (size > 0 ? size : 1) * std::sqrt(problem.unit / weight);
}

/// How far a formula lies beyond its limits, with a sign, or 0.
BELLFIT_INLINE double excess_of(const Problem& problem, const model::FormulaOutput& formula,
                                Vector parameters) {
  const double value = parameters[formula.parameter];
  return !formula.has_walls || problem.is_led(formula.parameter) ? 0
         : value < formula.limits.lo                             ? value - formula.limits.lo
         : value > formula.limits.hi                             ? value - formula.limits.hi
                                                                 : 0;
}

/// How far outwards the formula that is searched along has come, at the parameters of the map's last run.
BELLFIT_INLINE double formula_distance(const Problem& problem) {
  const Search& search = problem.progress.search;
  return search.direction * (problem.map().value(search.formula) - search.best_value);
}

/// By how many of its widths the spring is stretched there.
BELLFIT_INLINE double spring_stretch(const Problem& problem) {
  return (problem.progress.search.spring_distance - formula_distance(problem)) /
         problem.progress.search.spring_width;
}

/// A parameter that is the root of a variable has an infinite slope at 0, where the chain rule cannot tell
/// whether log L rises.
BELLFIT_HD inline bool has_infinite_slope(const Problem& problem) {
  bool found = false;
  for (int j = 0; j < problem.variables; ++j)
    problem.map().each_slope(j, [&](int, double slope) { found |= std::isinf(slope); });
  return found;
}

/// Differentiates the formulas at the trial, adds the walls' derivatives to its evaluation, and returns what
/// the walls and the spring add to log L.
BELLFIT_OUTLINED double add_formula_terms(const Problem& problem) {
  const bool has_spring = problem.progress.search.formula != kNone;
  problem.differentiate_formulas(problem.trial(), has_spring);
  if (has_infinite_slope(problem)) return -math::kInfinity;
  double sum = has_spring ? -math::square(spring_stretch(problem)) / 2 : 0;
  for (int f = 0; f < problem.structure.formulas(); ++f) {
    const model::FormulaOutput& formula = problem.map().output(f);
    const double excess = excess_of(problem, formula, problem.trial());
    if (excess == 0) continue;
    const double stiffness =
        problem.unit / math::square(problem.progress.wall_width * rough_error(problem, formula));
    sum -= stiffness * excess * excess / 2;
    problem.frame.threads.once([&] {
      problem.evaluation().gradient[formula.parameter] -= stiffness * excess;
      problem.evaluation().hessian(formula.parameter, formula.parameter) -= stiffness;
    });
  }
  return sum;
}

/// A formula's second derivatives enter the Hessian times the force on it. Deep in a wall that has just been
/// made steeper, that force is far above what it will be at the maximum, and would spoil Newton's step. So
/// once the gradient has been taken, this cuts it down to what the last maximum suggests.
BELLFIT_OUTLINED void cap_wall_forces(const Problem& problem) {
  const Progress& progress = problem.progress;
  problem.frame.threads.each(problem.structure.formulas(), [&](int f) {
    const model::FormulaOutput& formula = problem.map().output(f);
    const double excess = excess_of(problem, formula, problem.trial());
    if (excess == 0) return;
    const double error = rough_error(problem, formula);
    const double beyond = std::abs(excess) / error / math::square(progress.wall_width) - progress.wall_force;
    if (beyond > 0)
      problem.evaluation().gradient[formula.parameter] +=
          std::copysign(problem.unit * beyond / error, excess);
  });
}

/// Adds the spring's derivatives to those by the variables, since a derived quantity is no parameter.
BELLFIT_OUTLINED void add_spring(const Problem& problem) {
  const Search& search = problem.progress.search;
  const model::ParameterMap map = problem.map();
  const int p = map.output(search.formula).parameter;
  const double force = search.direction * spring_stretch(problem) / search.spring_width;
  problem.each_variable([&](int j) { problem.target()[j] = map.slope(p, j); });
  problem.each_variable([&](int j) {
    if (search.spring_width == math::kInfinity) return;
    problem.gradient()[j] += force * problem.target()[j];
    for (int i = 0; i < problem.variables; ++i) {
      problem.hessian()(i, j) +=
          problem.target()[i] * problem.target()[j] / math::square(search.spring_width) -
          force * map.curvature(p, i, j);
    }
  });
}

/// The first parameter that lies beyond its limits at the point, or kNone.
BELLFIT_HD inline int parameter_on_wall(const Problem& problem) {
  for (int f = 0; f < problem.structure.formulas(); ++f) {
    if (excess_of(problem, problem.map().output(f), problem.point()) != 0)
      return problem.map().output(f).parameter;
  }
  return kNone;
}

/// Makes the walls steeper after a maximum has been reached. False if they are steep enough already.
BELLFIT_OUTLINED bool stiffen_walls(const Problem& problem) {
  constexpr double kLargestNarrowing = 0.05;  // Newton's method follows that in a step or two.
  constexpr double kMargin = 0.5;
  constexpr double kForceMargin = 1.5;
  double& width = problem.progress.wall_width;
  double deepest = 0;  // in rough errors
  for (int f = 0; f < problem.structure.formulas(); ++f) {
    const model::FormulaOutput& formula = problem.map().output(f);
    deepest = math::max(
        deepest, std::abs(excess_of(problem, formula, problem.point())) / rough_error(problem, formula));
  }
  // The depth falls as the square of the width, and so does the cost in log L, (depth / width)^2 / 2.
  const double too_deep =
      math::max(deepest / model::kLimitTolerance, math::square(deepest / width) / (2 * kEdmGoal));
  if (too_deep <= 1) return false;
  problem.progress.wall_force = kForceMargin * deepest / math::square(width);
  width *= math::max(kMargin / std::sqrt(too_deep), kLargestNarrowing);
  return true;
}

/// What the formulas that use a variable say of it, from the map's last run, which must be at the point.
class Influence {
 public:
  BELLFIT_OUTLINED Influence(const Problem& problem, int j) {
    const model::ParameterMap map = problem.map();
    const int searched = problem.progress.search.formula;
    has_effect = searched != kNone && map.slope(map.output(searched).parameter, j) != 0;
    add_constraints(problem, problem.place_of(j), 1);
    bool is_curved = false;
    map.each_slope(j, [&](int p, double slope) {
      has_effect |=
          add_constraints(problem, p, slope) ||
          excess_of(problem, map.output(problem.structure.parameters[p].formula), problem.point()) != 0;
      if (p >= problem.structure.component_parameter_count || is_dormant(problem, p)) return;
      const int k = problem.structure.parameters[p].component;
      if (problem.parameter_of(j).role == Role::kShare && problem.point()[p] < 0 && problem.has_vanished(k))
        return;
      has_effect |= slope != 0 || !is_switched_off(problem, j);
      const double own = natural_scale(problem, p);
      const double curvature = std::abs(map.curvature(p, j, j));
      is_curved |= curvature != 0;
      scale = math::min(math::min(own / std::abs(slope), std::sqrt(2 * own / curvature)), scale);
      information +=
          slope * slope * complete_information(problem, p, own, std::abs(problem.component_events()[k]));
    });
    // Where a formula levels off, a scale that grew without end would let an asymptote pass for a maximum.
    if (is_curved || !(scale < math::kInfinity))
      scale = math::min(scale, natural_scale(problem, problem.place_of(j)));
  }

  bool has_effect = false;
  double scale = math::kInfinity;
  double information = 0;

 private:
  BELLFIT_HD bool add_constraints(const Problem& problem, int p, double slope) {
    constexpr double kNoticeableDeviations = 3;
    for (int i = 0; i < problem.structure.constraint_count; ++i) {
      if (problem.frame.layout.constraints[i].parameter != p ||
          std::isinf(problem.frame.constraint_deviation(i)))
        continue;
      const double deviation = problem.frame.constraint_deviation(i) / std::abs(slope);
      scale = math::min(kNoticeableDeviations * deviation, scale);
      information += 1 / math::square(deviation);
      return true;
    }
    return false;
  }

  /// A slope of 0 may be a saddle of the formula. It is taken for no effect only if a variable on a bound can
  /// be its cause, as a yield of 0 is for the shares of its parts.
  BELLFIT_HD static bool is_switched_off(const Problem& problem, int j) {
    for (int other = 0; other < problem.variables && problem.hessian()(j, j) == 0; ++other) {
      if (other != j && (problem.is_on_bound(other) || problem.is_held(other))) return true;
    }
    return false;
  }
};

/// An amplitude keeps this share of its value in one step, for as long as its component has so many events.
/// At 0 its shape could no longer move to where it is needed.
inline constexpr double kKeptOfAmplitude = 0.2;
inline constexpr double kEventsWorthKeeping = 0.3;

BELLFIT_INLINE bool must_fade_slowly(const Problem& problem, int component) {
  const Component& own = problem.structure.components[component];
  return problem.point()[own.amplitude()] > 0 && problem.free_size(component) > 0 &&
         problem.component_events()[component] > kEventsWorthKeeping * problem.unit;
}

/// Whether the trial moves each formula only as far as a variable of its role could go.
BELLFIT_OUTLINED bool keeps_formulas_in_reach(const Problem& problem) {
  constexpr double kKeptOfWidth = 0.1;
  for (int f = 0; f < problem.structure.formulas(); ++f) {
    const int p = problem.map().output(f).parameter;
    const model::Parameter& parameter = problem.structure.parameters[p];
    const double before = problem.point()[p];
    const double after = problem.trial()[p];
    if (std::isnan(after)) return false;
    if (p >= problem.structure.component_parameter_count) continue;
    if (parameter.role == Role::kWidth &&
        after < (problem.structure.may_be_zero(p) ? 0 : kKeptOfWidth * before))
      return false;
    if (parameter.role == Role::kAmplitude && must_fade_slowly(problem, parameter.component) &&
        after < kKeptOfAmplitude * before)
      return false;
  }
  return true;
}

}  // namespace bellfit::optimise
