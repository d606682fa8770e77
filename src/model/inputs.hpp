#pragma once

// The numbers of the inputs in a model's expression graph. The parameters and the GroupFacts come first.

#include "model/parameter_map.hpp"

namespace bellfit::model::input {

/// An event's numbers.
inline constexpr int kValue = GroupFacts::lo_input(kMaxColumns);
inline constexpr int kErrorCovariance = kValue + kMaxColumns;
inline constexpr int kCovariate = kErrorCovariance + math::triangle(kMaxColumns);
inline constexpr int kWeight = kCovariate + kMaxCovariates;
inline constexpr int kEventCount = kWeight + 1 - kValue;

/// The two ends of each column of a box whose mass is wanted.
inline constexpr int kBox = kWeight + 1;

/// What a start is made from: these for each column, then the correlations, and then the tail.
enum GuessField { kCentre, kWidth, kMean, kError, kHighestEvent, kGuessFields };
inline constexpr int kGuess = kBox + 2 * kMaxColumns;
inline constexpr int kGuessedRho = kGuess + kGuessFields * kMaxColumns;
inline constexpr int kLeansHigh = kGuessedRho + math::triangle(kMaxColumns - 1);
inline constexpr int kTail = kLeansHigh + 1;

/// For each axis of a numerical integral: the place on it, and its
/// piece's ends with the numbers of the joints there.
enum AxisField { kPlace, kLo, kHi, kLoJoint, kHiJoint, kAxisFields };
inline constexpr int kMostAxes = 2;
inline constexpr int kAxis = kTail + 1;

/// From here on, the fields of a set's constants.
inline constexpr int kField = kAxis + kAxisFields * kMostAxes;
/// And from here on, the results of the integrals that each event has for itself.
inline constexpr int kEventResult = 1 << 24;

BELLFIT_INLINE constexpr bool is_parameter(int number) { return number < kMaxParameters; }
BELLFIT_INLINE constexpr bool is_of_event(int number) { return number >= kValue && number <= kWeight; }
BELLFIT_INLINE constexpr bool varies_by_event(int number) {
  return is_of_event(number) || number >= kEventResult;
}
/// Or one of the event's errors.
BELLFIT_INLINE constexpr bool is_covariate(int number) {
  return number >= kErrorCovariance && number < kWeight;
}
BELLFIT_INLINE constexpr int of_guess(int column, GuessField field) {
  return kGuess + column * kGuessFields + field;
}
BELLFIT_INLINE constexpr int of_axis(int axis, AxisField field) { return kAxis + axis * kAxisFields + field; }

}  // namespace bellfit::model::input
