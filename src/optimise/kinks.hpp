#pragma once

// Where a parameter moves a kink of the density, log L has one at each event, and its maximum is often on
// one. The gradient does not vanish there, so the steps stall short of the goal for the EDM.

#include "optimise/problem.hpp"

namespace bellfit::optimise {

/// Whether a fit that has stalled is on such a kink, and goes on with the other variables alone. A step in
/// the density leaves a far steeper slope than one event's kink does.
BELLFIT_HD inline bool goes_on_with_kinks_held(const Problem& problem) {
  constexpr double kLargestEdm = 0.1;
  Progress& progress = problem.progress;
  bool has_any = false;
  for (int j = 0; j < problem.variables; ++j) has_any |= problem.parameter_of(j).moves_joint;
  if (!has_any || progress.holds_kinks || !progress.definite || !(progress.edm < kLargestEdm * problem.unit))
    return false;
  problem.copy_parameters(problem.point(), problem.trial());
  progress.holds_kinks = progress.fresh = true;
  progress.idle_steps = 0;
  progress.radius = 1;
  return true;
}

/// Unpins the variables that were pinned on kinks, so that they get errors.
BELLFIT_HD inline void release_kinks(const Problem& problem) {
  problem.each_variable([&](int j) {
    if (problem.parameter_of(j).moves_joint && problem.resting_freedom()[j] == kPinned &&
        !problem.is_held(j) && !problem.is_on_bound(j))
      problem.resting_freedom()[j] = kMoving;
  });
}

}  // namespace bellfit::optimise
