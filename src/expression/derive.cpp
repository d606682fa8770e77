#include "expression/derive.hpp"

#include <algorithm>
#include <numbers>
#include <stdexcept>

namespace bellfit::expression {
namespace {

using enum Operation;

/// A node's operands and its own value.
struct Application {
  Operation operation;
  Symbol a, b, c, value;
};

Symbol normal_density_over(Symbol z, Symbol log_divisor) {
  return exp(z * z * -0.5 - math::kLogSqrtTwoPi - log_divisor);
}

/// By one of the upper ends, `own`: the density there times the chance that the other lies below its end.
Symbol bivariate_edge(Symbol own, Symbol other, Symbol rho) {
  const Symbol given = (other - scaled(rho, own)) / sqrt(1 - rho * rho);
  return scaled(normal_density_over(own, own.constant(0)),
                (given * -std::numbers::sqrt2 / 2).then(kErfc) / 2);
}

/// By the correlation, which is the density at the corner (Plackett's identity).
Symbol bivariate_corner(Symbol a, Symbol b, Symbol rho) {
  const Symbol variance = 1 - rho * rho;
  const Symbol density =
      exp((a * a + b * b - rho * a * b * 2) / variance * -0.5) / sqrt(variance) / (2 * math::kPi);
  return choose(max(a.then(kAbs), b.then(kAbs)) < math::kInfinity, density, 0);
}

/// The derivative of a function by its operand at `place`.
Symbol partial_derivative(const Application& application, int place) {
  const auto& [operation, a, b, c, value] = application;
  const bool by_a = place == 0;
  // clang-format off
  switch (operation) {
    case kNegate: return a.constant(-1);
    case kFinite:
    case kChange:
    case kAdd: return a.constant(1);
    case kSubtract: return a.constant(by_a ? 1 : -1);
    case kAbs: return a.then(kSign);
    case kSqrt: return 0.5 / value;
    case kExp: return value;
    case kLog: return 1 / a;
    case kLog1p: return 1 / (a + 1);
    case kLog10: return std::numbers::log10e / a;
    case kSin: return a.then(kCos);
    case kCos: return -a.then(kSin);
    case kTan: return value * value + 1;
    case kAsin: return 1 / sqrt(1 - a * a);
    case kAcos: return -1 / sqrt(1 - a * a);
    case kAtan: return 1 / (a * a + 1);
    case kSinh: return a.then(kCosh);
    case kCosh: return a.then(kSinh);
    case kTanh: return 1 - value * value;
    case kAsinh: return 1 / a.then(kHypot, 1);
    case kErf: return exp(-(a * a)) * (2 * std::numbers::inv_sqrtpi);
    case kErfc: return exp(-(a * a)) * (-2 * std::numbers::inv_sqrtpi);
    case kLogExpIntegral: return a.then(kExpMean);
    case kExpMean: return a.then(kExpVariance);
    case kExpVariance: throw std::logic_error("an exponential's integral has only two derivatives");
    case kMultiply:
    case kScale: return by_a ? b : a;
    case kDivide: return by_a ? 1 / b : -(value / b);
    case kPower: return by_a ? scaled(b, a.then(kPower, b - 1)) : scaled(value, log(a));
    case kAtan2: return (by_a ? b : -a) / (a * a + b * b);
    case kHypot: return scaled(by_a ? a : b, 1 / value);
    case kLogNormalIntegral: return by_a ? -normal_density_over(a, value) : normal_density_over(b, value);
    case kBivariateNormalIntegral:
      return by_a ? bivariate_edge(a, b, c) : place == 1 ? bivariate_edge(b, a, c) : bivariate_corner(a, b, c);
    default: return a.constant(0);  // a comparison, or another step
  }
  // clang-format on
}

/// The branch that is not taken may be NaN, and so may its derivative. So a choice stays a choice, and the
/// chain rule's products are kScale.
Symbol chain_rule(const Application& application, std::span<const Symbol> slopes) {
  if (application.operation == kSelect)
    return slopes[1].is(0) && slopes[2].is(0) ? slopes[1] : choose(application.a, slopes[1], slopes[2]);
  if (application.operation == kMin) return choose(application.b < application.a, slopes[1], slopes[0]);
  if (application.operation == kMax) return choose(application.a < application.b, slopes[1], slopes[0]);
  Symbol sum = application.a.constant(0);
  for (int place = 0; place < std::ssize(slopes); ++place) {
    if (!slopes[place].is(0)) sum = sum + scaled(slopes[place], partial_derivative(application, place));
  }
  return sum;
}

}  // namespace

std::vector<Node> derive(Graph& graph, std::span<const Node> roots, int input) {
  const Node zero = graph.constant(0);
  const std::vector<Node> needed =
      graph.needed_by(roots, [&](Node node) { return graph[node].operation == kFrozen; });
  std::vector<Node> slope_of(needed.empty() ? 0 : needed.back() + 1, zero);
  std::vector<Symbol> slopes;
  for (const Node node : needed) {
    const Graph::Entry entry = graph[node];  // a copy, since the graph grows
    if (entry.operation == kInput && entry.operands[0] == input) slope_of[node] = graph.constant(1);
    if (std::ranges::all_of(entry.used(), [&](Node operand) { return graph.is(slope_of[operand], 0); }))
      continue;
    slopes.clear();
    for (const Node operand : entry.used()) slopes.emplace_back(graph, slope_of[operand]);
    const auto [a, b, c] = entry.operands;
    slope_of[node] =
        chain_rule({entry.operation, {graph, a}, {graph, b}, {graph, c}, {graph, node}}, slopes).node();
  }
  std::vector<Node> derivatives(roots.size());
  std::ranges::transform(roots, derivatives.begin(), [&](Node root) { return slope_of[root]; });
  return derivatives;
}

}  // namespace bellfit::expression
