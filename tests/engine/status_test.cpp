// A fit that has no proper maximum says so, and leaves the others alone.

#include <cmath>

#include "engine/problems.hpp"
#include "support/devices.hpp"

namespace bellfit::test {
namespace {

Status status_of(Device device, const std::string& shapes, const Events& events) {
  return Engine(device, options_of(shapes), events).fit().status;
}

DEVICE_TEST_CASE("status: too few numbers for the shape parameters") {
  CHECK(status_of(device, "gauss", events_of({std::vector<double>{}})) == Status::kTooFew);
  CHECK(status_of(device, "gauss", events_of({{1}})) == Status::kTooFew);
  CHECK(status_of(device, "gauss", events_of({{1, 2}})) == Status::kOk);
  CHECK(status_of(device, "gauss", events_of({{1, 2}, {4, 3}})) == Status::kTooFew);
  CHECK(status_of(device, "2gauss", events_of({{1, 2, 4}})) == Status::kTooFew);
}

DEVICE_TEST_CASE("status: identical or collinear points are singular") {
  CHECK(status_of(device, "gauss", events_of({std::vector(9, 0.1)})) == Status::kSingular);
  CHECK(status_of(device, "gauss+flat", events_of({std::vector(9, 0.1)}, {{-1, 1}})) == Status::kSingular);
  CHECK(status_of(device, "gauss", events_of({{1, 2, 3, 5}, {0.1, 0.2, 0.3, 0.5}})) == Status::kSingular);
}

DEVICE_TEST_CASE("status: a mixture with a component for each of its values has collapsed") {
  CHECK(status_of(device, "2gauss", events_of({{1, 1, 1, 1, 1, 2, 2, 2, 2, 2}})) == Status::kSingular);
}

DEVICE_TEST_CASE("status: a windowed Gaussian that is no better than flat is singular") {
  const Events hollow = events_of({{-1, -0.9, -0.8, -0.5, 0.4, 0.7, 0.9, 1}}, {{-1, 1}});
  CHECK(status_of(device, "gauss", hollow) == Status::kSingular);
}

DEVICE_TEST_CASE("status: a Gaussian that creeps along a ridge without end is never a maximum") {
  // The events gather at both ends of the first column, which no Gaussian can follow.
  for (int seed = 0; seed < 4; ++seed) {
    Dice dice(seed);
    Table values{dice.uniforms(30, 3, 5), dice.normals(30, 0, 1)};
    for (int i = 0; i < 12; ++i) values[0][i] *= -1;
    const Status status = status_of(device, "gauss", events_of(values, {{-5, 5}, {-5, 5}}));
    CHECK((status == Status::kSingular || status == Status::kNotConverged));
  }
}

DEVICE_TEST_CASE("status: a tail that holds no event is at its limit") {
  const Events events = events_of({Dice(1).uniforms(300, -1, 1)}, {{-1e30, 1e30}});
  CHECK(status_of(device, "crystalball", events) == Status::kAtLimit);
}

DEVICE_TEST_CASE("status: amplitudes that the data cannot tell apart are singular") {
  CHECK(status_of(device, "flat+flat", events_of({Dice(1).uniforms(30, 0, 1)}, {{0, 1}})) ==
        Status::kSingular);
}

DEVICE_TEST_CASE("status: weights that make the variance negative are singular") {
  Events events = events_of({{-5, -1, 0, 1, 5}});
  set_weights(events, Weighting::kWeights, {-1, 2, 2, 2, -1});
  CHECK(status_of(device, "gauss", events) == Status::kSingular);
}

DEVICE_TEST_CASE("status: a limit holds its parameter, which then has no error") {
  ModelOptions options;
  options.limit = {"mean_a=1:"};
  const Fit fit = Engine(device, options, events_of({{-1, 1, -1, 1}})).fit({.interval_drop = 0.5});
  CHECK(fit.status == Status::kAtLimit);
  CHECK(fit.values[0] == 1);
  CHECK(std::isnan(fit.errors[0]));
  CHECK(fit.values[1] == relative(std::sqrt(2.0), 1e-3));
  CHECK(fit.lower[0] == 1);
  CHECK(fit.upper[0] == relative(std::sqrt(2 * std::exp(0.25) - 1), 1e-3));
}

DEVICE_TEST_CASE("status: a yield of zero is at its limit, and gets an upper limit") {
  // No event is near the peak, so log L falls by its yield.
  ModelOptions options = options_of("gauss+flat", true);
  options.fix = {"gauss.mean_a=0", "gauss.sigma_a=0.1"};
  const Fit fit = Engine(device, options, events_of({Dice(2).uniforms(25, 2, 5)}, {{-5, 5}}))
                      .fit({.interval_drop = 1.35, .significance_of = 0});
  CHECK(fit.status == Status::kAtLimit);
  CHECK(fit.values[2] == 0);
  CHECK(fit.lower[2] == 0);
  CHECK(fit.upper[2] == relative(1.35, 2e-3));
  CHECK(fit.errors[3] == relative(5, 2e-3));
  CHECK(fit.significance == Near{0, 2e-3});
}

DEVICE_TEST_CASE("status: scatter that the errors explain leaves an intrinsic sigma of zero") {
  Events events = events_of({{-1, 1, -1, 1}});
  events.errors = columns_of({std::vector(4, 2.0)});
  const Fit fit = Engine(device, {}, events).fit({.interval_drop = 0.5});
  CHECK(fit.status == Status::kAtLimit);
  CHECK(fit.values[1] == 0);
  CHECK(fit.errors[0] == relative(1, 2e-3));
  CHECK(fit.lower[1] == 0);
  const double variance = 4 + math::square(fit.upper[1]);
  CHECK(0.5 == Near{2 * std::log(variance / 4) + 2 / variance - 0.5, 2e-3});
}

DEVICE_TEST_CASE("status: a group's fit is the same bytes alone and among bad groups") {
  const std::vector<std::int64_t> sizes{120, 0, 1, 5, 2500, 60};
  for (const Recipe& recipe : recipes_of_each_route()) {
    const Problem problem = make_problem(recipe, sizes);
    const std::vector<Fit> together = Engine(device, problem.options(), problem.events, 3).fit_groups();
    CHECK(together[1].status == Status::kTooFew);
    for (std::size_t group = 0; group < sizes.size(); ++group) {
      INFO(problem.description(), ", group ", group);
      Engine alone(device, problem.options(), group_alone(problem.events, group), 1);
      CHECK(same_bytes(alone.fit().all, together[group].all));
    }
  }
}

GPU_TEST_CASE("status: small groups, whose fits all take different paths, end as they do on the CPU") {
  Dice dice(3);
  std::vector<std::int64_t> sizes(640);
  for (std::int64_t& size : sizes) size = dice.roll(0, 40);
  const Interval window{-5, 5};
  for (const Recipe& recipe :
       {Recipe{{"gauss", "exp"}, {window}, true}, Recipe{{"gauss"}, {Interval{}, Interval{}}, false, true}}) {
    const Problem problem = make_problem(recipe, sizes);
    const auto fits_on = [&](Device device) {
      return Engine(device, problem.options(), problem.events).fit_groups({.interval_drop = 0.5});
    };
    const std::vector<Fit> cpu = fits_on(Device::cpu());
    const std::vector<Fit> gpu = fits_on(Device::cuda(0));
    std::size_t agreeing = 0;
    for (std::size_t group = 0; group < sizes.size(); ++group) {
      const double difference = std::abs(cpu[group].log_likelihood - gpu[group].log_likelihood);
      agreeing +=
          cpu[group].status == gpu[group].status && (cpu[group].status != Status::kOk || difference < 1e-4);
    }
    INFO(problem.description());
    CHECK(agreeing > 0.98 * sizes.size());
  }
}

}  // namespace
}  // namespace bellfit::test
