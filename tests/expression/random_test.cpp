// Seeded expressions against a plain evaluator in long double, and their derivatives against its differences.

#include <doctest/doctest.h>

#include <cmath>
#include <functional>
#include <random>

#include "expression/derive.hpp"
#include "expression/vector_tape.hpp"
#include "expression/xy_scope.hpp"
#include "support/checks.hpp"

namespace bellfit::expression::test {
namespace {

using Real = long double;
using Point = std::array<Real, 2>;

/// A text, and beside it what it means.
struct Sample {
  std::string text;
  std::function<Real(Point)> value;
};

struct Form {
  std::vector<const char*> pieces;  ///< with an operand between each two
  Real (*apply)(Real, Real, Real);
};

// Operands are bent into each function's domain by the text itself.
#define FORM(result, ...)                                                                                  \
  Form {                                                                                                   \
    {__VA_ARGS__}, []([[maybe_unused]] Real a, [[maybe_unused]] Real b, [[maybe_unused]] Real c) -> Real { \
      return result;                                                                                       \
    }                                                                                                      \
  }
// clang-format off
const std::vector<Form> kForms{
    FORM(a + b, "(", "+", ")"), FORM(a - b, "(", " - ", ")"), FORM(a * b, "(", "*", ")"), FORM(-a, "(-", ")"),
    FORM(a / (1 + b * b), "(", "/(1+", "^2))"), FORM(std::pow(2 + std::sin(a), std::tanh(b)), "((2+sin(", "))^tanh(", "))"),
    FORM(std::pow(a, 3), "pow(", ",3)"), FORM(std::abs(a), "abs(", ")"), FORM(std::sqrt(0.5L + a * a), "sqrt(0.5+", "^2)"),
    FORM(std::exp(std::cos(a)), "exp(cos(", "))"), FORM(std::log(2 + std::erf(a)), "log(2+erf(", "))"),
    FORM(std::log10(1 + std::erfc(a)), "log10(1+erfc(", "))"), FORM(std::tan(std::atan(a) / 2), "tan(atan(", ")/2)"),
    FORM(std::asin(std::sin(a) / 2), "asin(sin(", ")/2)"), FORM(std::acos(std::cos(a) / 2), "acos(cos(", ")/2)"),
    FORM(std::sinh(std::asinh(a) / 2), "sinh(asinh(", ")/2)"), FORM(std::cosh(std::atan(a)), "cosh(atan(", "))"),
    FORM(std::atan2(a, b + 0.25L), "atan2(", ",", "+0.25)"), FORM(std::hypot(a, b + 0.125L), "hypot(", ",", "+0.125)"),
    FORM(std::min(a, b), "min(", ",", ")"), FORM(std::max(a, b), "max(", ",", ")"), FORM(std::floor(a + 0.3L), "floor(", "+0.3)"),
    FORM(a < 0.3L ? b : c, "(", "<0.3 ? ", " : ", ")"), FORM(a >= 0.1L && !(b > 0.2L), "(", ">=0.1 && !(", ">0.2))"),
    FORM(a <= 0.1L || b > 0.2L, "(", "<=0.1 || ", ">0.2)")};
// clang-format on
#undef FORM

Sample random_sample(std::mt19937_64& bits, int depth) {
  if (depth == 0) {
    const std::size_t leaf = bits() % 5;
    if (leaf == 4) return {"0.75", [](Point) { return 0.75L; }};
    return {leaf % 2 == 0 ? "x" : "y", [leaf](Point point) { return point[leaf % 2]; }};
  }
  const Form& form = kForms[bits() % kForms.size()];
  std::string text = form.pieces[0];
  std::vector<Sample> operands;
  for (const char* piece : std::span(form.pieces).subspan(1))
    text +=
        operands
            .emplace_back(random_sample(bits, static_cast<int>(bits() % 3 == 0 ? bits() % depth : depth - 1)))
            .text +
        piece;
  return {text, [&form, operands](Point point) {
            std::array<Real, 3> values{};
            for (std::size_t i = 0; i < operands.size(); ++i) values[i] = operands[i].value(point);
            return form.apply(values[0], values[1], values[2]);
          }};
}

std::function<Real(Point)> difference(const std::function<Real(Point)>& function, int input, Real step) {
  return [=](Point point) {
    Point lower = point;
    lower[input] -= step;
    point[input] += step;
    return (function(point) - function(lower)) / (2 * step);
  };
}

bellfit::test::Near around(Real expected, Real tolerance) {
  return {expected, tolerance * (1 + std::abs(expected))};
}

TEST_CASE("random expressions and two derivatives agree with long doubles") {
  std::mt19937_64 bits(1);
  std::uniform_real_distribution<double> coordinate(-2, 2);
  for (int round = 0; round < 500; ++round) {
    const Sample sample = random_sample(bits, 1 + round % 4);
    const double x = coordinate(bits);
    const double y = coordinate(bits);
    INFO(sample.text, " at ", x, ", ", y);
    XyScope scope;
    const Node root = scope.parse(sample.text);
    CHECK(scope.value(root, x, y) == around(sample.value({x, y}), 1e-12));
    for (const int a : {0, 1}) {
      const std::vector<Node> slope = derive(scope.graph, {&root, 1}, a);
      CHECK(scope.value(slope[0], x, y) == around(difference(sample.value, a, 1e-7L)({x, y}), 1e-8));
      for (const int b : {0, 1}) {
        const Real expected = difference(difference(sample.value, a, 1e-5L), b, 1e-5L)({x, y});
        CHECK(scope.value(derive(scope.graph, slope, b)[0], x, y) == around(expected, 1e-5));
      }
    }
  }
}

TEST_CASE("the tape gives many rows what it gives each alone, missing ones too") {
  std::mt19937_64 bits(2);
  std::normal_distribution<double> normal;
  for (int round = 0; round < 60; ++round) {
    XyScope scope;
    const Node root = scope.parse(random_sample(bits, 3).text);
    std::vector<double> x(1 + bits() % 300);
    std::vector<double> y(x.size());
    std::vector<double> results(x.size());
    for (double& value : x) value = normal(bits);
    for (double& value : y) value = bits() % 10 == 0 ? NAN : normal(bits);
    VectorTape(scope.graph, {root})
        .run(std::array<const double*, 2>{x.data(), y.data()}, x.size(), std::array{results.data()});
    for (std::size_t row = 0; row < x.size(); row += 7) {
      const double alone = scope.value(root, x[row], y[row]);
      CHECK((std::isnan(alone) ? std::isnan(results[row]) : results[row] == alone));
    }
  }
}

}  // namespace
}  // namespace bellfit::expression::test
