#pragma once

// One iteration: judge the trial that has just been evaluated, then either stop or choose the next trial.
//
// `Manifold` hides the geometry that bounds on single variables cannot describe; see covariance/manifold.hpp.

#include "optimise/infinity.hpp"
#include "optimise/kinks.hpp"
#include "optimise/newton.hpp"
#include "optimise/verdict.hpp"

namespace bellfit::optimise {

/// Makes `trial` the starting point of a maximisation, mending it where it is no model.
template <class Manifold>
BELLFIT_HD inline void begin(const Problem& problem) {
  complete_trial(problem);
  Manifold::begin(problem);
}

/// The same for a trial that comes from a maximum.
template <class Manifold>
BELLFIT_HD inline void begin_again(const Problem& problem) {
  return_from_infinity(problem);
  begin<Manifold>(problem);
}

BELLFIT_HD inline void accept_trial(const Problem& problem, double log_likelihood, double objective) {
  const model::Derivatives evaluation = problem.evaluation();
  const model::ParameterMap map = problem.map();
  problem.progress.log_likelihood = log_likelihood;
  problem.progress.objective = objective;
  problem.progress.has_moved = true;
  problem.copy_parameters(problem.trial(), problem.point());
  math::copy(problem.frame.threads, evaluation.component_events, problem.structure.component_count,
             problem.component_events());
  problem.each_variable([&](int j) { problem.gradient()[j] = map.gradient_entry(evaluation.gradient, j); });
  if (problem.structure.formulas() > 0) cap_wall_forces(problem);
  pull_back(problem, evaluation.hessian, -1, problem.hessian(),
            [&](int a, int b) { return map.hessian_entry(evaluation.gradient, evaluation.hessian, a, b); });
  if (problem.uses_formulas() && problem.progress.search.formula != kNone) add_spring(problem);
  set_up_charts(problem);
  pin_resting_variables(problem);
}

/// Between one damping that is tried and the next.
inline constexpr double kDampingFactor = 3;

/// Compares the trial's gain with the prediction, and trusts the quadratic model more or less for it.
BELLFIT_HD inline bool judge_trial(const Problem& problem, double objective) {
  constexpr double kRounding = 1e-13;       // of a long sum, relative to its terms' sizes
  constexpr double kErrorOfMaximum = 1e-9;  // of a companion's log L: the cube of its last step, in errors
  constexpr double kNoisyGain = 4;          // times that; a smaller prediction cannot be checked
  // The usual thresholds of a trust region, on the gain over its prediction.
  constexpr double kPoorRatio = 0.25;
  constexpr double kGoodRatio = 0.7;
  constexpr double kGrowth = 2.5;
  constexpr double kShrinkageIfPoor = 2;
  constexpr double kShrinkageIfRejected = 4;
  // A damped step that the radius has held back may be kDampingFactor times shorter than it. The radius must
  // grow even so.
  constexpr double kLeastGrowth = 1.25;
  constexpr double kRealGain = 10 * kEdmGoal;
  Progress& progress = problem.progress;
  const double gain = objective - progress.objective;
  const double noise =
      kRounding * (std::abs(progress.objective) + problem.frame.events.absolute_weight()) +
      (problem.leads() ? kErrorOfMaximum * problem.unit * problem.companions().samples() : 0);
  const bool accepted = gain > -noise && objective < math::kInfinity;
  if (progress.is_leaping) return accepted;
  const double ratio = !accepted                                 ? 0
                       : progress.predicted < kNoisyGain * noise ? 1
                                                                 : gain / progress.predicted;
  if (ratio < kPoorRatio)
    progress.radius = progress.step_size / (accepted ? kShrinkageIfPoor : kShrinkageIfRejected);
  if (ratio > kGoodRatio && kDampingFactor * progress.step_size >= progress.radius)
    progress.radius = math::max(kLeastGrowth * progress.radius, kGrowth * progress.step_size);
  if (problem.structure.has_formula_shapes() && accepted && gain > kRealGain * problem.unit)
    progress.obstacle = {};
  const bool is_idle = math::max(progress.predicted, accepted ? gain : 0) < kEdmGoal * problem.unit;
  progress.idle_steps = is_idle                           ? progress.idle_steps + 1
                        : gain > kRealGain * problem.unit ? 0
                                                          : progress.idle_steps;
  return accepted;
}

/// Newton's method only creeps up on a width of 0. This puts such widths of the trial there, and says whether
/// it did.
BELLFIT_HD inline bool snap_widths(const Problem& problem) {
  constexpr double kNearZero = 0.1;              // in scales
  constexpr double kLargestLoss = 2 * kEdmGoal;  // of log L
  int snapped = 0;
  problem.each_variable([&](int j) {
    const double value = problem.value(j);
    const bool may_vanish = problem.parameter_of(j).role == Role::kWidth && problem.chart()[j] == kLinear &&
                            problem.resting_freedom()[j] == kMoving && problem.limits(j).lo == 0;
    if (may_vanish && value > 0 && value < kNearZero * problem.scale()[j] &&
        value * value * problem.hessian()(j, j) < 2 * kLargestLoss * problem.unit) {
      problem.try_value(j, 0);
      snapped = 1;
    }
  });
  if (problem.frame.threads.largest(snapped) == 0) return false;
  problem.each_variable([&](int j) {
    const model::Parameter& parameter = problem.parameter_of(j);
    if (parameter.role == Role::kCorrelation && problem.structure.variables[j].copies == 1 &&
        !problem.is_held(j) &&
        problem.trial()[parameter.partner] * problem.trial()[parameter.other_partner] == 0) {
      problem.try_value(j, problem.within_limits(j, 0));
    }
  });
  problem.apply_formulas();
  return true;
}

/// After so many steps in a row that gain nothing, a fit gives up.
inline constexpr int kMostIdleSteps = 12;

/// Whether the Hessian here is as good as that at the maximum. Between nearly collinear columns, widths and
/// correlations lie in a narrow, curved valley. A slope across it that is nothing to the EDM can still
/// outweigh the curvature along it, from which the errors come. So can a slope by a formula, which bends a
/// valley that is truly flat, as that of a * b is, into a false maximum.
template <class Manifold>
BELLFIT_HD inline bool has_settled(const Problem& problem) {
  // As shares of the least curvature. The second holds once rounding seems to keep the first out of reach.
  constexpr double kTolerance = 2e-3;
  constexpr double kLastTolerance = 1e-2;
  constexpr int kIdleStepsOfRounding = kMostIdleSteps / 2;
  const Progress& progress = problem.progress;
  if (Manifold::has_barrier(progress) || progress.low_rank != 0 || progress.search.direction != 0)
    return true;
  const double tolerance =
      (progress.idle_steps < kIdleStepsOfRounding ? kTolerance : kLastTolerance) * progress.least_information;
  const bool has_bent_valleys = problem.structure.formulas() > 0 && parameter_on_wall(problem) == kNone;
  BELLFIT_UNROLL_IF_KNOWN
  for (int j = 0; j < problem.variables; ++j) {
    const Role role = problem.parameter_of(j).role;
    const bool is_in_valley = role == Role::kWidth || role == Role::kCorrelation ||
                              (has_bent_valleys && fraction_copies(problem.structure, j) == 0);
    if (problem.freedom()[j] == kMoving && is_in_valley &&
        std::abs(problem.gradient()[j]) * problem.scale()[j] > tolerance)
      return false;
  }
  return true;
}

/// Whether the fit goes on from the point with steeper walls. Walls that are narrower than this leave no
/// digits for the rest of the Hessian, and only limits that cannot be met ask for them.
BELLFIT_HD inline bool goes_on_with_walls(const Problem& problem) {
  constexpr double kNarrowestWall = 1e-8;
  if (problem.structure.formulas() == 0 || !stiffen_walls(problem)) return false;
  problem.copy_parameters(problem.point(), problem.trial());
  problem.progress.fresh = true;
  problem.progress.idle_steps = 0;
  problem.progress.radius = 1;
  if (problem.progress.wall_width < kNarrowestWall) {
    problem.progress.log_likelihood = -math::kInfinity;
    problem.stop(Status::kSingular, Cause::kUnmetLimit, parameter_on_wall(problem));
  }
  return true;
}

/// The point is within the goal of a maximum. Whether the fit goes on from there under other conditions.
template <class Manifold>
BELLFIT_HD inline bool goes_on_from_maximum(const Problem& problem) {
  if (goes_on_with_walls(problem)) return true;
  problem.copy_parameters(problem.point(), problem.trial());
  const bool is_changed = (problem.structure.errors || problem.structure.has_formula_shapes()) &&
                          (snap_widths(problem) || Manifold::refine(problem));
  if (is_changed) problem.progress.fresh = true;
  return is_changed;
}

/// Ends at the trial, whose step was too small to need checking.
template <class Manifold>
BELLFIT_OUTLINED void arrive(const Problem& problem) {
  Progress& progress = problem.progress;
  problem.copy_parameters(problem.trial(), problem.point());
  progress.log_likelihood += progress.predicted;
  if (goes_on_with_walls(problem)) return;  // That step has crossed a soft one.
  Manifold::conclude(problem);
  const Reason bound = bound_reached(problem);
  const int thin = thin_amplitude(problem);
  if (thin != kNone) return problem.stop(Status::kSingular, Cause::kThin, thin);
  const int undetermined = undetermined_parameter<Manifold>(problem);
  if (undetermined != kNone) return problem.stop(Status::kSingular, Cause::kUndetermined, undetermined);
  if (problem.structure.has_formula_shapes() && progress.holds_kinks) release_kinks(problem);
  progress.has_errors = true;
  problem.stop(bound.cause == Cause::kNone ? Status::kOk : Status::kAtLimit, bound.cause, bound.parameter);
}

/// No step gains anything, yet this is no clean maximum: some direction is flat or keeps creeping upwards.
BELLFIT_HD inline void give_up(const Problem& problem, bool is_idle) {
  // Steps that shrank to this against a steep slope have met a pole, as negative weights make.
  constexpr double kRadiusAtPole = 1e-9;
  Progress& progress = problem.progress;
  if (is_idle && goes_on_with_walls(problem)) return;
  if (problem.structure.has_formula_shapes()) {
    if (progress.obstacle.cause != Cause::kNone)
      return problem.stop(Status::kSingular, progress.obstacle.cause, progress.obstacle.parameter);
    if (is_idle && goes_on_with_kinks_held(problem)) return;
  }
  const int thin = thin_amplitude(problem);
  if (thin != kNone) return problem.stop(Status::kSingular, Cause::kThin, thin);
  if (progress.narrow_steps > 0)
    return problem.stop(Status::kSingular, Cause::kCollapsed, narrowest_width(problem));
  const bool is_short_of_maximum = progress.definite && progress.edm >= kEdmGoal * problem.unit;
  const int ridge = width_on_a_ridge(problem);
  if ((!is_idle || is_short_of_maximum) && ridge != kNone)
    return problem.stop(Status::kSingular, Cause::kRanAway, ridge);
  if (!is_idle || is_short_of_maximum)
    return problem.stop(Status::kNotConverged, Cause::kOutOfSteps, steepest_parameter(problem));
  const Reason bound = bound_reached(problem);
  if (progress.definite && progress.radius > kRadiusAtPole && bound.cause != Cause::kNone)
    return problem.stop(Status::kAtLimit, bound.cause, bound.parameter);
  problem.stop(Status::kSingular, Cause::kUndetermined,
               progress.definite ? steepest_parameter(problem) : progress.flattest);
}

/// Plans the least damped step that stays within the radius. False if no damping gives one.
BELLFIT_OUTLINED bool plan_damped_step(const Problem& problem) {
  constexpr double kLeastDamping = 1e-12;
  constexpr int kMostAttempts = 100;
  Progress& progress = problem.progress;
  progress.damping = math::max(progress.damping / (kDampingFactor * kDampingFactor), kLeastDamping);
  for (int attempt = 0; attempt < kMostAttempts; ++attempt, progress.damping *= kDampingFactor) {
    if (plan_step(problem, progress.damping) && progress.step_size <= progress.radius) return true;
  }
  return false;
}

BELLFIT_HD inline bool ends_warm_up(const Problem& problem) {
  constexpr double kNear = 2;  // in log L
  constexpr int kMostSteps = 25;
  Progress& progress = problem.progress;
  if (progress.iterations < kMostSteps && progress.idle_steps == 0 &&
      !(progress.definite && progress.edm < kNear * problem.unit))
    return false;
  problem.copy_parameters(problem.point(), problem.trial());
  progress.warms_up = false;
  progress.fresh = true;
  return true;
}

/// Accepts or rejects the trial. False if that already ends the fit or gives the next trial.
template <class Manifold>
BELLFIT_OUTLINED bool review_trial(const Problem& problem, double log_likelihood) {
  Progress& progress = problem.progress;
  if (problem.uses_formulas() && std::isfinite(log_likelihood)) log_likelihood += add_formula_terms(problem);
  const double objective =
      std::isfinite(log_likelihood) ? log_likelihood + Manifold::add_barrier(problem) : -math::kInfinity;
  if (progress.fresh && !std::isfinite(objective)) {
    if (problem.structure.has_formula_shapes())
      progress.blame(progress.obstacle.cause, progress.obstacle.parameter);
    problem.stop(Status::kSingular, Cause::kNoModel);
    return false;
  }
  if (!progress.fresh) ++progress.iterations;
  const bool is_accepted = progress.fresh || judge_trial(problem, objective);
  progress.is_leaping = false;
  if (!is_accepted) return true;
  progress.fresh = false;
  accept_trial(problem, log_likelihood, objective);
  if (is_hopeless<Manifold>(problem)) {
    problem.stop(Status::kSingular);
    return false;
  }
  return progress.iterations == 0 || is_warming_up(problem) || !leap_to_infinity(problem);
}

/// What is to become of the planned step.
enum class Move { kNothing, kStep, kLastStep };

template <class Manifold>
BELLFIT_OUTLINED Move choose_move(const Problem& problem) {
  // In scales. Along an asymptote the EDM vanishes too, but there Newton's steps do not get smaller.
  constexpr double kLargestLastStep = 0.02;
  constexpr int kMostIterations = 300;
  constexpr int kIterationsPerVariable = 3;
  Progress& progress = problem.progress;
  progress.edm = math::kNaN;
  progress.definite = plan_step(problem, 0);
  if (is_warming_up(problem) && ends_warm_up(problem)) return Move::kNothing;
  if (progress.definite && progress.edm < kEdmGoal * problem.unit && progress.step_size < kLargestLastStep &&
      has_settled<Manifold>(problem))
    return goes_on_from_maximum<Manifold>(problem) ? Move::kNothing : Move::kLastStep;
  const bool is_idle = progress.idle_steps >= kMostIdleSteps;
  if (is_idle || progress.iterations >= kMostIterations + kIterationsPerVariable * problem.variables) {
    give_up(problem, is_idle);
    return Move::kNothing;
  }
  const bool is_trusted = progress.definite && progress.step_size <= progress.radius;
  if (is_trusted || plan_damped_step(problem)) return Move::kStep;
  problem.stop(Status::kSingular, Cause::kUndetermined, progress.flattest);
  return Move::kNothing;
}

/// `log_likelihood` and `problem.evaluation()` are those of the trial. The threads of a warp, whose problems
/// take different branches, come together again only where a function ends. So each stage is a function, and
/// is called in one place.
template <class Manifold>
BELLFIT_INLINE void step(const Problem& problem, double log_likelihood) {
  if (!review_trial<Manifold>(problem, log_likelihood)) return;
  const Move move = choose_move<Manifold>(problem);
  if (move != Move::kNothing) take_step<Manifold>(problem);
  if (move == Move::kLastStep) arrive<Manifold>(problem);
}

}  // namespace bellfit::optimise
