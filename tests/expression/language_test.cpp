#include <doctest/doctest.h>

#include <cmath>

#include "bellfit/errors.hpp"
#include "expression/derive.hpp"
#include "expression/xy_scope.hpp"
#include "support/checks.hpp"

namespace bellfit::expression::test {
namespace {

double at(std::string_view text, double x = 3, double y = 2) {
  XyScope scope;
  return scope.value(scope.parse(text), x, y);
}

bool is_refused(const std::string& text, const std::string& part) {
  return bellfit::test::throws_with<ExpressionError>(part, [&] { XyScope().parse(text); });
}

std::string repeat(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST_CASE("operators bind as in mathematics") {
  CHECK(at("-x^2") == -9);
  CHECK(at("y^x^y") == 512);
  CHECK(at("y^-1") == 0.5);
  CHECK(at("x-y-1") == 0);
  CHECK(at("12/x/y*5") == 10);
  CHECK(at("1+x>y*y") == 0);
  CHECK(at("1 || x>5 && y>5") == 1);
  CHECK(at("x<0 ? 1 : y<0 ? 2 : 3") == 3);
  CHECK(at("!(x<y) + 1") == 2);
  CHECK(at("max(1, x, y) + min(x, y) + hypot(x, 4) + .5e1") == 15);
}

TEST_CASE("the branch that is not taken spoils neither the value nor a derivative") {
  XyScope scope;
  const Node root = scope.parse("x>0 ? sqrt(x)*y : y*y");
  CHECK(scope.value(root, -1, 3) == 9);
  for (const int input : {0, 1}) {
    const Node slope = derive(scope.graph, {&root, 1}, input)[0];
    CHECK(scope.value(slope, -1, 3) == (input == 0 ? 0 : 6));
    CHECK(scope.value(derive(scope.graph, {&slope, 1}, 1)[0], 0, 3) == (input == 0 ? 0 : 2));
  }
}

TEST_CASE("an error marks its place and names the way out") {
  CHECK(is_refused("x + z*2", "no z\n  x + z*2\n      ^"));
  CHECK(is_refused("sqr(x)", "Did you mean 'sqrt'?"));
  CHECK(is_refused("(x+1", "closing bracket"));
  CHECK(is_refused("x+1)", "never opened"));
  CHECK(is_refused("x**2", "write ^"));
  CHECK(is_refused("x>1 and y>1", "write &&"));
  CHECK(is_refused("atan2(x)", "takes 2 arguments, not 1"));
  CHECK(is_refused("x ? 1", "expected the :"));
  CHECK(is_refused("'a'+1", "text can only be compared"));
  CHECK(is_refused("", "expected a number"));
}

TEST_CASE("an expression that is too long or too deep is refused") {
  CHECK(at(repeat("(", kMostLevels) + "x" + repeat(")", kMostLevels)) == 3);
  for (const char* opening : {"(", "-", "2^", "abs(", "1?1:"})
    CHECK(is_refused(repeat(opening, kMostLevels + 1) + "x", "200 levels"));
  CHECK(at(repeat("x+", 30'000) + "0") == 90'000);
  CHECK(is_refused(repeat("x+", 33'000) + "0", "64 kB"));
}

TEST_CASE("second derivatives grow in proportion to the expression") {
  const auto nodes_for = [](int levels) {
    XyScope scope;
    const Node root = scope.parse(repeat("hypot(y,tanh(x*", levels) + "x" + repeat(")^y)", levels));
    const std::vector<Node> slope = derive(scope.graph, {&root, 1}, 0);
    return scope.graph.needed_by(derive(scope.graph, slope, 1)).size();
  };
  CHECK(nodes_for(90) < 3.2 * nodes_for(30));
}

}  // namespace
}  // namespace bellfit::expression::test
