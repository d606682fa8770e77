#pragma once

#include "math/elementary.hpp"

namespace bellfit::math {

/// The density proportional to exp(-rate u) for u from 0 to 1, with a rate of 0 or more. Near a rate of 0 the
/// closed forms cancel, and series in the Bernoulli numbers take over.
struct Decay {
  double rate;

  BELLFIT_HD double log_mass() const { return rate < 1e-100 ? 0 : std::log(-std::expm1(-rate) / rate); }
  BELLFIT_HD double mean() const {
    if (rate > 0.1) return 1 / rate - 1 / std::expm1(rate);
    return 0.5 - rate * polynomial(rate * rate, -1.0 / 1209600, 1.0 / 30240, -1.0 / 720, 1.0 / 12);
  }
  BELLFIT_HD double variance() const {
    if (rate > 0.1) return 1 / square(rate) - std::exp(-rate) / square(std::expm1(-rate));
    return polynomial(rate * rate, -1.0 / 172800, 1.0 / 6048, -1.0 / 240, 1.0 / 12);
  }
  /// By how much the density falls, as a share of that at 0.
  BELLFIT_HD double fall() const { return -std::expm1(-rate); }
  BELLFIT_HD double quantile(double probability, double fall) const {
    if (rate > 0.01) return -fast_log(1 - probability * fall) / rate;
    return rate < 1e-100 ? probability : -std::log1p(-probability * fall) / rate;
  }
  BELLFIT_HD double quantile(double probability) const { return quantile(probability, fall()); }

  /// Near the rate that gives this mean, which is at most 1/2 (Cohen's inverse of the Langevin function).
  BELLFIT_HD static double rate_for(double mean) {
    const double tilt = clamp(1 - 2 * mean, 0.0, 1 - 1e-9);
    return 2 * tilt * (3 - tilt * tilt) / (1 - tilt * tilt);
  }
};

}  // namespace bellfit::math
