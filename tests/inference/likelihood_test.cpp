#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "bellfit/bellfit.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"

namespace bellfit::test {
namespace {

using Values = std::vector<double>;
using Strings = std::vector<std::string>;

const Values kFirst{1, 2, 3, 6};  // mean 3, variance 3.5
const Values kSecond{10, 14};     // mean 12, variance 4

double normal_log_likelihood(const Values& events, double mean, double sigma) {
  double sum = 0;
  for (const double x : events)
    sum -= std::pow((x - mean) / sigma, 2) / 2 + std::log(sigma * std::sqrt(2 * std::numbers::pi));
  return sum;
}

Events one_group(const Values& values) {
  Events events;
  events.names = {"x"};
  events.values.emplace_back(values);
  return events;
}

Events two_groups() {
  Events events = one_group({1, 2, 3, 6, 10, 14});
  events.group_starts = {0, 4, 6};
  events.key_names = {"run"};
  events.keys.emplace_back().push_back("a");
  events.keys[0].push_back("b");
  return events;
}

RunOptions on(Device device) {
  RunOptions run;
  run.device = device.name();
  return run;
}

ScanOptions grid_of(const Strings& axes) {
  ScanOptions options;
  options.grid = axes;
  return options;
}

Values values_of(const Results& results, std::string_view name) {
  return {results.numbers(name).begin(), results.numbers(name).end()};
}

DEVICE_TEST_CASE("every set meets every group unless it names one") {
  Likelihood likelihood(two_groups(), {}, on(device));
  const Values means{3, 11};
  const Values sigmas{2, -1};
  Results rows;
  likelihood.evaluate({2, {means, sigmas}}, {}, rows);
  REQUIRE(rows.rows() == 4);
  CHECK(rows.names() == Strings{"run", "log_likelihood"});
  CHECK(rows.texts("run")[1] == "b");
  CHECK(rows.numbers("log_likelihood")[0] == relative(normal_log_likelihood(kFirst, 3, 2), 1e-12));
  CHECK(rows.numbers("log_likelihood")[1] == relative(normal_log_likelihood(kSecond, 3, 2), 1e-12));
  CHECK(rows.numbers("log_likelihood")[2] == -INFINITY);

  const std::vector<std::int64_t> groups{1};
  likelihood.evaluate({1, {std::span(means).last(1), std::span(sigmas).first(1)}, groups}, {}, rows);
  REQUIRE(rows.rows() == 1);
  CHECK(rows.numbers("log_likelihood")[0] == relative(normal_log_likelihood(kSecond, 11, 2), 1e-12));
  CHECK(current_device() == Device::cpu());
}

DEVICE_TEST_CASE("derivatives by a free parameter take in those tied to it") {
  // Two Gaussians with one mean and one sigma are a single Gaussian.
  ModelOptions model;
  model.model = "2gauss";
  model.tie = {"gauss2.mean_x=gauss1.mean_x", "gauss2.sigma_x=gauss1.sigma_x"};
  model.fix = {"gauss1.fraction=0.3"};
  Likelihood likelihood(one_group(kFirst), model, on(device));
  const Values two{2};
  Results rows;
  likelihood.evaluate({1, {two, two}}, {.hessian = true}, rows);
  // The residuals from 2 sum to 4, and their squares to 18.
  CHECK(rows.numbers("d_gauss1.mean_x")[0] == Near{4.0 / 4, 1e-12});
  CHECK(rows.numbers("d_gauss1.sigma_x")[0] == Near{18.0 / 8 - 4.0 / 2, 1e-12});
  CHECK(rows.numbers("d2_gauss1.mean_x__gauss1.mean_x")[0] == Near{-4.0 / 4, 1e-12});
  CHECK(rows.numbers("d2_gauss1.mean_x__gauss1.sigma_x")[0] == Near{-2 * 4.0 / 8, 1e-12});
  CHECK(rows.numbers("d2_gauss1.sigma_x__gauss1.sigma_x")[0] == Near{4.0 / 4 - 3 * 18.0 / 16, 1e-12});
}

DEVICE_TEST_CASE("a fit gives a row for each group, with the criteria") {
  Results rows;
  const FitSummary summary = Likelihood(two_groups(), {}, on(device)).fit({}, rows);
  CHECK(summary.count(Status::kOk) == 2);
  CHECK(rows.names() == Strings{"run", "status", "events", "log_likelihood", "mean_x", "mean_x_err",
                                "sigma_x", "sigma_x_err", "aic", "bic", "edm", "iterations", "reason"});
  CHECK(values_of(rows, "events") == Values{4, 2});
  CHECK(rows.numbers("sigma_x")[1] == Near{2, 1e-12});
  const double best = normal_log_likelihood(kFirst, 3, std::sqrt(3.5));
  CHECK(rows.numbers("aic")[0] == Near{4 - 2 * best, 1e-10});
  CHECK(rows.numbers("bic")[0] == Near{2 * std::log(4) - 2 * best, 1e-10});
}

TEST_CASE("bic counts events, not rows, and weights have none") {
  Events events = one_group(kSecond);
  events.weights = {5, 5};
  events.weighting = Weighting::kCounts;
  Results rows;
  Likelihood(events, {}).fit({}, rows);
  CHECK(rows.numbers("bic")[0] == Near{2 * std::log(10) - 10 * normal_log_likelihood(kSecond, 12, 2), 1e-10});
  events.weighting = Weighting::kWeights;
  Likelihood(events, {}).fit({}, rows);
  CHECK(std::isnan(rows.numbers("bic")[0]));
}

TEST_CASE("with a known sigma, a 90% interval is 1.645 errors wide on each side") {
  ModelOptions model;
  model.fix = {"sigma_x=2"};
  FitOptions options;
  options.intervals = true;
  options.level = 0.9;
  Results rows;
  Likelihood(one_group(kFirst), model).fit(options, rows);
  CHECK(rows.numbers("mean_x_hi")[0] == Near{3 + 1.6448536269514722, 1e-3});
}

DEVICE_TEST_CASE("each group of a range keeps its own count, and its memberships") {
  const Values bump{-2, -1.3, -1, -0.7, -0.5, -0.3, -0.1, 0, 0.1, 0.3, 0.5, 0.7, 1, 1.3, 2};
  Values values;
  for (const double shift : {0, 0, 100, 100, 100}) {
    for (const double x : bump) values.push_back(x + shift);
  }
  Events events = one_group(values);
  events.group_starts = {0, 15, 75};
  ModelOptions model;
  model.model = "1..3gauss";
  model.covariance = "tied";
  Results rows;
  Results members;
  Likelihood(events, model, on(device)).fit({}, rows, &members);
  CHECK(values_of(rows, "components") == Values{1, 2});
  CHECK(rows.numbers("gauss1.fraction")[0] == 1);
  CHECK(std::isnan(rows.numbers("gauss2.mean_x")[0]));
  CHECK(rows.numbers("gauss2.mean_x")[1] == Near{100, 1e-3});
  CHECK(rows.numbers("gauss2.fraction")[1] == Near{0.75, 1e-3});
  REQUIRE(members.rows() == 75);
  CHECK(members.numbers("p_gauss1")[0] == Near{1, 1e-12});
  CHECK(members.numbers("p_gauss2")[15] == Near{0, 1e-12});
  CHECK(members.numbers("p_gauss2")[74] == Near{1, 1e-12});
}

DEVICE_TEST_CASE("a scan leaves the other parameters at each group's best fit, or refits them") {
  Likelihood likelihood(two_groups(), {}, on(device));
  ScanOptions options = grid_of({"mean_x=2:4:3"});
  Results rows;
  likelihood.scan(options, rows);
  CHECK(values_of(rows, "mean_x") == Values{2, 3, 4, 2, 3, 4});
  CHECK(rows.numbers("log_likelihood")[0] ==
        relative(normal_log_likelihood(kFirst, 2, std::sqrt(3.5)), 1e-12));
  CHECK(rows.numbers("log_likelihood")[5] == relative(normal_log_likelihood(kSecond, 4, 2), 1e-12));

  options.profile = true;
  options.top = 1;
  likelihood.scan(options, rows);
  CHECK(values_of(rows, "mean_x") == Values{3, 4});
  CHECK(rows.numbers("sigma_x")[1] == Near{std::sqrt(4 + 8 * 8), 2e-2});
}

DEVICE_TEST_CASE("the best points of a grid that is sampled first are those of the whole grid") {
  ScanOptions options = grid_of({"mean_x=0:20:2001", "sigma_x=1:3:2001"});
  options.top = 3;
  Results rows;
  Likelihood(two_groups(), {}, on(device)).scan(options, rows);
  REQUIRE(rows.rows() == 6);
  const Values sigmas{1.871, 1.870, 1.872, 2, 2.001, 1.999};
  for (std::size_t row = 0; row < sigmas.size(); ++row) {
    CHECK(rows.numbers("mean_x")[row] == Near{row < 3 ? 3.0 : 12.0, 1e-12});
    CHECK(rows.numbers("sigma_x")[row] == Near{sigmas[row], 1e-12});
  }
}

TEST_CASE("events and sets that break their promises are refused") {
  CHECK(throws_with<InputError>("row 1 of x", [] { Likelihood(one_group({1, NAN}), {}); }));
  Events events = one_group(kFirst);
  events.group_starts = {0, 5};
  CHECK(throws_with<InputError>("group_starts", [&] { Likelihood(events, {}); }));
  Likelihood likelihood(one_group(kFirst), {});
  Results rows;
  CHECK(throws_with<InputError>("mean_x, sigma_x", [&] { likelihood.evaluate({4, {kFirst}}, {}, rows); }));
  CHECK(throws_with<InputError>("COUNT", [&] { likelihood.scan(grid_of({"mean_x=0:1:2.5"}), rows); }));
  CHECK(throws_with<InputError>("at most", [&] {
    likelihood.scan(grid_of({"mean_x=0:1:1e9", "sigma_x=1:2:1e9"}), rows);
  }));
}

}  // namespace
}  // namespace bellfit::test
