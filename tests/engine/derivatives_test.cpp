// Gradients against differences of the reference, and Hessians against differences of those gradients.

#include <cmath>

#include "engine/problems.hpp"
#include "support/devices.hpp"

namespace bellfit::test {
namespace {

Real reference_slope(const Problem& problem, const std::vector<double>& direction) {
  constexpr Real kStep = 1e-7L;
  const auto at = [&](Real distance) {
    ReferenceParameters moved(problem.set.begin(), problem.set.end());
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += distance * direction[i];
    return reference_score(problem.model, moved, problem.events).log_likelihood;
  };
  return (at(kStep) - at(-kStep)) / (2 * kStep);
}

/// Along random directions, since a wrong entry shows in each of them and the reference is slow.
void check_gradient(const Problem& problem, const Scored& scored) {
  Dice dice(1);
  for (int trial = 0; trial < 2; ++trial) {
    const std::vector<double> direction = dice.uniforms(std::ssize(problem.set), -1, 1);
    double slope = 0;
    double size = 1;
    for (std::size_t i = 0; i < direction.size(); ++i) {
      slope += scored.slope(i) * direction[i];
      size += std::abs(scored.slope(i));
    }
    CHECK(slope == Near{reference_slope(problem, direction), 1e-8 * size});
  }
}

void check_hessian(Engine& engine, const Set& set, const Scored& scored) {
  constexpr double kStep = 1e-5;
  std::vector<Set> moved(2 * set.size(), set);
  for (std::size_t i = 0; i < moved.size(); ++i) moved[i][i / 2] += i % 2 == 0 ? kStep : -kStep;
  const Scored around = engine.evaluate(moved, Order::kGradient);
  double worst = 0;
  std::string place;
  for (std::size_t a = 0; a < set.size(); ++a) {
    for (std::size_t b = 0; b < set.size(); ++b) {
      const double expected = (around.slope(b, 2 * a) - around.slope(b, 2 * a + 1)) / (2 * kStep);
      const double size = 1 + std::abs(expected) + std::abs(scored.slope(b));
      const double error = std::abs(scored.curvature(a, b) - expected) / size;
      if (error <= worst) continue;
      worst = std::isnan(error) ? math::kInfinity : error;
      place = std::to_string(a) + ", " + std::to_string(b);
    }
  }
  CHECK_MESSAGE(worst < 1e-5, "at ", place);
}

void check_derivatives(Device device, const Problem& problem) {
  INFO(problem.description());
  Engine engine(device, problem.options(), problem.events);
  for (const bool is_small_job : {true, false}) {  // On a GPU, the built-in pass and then the generated one.
    CAPTURE(is_small_job);
    engine.backend().expect_small_job(is_small_job);
    const Scored scored = engine.evaluate({problem.set}, Order::kHessian);
    CHECK(scored.log_likelihood.front() == problem.expected());
    check_gradient(problem, scored);
    check_all_near(engine.evaluate({problem.set}, Order::kGradient).gradient, scored.gradient, 1e-9);
    check_hessian(engine, problem.set, scored);
    if (!device.is_cuda()) break;
  }
}

DEVICE_TEST_CASE("derivatives: random models match finite differences") {
  for (int seed = 1000; seed < 1120; ++seed) {
    CAPTURE(seed);
    check_derivatives(device, random_problem(seed));
  }
}

DEVICE_TEST_CASE("derivatives: a far window, a slope of 0, a power of 1 and a yield of 0") {
  Dice dice(2);
  const Events far = events_of({dice.uniforms(20, 10, 10.5), dice.uniforms(20, 8, 9)}, {{10, 11}, {8, 9}});
  check_derivatives(device, {{{"gauss"}}, far, {0, 0, 1, 1, 0.4}});
  check_derivatives(device, {{{"gauss", "flat"}}, far, {0, 0, 1, 1, -0.4, 0.5}});
  const Events near = events_of({dice.uniforms(20, -3, 3)}, {{-3, 3}});
  check_derivatives(device, {{{"gauss", "exp"}}, near, {0, 1, 0.5, 0}});
  check_derivatives(device, {{{"crystalball"}}, near, {1, 0.7, 1.1, 1}});
  check_derivatives(device, {{{"gauss", "flat"}, true}, near, {0, 1, 0, 20}});
}

GPU_TEST_CASE("derivatives: the generated pass agrees with the built-in one on sets that it must hand over") {
  Dice dice(3);
  Engine engine(Device::cuda(0), options_of("2gauss+exp", true),
                events_of({dice.uniforms(5000, -3, 3)}, {{-3, 3}}));
  const std::vector<Set> sets{
      {-1, 0.5, 100, 1, 0.5, 200, -0.1, 4000},            // a usual one
      {-1, 0.5, -50, 1, 0.5, 0, -0.1, 4000},              // yields below 0 and at it
      {math::kNaN, math::kNaN, 0, 1, 0.5, 200, 0, 4000},  // an absent component
      {0, 0.01, 100, 1, 0.01, 200, 0, 0},     // the only component that reaches most events has no yield
      {0, 0.5, -9000, 1, 0.5, 200, 0, 4000},  // a negative density
  };
  const Scored generated = engine.evaluate(sets, Order::kHessian);
  engine.backend().expect_small_job(true);
  const Scored built_in = engine.evaluate(sets, Order::kHessian);
  for (std::size_t set = 0; set + 1 < sets.size(); ++set) {
    CAPTURE(set);
    REQUIRE(std::isfinite(built_in.log_likelihood[set]));
    const std::vector<double> expected = built_in.of_problem(set);
    const std::vector<double> found = generated.of_problem(set);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CAPTURE(i);
      CHECK((std::isnan(expected[i]) ? std::isnan(found[i])
                                     : found[i] == Near{expected[i], 1e-9 * (1 + std::abs(expected[i]))}));
    }
  }
  CHECK(generated.log_likelihood.back() == -math::kInfinity);
}

}  // namespace
}  // namespace bellfit::test
