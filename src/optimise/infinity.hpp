#pragma once

// A shape's factor, such as the exponent of a tail, may have its best value at infinity, which is then a
// bound like any other. Newton's method only creeps there, so a factor that has all but ceased to matter is
// tried at infinity.

#include "optimise/fractions.hpp"

namespace bellfit::optimise {

/// The infinity that a factor is heading for, or 0. Where both are allowed they are one model, and it takes
/// +inf.
BELLFIT_HD inline double infinity_ahead(const Problem& problem, int j) {
  // Of log L, by the factor's logarithm.
  constexpr double kLargestSlope = 2e-3;
  constexpr double kLargestCurvature = 5e-2;
  const double value = problem.value(j);
  const auto [lo, hi] = problem.limits(j);
  const bool is_flat = std::abs(problem.gradient()[j] * value) < kLargestSlope * problem.unit &&
                       std::abs(problem.hessian()(j, j)) * value * value < kLargestCurvature * problem.unit;
  const bool rises = problem.gradient()[j] * value > -kEdmGoal * problem.unit;
  if (problem.resting_freedom()[j] != kMoving || !is_flat || !rises || std::isfinite(value > 0 ? hi : lo))
    return 0;
  return std::isinf(hi) ? hi : lo;
}

/// Sets the trial to the point with one factor at infinity, and says whether it did.
BELLFIT_HD inline bool leap_to_infinity(const Problem& problem) {
  constexpr double kNearlyThere =
      0.01;  // the last step's gain; far from the maximum, any factor may seem idle
  constexpr int kMostLeaps = 8;
  Progress& progress = problem.progress;
  int chosen = kNone;
  BELLFIT_UNROLL_IF_KNOWN
  for (int j = 0; j < problem.variables; ++j) {
    // The first and the last take turns, so that one whose leap fails does not keep the other from its own.
    if (problem.parameter_of(j).role == Role::kFactor && infinity_ahead(problem, j) != 0 &&
        (chosen == kNone || progress.leaps % 2 == 1))
      chosen = j;
  }
  if (chosen == kNone || progress.leaps >= kMostLeaps || progress.predicted > kNearlyThere * problem.unit)
    return false;
  problem.copy_parameters(problem.point(), problem.trial());
  problem.frame.threads.once([&] { problem.try_value(chosen, infinity_ahead(problem, chosen)); });
  complete_trial(problem);
  ++progress.leaps;
  return progress.is_leaping = true;
}

/// A refit under other conditions may want a finite value again, and could not leave infinity.
BELLFIT_HD inline void return_from_infinity(const Problem& problem) {
  constexpr double kLarge = 10;
  problem.each_variable([&](int j) {
    const double value = problem.trial()[problem.place_of(j)];
    if (problem.parameter_of(j).role == Role::kFactor && std::isinf(value) &&
        !problem.is_led(problem.place_of(j)))
      problem.try_value(j, problem.within_limits(j, std::copysign(kLarge, value)));
  });
}

}  // namespace bellfit::optimise
