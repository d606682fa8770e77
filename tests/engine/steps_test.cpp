// A step is taken by a thread, by a warp, or by code for a known structure. All must come to the same.

#include <fmt/format.h>

#include <cmath>

#include "engine/problems.hpp"
#include "model/known_structures.hpp"
#include "support/devices.hpp"

namespace bellfit::test {
namespace {

const Interval kWindow{-5, 5};

bool is_known(Engine& engine) {
  return model::visit_known_structure(*engine.layout(), [](auto) {});
}

/// Each comparison fails on NaN or infinity.
void check_ends_alike(const Fit& a, const Fit& b) {
  REQUIRE(a.status == Status::kOk);
  REQUIRE(b.status == Status::kOk);
  CHECK(std::abs(a.log_likelihood - b.log_likelihood) < 1e-5);
  for (std::size_t p = 0; p < a.values.size(); ++p) {
    for (const auto column : {&Fit::values, &Fit::errors, &Fit::lower, &Fit::upper})
      CHECK(std::abs((a.*column)[p] - (b.*column)[p]) < 0.01 * a.errors[p]);
  }
}

/// Groups that each hold a plain peak on a flat background.
Events peaks_on_background(int groups) {
  constexpr int kEach = 100;
  Dice dice(5);
  Table values(1);
  std::vector<std::int64_t> starts{0};
  for (int group = 0; group < groups; ++group) {
    for (const auto& part :
         {dice.normals(kEach, dice.uniform(-2, 1), 0.5, kWindow), dice.uniforms(kEach, -5, 5)})
      values[0].insert(values[0].end(), part.begin(), part.end());
    starts.push_back(std::ssize(values[0]));
  }
  Events events = events_of(values, {kWindow});
  events.group_starts = starts;
  return events;
}

DEVICE_TEST_CASE("steps: a known structure ends as it does with a constraint that has no effect") {
  for (const Recipe& recipe :
       {Recipe{{"gauss", "flat"}, {kWindow}}, Recipe{{"gauss", "flat"}, {kWindow}, true},
        Recipe{{"gauss", "exp"}, {kWindow}}, Recipe{{"gauss", "exp"}, {kWindow}, true}}) {
    const Problem problem{{recipe.shapes, recipe.extended}, peaks_on_background(50), {}};
    ModelOptions options = problem.options();
    const std::string mean = model_for(options, problem.events).parameter_names.front();
    options.limit = {mean + "=-4:2"};
    Engine known(device, options, problem.events);
    options.constrain = {mean + "=0:1e100"};
    Engine general(device, options, problem.events);
    INFO(problem.description());
    CHECK(is_known(known));
    CHECK(!is_known(general));

    const std::vector<Fit> a = known.fit_groups({.starts = 1, .interval_drop = 0.5});
    const std::vector<Fit> b = general.fit_groups({.starts = 1, .interval_drop = 0.5});
    for (std::size_t group = 0; group < a.size(); ++group) check_ends_alike(a[group], b[group]);
  }
}

GPU_TEST_CASE("steps: a fit is the same bytes in a crowd, with a thread, and among few, with a warp") {
  constexpr int kFew = 40;
  const Interval open;
  for (const Recipe& recipe :
       {Recipe{{"gauss"}, {kWindow, kWindow}}, Recipe{{"gauss", "gauss", "flat"}, {kWindow}},
        Recipe{{"crystalball", "exp"}, {kWindow}, true}, Recipe{{"gauss"}, {open, open, open}, false, true},
        Recipe{{"gauss", "flat"}, {kWindow, open}, true, false, Weighting::kWeights}}) {
    const Problem problem = make_problem(recipe, std::vector<std::int64_t>(10'000, 24));
    const engine::FitPlan plan{.starts = 2, .interval_drop = recipe.weighting == Weighting::kNone ? 0.5 : 0};
    Engine engine(Device::cuda(0), problem.options(), problem.events);
    const std::vector<Fit> crowd = engine.fit_groups(plan);
    std::vector<double> few(kFew * crowd.front().all.size());
    engine.backend().fit(engine.layout(), plan, {0, kFew}, few);
    for (int group = 0; group < kFew; ++group) {
      std::vector<double> own;
      for (std::size_t cell = group; cell < few.size(); cell += kFew) own.push_back(few[cell]);
      INFO(problem.description(), ", group ", group);
      CHECK(same_bytes(own, crowd[group].all));
    }
  }
}

/// Most counts of variables up to a dozen have code of their own. Clusters this far apart share no events, so
/// each has the maximum that it would have alone.
DEVICE_TEST_CASE("steps: every number of variables leads from a poor start to the closed form") {
  constexpr int kEach = 120, kApart = 40;
  for (const int clusters : {2, 5}) {
    Dice dice(clusters);
    Table values(1);
    std::vector<double> expected;  // each cluster's mean and sigma
    for (int k = 0; k < clusters; ++k) {
      double mean = 0, squares = 0;
      for (const double x : dice.normals(kEach, kApart * k, 1)) {
        values[0].push_back(x);
        mean += x / kEach;
        squares += x * x / kEach;
      }
      expected.insert(expected.end(), {mean, std::sqrt(squares - mean * mean)});
    }
    const Events events = events_of(values);
    for (int choice = 0; choice < 2 * 2 * clusters; ++choice) {
      const int fixed = choice / 2;
      ModelOptions options = options_of(std::to_string(clusters) + "gauss");
      options.extended = choice % 2 == 0;
      const auto names = model_for(options, events).parameter_names;
      for (int i = 0; i < 2 * clusters; ++i) {
        (i < fixed ? options.fix : options.start)
            .push_back(fmt::format("{}={}", names[i + i / 2], expected[i] + (i < fixed ? 0 : 1.5)));
      }
      for (int k = 0; k < clusters - (options.extended ? 0 : 1); ++k)
        options.start.push_back(fmt::format("{}={}", names[3 * k + 2], options.extended ? 20 : 0.1));
      const Fit fit = Engine(device, options, events).fit({.starts = 1});
      INFO(clusters, " clusters, ", fixed, " fixed, extended: ", options.extended);
      REQUIRE(fit.status == Status::kOk);
      for (int i = fixed; i < 2 * clusters; ++i) CHECK(fit.values[i + i / 2] == Near{expected[i], 1e-5});
      CHECK(fit.values[2] == relative(options.extended ? kEach : 1.0 / clusters, 1e-5));
    }
  }
}

DEVICE_TEST_CASE("steps: clusters far apart in many columns each get their own closed form") {
  constexpr int kColumns = 6, kEach = 150, kParameters = 28;
  Dice dice(2);
  Table values(kColumns);
  for (auto& column : values) column = dice.normals(2 * kEach, 0, 1);
  for (int i = kEach; i < 2 * kEach; ++i) values[0][i] += 40;
  for (const Weighting weighting : {Weighting::kNone, Weighting::kWeights}) {
    Events events = events_of(values);
    if (weighting == Weighting::kWeights) set_weights(events, weighting, std::vector(2 * kEach, 0.5));
    const Fit fit = Engine(device, options_of("2gauss"), events).fit({.starts = 1});
    REQUIRE(fit.status == Status::kOk);
    CHECK(fit.errors[kParameters - 1] == relative(0.5 / std::sqrt(2.0 * kEach), 1e-3));
    for (int k = 0; k < 2; ++k) {
      for (int c = 0; c < kColumns; ++c) {
        double mean = 0, variance = 0;
        for (int i = 0; i < kEach; ++i) mean += values[c][k * kEach + i] / kEach;
        for (int i = 0; i < kEach; ++i) variance += math::square(values[c][k * kEach + i] - mean) / kEach;
        CHECK(fit.values[k * kParameters + c] == Near{mean, 2e-4});
        CHECK(fit.values[k * kParameters + kColumns + c] == relative(std::sqrt(variance), 2e-4));
        CHECK(fit.errors[k * kParameters + c] == relative(std::sqrt(variance / kEach), 2e-3));
      }
    }
  }
}

}  // namespace
}  // namespace bellfit::test
