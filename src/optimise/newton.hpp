#pragma once

// The damped Newton step under the bounds and under the fractions' fixed sum.

#include "optimise/charts.hpp"
#include "optimise/newton_system.hpp"
#include "optimise/small_problem.hpp"

namespace bellfit::optimise {

BELLFIT_INLINE bool is_warming_up(const Problem& problem) {
  return problem.structure.has_formula_shapes() && problem.progress.warms_up;
}

/// Pins the fixed variables, those at infinity, and those that the gradient presses against a bound.
BELLFIT_INLINE void pin_resting_variables(const Problem& problem) {
  constexpr double kLentStep = 0.3;  // in scales
  const int fixed = problem.progress.fixed;
  if (fixed != kNone) {
    problem.each_variable(
        [&](int j) { problem.resting_freedom()[j] = j == fixed ? kPinned : problem.resting_freedom()[j]; });
  }
  if (problem.frame.part == Part::kCompanion) {
    problem.each_variable([&](int j) {
      if (problem.is_held(j) && problem.resting_freedom()[j] == kMoving)
        problem.resting_freedom()[j] = kPinned;
    });
  }
  problem.each_variable([&](int j) {
    const model::Parameter& parameter = problem.parameter_of(j);
    const bool is_fixed =
        (parameter.role == Role::kLocation || parameter.role == Role::kWidth) &&
        ((problem.progress.fixed_peaks >> parameter.component & 1U) != 0 || is_warming_up(problem));
    const bool is_infinite = parameter.role == Role::kFactor && std::isinf(problem.value(j));
    const bool is_held = parameter.moves_joint && (problem.progress.holds_kinks || is_warming_up(problem));
    if ((is_fixed || is_infinite || is_held) && problem.resting_freedom()[j] == kMoving)
      problem.resting_freedom()[j] = kPinned;
  });
  const Pivot pivot(problem, problem.resting_freedom());
  problem.each_variable([&](int j) {
    if (problem.resting_freedom()[j] != kMoving || pivot.is(j) || !problem.is_on_bound(j)) return;
    if (problem.parameter_of(j).role == Role::kWidth && problem.value(j) == 0 && problem.gradient()[j] == 0 &&
        problem.hessian()(j, j) < 0) {
      // Without a correlation log L is even in sigma, so its slope at 0 vanishes even where it rises. A small
      // false slope lets the step leave the bound.
      problem.gradient()[j] = -kLentStep * problem.hessian()(j, j) * problem.scale()[j];
    }
    const double inwards = problem.value(j) <= problem.limits(j).lo ? 1 : -1;
    if (inwards * pivot.slope_along(j, problem.gradient()) <= 0) problem.resting_freedom()[j] = kPinned;
  });
}

/// Moves `step` by `target` as far as the bounds allow, and pins the variable that stopped it, if one did.
template <class AnyProblem>
BELLFIT_INLINE bool advance_to_bound(const AnyProblem& problem) {
  double share = 1;
  int blocker = kNone;
  const auto bound = [&](int j) {
    const double lowest = problem.lowest_step()[j];
    const double highest = problem.highest_step()[j];
    return problem.target()[j] > 0 ? highest : lowest;
  };
  BELLFIT_UNROLL_ON_GPU
  for (int j = 0; j < problem.variables; ++j) {
    const double move = problem.target()[j];
    const double way = bound(j) - problem.step()[j];
    if (move == 0 || (move > 0 ? way > move : way < move)) continue;
    const double room = math::max(way / move, 0.0);
    if (room < share) {
      share = room;
      blocker = j;
    }
  }
  problem.each_variable([&](int j) {
    problem.step()[j] = j == blocker ? bound(j) : problem.step()[j] + share * problem.target()[j];
    problem.freedom()[j] = j == blocker ? kPinned : problem.freedom()[j];
  });
  return blocker != kNone;
}

template <class AnyProblem>
BELLFIT_INLINE void clear_step(const AnyProblem& problem) {
  problem.each_variable([&](int j) {
    problem.freedom()[j] = problem.resting_freedom()[j];
    problem.step()[j] = 0;
  });
}

/// The largest entry of a move, in scales.
template <class AnyProblem>
BELLFIT_INLINE double size_of(const AnyProblem& problem, Vector move) {
  double size = 0;
  problem.each_variable([&](int j) { size = math::max(std::abs(move[j]) / problem.scale()[j], size); });
  return problem.threads().largest(size);
}

/// See `plan_step`.
template <class AnyProblem>
BELLFIT_INLINE bool plan_step_of(const AnyProblem& problem, double damping) {
  clear_step(problem);
  for (bool first = true, blocked = true; blocked; first = false) {
    math::forget_loads();  // A second round is rare, and all that it reads would crowd the registers.
    const NewtonSystem system(problem, damping);
    if (!system.factorise()) return false;
    system.aim(first);
    if (first && damping == 0) {
      double edm = 0;
      BELLFIT_UNROLL_ON_GPU
      for (int j = 0; j < problem.variables; ++j)
        edm += problem.target()[j] != 0 ? problem.gradient()[j] * problem.target()[j] / 2 : 0;
      problem.progress.edm = edm;
    }
    blocked = advance_to_bound(problem);
  }
  problem.progress.step_size = size_of(problem, problem.step());
  return true;
}

template <int Variables>
BELLFIT_OUTLINED bool plan_small_step(const Problem& problem, double damping) {
  typename SmallProblem<Variables>::Arrays arrays;
  int freedom[Variables];
  const SmallProblem<Variables> small(problem, arrays, freedom);
  const bool is_definite = plan_step_of(small, damping);
  small.store_plan();
  return is_definite;
}
BELLFIT_OUTLINED bool plan_any_step(const Problem& problem, double damping) {
  return plan_step_of(problem, damping);
}

/// Plans `step`: towards the model's maximum, and again from each bound that it meets. With no damping, this
/// also finds the EDM. False if the damped Hessian is not definite.
template <int MostVariables = kMostSmallVariables>
BELLFIT_INLINE bool plan_step(const Problem& problem, double damping) {
  if constexpr (math::kInlinesAll || MostVariables < kLeastSmallVariables) {
    return plan_any_step(problem, damping);
  } else {
    return problem.variables == MostVariables && problem.is_interleaved()
               ? plan_small_step<MostVariables>(problem, damping)
               : plan_step<MostVariables - 1>(problem, damping);
  }
}

/// What the quadratic model gains by `share` of the planned step.
BELLFIT_INLINE double predicted_gain(const Problem& problem, double share) {
  const Vector step = problem.step();
  const Matrix hessian = problem.hessian();
  problem.each_variable([&](int i) {
    double slope = problem.gradient()[i];
    for (int j = 0; j < problem.variables; ++j) {
      const double fall = hessian(j, i) * share * step[j] / 2;  // Loaded in any case, so that no load waits.
      slope -= step[j] != 0 ? fall : 0;
    }
    problem.target()[i] = step[i] != 0 ? slope * share * step[i] : 0;
  });
  double gain = 0;
  for (int i = 0; i < problem.variables; ++i) gain += problem.target()[i];
  return gain;
}

/// Sets the trial to the planned step, shortened if formulas or the manifold need it, and predicts its gain.
template <class Manifold>
BELLFIT_OUTLINED void take_step(const Problem& problem) {
  constexpr double kShortening = 0.7;
  constexpr int kMostAttempts = 60;  // which leaves 5e-10 of the step
  double share = 1;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt, share *= kShortening) {
    problem.each_variable([&](int j) { problem.try_value(j, value_after(problem, j, share)); });
    if (problem.structure.formulas() > 0) {
      complete_trial(problem);
      if (!keeps_formulas_in_reach(problem)) continue;
    }
    if (Manifold::retract(problem, share)) break;
  }
  if (problem.structure.formulas() == 0 || Manifold::is_curved(problem.structure)) complete_trial(problem);
  problem.progress.predicted = predicted_gain(problem, share);
  problem.progress.step_size *= share;
}

}  // namespace bellfit::optimise
