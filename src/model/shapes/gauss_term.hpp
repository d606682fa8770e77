#pragma once

// A Gaussian at one event. With d = x - mean, W the inverse covariance and v = W d, the log density's
// derivatives by the locals (see GaussIndex) are
//
//   t_a = v_a                    t_ab = v_a v_b - W_ab
//   h_a,c = -W_ac                h_ab,c = -(W_ca t_b + W_cb t_a)
//   h_ab,cd = -(t_ac W_bd + t_ad W_bc + t_bc W_ad + t_bd W_ac + W_ac W_bd + W_ad W_bc).

#include "model/shape.hpp"
#include "model/shapes/gauss_window.hpp"

namespace bellfit::model {

/// Scales a whitening matrix so that the squared length of its product is the exponent in base 2.
inline constexpr double kRootHalfLog2E = 0.84932180028801904272;

template <class Real, int D, bool Errors>
struct GaussTerm;

/// Constants: the means, then the inverse of the covariance's Cholesky factor times kRootHalfLog2E.
template <class Real, int D>
struct GaussTerm<Real, D, false> {
  static constexpr int kEntries = math::triangle(D);
  Real gain;
  Real mean[D];
  Real whitening[kEntries];

  GaussTerm() = default;
  BELLFIT_INLINE GaussTerm(math::Fields<Real> constants, Real gain) : gain(gain) {
    BELLFIT_UNROLL
    for (int c = 0; c < D; ++c) mean[c] = constants[c];
    BELLFIT_UNROLL
    for (int entry = 0; entry < kEntries; ++entry) whitening[entry] = constants[D + entry];
  }

  BELLFIT_INLINE Real whitened(const Event<Real, D, false>& event, int row) const {
    // Doubles subtract the mean first, or data at 1e9 would lose their digits. Floats are centred already, so
    // the mean's part can be left to the compiler to take out of the loop over events.
    constexpr bool kCentred = !math::Format<Real>::kDouble;
    Real sum = -Real(0);
    if constexpr (kCentred) {
      BELLFIT_UNROLL
      for (int c = 0; c <= row; ++c) sum -= whitening[math::lower(row, c)] * mean[c];
    }
    BELLFIT_UNROLL
    for (int c = 0; c <= row; ++c) {
      sum += whitening[math::lower(row, c)] * (kCentred ? event.x[c] : event.x[c] - mean[c]);
    }
    return sum;
  }

  BELLFIT_INLINE Power<Real> operator()(const Event<Real, D, false>& event) const {
    Real exponent = gain;
    BELLFIT_UNROLL
    for (int row = 0; row < D; ++row) exponent -= math::square(whitened(event, row));
    return {exponent};
  }

  BELLFIT_INLINE void pull(const Event<Real, D, false>& event, Real* v) const {
    BELLFIT_UNROLL
    for (int row = 0; row < D; ++row) {
      const Real z = whitened(event, row) * (2 * math::kLn2);
      v[row] = -0.0;
      BELLFIT_UNROLL
      for (int c = 0; c <= row; ++c) v[c] += whitening[math::lower(row, c)] * z;
    }
  }
};

/// Constants: the means, the intrinsic covariance, and a typical width per column that keeps the factor
/// near 1.
template <class Real, int D>
struct GaussTerm<Real, D, true> {
  static constexpr int kEntries = math::triangle(D);
  Real gain;
  Real mean[D];
  Real covariance[kEntries];
  Real unit[D];

  GaussTerm() = default;
  BELLFIT_INLINE GaussTerm(math::Fields<Real> constants, Real gain) : gain(gain) {
    BELLFIT_UNROLL
    for (int c = 0; c < D; ++c) {
      mean[c] = constants[c];
      unit[c] = constants[D + kEntries + c];
    }
    BELLFIT_UNROLL
    for (int entry = 0; entry < kEntries; ++entry) covariance[entry] = constants[D + entry];
  }

  /// A missing column's normaliser, 1 / sqrt(2 pi variance), is left out. Floats never meet one.
  BELLFIT_INLINE static Real height_in_column(Real error_variance, Real inverse_width) {
    constexpr double kSqrtTwoPi = 2.5066282746310005024;
    if constexpr (D > 1 && math::Format<Real>::kDouble)
      return math::choose<Real>(error_variance >= kMissingVariance, kSqrtTwoPi, inverse_width);
    return inverse_width;
  }

