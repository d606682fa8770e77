#pragma once

#include "math/portable.hpp"

namespace bellfit::math {

/// Weighted sums of some events in D columns, taken about an origin in their midst, so that data at 1e9 lose
/// nothing. The origin is the mean by |weight|, which exists even where the weights sum to 0. Adding two
/// gives the moments of both sets of events.
template <int D>
struct Moments {
  static constexpr int kEntries = triangle(D);

  double weight = 0;
  double absolute_weight = 0;  ///< 0 means no events, and then nothing else counts
  double squared_weight = 0;
  double origin[D] = {};
  double lo[D] = {};
  double hi[D] = {};
  double first[D] = {};          ///< sum of w (x - origin)
  double second[kEntries] = {};  ///< sum of w (x - origin) (x - origin)^T

  /// Of a few events, in two passes. Those of weight 0 are passed over.
  template <int Count>
  BELLFIT_INLINE static Moments of(const double (&x)[Count][D], const double (&w)[Count]) {
    Moments sums;
    BELLFIT_UNROLL
    for (int i = 0; i < Count; ++i) {
      sums.weight += w[i];
      sums.absolute_weight += std::abs(w[i]);
      sums.squared_weight += w[i] * w[i];
    }
    const double inverse = 1 / sums.absolute_weight;
    BELLFIT_UNROLL
    for (int a = 0; a < D; ++a) {
      sums.lo[a] = kInfinity;
      sums.hi[a] = -kInfinity;
      BELLFIT_UNROLL
      for (int i = 0; i < Count; ++i) {
        if (w[i] == 0) continue;
        sums.origin[a] += std::abs(w[i]) * x[i][a];
        sums.lo[a] = min(sums.lo[a], x[i][a]);
        sums.hi[a] = max(sums.hi[a], x[i][a]);
      }
      sums.origin[a] = clamp(sums.origin[a] * inverse, sums.lo[a], sums.hi[a]);
    }
    BELLFIT_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (w[i] != 0) sums.add_point(x[i], w[i]);
    }
    return sums;
  }

  BELLFIT_INLINE friend Moments operator+(Moments a, Moments b) {
    if (b.absolute_weight == 0) return a;
    if (a.absolute_weight == 0) return b;
    const double share = b.absolute_weight / (a.absolute_weight + b.absolute_weight);
    double origin[D];
    BELLFIT_UNROLL
    for (int c = 0; c < D; ++c) origin[c] = a.origin[c] + share * (b.origin[c] - a.origin[c]);
    a.move_origin(origin);
    b.move_origin(origin);
    a.weight += b.weight;
    a.absolute_weight += b.absolute_weight;
    a.squared_weight += b.squared_weight;
    BELLFIT_UNROLL
    for (int c = 0; c < D; ++c) {
      a.lo[c] = min(a.lo[c], b.lo[c]);
      a.hi[c] = max(a.hi[c], b.hi[c]);
      a.first[c] += b.first[c];
    }
    BELLFIT_UNROLL
    for (int entry = 0; entry < kEntries; ++entry) a.second[entry] += b.second[entry];
    return a;
  }

  /// With every x - origin grown by d, `first` becomes f + W d and `second` gains f d^T + d (f + W d)^T.
  BELLFIT_INLINE void move_origin(const double (&to)[D]) {
    double shift[D];
    BELLFIT_UNROLL
    for (int a = 0; a < D; ++a) {
      shift[a] = origin[a] - to[a];
      const double before = first[a];
      first[a] += weight * shift[a];
      BELLFIT_UNROLL
      for (int b = 0; b <= a; ++b) second[lower(a, b)] += before * shift[b] + shift[a] * first[b];
      origin[a] = to[a];
    }
  }

 private:
  BELLFIT_INLINE void add_point(const double (&x)[D], double w) {
    BELLFIT_UNROLL
    for (int a = 0; a < D; ++a) {
      const double weighted = w * (x[a] - origin[a]);
      first[a] += weighted;
      BELLFIT_UNROLL
      for (int b = 0; b <= a; ++b) second[lower(a, b)] += weighted * (x[b] - origin[b]);
    }
  }
};

}  // namespace bellfit::math
