#pragma once

// A template as a function that is a straight line between its knots, and has an integral of 1.

#include "model/layout.hpp"

namespace bellfit::model {

/// The last parameters of a shape with a template. They are fixed, and may differ from group to group.
enum TemplateFact { kCurveNumber, kTemplateCentre, kTemplateWidth, kTemplateFacts };

struct Knot {
  double place = 0;
  double value = 0;  ///< these two are just above it
  double slope = 0;
  double step = 0;  ///< and these are their changes at it
  double bend = 0;
  /// Both are kept, so that a difference of them does not cancel in either tail.
  double mass_below = 0;
  double mass_above = 0;
  std::int64_t tick = 0;  ///< its distance from the first, in CurveFacts::pitch
};

struct CurveFacts {
  Table<Knot> knots;
  int knot_count = 0;
  double pitch = 0;  ///< of a lattice on which all knots lie, or 0
};

class TemplateCurve {
 public:
  /// A place, and the number of knots at or below it.
  struct Point {
    double place;
    int passed;
  };

  BELLFIT_INLINE TemplateCurve(const Knot* knots, int count)
      : knots_(knots), count_(count), density_(count > 0 ? (count - 1) / (range().hi - range().lo) : 0) {}

  BELLFIT_INLINE const Knot& operator[](int knot) const { return knots_[knot]; }
  BELLFIT_INLINE Interval range() const { return {knots_[0].place, knots_[count_ - 1].place}; }

  /// Equal bins need no search.
  BELLFIT_INLINE Point at(double place) const {
    if (!(place >= knots_[0].place && place < knots_[count_ - 1].place))
      return {place, place < knots_[0].place ? 0 : count_};
    const int guess = math::min(static_cast<int>((place - knots_[0].place) * density_), count_ - 2);
    if (knots_[guess].place <= place && place < knots_[guess + 1].place) return {place, guess + 1};
    int passed = 0;
    for (int left = count_; left > 0;) {
      const int half = left / 2;
      const bool is_passed = knots_[passed + half].place <= place;
      passed = is_passed ? passed + half + 1 : passed;
      left = is_passed ? left - half - 1 : half;
    }
    return {place, passed};
  }
  /// The last bin holds its upper edge.
  BELLFIT_INLINE Point of_event(double place) const {
    return place == range().hi ? Point{place, count_ - 1} : at(place);
  }
  BELLFIT_INLINE double slope(Point point) const { return is_inside(point) ? last(point).slope : 0; }
  BELLFIT_INLINE double value(Point point) const {
    return is_inside(point) ? last(point).value + last(point).slope * (point.place - last(point).place) : 0;
  }
  BELLFIT_INLINE double mass(Point lo, Point hi) const {
    if (hi.passed == 0) return 0;
    const Knot& from = knots_[math::max(lo.passed - 1, 0)];
    const double whole = from.mass_below < from.mass_above ? last(hi).mass_below - from.mass_below
                                                           : from.mass_above - last(hi).mass_above;
    return whole + (mass_since_knot(hi) - mass_since_knot(lo));
  }

 private:
  BELLFIT_INLINE bool is_inside(Point point) const { return point.passed > 0 && point.passed < count_; }
  BELLFIT_INLINE const Knot& last(Point point) const { return knots_[point.passed - 1]; }
  BELLFIT_INLINE double mass_since_knot(Point point) const {
    return is_inside(point) ? (last(point).value + value(point)) / 2 * (point.place - last(point).place) : 0;
  }

  const Knot* knots_;
  int count_;
  double density_;  ///< of the knots
};

}  // namespace bellfit::model
