// Observed columns that some rows lack.

#include "inference/analysis.hpp"

namespace bellfit::test::analysis {
namespace {

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

/// Every third row lacks b.
Events with_gaps_in_b(Values a, Values b) {
  for (std::size_t row = 0; row < b.size(); row += 3) b[row] = kNoValue;
  Events events = events_of({std::move(a), std::move(b)});
  events.optional = {false, true};
  return events;
}

Real bivariate(Real x, Real y, Real variance_x, Real variance_y, Real covariance) {
  return normal(x, 0, std::sqrt(variance_x)) *
         normal(y, covariance / variance_x * x, std::sqrt(variance_y - covariance * covariance / variance_x));
}

DEVICE_TEST_CASE("optional: a Gaussian is integrated over a missing column, whatever its errors hold") {
  Dice dice(1);
  Events events = with_gaps_in_b(dice.normals(30, 0, 1), dice.normals(30, 1, 2));
  Values errors = dice.uniforms(30, 0.1, 1);
  const Values others = errors;
  for (std::size_t row = 0; row < 30; row += 3) errors[row] = row % 2 == 0 ? kNoValue : -99;
  events.errors = columns_of({others, errors});
  const Events given = events;
  Likelihood likelihood(std::move(events), model_of("gauss", false), run_on(device));
  check_derivatives(likelihood, {0.1, 0.8, 1.1, 1.7, 0.4}, [&](const Reals& set) {
    Real sum = 0;
    for (std::size_t row = 0; row < 30; ++row) {
      const Real x = given.values[0][row] - set[0];
      const Real variance = set[2] * set[2] + others[row] * others[row];
      sum += std::log(row % 3 == 0
                          ? normal(x, 0, std::sqrt(variance))
                          : bivariate(x, given.values[1][row] - set[1], variance,
                                      set[3] * set[3] + errors[row] * errors[row], set[2] * set[3] * set[4]));
    }
    return sum;
  });
}

DEVICE_TEST_CASE("optional: so are backgrounds, and the factors of a product") {
  Dice dice(2);
  const Events events = with_gaps_in_b(dice.normals(40, 0, 1), dice.uniforms(40, 1, 4));
  const auto extent = [&](std::size_t c) {
    Interval range{100, -100};
    for (const double x : events.values[c]) range = {std::fmin(range.lo, x), std::fmax(range.hi, x)};
    return range;
  };
  const auto slope = [&](std::size_t c, Real x, Real k) {
    return k * std::exp(k * x) / (std::exp(k * extent(c).hi) - std::exp(k * extent(c).lo));
  };
  Likelihood likelihood(events, model_of("p:gauss+q:exp+r:gauss(a)*decay(b)", false), run_on(device));
  check_derivatives(
      likelihood, {0.1, 2, 1.1, 0.7, -0.3, 0.3, -0.2, 0.4, 0.25, 0.5, 0.8, 1.5}, [&](const Reals& set) {
        Real sum = 0;
        for (std::size_t row = 0; row < 40; ++row) {
          const Real x = events.values[0][row];
          const Real y = events.values[1][row];
          const bool has_y = !std::isnan(y);
          const Real peak = has_y ? bivariate(x - set[0], y - set[1], set[2] * set[2], set[3] * set[3],
                                              set[2] * set[3] * set[4])
                                  : normal(x, set[0], set[2]);
          sum += std::log(set[5] * peak + set[8] * slope(0, x, set[6]) * (has_y ? slope(1, y, set[7]) : 1) +
                          (1 - set[5] - set[8]) * normal(x, set[9], set[10]) *
                              (has_y ? std::exp(-y / set[11]) / set[11] : 1));
        }
        return sum;
      });
}

DEVICE_TEST_CASE("optional: without errors, the fit is the regression's closed form") {
  Dice dice(3);
  const Values a = dice.normals(90, 5, 2);
  Values b(a.size());
  std::ranges::transform(a, b.begin(), [&](double x) { return 0.7 * x + dice.normal(0, 1); });
  const Events events = with_gaps_in_b(a, b);
  const Row row = fit(device, events, model_of("gauss", false));
  REQUIRE(row.status() == "ok");
  // The likelihood is that of a in all rows times that of b given a in the complete ones (Anderson 1957).
  const auto mean = [&](bool complete_only, const auto& term) {
    Real sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i) sum += complete_only && i % 3 == 0 ? 0 : term(i);
    return sum / (complete_only ? 60 : 90);
  };
  const Real of_all = mean(false, [&](std::size_t i) { return a[i]; });
  const Real x = mean(true, [&](std::size_t i) { return a[i]; });
  const Real y = mean(true, [&](std::size_t i) { return b[i]; });
  const Real slope = mean(true, [&](std::size_t i) { return (a[i] - x) * (b[i] - y); }) /
                     mean(true, [&](std::size_t i) { return (a[i] - x) * (a[i] - x); });
  CHECK(row("events") == 90);
  CHECK(row("mean_a") == Near{of_all, 1e-5});
  CHECK(row("mean_b") == Near{y + slope * (of_all - x), 1e-5});
  CHECK(row("rho_a_b") * row("sigma_b") / row("sigma_a") == Near{slope, 1e-5});
}

TEST_CASE("optional: a column that cannot be so is refused") {
  const auto is_refused = [](const std::string& text, const Events& events,
                             const std::string& shapes = "gauss") {
    return throws_with<InputError>(text, [&] { Likelihood(events, model_of(shapes, false)); });
  };
  Events events = with_gaps_in_b({1, 2, 3}, {1, 2, 4});
  events.window = {{}, {0, 5}};
  CHECK(is_refused("no --window", events));
  CHECK(is_refused("no row has a value", with_gaps_in_b({1}, {1})));
  events.window = {};
  events.optional = {true, false};
  CHECK(is_refused("must be finite", events));
}

}  // namespace
}  // namespace bellfit::test::analysis
