#pragma once

#include <cmath>
#include <cstdint>

#include "model/layout.hpp"

namespace bellfit::optimise {

/// Why a fit is not `ok`. Where several hold, the later one is recorded.
enum class Cause : std::uint8_t {
  kNone,
  kOnBound,
  kLowRank,       ///< a component's correlations have reached the boundary of the valid ones
  kTooFew,        ///< events for the free parameters
  kOutOfSteps,    ///< or no step gains anything, short of a maximum
  kUndetermined,  ///< log L is flat in some direction
  kUnmetLimit,    ///< no values of the variables keep a formula within its limits
  kRanAway,       ///< towards infinity
  // With these, log L can be anything.
  kThin,             ///< a component holds too few events for its shape
  kNegativeDensity,  ///< a negative amplitude outweighs the others somewhere
  kCollapsed,        ///< a component has shrunk onto a few values
  kNoModel,          ///< at the start
  // A formula has kept the fit from starting, or from going on.
  kNegativeShape,
  kNotFinite,
  kNoIntegral,
};

/// A cause, and the parameter that showed it, or kNone.
struct Reason {
  Cause cause = Cause::kNone;
  std::int16_t parameter = model::kNone;

  /// As one number, for a column of results.
  BELLFIT_HD double packed() const { return static_cast<int>(cause) * kParameterSlots + parameter + 1; }
  BELLFIT_HD static Reason unpacked(double number) {
    const int whole = std::isnan(number) ? 0 : static_cast<int>(number);
    return {static_cast<Cause>(whole / kParameterSlots),
            static_cast<std::int16_t>(whole % kParameterSlots - 1)};
  }

  static constexpr int kParameterSlots = model::kMaxParameters + 1;
};

}  // namespace bellfit::optimise
