#pragma once

#include "engine/batches.hpp"
#include "math/elementary.hpp"

namespace bellfit::engine {

/// A parameter's value at each point of a grid; a constant is an axis of one value. A GPU has no integer
/// divider, so a point's place on the axis is found in doubles, which is exact up to kMaxGridPoints.
class Axis {
 public:
  Axis() = default;
  explicit Axis(const Source& source)
      : lo_(source.axis_count == 0 ? source.constant : source.axis.lo),
        hi_(source.axis_count <= 1 ? lo_ : source.axis.hi),
        count_(static_cast<double>(math::max<std::int64_t>(source.axis_count, 1))),
        last_(count_ - 1),
        step_(source.axis_count <= 1 ? 0 : (hi_ - lo_) / last_),
        by_count_(count_),
        by_stride_(static_cast<double>(source.axis_stride)) {}

  BELLFIT_INLINE double constant() const { return lo_; }
  BELLFIT_INLINE double at(double point) const {
    const double turns = by_stride_.quotient(point);
    const double place = turns - by_count_.quotient(turns) * count_;
    return place == last_ ? hi_ : math::multiply_then_add(place, step_, lo_);
  }

 private:
  struct Divisor {
    double inverse = 1;
    double middle = 0;  ///< of the remainders

    Divisor() = default;
    explicit Divisor(double value) : inverse(1 / value), middle((value - 1) / 2) {}
    /// Rounding down is rounding to the nearest, once the remainders are centred on 0.
    BELLFIT_INLINE double quotient(double whole) const {
      return ((whole - middle) * inverse + math::Format<double>::kRounder) - math::Format<double>::kRounder;
    }
  };

  double lo_ = 0;
  double hi_ = 0;
  double count_ = 1;
  double last_ = 0;
  double step_ = 0;
  Divisor by_count_;
  Divisor by_stride_;
};

}  // namespace bellfit::engine
