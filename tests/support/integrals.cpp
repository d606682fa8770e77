#include "support/integrals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace bellfit::test {
namespace {

constexpr Real kPi = std::numbers::pi_v<Real>;
constexpr int kOrder = 16;

struct Node {
  Real place;
  Real weight;
};

/// A root of the Legendre polynomial, by Newton's method.
Node legendre_node(int index) {
  Real x = std::cos(kPi * (index + 0.75L) / (kOrder + 0.5L));
  Real slope = 0;
  for (int step = 0; step < 10; ++step) {
    slope = kOrder * (x * std::legendre(kOrder, x) - std::legendre(kOrder - 1, x)) / (x * x - 1);
    x -= std::legendre(kOrder, x) / slope;
  }
  return {x, 2 / ((1 - x * x) * slope * slope)};
}

Real panel(Real lo, Real hi, const std::function<Real(Real)>& function) {
  static const auto nodes = [] {
    std::array<Node, kOrder> all{};
    for (int i = 0; i < kOrder; ++i) all[i] = legendre_node(i);
    return all;
  }();
  Real sum = 0;
  for (const auto& [place, weight] : nodes) sum += weight * function(lo + (hi - lo) * (1 + place) / 2);
  return sum * (hi - lo) / 2;
}

Real refine(Real lo, Real hi, Real estimate, int depth, const std::function<Real(Real)>& function) {
  const Real middle = (lo + hi) / 2;
  const Real left = panel(lo, middle, function);
  const Real right = panel(middle, hi, function);
  // Halving gains many digits, so that the sum is far better than its distance from the estimate.
  if (depth == 0 || !(std::abs(left + right - estimate) > 1e-12L * estimate)) return left + right;
  return refine(lo, middle, left, depth - 1, function) + refine(middle, hi, right, depth - 1, function);
}

}  // namespace

Real integrate(Real lo, Real hi, const std::function<Real(Real)>& function) {
  return hi > lo ? refine(lo, hi, panel(lo, hi, function), 9, function) : 0;
}

Real normal_density(Real z) { return std::exp(-z * z / 2) / std::sqrt(2 * kPi); }

Real normal_mass(Real lo, Real hi) {
  if (lo + hi < 0) return normal_mass(-hi, -lo);
  return (std::erfc(lo / std::sqrt(2.0L)) - std::erfc(hi / std::sqrt(2.0L))) / 2;
}

Real bivariate_mass(Real x_lo, Real x_hi, Real y_lo, Real y_hi, Real rho) {
  const Real spread = std::sqrt((1 - rho) * (1 + rho));
  const Real densest = std::clamp(rho * std::clamp(0.0L, y_lo, y_hi), x_lo, x_hi);
  return integrate(std::max(x_lo, densest - 10), std::min(x_hi, densest + 10), [&](Real x) {
    return normal_density(x) * normal_mass((y_lo - rho * x) / spread, (y_hi - rho * x) / spread);
  });
}

}  // namespace bellfit::test
