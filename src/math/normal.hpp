#pragma once

// The standard normal's mass in an interval, as a logarithm, so that it is accurate however far out or narrow
// the interval is.

#include "math/elementary.hpp"
#include "math/portable.hpp"

namespace bellfit::math {

/// Beyond this many standard deviations lies less than 1e-17 of the mass.
inline constexpr double kNegligibleTail = 8.5;
/// Windows need derivatives by the mean up to the fourth, since one by the variance counts as two.
inline constexpr int kOrders = 5;

/// An interval in standard deviations from the mean. The width is kept apart because `hi - lo` loses digits.
struct Span {
  double lo;
  double hi;
  double width;

  BELLFIT_INLINE static Span of(double lo, double hi, double mean, double sigma) {
    return {(lo - mean) / sigma, (hi - mean) / sigma, (hi - lo) / sigma};
  }
  BELLFIT_INLINE Span mirrored() const { return {-hi, -lo, width}; }
  BELLFIT_INLINE bool holds_all() const { return lo < -kNegligibleTail && hi > kNegligibleTail; }
};

BELLFIT_INLINE double log_normal_density(double z) { return -0.5 * z * z - kLogSqrtTwoPi; }

BELLFIT_INLINE double upper_tail(double z) { return 0.5 * std::erfc(z * 0.70710678118654752440); }

BELLFIT_HD inline double log_upper_tail(double z) {
  if (z < 30) return std::log(upper_tail(z));
  // erfc is about to underflow. The asymptotic series of Mills' ratio is by now good to 1e-17.
  const double series = polynomial(-1 / (z * z), 135135, 10395, 945, 105, 15, 3, 1, 1);
  return log_normal_density(z) + std::log(series / z);
}

/// The density's Taylor series about the middle m, integrated: w phi(m) sum He_2k(m) (w/2)^2k / (2k + 1)!
BELLFIT_HD inline double log_narrow_mass(double middle, double width) {
  const double half = width / 2;
  double before = 1;            // He_(n-1)(m) (w/2)^(n-1) / (n-1)!
  double term = middle * half;  // the same for n
  double sum = 0;
  for (int n = 2; n <= 14; ++n) {
    const double next = (middle * half * term - half * half * before) / n;
    before = term;
    term = next;
    if (n % 2 == 0) sum += term / (n + 1);
  }
  return log_normal_density(middle) + std::log(width * (1 + sum));
}

BELLFIT_OUTLINED double log_normal_mass(Span span) {
  if (span.holds_all()) return 0;
  if (span.lo + span.hi < 0) span = span.mirrored();
  const double middle = span.lo + span.width / 2;
  if (span.width * max(1.0, middle) < 0.25) return log_narrow_mass(middle, span.width);
  if (span.lo < 0) return std::log1p(-upper_tail(-span.lo) - upper_tail(span.hi));
  const double near = log_upper_tail(span.lo);
  return near + std::log1p(-std::exp(log_upper_tail(span.hi) - near));
}

/// Adds `weight` He_n(z) to `derivatives[(n + 1) * step]`: what an edge at z gives to the derivatives of a
/// mass by the mean, since the n-th derivative of the density is He_n times the density.
BELLFIT_INLINE void add_edge(double z, double weight, double* derivatives, int step) {
  if (weight == 0) return;
  derivatives[step] += weight;
  derivatives[2 * step] += weight * z;
  derivatives[3 * step] += weight * (z * z - 1);
  derivatives[4 * step] += weight * z * (z * z - 3);
}

/// `derivatives[n]` is the n-th derivative of the mass by the mean, divided by the mass.
BELLFIT_HD inline void normal_mass_derivatives(Span span, double log_mass, double* derivatives) {
  for (int n = 0; n < kOrders; ++n) derivatives[n] = n == 0 ? 1 : 0;
  if (span.holds_all()) return;
  add_edge(span.lo, std::exp(log_normal_density(span.lo) - log_mass), derivatives, 1);
  add_edge(span.hi, -std::exp(log_normal_density(span.hi) - log_mass), derivatives, 1);
}

}  // namespace bellfit::math
