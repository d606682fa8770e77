// log L against the reference, and the identities that it must obey.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/problems.hpp"
#include "support/devices.hpp"

namespace bellfit::test {
namespace {

void check_value(Device device, const Problem& problem) {
  INFO(problem.description());
  Engine engine(device, problem.options(), problem.events);
  CHECK(engine.score(problem.set) == problem.expected());
  CHECK(engine.score(problem.set, Precision::kSingle) == problem.expected(0, Precision::kSingle));
  CHECK(engine.evaluate({problem.set}, Order::kHessian).log_likelihood[0] == problem.expected());
}

DEVICE_TEST_CASE("values: random models match the reference") {
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    check_value(device, random_problem(seed));
  }
}

DEVICE_TEST_CASE("values: the largest model matches the reference") {
  const Recipe largest{std::vector<std::string>(16, "gauss"), std::vector<Interval>(8), true, true};
  check_value(device, make_problem(largest, {20}));
}

DEVICE_TEST_CASE("values: windows 40 sigma from the mean") {
  Dice dice(1);
  const Events line = events_of({dice.uniforms(30, 40, 40.2)}, {{40, 41}});
  const Events square =
      events_of({dice.uniforms(30, 40, 40.2), dice.uniforms(30, -41, -40)}, {{40, 41}, {-41, -40}});
  check_value(device, {{{"gauss"}}, line, {0, 1}});
  check_value(device, {{{"gauss", "flat"}}, line, {0, 1, 0.7}});
  check_value(device, {{{"crystalball", "flat"}}, line, {0, 1, 1, 3, 0.7}});
  check_value(device, {{{"crystalball"}}, line, {80, 1, 1, 3}});
  for (const double rho : {0.0, 0.3, -0.6}) {
    check_value(device, {{{"gauss"}}, square, {0, 0, 1, 1, rho}});
    check_value(device, {{{"gauss", "exp"}}, square, {0, 0, 1, 1, rho, 0.5, 1, -1}});
  }
}

DEVICE_TEST_CASE("values: an event 1,000 sigma from every peak") {
  Engine engine(device, options_of("2gauss"), events_of({{1000, -1000}}));
  const Real expected = 2 * (std::log(0.5L * normal_density(0)) - 999.0L * 999 / 2);
  CHECK(engine.score({-1, 1, 0.5, 1, 1}) == relative(expected, 1e-11));
  CHECK(engine.score({-1, 1, 0.5, 1, 1}, Precision::kSingle) == relative(expected, 1e-6));
  const Scored scored = engine.evaluate({{-1, 1, 0.5, 1, 1}}, Order::kGradient);
  CHECK(scored.slope(0) == relative(-999, 1e-9));
}

DEVICE_TEST_CASE("values: slopes from none to steep, and a tail whose power is 1") {
  const Events events = events_of({Dice(2).uniforms(30, 2, 5)}, {{2, 5}});
  for (const double slope : {0.0, 1e-9, -1e-9, 1e-3, -300.0, 300.0}) {
    CAPTURE(slope);
    check_value(device, {{{"exp"}}, events, {slope}});
    check_value(device, {{{"gauss", "exp"}}, events, {3, 0.1, 0.5, slope}});
  }
  for (const double n : {1.0, 1 + 1e-9, 200.0})
    check_value(device, {{{"crystalball"}}, events, {4, 0.3, 1.2, n}});
}

DEVICE_TEST_CASE("values: a running product neither underflows nor overflows") {
  Dice dice(3);
  for (const double unit : {1e-100, 1e-12, 1e12, 1e100}) {
    CAPTURE(unit);
    const Events events = events_of({dice.normals(700, 0, unit)});
    check_value(device, {{{"gauss", "gauss"}}, events, {0, unit, 0.3, unit, 2 * unit}});
  }
  for (const double distance : {3.0, 6.0, 12.0, 25.0, 38.0, 60.0}) {
    CAPTURE(distance);
    std::vector<double> x = dice.normals(700, 0, 1);
    for (int i = 0; i < 700; ++i) x[i] += i > 400 || i % 97 == 0 ? distance : 0;
    check_value(device, {{{"gauss", "gauss"}}, events_of({x}), {0, 1, 0.3, -1, 1}});
    check_value(device, {{{"gauss", "flat"}, true}, events_of({x}), {0, 1, 1e30, 1e-30}});
  }
}

DEVICE_TEST_CASE("values: data at 1e9 with unit spread") {
  Dice dice(4);
  Events events = events_of({dice.normals(100, 1e9, 1, {1e9 - 3, 1e9 + 4}), dice.normals(100, -1e9, 1)},
                            {{1e9 - 3, 1e9 + 4}, {}});
  const Set peak{1e9 + 0.3, -1e9 - 0.1, 1.1, 0.7, 0.4};
  Set mixture = peak;
  mixture.insert(mixture.end(), {0.6, 0.2, -0.3});
  check_value(device, {{{"gauss"}}, events, peak});
  check_value(device, {{{"gauss", "exp"}}, events, mixture});
  events.errors = columns_of({dice.uniforms(100, 0, 1), dice.uniforms(100, 0, 1)});
  check_value(device, {{{"gauss", "exp"}}, events, mixture});
}

DEVICE_TEST_CASE("values: with errors, the intrinsic covariance may be semidefinite") {
  Problem problem = make_problem({{"gauss"}, {{-3, 3}, {}}, false, true}, {30});
  for (const Set& set : {Set{0, 0, 0, 0, 0}, Set{0, 0, 0, 1, 0.5}, Set{0, 0, 1, 2, -1}}) {
    problem.set = set;
    check_value(device, problem);
  }
}

DEVICE_TEST_CASE("values: a negative yield is a model while the density stays positive") {
  const Events events = events_of({Dice(5).uniforms(80, -5, 5)}, {{-5, 5}});
  check_value(device, {{{"gauss", "flat"}, true}, events, {0, 1, -5, 80}});
  Engine engine(device, options_of("gauss+flat", true), events);
  CHECK(engine.score({0, 1, -50, 80}) == -math::kInfinity);
}

DEVICE_TEST_CASE("values: a set that is no model scores -inf, and spares its neighbours") {
  for (const Recipe& recipe :
       {Recipe{{"gauss"}, {{}, {}, {}}}, Recipe{{"gauss", "flat"}, {{-4, 4}, {}, {}}}}) {
    const Problem problem = make_problem(recipe, {20});
    const auto changed = [&](std::size_t first, const Set& values) {
      Set set = problem.set;
      std::ranges::copy(values, set.begin() + first);
      return set;
    };
    const std::size_t last = problem.set.size() - 1;
    const std::vector<Set> sets{
        changed(0, {math::kNaN}),     changed(3, {0}),        changed(3, {-1, -1}), changed(6, {1}),
        changed(6, {0.9, 0.9, -0.9}), changed(last, {1.001}), problem.set};
    Engine engine(device, problem.options(), problem.events);
    for (const Order order : {Order::kValue, Order::kGradient}) {
      const Scored scored = engine.evaluate(sets, order);
      for (std::size_t bad = 0; bad + 1 < sets.size(); ++bad) {
        CAPTURE(bad);
        CHECK(scored.log_likelihood[bad] == -math::kInfinity);
        CHECK((order == Order::kValue || std::isnan(scored.slope(1, bad))));
      }
      CHECK(scored.log_likelihood.back() == problem.expected());
    }
  }
}

DEVICE_TEST_CASE("values: densities integrate to 1") {
  // Each group is one event, so its likelihood is the density there. Simpson's rule sums them.
  const auto integral = [&](const std::string& shapes, const Set& set, int columns, int steps) {
    const int points = static_cast<int>(std::pow(steps + 1, columns));
    Table values(columns);
    std::vector<double> weights(points, 1);
    for (int point = 0; point < points; ++point) {
      for (int column = 0, rest = point; column < columns; ++column, rest /= steps + 1) {
        const int step = rest % (steps + 1);
        values[column].push_back(-1 + 3.0 * step / steps);
        weights[point] *= (step % steps == 0 ? 1.0 : 2 + 2 * (step % 2)) / steps;
      }
    }
    Events events = events_of(values, std::vector<Interval>(columns, {-1, 2}));
    events.group_starts.resize(points + 1);
    std::iota(events.group_starts.begin(), events.group_starts.end(), 0);
    const Scored scored = Engine(device, options_of(shapes), events).evaluate({set});
    double sum = 0;
    for (int point = 0; point < points; ++point)
      sum += weights[point] * std::exp(scored.log_likelihood[point]);
    return sum;
  };
  const Near one{1, 1e-6};
  CHECK(integral("gauss", {1.5, 0.8}, 1, 400) == one);
  CHECK(integral("crystalball+exp", {1, 0.4, 0.9, 2.5, 0.7, -1.5}, 1, 400) == one);
  CHECK(integral("gauss+exp+flat", {1.5, -0.5, 0.8, 1.2, -0.7, 0.5, 0.4, -1, 0.3}, 2, 80) == one);
}

DEVICE_TEST_CASE("values: a count is that many rows") {
  for (Recipe recipe : recipes_of_each_route()) {
    recipe.weighting = Weighting::kCounts;
    const Problem problem = make_problem(recipe, {50});
    std::vector<std::int64_t> rows;
    for (int row = 0; row < 50; ++row)
      rows.insert(rows.end(), static_cast<int>(problem.events.weights[row]), row);
    Events repeated = pick_rows(problem.events, rows);
    set_weights(repeated, Weighting::kNone, {});
    const auto numbers = [&](const Events& events) {
      return Engine(device, problem.options(), events).evaluate({problem.set}, Order::kHessian).of_problem(0);
    };
    check_all_near(numbers(problem.events), numbers(repeated), 1e-9);
  }
}

DEVICE_TEST_CASE("values: moving and scaling the data changes log L by the Jacobian") {
  const std::vector<double> x = Dice(6).normals(60, 0, 1, {-2, 3});
  const auto score = [&](double shift, double scale) {
    std::vector<double> moved = x;
    for (double& value : moved) value = shift + scale * value;
    Engine engine(device, options_of("gauss+crystalball+exp"),
                  events_of({moved}, {{shift - 2 * scale, shift + 3 * scale}}));
    return engine.score({shift + scale / 2, scale, 0.3, shift, scale / 2, 1, 3, 0.4, -0.5 / scale});
  };
  for (const double scale : {1e-8, 1.0, 3e7}) {
    CHECK(score(-100 * scale, scale) == Near{score(0, 1) - 60 * std::log(scale), 1e-9});
  }
}

}  // namespace
}  // namespace bellfit::test
