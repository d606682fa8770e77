#pragma once

#include "model/shape.hpp"

namespace bellfit::model {

struct Flat : ShapeDefaults, LocalsAreParameters {
  static constexpr ErrorsAre kErrors = ErrorsAre::kIgnored;
  static constexpr bool kIsConstant = true;

  static constexpr int constant_count(const Structure&) { return 0; }

  BELLFIT_HD static Prepared prepare(const Frame& frame, Vector, Vector) {
    double log_volume = 0;
    for (int c = 0; c < frame.columns(); ++c) log_volume += std::log(fitted_length(frame, c));
    return {-log_volume};
  }
  BELLFIT_HD static void prepare_extras(const Frame&, Vector, Vector, Vector) {}

  template <class Real, int D, bool Errors>
  struct Term {
    Real gain;
    BELLFIT_INLINE Term(math::Fields<Real>, Real gain) : gain(gain) {}
    BELLFIT_INLINE Power<Real> operator()(const Event<Real, D, Errors>&) const { return {gain}; }
  };

  template <int D, bool Errors, class TileThreads, class Real, class Events>
  BELLFIT_INLINE static void differentiate(const TileThreads&, math::Fields<Real>, math::Fields<Real>,
                                           const Events&, ShapeRows<Real>) {}
  BELLFIT_HD static void add_curvature(const Structure&, Vector, Vector, double, Vector, Matrix) {}

  BELLFIT_HD static void start(const Frame&, const Guess&, Vector) {}

  BELLFIT_HD static void prepare_draw(const Layout&, const Interval*, const double*, const double*, double*) {
  }

  template <int D>
  BELLFIT_INLINE static void draw(const Layout& layout, const Interval* box, const double*, const double*,
                                  math::Random& random, double* x) {
    for (int c = 0; c < columns_of<D>(layout); ++c) {
      const Interval window = box[c];
      x[c] = window.lo + random.uniform() * (window.hi - window.lo);
    }
  }

  BELLFIT_HD static double log_mass(const Layout& layout, const double*, const double*, const Interval* box) {
    double sum = 0;
    for (int c = 0; c < layout.columns; ++c) sum += std::log(box[c].hi - box[c].lo);
    return sum;
  }

 private:
  BELLFIT_HD static double fitted_length(const Frame& frame, int c) {
    if (!frame.has_gaps_in(c)) return frame.length(c);
    double length = 0;
    each_segment(frame.layout.segments[c], frame.extent(c),
                 [&](Interval part) { length += part.hi - part.lo; });
    return length;
  }
};

}  // namespace bellfit::model
