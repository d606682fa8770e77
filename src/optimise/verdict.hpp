#pragma once

// The signs that a fit has no proper maximum.

#include "optimise/charts.hpp"

namespace bellfit::optimise {

/// Whether a group has too little in it to fit.
BELLFIT_HD inline bool has_too_few(const Frame& frame, std::int64_t rows) {
  const Structure& structure = frame.structure;
  int shape_variables = 0;
  for (int j = 0; j < structure.variable_count; ++j) {
    if (structure.parameters[structure.variables[j].parameter].role != Role::kAmplitude) ++shape_variables;
  }
  const double events =
      structure.weighting == Weighting::kCounts ? frame.events.weight() : static_cast<double>(rows);
  return frame.events.is_empty() || events * structure.columns < shape_variables;
}

/// Whether a component of a mixture holds too few events to determine its free shape.
BELLFIT_HD inline bool has_thin_component(const Problem& problem) {
  const Structure& structure = problem.structure;
  for (int k = 0; k < structure.component_count && structure.component_count > 1 && !structure.errors; ++k) {
    const Component& component = structure.components[k];
    const double events = problem.component_events()[k] / problem.unit;
    if (component.free_size > 0 && problem.point()[component.amplitude()] > 0 &&
        events < component.free_size + 0.5) {
      return true;
    }
  }
  return false;
}

/// Whether a variable has made its component as narrow as doubles can tell, which only identical or collinear
/// events do.
BELLFIT_HD inline bool has_collapsed(const Problem& problem, int j) {
  const model::Parameter& parameter = problem.parameter_of(j);
  const Frame& frame = problem.frame;
  const int c = parameter.column;
  if (parameter.role == Role::kSlope) return std::abs(problem.value(j)) * frame.length(c) > 1e14;
  if (parameter.role == Role::kCorrelation) return !problem.structure.errors && problem.scale()[j] < 1e-12;
  if (parameter.role != Role::kWidth || problem.value(j) == 0) return false;
  const double mean = problem.point()[problem.structure.components[parameter.component].first + c];
  const double reach = math::max(frame.events.range(c), std::abs(mean - frame.events.origin(c)));
  const double least_error = problem.structure.errors ? std::sqrt(frame.error_variances.lo(c)) : 0;
  return problem.value(j) + least_error < 1e-14 * (reach > 0 ? reach : 1) + 2e-15 * std::abs(mean);
}

/// Whether a width or a shape's factor is on its way to infinity. A Gaussian 50 times as wide as the events,
/// or 60 sigma from them, differs from its exponential limit by less than its derivatives can be trusted to
/// show.
BELLFIT_HD inline bool has_run_away(const Problem& problem, int j) {
  const model::Parameter& parameter = problem.parameter_of(j);
  const double value = problem.value(j);
  if (parameter.role == Role::kFactor) return std::abs(value) > 1e7 || std::abs(value) < 1e-7;
  if (parameter.role != Role::kWidth) return false;
  const int c = parameter.column;
  const model::Summary events = problem.frame.events;
  const Interval window = problem.frame.layout.bounds[c];
  if (problem.structure.component_count == 1 && std::isinf(window.lo) && std::isinf(window.hi)) return false;
  const int location = problem.structure.components[parameter.component].first + c;
  const double mean = problem.point()[location];
  const bool is_loose = problem.structure.parameters[location].variable != kNone;
  const double outside = math::max(window.lo - mean, mean - window.hi);
  const double reach = math::max(events.range(c), is_loose ? 0 : std::abs(mean - events.origin(c)));
  const bool is_too_wide = reach > 0 && value > 3 * reach && value > 50 * events.spread(c);
  return problem.limits(j).hi == math::kInfinity &&
         (is_too_wide || (is_loose && outside > 60 * problem.scale()[j]));
}

/// The narrowest that any free component is in any direction, as a share of the events' spread.
BELLFIT_HD inline double least_width(const Problem& problem) {
  const Structure& structure = problem.structure;
  double least = math::kInfinity;
  for (int j = 0; j < problem.variables && !structure.errors; ++j) {
    const model::Parameter& parameter = problem.parameter_of(j);
    if (parameter.role != Role::kWidth || problem.resting_freedom()[j] != kMoving) continue;
    least = math::min(least, problem.value(j) / problem.frame.events.spread(parameter.column));
  }
  for (int k = 0; k < structure.component_count && !structure.errors; ++k) {
    if (!Correlations::are_free(structure, k)) continue;
    const Correlations matrix(structure, k, problem.point());
    for (int c = 0; c < structure.columns; ++c) {
      problem.progress.collapsed |= !(matrix.inverse(c, c) < 1e11);
      least = math::min(least, 0.1 / std::sqrt(matrix.inverse(c, c)));
    }
  }
  return least;
}

/// Looks at a newly accepted point, and says whether to give up on it.
BELLFIT_OUTLINED bool is_hopeless(const Problem& problem) {
  Progress& progress = problem.progress;
  BELLFIT_UNROLL_IF_KNOWN
  for (int j = 0; j < problem.variables; ++j) {
    if (problem.resting_freedom()[j] != kMoving) continue;
    progress.collapsed |= has_collapsed(problem, j);
    progress.ran_away |= has_run_away(problem, j);
  }
  // A thin component may yet grow, or fade to an amplitude of 0, and a very narrow one may be a true cluster.
  // Both are given time to settle.
  const bool is_narrow = least_width(problem) < 1e-4;
  progress.thin_steps = has_thin_component(problem) ? progress.thin_steps + (is_narrow ? 5 : 1) : 0;
  progress.narrow_steps = is_narrow && problem.structure.component_count > 1 ? progress.narrow_steps + 1 : 0;
  progress.collapsed |= progress.thin_steps > 30 || progress.narrow_steps > 80;
  return progress.collapsed || progress.ran_away;
}

/// Whether a point that passes for a maximum still has no errors worth the name: a shape's factor is
/// uncertain by a hundred times its value, or columns are all but collinear.
BELLFIT_OUTLINED bool is_undetermined(const Problem& problem) {
  const Structure& structure = problem.structure;
  for (int j = 0; j < problem.variables; ++j) {
    if (problem.parameter_of(j).role == Role::kFactor && problem.freedom()[j] == kMoving &&
        problem.hessian()(j, j) * math::square(problem.scale()[j]) < 1e-4 * problem.unit)
      return true;
  }
  for (int k = 0; k < structure.component_count && !structure.errors; ++k) {
    if (!Correlations::are_free(structure, k) || problem.point()[structure.components[k].amplitude()] == 0)
      continue;
    if (Correlations(structure, k, problem.point()).is_degenerate()) return true;
  }
  return false;
}

BELLFIT_HD inline bool rests_on_bound(const Problem& problem) {
  for (int j = 0; j < problem.variables; ++j) {
    if (j != problem.progress.fixed && (problem.is_on_bound(j) || problem.resting_freedom()[j] == kDormant))
      return true;
  }
  return problem.progress.low_rank != 0;
}

}  // namespace bellfit::optimise
