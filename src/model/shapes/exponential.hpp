#pragma once

#include "math/decay.hpp"
#include "model/shape.hpp"

namespace bellfit::model {

/// exp(sum of slope x). Each column is measured from the end where the density is highest, so that the
/// exponent is never positive and holds no large offset.
///
/// Constants: those ends, then the slopes in base 2. Extras: the mean of x - end, then its variance, which
/// are the first and second derivatives of the log normaliser.
struct Exponential : ShapeDefaults, LocalsAreParameters {
  static constexpr ErrorsAre kErrors = ErrorsAre::kIgnored;

  static constexpr int constant_count(const Structure& structure) { return 2 * structure.columns; }
  static constexpr int extra_count(const Structure& structure) { return 2 * structure.columns; }

  BELLFIT_HD static Prepared prepare(const Frame& frame, Vector slopes, Vector constants) {
    Prepared prepared{0};
    for (int c = 0; c < frame.columns(); ++c) {
      constants[frame.columns() + c] = slopes[c] * math::kLog2E;
      if (frame.has_gaps_in(c)) {
        const Moments moments = moments_with_gaps(frame.layout.segments[c], frame.extent(c), slopes[c]);
        constants[c] = moments.end;
        prepared.log_peak -= std::log(moments.mass);
      } else {
        const double length = frame.length(c);
        constants[c] = high_end(frame.extent(c), slopes[c]);
        prepared.log_peak -= std::log(length) + math::Decay{std::abs(slopes[c]) * length}.log_mass();
      }
      prepared.suits_float &= std::abs((constants[c] - frame.events.origin(c)) * slopes[c]) < kFloatReach;
    }
    return prepared;
  }

  BELLFIT_HD static void prepare_extras(const Frame& frame, Vector slopes, Vector, Vector extras) {
    for (int c = 0; c < frame.columns(); ++c) {
      if (frame.has_gaps_in(c)) {
        const Moments moments = moments_with_gaps(frame.layout.segments[c], frame.extent(c), slopes[c]);
        extras[c] = moments.mean;
        extras[frame.columns() + c] = moments.variance;
        continue;
      }
      const double length = frame.length(c);
      const math::Decay decay{std::abs(slopes[c]) * length};
      extras[c] = (slopes[c] > 0 ? -length : length) * decay.mean();
      extras[frame.columns() + c] = length * length * decay.variance();
    }
  }

  template <class Real, int D, bool Errors>
  struct Term {
    Real gain;
    Real end[D];
    Real slope[D];

    BELLFIT_INLINE Term(math::Fields<Real> constants, Real gain) : gain(gain) {
      BELLFIT_UNROLL
      for (int c = 0; c < D; ++c) {
        end[c] = constants[c];
        slope[c] = constants[D + c];
      }
    }
    BELLFIT_INLINE Power<Real> operator()(const Event<Real, D, Errors>& event) const {
      Real exponent = gain;
      BELLFIT_UNROLL
      for (int c = 0; c < D; ++c) exponent += slope[c] * (event.x[c] - end[c]);
      return {exponent};
    }
  };

  template <int D, bool Errors, class TileThreads, class Real, class Events>
  BELLFIT_INLINE static void differentiate(const TileThreads& tile, math::Fields<Real> constants,
                                           math::Fields<Real> extras, const Events& events,
                                           ShapeRows<Real> rows) {
    tile.each([&](int lane) {
      const auto event = events(lane);
      BELLFIT_UNROLL
      for (int c = 0; c < D; ++c) rows.score(c, lane) = (event.x[c] - constants[c]) - extras[c];
    });
  }

  BELLFIT_HD static void add_curvature(const Structure& structure, Vector, Vector extras, double weight,
                                       Vector, Matrix hessian) {
    for (int c = 0; c < structure.columns; ++c) hessian(c, c) -= weight * extras[structure.columns + c];
  }

  BELLFIT_HD static void start(const Frame& frame, const Guess& guess, Vector slopes) {
    for (int c = 0; c < frame.columns(); ++c) {
      const double place = (guess.centre[c] - frame.extent(c).lo) / frame.length(c);
      const double rate = place < 0.5 ? -math::Decay::rate_for(place) : math::Decay::rate_for(1 - place);
      slopes[c] = rate / frame.length(c);
    }
  }

  BELLFIT_HD static void prepare_draw(const Layout& layout, const Interval* box, const double* slopes,
                                      const double*, double* falls) {
    for (int c = 0; c < layout.columns; ++c) {
      const Interval window = box[c];
      falls[c] = math::Decay{std::abs(slopes[c]) * (window.hi - window.lo)}.fall();
    }
  }

  template <int D>
  BELLFIT_INLINE static void draw(const Layout& layout, const Interval* box, const double* slopes,
                                  const double* falls, math::Random& random, double* x) {
    for (int c = 0; c < columns_of<D>(layout); ++c) {
      const Interval window = box[c];
      const double length = window.hi - window.lo;
      const double distance =
          length * math::Decay{std::abs(slopes[c]) * length}.quantile(random.uniform(), falls[c]);
      x[c] = slopes[c] > 0 ? window.hi - distance : window.lo + distance;
    }
  }

  BELLFIT_HD static double log_mass(const Layout& layout, const double* slopes, const double*,
                                    const Interval* box) {
    double sum = 0;
    for (int c = 0; c < layout.columns; ++c) {
      const double length = box[c].hi - box[c].lo;
      sum += slopes[c] * high_end(box[c], slopes[c]) + std::log(length) +
             math::Decay{std::abs(slopes[c]) * length}.log_mass();
    }
    return sum;
  }

 private:
  /// Of exp(slope (x - end)), and of x - end.
  struct Moments {
    double end;
    double mass = 0;
    double mean = 0;
    double variance = 0;
  };

  /// The segments are merged one at a time, as in Welford's method, so that the variance does not cancel.
  BELLFIT_OUTLINED static Moments moments_with_gaps(const Segments& segments, Interval extent, double slope) {
    Interval hull{math::kInfinity, -math::kInfinity};
    each_segment(segments, extent, [&](Interval part) { hull = {math::min(hull.lo, part.lo), part.hi}; });
    Moments all{high_end(hull, slope)};
    each_segment(segments, extent, [&](Interval part) {
      const double length = part.hi - part.lo;
      const math::Decay decay{std::abs(slope) * length};
      const double offset = high_end(part, slope) - all.end;
      const double mass = length * std::exp(slope * offset + decay.log_mass());
      if (mass == 0) return;
      const double share = mass / (all.mass += mass);
      const double step = offset + (slope > 0 ? -length : length) * decay.mean() - all.mean;
      all.mean += share * step;
      all.variance =
          (1 - share) * (all.variance + share * step * step) + share * length * length * decay.variance();
    });
    return all;
  }

  BELLFIT_HD static double high_end(Interval range, double slope) { return slope > 0 ? range.hi : range.lo; }
};

}  // namespace bellfit::model
