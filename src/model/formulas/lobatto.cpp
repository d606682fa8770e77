#include "model/formulas/lobatto.hpp"

#include <array>
#include <cmath>
#include <numbers>

namespace bellfit::model {
namespace {

constexpr int kDegree = QuadratureRule::kNodes - 1;

std::array<double, kDegree + 1> legendre_polynomials(double x) {
  std::array<double, kDegree + 1> p{1, x};
  for (int n = 2; n <= kDegree; ++n) p[n] = ((2 * n - 1) * x * p[n - 1] - (n - 1) * p[n - 2]) / n;
  return p;
}

/// The nodes are the roots of (1 - x^2) P'_n, which is n (P_n-1 - x P_n) and has the slope -n (n + 1) P_n.
double node_of(int number) {
  constexpr int kNewtonSteps = 8;
  double x = -std::cos(std::numbers::pi * number / kDegree);
  for (int step = 0; step < kNewtonSteps; ++step) {
    const auto p = legendre_polynomials(x);
    x += (p[kDegree - 1] - x * p[kDegree]) / ((kDegree + 1) * p[kDegree]);
  }
  return x;
}

/// The integral of P_n is (P_n+1 - P_n-1) / (2 n + 1). That of the highest vanishes at every node.
void add_partial_weights(QuadratureRule& rule) {
  std::array<std::array<double, kDegree + 1>, kDegree + 1> p{};
  for (int node = 0; node <= kDegree; ++node) p[node] = legendre_polynomials(2 * rule.places[node] - 1);
  constexpr int kHalf = QuadratureRule::kNodes / 2;
  for (int k = 0; k < kHalf; ++k) {
    for (int node = 1; node < kHalf; ++node) {
      rule.partial_weights[k][node] = rule.weights[k] * rule.places[node];
      for (int n = 1; n < kDegree; ++n)
        rule.partial_weights[n % 2 * kHalf + k][node] +=
            rule.weights[k] * p[k][n] * (p[node][n + 1] - p[node][n - 1]) / 2;
    }
  }
}

}  // namespace

QuadratureRule lobatto_rule() {
  QuadratureRule rule{};
  for (int node = 0; node <= kDegree; ++node) {
    const double x = node_of(node);
    const auto p = legendre_polynomials(x);
    rule.places[node] = (1 + x) / 2;
    rule.weights[node] = 1 / (kDegree * (kDegree + 1) * p[kDegree] * p[kDegree]);
    rule.barycentric_weights[node] = 1 / p[kDegree];
    for (int check = 0; check < 2; ++check) {
      const int degree = kDegree - 1 - check;
      rule.checks[check][node] = rule.weights[node] * std::sqrt(2 * degree + 1) * p[degree];
    }
  }
  add_partial_weights(rule);
  return rule;
}

}  // namespace bellfit::model
