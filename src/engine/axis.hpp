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
        count_(math::max<std::int64_t>(source.axis_count, 1)),
        stride_(source.axis_stride),
        step_(source.axis_count <= 1 ? 0 : (hi_ - lo_) / (count_.value - 1)) {}

  BELLFIT_INLINE double constant() const { return lo_; }
  BELLFIT_INLINE double at(double point) const {
    const double turns = stride_.quotient(point);
    const double place = turns - count_.quotient(turns) * count_.value;
    return place == count_.last ? hi_ : math::multiply_then_add(place, step_, lo_);
  }

 private:
  struct Divisor {
    double value = 1;
    double inverse = 1;
    double last = 0;
    double middle = 0;

    Divisor() = default;
    explicit Divisor(std::int64_t whole)
        : value(static_cast<double>(whole)), inverse(1 / value), last(value - 1), middle(last / 2) {}
    /// Rounding down is rounding to the nearest, once the remainders are centred on 0.
    BELLFIT_INLINE double quotient(double whole) const {
      return ((whole - middle) * inverse + math::Format<double>::kRounder) - math::Format<double>::kRounder;
    }
  };

  double lo_ = 0;
  double hi_ = 0;
  Divisor count_;
  Divisor stride_;
  double step_ = 0;
};

}  // namespace bellfit::engine