  /// Factorises the event's whole covariance (see math::factorise), and gives the whitened offset z.
  BELLFIT_INLINE void whiten(const Event<Real, D, true>& event, Real* factor, Real* z) const {
    BELLFIT_UNROLL
    for (int entry = 0; entry < kEntries; ++entry)
      factor[entry] = covariance[entry] + event.covariance[entry];
    math::factorise(D, factor);
    BELLFIT_UNROLL
    for (int row = 0; row < D; ++row) {
      z[row] = event.x[row] - mean[row];
      BELLFIT_UNROLL
      for (int c = 0; c < row; ++c) z[row] -= factor[math::lower(row, c)] * z[c];
      z[row] *= factor[math::lower(row, row)];
    }
  }

  /// The factor is NaN or infinite if the covariance is not positive definite, or too nearly so for floats.
  BELLFIT_INLINE Power<Real> operator()(const Event<Real, D, true>& event) const {
    Real factor[kEntries];
    Real z[D];
    whiten(event, factor, z);
    Real length2 = -Real(0);
    Real height = 1;
    BELLFIT_UNROLL
    for (int c = 0; c < D; ++c) {
      const int diagonal = math::lower(c, c);
      length2 += z[c] * z[c];
      height *= height_in_column(event.covariance[diagonal], factor[diagonal]) * unit[c];
      if constexpr (!math::Format<Real>::kDouble) {
        const Real cancellation =
            (covariance[diagonal] + event.covariance[diagonal]) * math::square(factor[diagonal]);
        height = c == 0 || cancellation < 4 ? height : Real(math::kNaN);
      }
    }
    return {gain - Real(0.5 * math::kLog2E) * length2, height};
  }

  BELLFIT_INLINE void pull(const Event<Real, D, true>& event, Real* v, Real* precision) const {
    Real factor[kEntries];
    Real z[D];
    whiten(event, factor, z);
    math::invert_factor<D>(factor);
    BELLFIT_UNROLL
    for (int row = 0; row < D; ++row) {
      v[row] = -0.0;
      BELLFIT_UNROLL
      for (int a = 0; a <= row; ++a) {
        precision[math::lower(row, a)] = -0.0;
        v[a] += factor[math::lower(row, a)] * z[row];
        BELLFIT_UNROLL
        for (int b = 0; b <= a; ++b) {
          precision[math::lower(a, b)] += factor[math::lower(row, a)] * factor[math::lower(row, b)];
        }
      }
    }
  }
};

/// Calls `put(i, j, lane, h_ij)` for i >= j. h is linear in 1 and t, so where W is the same for all events,
/// this also turns their summed weight and scores into their summed curvature.
template <class TileThreads, class Score, class Precision, class Put>
BELLFIT_INLINE void gauss_curvatures(const TileThreads& tile, int columns, double weight, const Score& t,
                                     const Precision& precision, const Put& put) {
  const GaussIndex index{columns};
  for (int a = 0; a < columns; ++a) {
    for (int b = 0; b <= a; ++b) {
      const int ab = index.entry(a, b);
      tile.each([&](int lane) { put(a, b, lane, -weight * precision(math::lower(a, b), lane)); });
      for (int c = 0; c < columns; ++c) {
        const int ac = math::symmetric(a, c);
        const int bc = math::symmetric(b, c);
        tile.each([&](int lane) {
          put(ab, c, lane, -(precision(ac, lane) * t(b, lane) + precision(bc, lane) * t(a, lane)));
        });
        for (int d = 0; d <= c; ++d) {
          if (index.entry(c, d) > ab) continue;
          const int ad = math::symmetric(a, d);
          const int bd = math::symmetric(b, d);
          const int scores[] = {index.entry(a, c), index.entry(a, d), index.entry(b, c), index.entry(b, d)};
          const int cd = index.entry(c, d);
          tile.each([&](int lane) {
            put(ab, cd, lane,
                -((t(scores[0], lane) + weight * precision(ac, lane)) * precision(bd, lane) +
                  (t(scores[1], lane) + weight * precision(ad, lane)) * precision(bc, lane) +
                  t(scores[2], lane) * precision(ad, lane) + t(scores[3], lane) * precision(ac, lane)));
          });
        }
      }
    }
  }
}

}  // namespace bellfit::model
