#pragma once

// Exact samplers whose cost does not grow as their range holds less of the distribution.

#include "math/bivariate_normal.hpp"
#include "math/decay.hpp"
#include "math/random.hpp"

namespace bellfit::math {

/// A standard normal inside a span. Each branch accepts about half of its proposals or more (Robert 1995).
BELLFIT_HD inline double draw_normal(Random& random, Span span) {
  const double sign = span.lo + span.hi < 0 ? -1 : 1;
  if (sign < 0) span = span.mirrored();
  while (span.lo < 0 && span.width > 2.5) {
    const double z = random.normal();
    if (z >= span.lo && z <= span.hi) return sign * z;
  }
  // Proposals fall as exp(-rate z), so the density over them is a normal centred on `rate`.
  const double rate = span.lo < 0 ? 0 : (span.lo + std::sqrt(square(span.lo) + 4)) / 2;
  const double width = min(span.width, 50.0);
  const double best = square(clamp(rate, span.lo, span.hi) - rate);
  while (true) {
    const double z = span.lo + width * Decay{rate * width}.quantile(random.uniform());
    if (!(2 * std::log(random.uniform()) > best - square(z - rate))) return sign * z;
  }
}

/// The x of a correlated pair inside a rectangle. Its density is the normal's times the mass of y given x,
/// whose logarithm is concave. A tangent to that bounds it by a shifted normal, most tightly at the mode.
BELLFIT_OUTLINED double draw_x(Random& random, const Rectangle& rectangle) {
  const Span span = rectangle.x();
  double lo = max(span.lo, rectangle.densest_x() - 4);
  double hi = min(span.hi, rectangle.densest_x() + 4);
  double mode = lo;
  double slope = 0;
  for (int halving = 0; halving < 60; ++halving) {
    mode = (lo + hi) / 2;
    slope = rectangle.slope_of_y_mass(mode);
    if (std::abs(slope - mode) * min(span.width, 1.0) < 0.1 || (hi - lo) * std::abs(slope - mode) < 1e-9)
      break;
    (slope > mode ? lo : hi) = mode;
  }
  const double at_mode = log_normal_mass(rectangle.y_given(mode));
  while (true) {
    const double x = slope + draw_normal(random, {span.lo - slope, span.hi - slope, span.width});
    const double tangent = at_mode + slope * (x - mode);
    if (!(std::log(random.uniform()) > log_normal_mass(rectangle.y_given(x)) - tangent)) return x;
  }
}

/// The host's plain lgamma writes a global, which threads must not do.
BELLFIT_HD inline double log_factorial(double count) {
#ifdef __CUDA_ARCH__
  return lgamma(count + 1);
#else
  int sign = 0;
  return lgamma_r(count + 1, &sign);
#endif
}

/// By counting arrivals for a small mean, and otherwise by transformed rejection (Hormann 1993).
BELLFIT_HD inline std::int64_t draw_poisson(Random& random, double mean) {
  if (mean < 10) {
    std::int64_t count = 0;
    const double least = std::exp(-mean);
    for (double product = random.uniform(); product > least; product *= random.uniform()) ++count;
    return count;
  }
  const double b = 0.931 + 2.53 * std::sqrt(mean);
  const double a = -0.059 + 0.02483 * b;
  while (true) {
    const double u = random.uniform() - 0.5;
    const double v = random.uniform();
    const double margin = 0.5 - std::abs(u);
    const double count = std::floor((2 * a / margin + b) * u + mean + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return static_cast<std::int64_t>(count);
    if (count < 0 || (margin < 0.013 && v > margin)) continue;
    const double hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / square(margin) + b);
    if (std::log(hat) <= count * std::log(mean) - mean - log_factorial(count)) {
      return static_cast<std::int64_t>(count);
    }
  }
}

}  // namespace bellfit::math
