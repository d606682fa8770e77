#pragma once

// The asymptotic formulae for the statistic q-tilde, from Cowan, Cranmer, Gross and Vitells (2011). q is
// twice the log L that a strength loses against the best one of 0 or more, and q_asimov the same for the
// Asimov set.

#include <array>
#include <cmath>
#include <string_view>

#include "bellfit/events.hpp"
#include "math/normal.hpp"

namespace bellfit::inference::cls {

/// The expected limits: without a signal, the share Phi(sigmas) of all limits is below each.
struct Band {
  std::string_view name;
  double sigmas;
};
inline constexpr std::array<Band, 5> kBands{
    {{"expected_m2", -2}, {"expected_m1", -1}, {"expected", 0}, {"expected_p1", 1}, {"expected_p2", 2}}};
inline constexpr int kMedian = 2;

/// The z above which a standard normal has this much of its mass.
inline double upper_quantile(double mass) {
  constexpr int kHalvings = 64;
  Interval bracket{-40, 40};
  for (int halving = 0; halving < kHalvings; ++halving) {
    const double middle = (bracket.lo + bracket.hi) / 2;
    (math::upper_tail(middle) > mass ? bracket.lo : bracket.hi) = middle;
  }
  return bracket.hi;
}

/// What sqrt(q_asimov) is at an expected limit.
inline double separation_at(Band band, double level) {
  return upper_quantile((1 - level) * math::upper_tail(-band.sigmas)) + band.sigmas;
}

/// How the logarithm of -log CLs rises with that of the strength there.
inline double slope_at(Band band, double level) {
  const double separation = separation_at(band, level);
  const double z = separation - band.sigmas;
  return separation * std::exp(math::log_normal_density(z) - math::log_upper_tail(z)) / -std::log1p(-level);
}

/// NaN if either log L is.
inline double q_of(double highest, double held) { return held > highest ? 0 : 2 * (highest - held); }

/// -log CLs, in logarithms throughout, since both tails of a deep deficit underflow.
inline double exclusion(double q, double q_asimov) {
  if (q_asimov <= 0) return 0;
  const double separation = std::sqrt(q_asimov);
  const double z = q <= q_asimov ? std::sqrt(q) : (q + q_asimov) / (2 * separation);
  return math::log_upper_tail(z - separation) - math::log_upper_tail(z);
}

}  // namespace bellfit::inference::cls
