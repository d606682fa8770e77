// The search for starts. A fit from the truth is the reference, or the moments of peaks that lie apart.

#include <algorithm>
#include <numeric>

#include "inference/analysis.hpp"

namespace bellfit::test::analysis {
namespace {

constexpr Interval kWide{0, 100};

/// Fits with the default starts, and requires the maximum that a climb from these values reaches.
Row check_found(Device device, const Events& events, ModelOptions model,
                const std::vector<std::string>& truth) {
  Row found = fit(device, events, model);
  model.start = truth;
  FitOptions one_start;
  one_start.search.starts = 1;
  const Row wanted = fit(device, events, model, one_start);
  REQUIRE(wanted.status() == "ok");
  CHECK(found.status() == "ok");
  CHECK(found("log_likelihood") > wanted("log_likelihood") - 1e-3);
  return found;
}

DEVICE_TEST_CASE("search: a close doublet, and a line on a flank, in a wide window") {
  for (int seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Values doublet =
        joined({dice.normals(150, 41, 0.25), dice.normals(100, 42, 0.25), dice.uniforms(200, 0, 100)});
    const Row row = check_found(device, events_of({doublet}, {kWide}), model_of("2gauss+flat", false),
                                {"gauss1.mean_a=41", "gauss2.mean_a=42", "*.sigma_a=0.25", "*.fraction=0.3"});
    CHECK(row("gauss2.mean_a") - row("gauss1.mean_a") == Near{1, 0.2});
    const Values flank = joined({dice.normals(3000, 50, 10, kWide), dice.normals(50, 58, 0.05)});
    check_found(device, events_of({flank}, {kWide}), model_of("2gauss", false),
                {"gauss1.mean_a=50", "gauss2.mean_a=58", "gauss1.sigma_a=10", "gauss2.sigma_a=0.05",
                 "gauss1.fraction=0.98"});
  }
}

DEVICE_TEST_CASE("search: a dozen peaks get the moments of their own events") {
  Dice dice(2);
  Values x, means;
  for (int peak = 0; peak < 12; ++peak) {
    const Values own = dice.normals(30 + 5 * peak, 5 + 8 * peak, 0.3);
    means.push_back(std::reduce(own.begin(), own.end()) / static_cast<double>(own.size()));
    x = joined({x, own});
  }
  const Row row = fit(device, events_of({x}), model_of("12gauss", true));
  REQUIRE(row.status() == "ok");
  for (int peak = 0; peak < 12; ++peak) {
    const std::string label = "gauss" + std::to_string(peak + 1);
    CHECK(row(label + ".mean_a") == Near{means[peak], 1e-4});
    CHECK(row(label + ".yield") == relative(30 + 5 * peak, 1e-4));
  }
}

DEVICE_TEST_CASE("search: neither a far outlier nor a huge error hides two peaks") {
  Dice dice(3);
  const Values x = joined({dice.normals(90, 0, 1), dice.normals(70, 6, 1), {1e7}});
  const Row outlier = fit(device, events_of({x}), model_of("2gauss+flat", true));
  REQUIRE(outlier.status() == "ok");
  CHECK(outlier("flat.yield") == Near{1, 0.01});
  CHECK(outlier("gauss2.mean_a") == Near{6, 0.4});

  Events rough = events_of({x});
  rough.errors.emplace_back(joined({Values(160, 0.3), {1e7}}));
  const Row row = check_found(device, rough, model_of("2gauss", false),
                              {"gauss1.mean_a=0", "gauss2.mean_a=6", "*.sigma_a=1", "gauss1.fraction=0.5"});
  CHECK(row("gauss2.mean_a") == Near{6, 0.4});
}

DEVICE_TEST_CASE("search: fixes, limits and formulas decide which peak is which") {
  Dice dice(4);
  const Values x = joined({dice.normals(60, 40, 1), dice.normals(250, 50, 1.6), dice.uniforms(300, 0, 100)});
  const Events events = events_of({x}, {kWide});
  for (const ModelSettings& settings :
       {ModelSettings{.fix = {{"a.sigma_a", 1.0}, {"b.sigma_a", 1.6}}},
        ModelSettings{.limit = {{"b.mean_a", {45, 60}}}},
        ModelSettings{.constrain = {{"a.mean_a", ModelSettings::Normal{41, 1}}}}}) {
    const Row row = fit(device, events, model_of("b:gauss+a:gauss+flat", true, settings));
    CHECK(row.status() == "ok");
    CHECK(row("a.mean_a") == Near{40, 0.6});
    CHECK(row("b.mean_a") == Near{50, 0.6});
  }
  ModelOptions tied = model_of("a:gauss+b:gauss+flat", true);
  tied.tie = {"b.mean_a=1.25*a.mean_a"};
  CHECK(fit(device, events, tied)("a.mean_a") == Near{40, 0.4});
}

DEVICE_TEST_CASE("search: a dim spot, in few events and in many, and thin parallel clusters") {
  Dice dice(5);
  for (const int background : {600, 6000}) {
    const int bright = static_cast<int>(1.2 * std::sqrt(background));
    const Events events =
        events_of({joined({dice.uniforms(background, 0, 100), dice.normals(bright, 31, 1.5)}),
                   joined({dice.uniforms(background, 0, 100), dice.normals(bright, 64, 1.5)})},
                  {kWide, kWide});
    const Row row = fit(device, events, model_of("gauss+flat", false));
    CHECK(row.status() == "ok");
    CHECK(std::hypot(row("gauss.mean_a") - 31, row("gauss.mean_b") - 64) < 1.5);
  }
  const Values along = dice.normals(300, 0, 1);
  Values beside = joined({dice.normals(100, 0, 0.02), dice.normals(200, 0.3, 0.02)});
  std::ranges::transform(along, beside, beside.begin(), std::plus());
  const Row row = fit(device, events_of({along, beside}), model_of("2gauss", true));
  CHECK(std::min(row("gauss1.yield"), row("gauss2.yield")) == relative(100, 1e-4));
}

DEVICE_TEST_CASE(
    "search: a group's fit depends on neither its batch nor the threads, and more starts lose nothing") {
  Dice dice(6);
  Values x;
  std::vector<std::int64_t> starts{0};
  for (const int size : {40, 3000, 7, 0, 300}) {
    x = joined({x, dice.uniforms(size, 0, 100), dice.normals(size / 12, 30, 2)});
    starts.push_back(std::ssize(x));
  }
  Events events = events_of({x}, {kWide});
  events.group_starts = starts;
  const ModelOptions model = model_of("2gauss+exp", true);
  const Row all = fit(device, events, model);
  for (const std::int64_t group : {0, 1, 4}) {
    Row alone;
    Likelihood(group_alone(events, group), model, {.device = device.name(), .threads = 1, .observer = {}})
        .fit({}, alone.table);
    CHECK(alone("log_likelihood") == all("log_likelihood", group));
  }
  FitOptions few, many;
  few.search.starts = 3;
  many.search.starts = 30;
  const Events last = group_alone(events, 4);
  CHECK(fit(device, last, model, many)("log_likelihood") >= fit(device, last, model, few)("log_likelihood"));
}

}  // namespace
}  // namespace bellfit::test::analysis
