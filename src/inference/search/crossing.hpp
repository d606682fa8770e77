#pragma once

#include <algorithm>
#include <cmath>

#include "bellfit/events.hpp"
#include "math/portable.hpp"

namespace bellfit::inference {

/// Finds the strength at which a rising function reaches its goal, one value a round, so that many such
/// searches share their batches. The functions are nearly powers of the distance from an origin, so it takes
/// secant steps between the logarithms.
class Crossing {
 public:
  /// For a function without noise.
  static constexpr double kExactTolerance = 1e-4;

  /// One that has failed.
  Crossing() = default;
  /// `slope` is a guess at that power. `tolerance` is in the logarithm of the function: the search ends with
  /// a step from so near the goal, and trusts no secant over less.
  Crossing(double origin, double guess, double slope, double tolerance)
      : origin_(origin),
        tolerance_(tolerance),
        first_(std::log(guess - origin)),
        place_(first_),
        slope_(slope),
        is_running_(std::isfinite(first_)) {}

  bool is_running() const { return is_running_; }
  double next() const { return origin_ + std::exp(place_); }
  /// NaN if it has failed, and infinite if the function stays below its goal.
  double result() const { return result_; }
  double slope() const { return slope_; }

  /// Takes the function at `next`, over its goal; NaN if it is not known there.
  void take(double ratio) {
    constexpr int kMostRounds = 40;
    constexpr double kFurthest = 14;  // a million times the guess
    constexpr double kBend = 0.3;  // Without noise, a secant step misses by about this times its two misses.
    is_running_ = ++rounds_ < kMostRounds;
    if (std::isnan(ratio)) return retreat();
    const double miss = std::log(std::max(ratio, 0.0));
    (miss < 0 ? bracket_.lo : bracket_.hi) = place_;
    const double error_of_step = std::abs(miss) * std::fmin(kBend * std::abs(last_miss_), 1);
    const double step = step_for(miss);
    if ((tolerance_ > kExactTolerance ? std::abs(miss) : error_of_step) < tolerance_)
      return finish(place_ + step);
    const double middle = (bracket_.lo + bracket_.hi) / 2;
    if ((bracket_.hi - bracket_.lo) * slope_ < tolerance_) return finish(middle);
    if (miss < 0 && place_ > first_ + kFurthest) return finish(math::kInfinity);
    place_ = place_ + step > bracket_.lo && place_ + step < bracket_.hi ? place_ + step : middle;
  }

 private:
  double step_for(double miss) {
    constexpr double kLongestStep = 1.5;
    const double rise = miss - last_miss_;
    if (std::isfinite(rise) && std::abs(rise) > 2 * tolerance_ && rise / (place_ - last_place_) > 0)
      slope_ = rise / (place_ - last_place_);
    last_place_ = place_;
    last_miss_ = miss;
    return std::isfinite(miss) ? std::clamp(-miss / slope_, -kLongestStep, kLongestStep)
                               : std::copysign(math::kLn2, -miss);
  }
  /// A fit that fails has most likely been asked for too large a strength.
  void retreat() {
    constexpr int kMostFailures = 3;
    is_running_ &= ++failures_ <= kMostFailures;
    place_ = std::max(place_ - math::kLn2, (place_ + bracket_.lo) / 2);
  }
  void finish(double place) {
    result_ = origin_ + std::exp(place);
    is_running_ = false;
  }

  double origin_ = 0;
  double tolerance_ = 0;
  double first_ = 0;
  double place_ = 0;  ///< the logarithm of the distance from the origin
  double slope_ = 1;
  bool is_running_ = false;
  Interval bracket_{};
  double last_place_ = math::kNaN;
  double last_miss_ = math::kNaN;
  double result_ = math::kNaN;
  int rounds_ = 0;
  int failures_ = 0;
};

}  // namespace bellfit::inference
