#pragma once

// One iteration: judge the trial that has just been evaluated, then either stop or choose the next trial.

#include "optimise/newton.hpp"
#include "optimise/verdict.hpp"

namespace bellfit::optimise {

inline constexpr double kEdmGoal = 1e-6;

/// Makes `trial` the starting point of a maximisation, mending it where it is no model.
BELLFIT_HD inline void begin(const Problem& problem) {
  problem.progress.barrier = needs_barrier(problem.structure) ? 1e-3 : 0;
  math::fill(problem.frame.threads, problem.last_determinant(), problem.structure.component_count, 0);
  balance_fractions(problem);
  if (problem.structure.columns > 1) repair_correlations(problem);
}

BELLFIT_HD inline void accept_trial(const Problem& problem, double log_likelihood, double objective) {
  const Structure& structure = problem.structure;
  problem.progress.log_likelihood = log_likelihood;
  problem.progress.objective = objective;
  problem.copy_parameters(problem.trial(), problem.point());
  math::copy(problem.frame.threads, problem.evaluation().component_events, structure.component_count,
             problem.component_events());
  problem.each_variable([&](int j) {
    double slope = 0;
    each_copy(structure, j, [&](int p) { slope += problem.evaluation().gradient[p]; });
    problem.gradient()[j] = slope;
  });
  fold(problem, problem.evaluation().hessian, -1, problem.hessian());
  set_up_charts(problem);
  pin_resting_variables(problem);
}

/// Compares the trial's gain with the prediction, and trusts the quadratic model more or less for it.
BELLFIT_HD inline bool judge_trial(const Problem& problem, double objective) {
  Progress& progress = problem.progress;
  const double gain = objective - progress.objective;
  const double noise = 1e-13 * (std::abs(progress.objective) + problem.frame.events.absolute_weight());
  const bool accepted = gain > -noise && objective < math::kInfinity;
  const double ratio = !accepted ? 0 : progress.predicted < 4 * noise ? 1 : gain / progress.predicted;
  if (ratio < 0.25) progress.radius = progress.step_size / (accepted ? 2 : 4);
  if (ratio > 0.7) progress.radius = math::max(progress.radius, 2.5 * progress.step_size);
  const bool is_idle = math::max(progress.predicted, accepted ? gain : 0) < kEdmGoal * problem.unit;
  progress.idle_steps = is_idle                               ? progress.idle_steps + 1
                        : gain > 10 * kEdmGoal * problem.unit ? 0
                                                              : progress.idle_steps;
  return accepted;
}

/// Newton's method only creeps up on a width of 0. This puts such widths of the trial there, and says whether
/// it did.
BELLFIT_HD inline bool snap_widths(const Problem& problem) {
  int snapped = 0;
  problem.each_variable([&](int j) {
    const double value = problem.value(j);
    const bool may_vanish = problem.parameter_of(j).role == Role::kWidth && problem.chart()[j] == kLinear &&
                            problem.resting_freedom()[j] == kMoving && problem.limits(j).lo == 0;
    if (may_vanish && value > 0 && value < 0.1 * problem.scale()[j] &&
        value * value * problem.hessian()(j, j) < 4 * kEdmGoal * problem.unit) {
      problem.try_value(j, 0);
      snapped = 1;
    }
  });
  if (problem.frame.threads.largest(snapped) == 0) return false;
  problem.each_variable([&](int j) {
    const model::Parameter& parameter = problem.parameter_of(j);
    const auto width = [&](int c) {
      return problem.trial()[problem.width_parameter(parameter.component, c)];
    };
    if (parameter.role == Role::kCorrelation && problem.structure.variables[j].copies == 1 &&
        j != problem.progress.fixed && width(parameter.column) * width(parameter.other_column) == 0) {
      problem.try_value(j, problem.within_limits(j, 0));
    }
  });
  return true;
}

/// Whether the Hessian here is as good as that at the maximum. Between nearly collinear columns, widths and
/// correlations lie in a narrow, curved valley. A slope across it that is nothing to the EDM can still
/// outweigh the curvature along it, from which the errors come.
BELLFIT_HD inline bool has_settled(const Problem& problem) {
  const Progress& progress = problem.progress;
  if (progress.barrier > 2e-9 || progress.low_rank != 0 || progress.search.direction != 0) return true;
  const double tolerance = (progress.idle_steps < 6 ? 2e-3 : 1e-2) * progress.least_information;
  BELLFIT_UNROLL_IF_KNOWN
  for (int j = 0; j < problem.variables; ++j) {
    const Role role = problem.parameter_of(j).role;
    if (problem.freedom()[j] == kMoving && (role == Role::kWidth || role == Role::kCorrelation) &&
        std::abs(problem.gradient()[j]) * problem.scale()[j] > tolerance)
      return false;
  }
  return true;
}

/// The point is within the goal of a maximum. The last step is too small to need checking, and is taken.
BELLFIT_HD inline void arrive(const Problem& problem) {
  Progress& progress = problem.progress;
  problem.copy_parameters(problem.point(), problem.trial());
  if (problem.structure.errors && (snap_widths(problem) || lower_barrier(problem))) {
    progress.fresh = true;
    return;
  }
  take_step(problem);
  problem.copy_parameters(problem.trial(), problem.point());
  progress.log_likelihood += progress.predicted;
  if (progress.barrier > 0) mark_low_rank(problem);
  const bool at_limit = rests_on_bound(problem);
  progress.collapsed = !at_limit && has_thin_component(problem);
  progress.has_errors = !progress.collapsed && !is_undetermined(problem);
  problem.stop(!progress.has_errors ? Status::kSingular : at_limit ? Status::kAtLimit : Status::kOk);
}

/// No step gains anything, yet this is no clean maximum: some direction is flat or keeps creeping upwards.
BELLFIT_HD inline void give_up(const Problem& problem, bool is_idle) {
  Progress& progress = problem.progress;
  progress.collapsed = has_thin_component(problem) || progress.narrow_steps > 0;
  if (progress.collapsed) return problem.stop(Status::kSingular);
  const bool is_short_of_maximum = progress.definite && progress.edm >= kEdmGoal * problem.unit;
  if (!is_idle || is_short_of_maximum) return problem.stop(Status::kNotConverged);
  // Steps that shrank to nothing against a steep slope have met a pole, as negative weights make.
  const bool is_at_rest = progress.radius > 1e-9;
  problem.stop(is_at_rest && rests_on_bound(problem) ? Status::kAtLimit : Status::kSingular);
}

/// Plans the least damped step that stays within the radius. False if no damping gives one.
BELLFIT_HD inline bool plan_damped_step(const Problem& problem) {
  Progress& progress = problem.progress;
  progress.damping = math::max(progress.damping / 9, 1e-12);
  for (int attempt = 0; attempt < 100; ++attempt, progress.damping *= 3) {
    if (plan_step(problem, progress.damping) && progress.step_size <= progress.radius) return true;
  }
  return false;
}

/// `log_likelihood` and `problem.evaluation()` are those of the trial.
BELLFIT_OUTLINED void step(const Problem& problem, double log_likelihood) {
  Progress& progress = problem.progress;
  const bool is_model = std::isfinite(log_likelihood);
  const double objective =
      !is_model ? -math::kInfinity : log_likelihood + (progress.barrier > 0 ? add_barrier(problem) : 0);
  if (progress.fresh && !std::isfinite(objective)) {
    progress.collapsed = true;
    return problem.stop(Status::kSingular);
  }
  if (!progress.fresh) ++progress.iterations;
  if (progress.fresh || judge_trial(problem, objective)) {
    progress.fresh = false;
    accept_trial(problem, log_likelihood, objective);
    if (is_hopeless(problem)) return problem.stop(Status::kSingular);
  }

  progress.edm = math::kNaN;
  progress.definite = plan_step(problem, 0);
  // Along an asymptote the EDM vanishes too, but there Newton's steps do not get smaller.
  if (progress.definite && progress.edm < kEdmGoal * problem.unit && progress.step_size < 0.02 &&
      has_settled(problem))
    return arrive(problem);
  const bool is_idle = progress.idle_steps >= 12;
  if (is_idle || progress.iterations >= 300 + 3 * problem.variables) return give_up(problem, is_idle);
  const bool is_trusted = progress.definite && progress.step_size <= progress.radius;
  if (!is_trusted && !plan_damped_step(problem)) return problem.stop(Status::kSingular);
  take_step(problem);
}

}  // namespace bellfit::optimise
