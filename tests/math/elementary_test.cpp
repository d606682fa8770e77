#include "math/elementary.hpp"

#include <algorithm>
#include <random>

#include "math/cholesky.hpp"
#include "math/decay.hpp"
#include "math/jet.hpp"
#include "math/moments.hpp"
#include "support/checks.hpp"
#include "support/integrals.hpp"

namespace bellfit::math {
namespace {

using test::Near;
using test::Real;
using test::relative;

/// The largest of `error(x)` over many x in a range.
double worst(double lo, double hi, const auto& error) {
  constexpr int kPoints = 20011;
  Real largest = 0;
  for (int i = 0; i <= kPoints; ++i) {
    const Real size = std::abs(error(lo + (hi - lo) * i / kPoints));
    if (!(size <= largest)) largest = std::isnan(size) ? kInfinity : size;
  }
  return static_cast<double>(largest);
}

TEST_CASE("fast_exp2: is accurate over its range, and tiny below it") {
  const auto error = [](auto x) { return fast_exp2(x) / std::exp2(Real{x}) - 1; };
  CHECK(worst(-1000, 1000, error) < 4e-14);
  CHECK(worst(-125, 120, [&](double x) { return error(static_cast<float>(x)); }) < 2e-7);
  CHECK(fast_exp2(0.0) == 1);
  for (const double x : {-1001.0, -1e30, -kInfinity}) {
    CHECK(fast_exp2(x) == Near{0, 0x1p-999});
    CHECK(fast_exp2(static_cast<float>(x)) == Near{0, 0x1p-125});
  }
}

TEST_CASE("fast_log: is accurate for every normal number, also next to 1") {
  const auto error = [](auto x) { return x == 1 ? fast_log(x) : fast_log(x) / std::log(Real{x}) - 1; };
  CHECK(worst(-1022, 1023, [&](double power) { return error(std::exp2(power)); }) < 1e-14);
  CHECK(worst(0.5, 2, error) < 1e-14);
  CHECK(worst(1 - 1e-9, 1 + 1e-9, error) < 1e-14);
  CHECK(worst(-126, 127, [&](double power) { return error(std::exp2(static_cast<float>(power))); }) < 3e-7);
  CHECK(worst(0.5, 2, [&](double x) { return error(static_cast<float>(x)); }) < 3e-7);
}

TEST_CASE("Decay: matches integration on both sides of its series") {
  for (const double rate : {0.0, 1e-200, 1e-9, 1e-3, 0.0999, 0.1001, 1.0, 30.0, 800.0}) {
    CAPTURE(rate);
    const auto moment = [&](int power, Real end) {
      return test::integrate(0, end, [&](Real u) { return std::pow(u, power) * std::exp(-rate * u); });
    };
    const Decay decay{rate};
    const Real mass = moment(0, 1);
    const Real mean = moment(1, 1) / mass;
    CHECK(decay.log_mass() == Near{std::log(mass), 1e-14});
    CHECK(decay.mean() == relative(mean, 1e-13));
    CHECK(decay.variance() == relative(moment(2, 1) / mass - mean * mean, 1e-11));
    CHECK(0.3 == Near{moment(0, decay.quantile(0.3)) / mass, 1e-14});
    CHECK(Decay::rate_for(static_cast<double>(mean)) == Near{rate, 0.05 * rate + 1e-14});
  }
}

TEST_CASE("Moments: merged in pieces, data at 1e9 keep their scatter") {
  constexpr int kPieces = 50;
  constexpr double kFar = 1e9;
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  Moments<2> sums;
  Real weight = 0;
  Real first[2] = {};
  Real cross = 0;
  double highest = -kInfinity;
  for (int piece = 0; piece < kPieces; ++piece) {
    double x[4][2];
    const double w[4] = {1, 0, -0.25, 2.5};
    for (int i = 0; i < 4; ++i) {
      x[i][0] = kFar + normal(random) + (w[i] == 0 ? 100 : 0);
      x[i][1] = normal(random) - x[i][0];
      weight += w[i];
      first[0] += w[i] * (Real{x[i][0]} - kFar);
      first[1] += w[i] * (Real{x[i][1]} + kFar);
      cross += w[i] * (Real{x[i][0]} - kFar) * (Real{x[i][1]} + kFar);
      if (w[i] != 0) highest = std::max(highest, x[i][0]);
    }
    sums = sums + Moments<2>::of(x, w) + Moments<2>{};
  }
  CHECK(sums.weight == weight);
  CHECK(sums.absolute_weight == kPieces * 3.75);
  CHECK(sums.squared_weight == kPieces * 7.3125);
  CHECK(sums.hi[0] == highest);
  CHECK(sums.origin[0] - kFar + sums.first[0] / sums.weight == Near{first[0] / weight, 1e-14});
  CHECK(sums.second[lower(1, 0)] - sums.first[0] * sums.first[1] / sums.weight ==
        relative(cross - first[0] * first[1] / weight, 1e-13));
}

TEST_CASE("Jet: carries the derivatives of log(x^2 + y) / x") {
  const auto x = Jet<2>::variable(2, 0);
  const auto y = Jet<2>::variable(3, 1);
  const Jet<2> f = log_add(log(x * x), log1p(y + -1.0)) / x;
  const double log7 = std::log(7.0);
  CHECK(f.value == Near{log7 / 2, 1e-15});
  CHECK(f.gradient[0] == Near{2.0 / 7 - log7 / 4, 1e-15});
  CHECK(f.gradient[1] == Near{1.0 / 14, 1e-15});
  CHECK(f.hessian[lower(0, 0)] == Near{log7 / 4 - 15.0 / 49, 1e-15});
  CHECK(f.hessian[lower(1, 0)] == Near{-2.0 / 49 - 1.0 / 28, 1e-15});
  CHECK(f.hessian[lower(1, 1)] == Near{-1.0 / 98, 1e-15});
}

TEST_CASE("Cholesky: inverts equal correlations right up to the edge") {
  constexpr int kSize = 3;
  for (const double rho : {0.3, 1 - 1e-9, -0.5 + 1e-9}) {
    const double rhos[] = {rho, rho, rho};
    double inverse[triangle(kSize)];
    REQUIRE(invert_correlation_factor(kSize, rhos, inverse));
    const Real denominator = (1 - Real{rho}) * (1 + 2 * Real{rho});
    CHECK(gram_entry(kSize, inverse, 1, 1) == relative((1 + Real{rho}) / denominator, 1e-13));
    CHECK(gram_entry(kSize, inverse, 2, 0) == relative(-rho / denominator, 1e-13));
  }
  const double on_the_edge[] = {-0.5, -0.5, -0.5};
  const double beyond[] = {-0.5, -0.5, -0.5001};
  double inverse[triangle(kSize)];
  CHECK_FALSE(invert_correlation_factor(kSize, on_the_edge, inverse));
  CHECK(is_semidefinite_correlation(kSize, on_the_edge));
  CHECK_FALSE(is_semidefinite_correlation(kSize, beyond));
}

}  // namespace
}  // namespace bellfit::math
