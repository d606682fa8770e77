#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "bellfit/bellfit.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"

namespace bellfit::test {
namespace {

SimulationOptions unit_normal(std::int64_t events, std::int64_t sets) {
  SimulationOptions options;
  options.columns = {"x"};
  options.truth = {"mean_x=0", "sigma_x=1"};
  options.events = events;
  options.sets = sets;
  return options;
}

bool is_refused(const SimulationOptions& options, const std::string& cause) {
  Results rows;
  return throws_with<InputError>(cause, [&] { simulate(options, {}, rows); });
}

TEST_CASE("a set that is drawn in pieces does not repeat itself, and begins as a small one does") {
  Results large;
  Results small;
  simulate(unit_normal(600'000, 1), {}, large);
  simulate(unit_normal(5, 3), {}, small);
  REQUIRE(large.rows() == 600'000);
  CHECK(std::ranges::equal(large.numbers("x").first(5), small.numbers("x").first(5)));
  CHECK(std::ranges::count(large.numbers("x"), large.numbers("x")[0]) == 1);
  CHECK(small.numbers("set")[14] == 2);
}

TEST_CASE("each event takes the errors of one row of the pool") {
  SimulationOptions options = unit_normal(50, 1);
  options.columns = {"x", "y"};
  options.model.covariance = "spherical";
  options.truth.emplace_back("mean_y=0");
  options.error_pool = {{{1, 3}, {2, 4}}, {{0.5, -0.25}}, {"ex", "ey", "r"}};
  Results rows;
  simulate(options, {}, rows);
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    const bool is_first = rows.numbers("ex")[row] == 1;
    CHECK(rows.numbers("ey")[row] == (is_first ? 2 : 4));
    CHECK(rows.numbers("r")[row] == (is_first ? 0.5 : -0.25));
  }
  // Each row is drawn 25 times on average, with a standard deviation of 3.5.
  CHECK(std::ranges::count(rows.numbers("ex"), 1) >= 14);
  CHECK(std::ranges::count(rows.numbers("ex"), 3) >= 14);
}

DEVICE_TEST_CASE("the mean of 10 events has Student's pulls and coverage") {
  const DeviceGuard guard(device);
  Results summary;
  const FitSummary statuses = toys(unit_normal(10, 40'000), {}, {}, nullptr, &summary);
  CHECK(statuses.count(Status::kOk) == 40'000);
  CHECK(summary.texts("parameter")[0] == "mean_x");
  // The pull is t with 9 degrees of freedom times sqrt(10 / 9), and P(|t| < sqrt(0.9)) is 0.6324.
  CHECK(summary.numbers("pull_mean")[0] == Near{0, 0.025});
  CHECK(summary.numbers("pull_width")[0] == Near{std::sqrt(10.0 / 7), 0.025});
  CHECK(summary.numbers("coverage")[0] == Near{0.6324, 0.01});
}

TEST_CASE("extended toys have Poisson sizes and list their empty sets") {
  SimulationOptions options = unit_normal(0, 5000);
  options.events.reset();
  options.model.extended = true;
  options.truth.emplace_back("yield=1");
  Results rows;
  toys(options, {}, {}, &rows);
  REQUIRE(rows.rows() == 5000);
  CHECK(static_cast<double>(std::ranges::count(rows.numbers("events"), 0)) / 5000 ==
        Near{std::exp(-1), 0.03});
}

TEST_CASE("pulls pair each fitted Gaussian with the true one in its place") {
  SimulationOptions options = unit_normal(400, 20);
  options.model.model = "2gauss";
  options.truth = {"gauss1.mean_x=10", "gauss1.sigma_x=1", "gauss1.fraction=0.25", "gauss2.mean_x=0",
                   "gauss2.sigma_x=2"};
  Results summary;
  toys(options, {}, {}, nullptr, &summary);
  CHECK(std::ranges::equal(summary.numbers("true"), std::vector{0.0, 2.0, 0.75, 10.0, 1.0}));
  for (const double pull : summary.numbers("pull_mean")) CHECK(pull == Near{0, 1});
}

TEST_CASE("what cannot be drawn is refused with its cause") {
  SimulationOptions options = unit_normal(5, 1);
  options.truth = {"mean_x=0"};
  CHECK(is_refused(options, "no true value for sigma_x"));
  options.truth.emplace_back("sigma_x=-1");
  CHECK(is_refused(options, "no model"));
  options.truth.emplace_back("sigma_x=1");
  options.events.reset();
  CHECK(is_refused(options, "--events"));
  options.model.model = "gauss+flat";
  CHECK(is_refused(options, "--window"));
}

}  // namespace
}  // namespace bellfit::test
