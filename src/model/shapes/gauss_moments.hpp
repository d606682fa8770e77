#pragma once

// A single Gaussian sees its events only through their moments, so a parameter set costs nothing per event.

#include "math/cholesky.hpp"
#include "model/summary.hpp"

namespace bellfit::model {

/// The inverse A of the covariance's Cholesky factor. False if the covariance is not positive definite.
BELLFIT_INLINE bool make_whitening(int columns, const double* sigma, const double* rho, double* whitening) {
  bool valid = math::invert_correlation_factor(columns, rho, whitening);
  for (int c = 0; c < columns; ++c) {
    const double inverse = 1 / sigma[c];
    valid &= inverse > 0 && inverse < math::kInfinity;
    for (int row = c; row < columns; ++row) whitening[math::lower(row, c)] *= inverse;
  }
  return valid;
}

/// The logarithm of `amplitude` times the density at the mean: one log, unless the product leaves the range.
BELLFIT_INLINE double log_gauss_peak(int columns, const double* whitening, double amplitude) {
  double product = amplitude;
  bool in_range = true;
  for (int c = 0; c < columns; ++c) {
    product *= whitening[math::lower(c, c)];
    in_range &= product > 1e-300 && product < 1e300;
  }
  if (in_range) return math::fast_log(product) - columns * math::kLogSqrtTwoPi;
  double sum = std::log(amplitude);
  for (int c = 0; c < columns; ++c) sum += std::log(whitening[math::lower(c, c)]) - math::kLogSqrtTwoPi;
  return sum;
}

/// Entry (a, b) of the sum over events of w z z^T, for z = A (x - mean).
///
/// x - mean = B y + (origin - mean), so z = M y + s with M = A B and s = A (origin - mean), and the sum is
/// M S M^T + (M f) s^T + s (M f)^T + W s s^T in the group's moments W, f and S. Its trace is the quadratic
/// term of log L.
class WhitenedMoments {
 public:
  BELLFIT_INLINE WhitenedMoments(int columns, const double* mean, const double* whitening, Summary events)
      : events_(events) {
    for (int row = 0; row < columns; ++row) {
      shift_[row] = first_[row] = -0.0;
      for (int c = 0; c <= row; ++c) {
        double entry = whitening[math::lower(row, c)];
        shift_[row] += entry * (events.origin(c) - mean[c]);
        for (int k = c + 1; k <= row; ++k) entry += whitening[math::lower(row, k)] * events.shear(k, c);
        sheared_[math::lower(row, c)] = entry;
        first_[row] += entry * events.first(c);
      }
    }
  }

  /// The sum of w z.
  BELLFIT_INLINE double first(int a) const { return first_[a] + events_.weight() * shift_[a]; }
  BELLFIT_INLINE double second(int a, int b) const {
    double sum = first_[a] * shift_[b] + shift_[a] * first(b);
    for (int i = 0; i <= a; ++i) {
      double row = -0.0;
      for (int j = 0; j <= b; ++j) row += events_.second(i, j) * sheared_[math::lower(b, j)];
      sum += sheared_[math::lower(a, i)] * row;
    }
    return sum;
  }
  BELLFIT_INLINE double trace(int columns) const {
    double sum = -0.0;
    for (int c = 0; c < columns; ++c) sum += second(c, c);
    return sum;
  }

 private:
  Summary events_;
  double sheared_[math::kMaxTriangle];
  double shift_[kMaxColumns];
  double first_[kMaxColumns];
};

/// log L of one Gaussian with no window, or -inf if it is no model. `set` holds the means, sigmas and rhos,
/// and then the yield if it is extended.
template <int D>
BELLFIT_INLINE double gauss_log_likelihood(const double* set, bool extended, Summary events) {
  const double yield = extended ? set[D + math::triangle(D)] : 1;
  double whitening[math::triangle(math::max(D, 2))];
  const bool valid = make_whitening(D, set + D, set + 2 * D, whitening);
  if (yield == 0) return events.is_empty() ? 0 : -math::kInfinity;
  const double log_peaks = events.is_empty() ? 0 : events.weight() * log_gauss_peak(D, whitening, yield);
  const double value =
      log_peaks - 0.5 * WhitenedMoments(D, set, whitening, events).trace(D) - (extended ? yield : 0);
  return valid && value < math::kInfinity ? value : -math::kInfinity;
}

}  // namespace bellfit::model
