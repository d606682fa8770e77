// How problems are cut into tiles, slices and batches must not show in their results.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/problems.hpp"
#include "support/devices.hpp"

namespace bellfit::test {
namespace {

std::vector<std::int64_t> sizes_around_boundaries() {
  std::vector<std::int64_t> sizes{0, 1, 2};
  for (const std::int64_t tile : {4, 8, 16, 32, 64, 256, 1024, 2048, 4096}) {
    sizes.insert(sizes.end(), {tile - 1, tile, tile + 1});
  }
  sizes.insert(sizes.end(), {0, 2 * 4096 + 1});
  return sizes;
}

std::vector<Set> random_sets(const Recipe& recipe, int count) {
  Dice dice(9);
  std::vector<Set> sets(count);
  for (Set& set : sets) set = random_set(recipe, dice);
  return sets;
}

/// Axes over the first parameters, of which the last varies fastest.
engine::Sets grid_around(const Set& set, const std::vector<std::int64_t>& counts) {
  engine::Sets grid = constant_set(set);
  grid.is_grid = true;
  for (std::size_t axis = counts.size(); axis-- > 0;) {
    grid.sources[axis] = {.axis_count = counts[axis],
                          .axis_stride = grid.sets.count,
                          .axis = {set[axis] - 0.3, set[axis] + 0.4}};
    grid.sets.count *= counts[axis];
  }
  return grid;
}

constexpr engine::GridPoint kNoFloor{-math::kInfinity, engine::kMaxGridPoints};

DEVICE_TEST_CASE("batches: groups of sizes around every boundary match the reference") {
  const std::vector<std::int64_t> sizes = sizes_around_boundaries();
  for (const Recipe& recipe : recipes_of_each_route()) {
    const Problem problem = make_problem(recipe, sizes);
    Engine engine(device, problem.options(), problem.events);
    const Scored values = engine.evaluate({problem.set});
    const Scored single = engine.evaluate({problem.set}, Order::kValue, Precision::kSingle);
    const Scored derivatives = engine.evaluate({problem.set}, Order::kHessian);
    for (std::size_t group = 0; group < sizes.size(); ++group) {
      INFO(problem.description(), ", events: ", sizes[group]);
      const Near expected = problem.expected(group);
      CHECK(values.log_likelihood[group] == expected);
      CHECK(derivatives.log_likelihood[group] == expected);
      CHECK(single.log_likelihood[group] == Near{expected.expected, 1e5 * expected.tolerance});
    }
  }
}

DEVICE_TEST_CASE("batches: the derivatives of a large group are the sum of those of its parts") {
  for (Recipe recipe : recipes_of_each_route()) {
    recipe.extended = false;
    Problem problem = make_problem(recipe, sizes_around_boundaries());
    const Scored parts =
        Engine(device, problem.options(), problem.events).evaluate({problem.set}, Order::kHessian);
    std::vector<double> sum(parts.of_problem(0).size());
    for (std::size_t group = 0; group < parts.log_likelihood.size(); ++group) {
      std::ranges::transform(sum, parts.of_problem(group), sum.begin(), std::plus());
    }
    problem.events.group_starts = {0, problem.events.group_starts.back()};
    Engine whole(device, problem.options(), problem.events);
    check_all_near(whole.evaluate({problem.set}, Order::kHessian).of_problem(0), sum, 1e-8);
  }
}

DEVICE_TEST_CASE("batches: a problem gives the same bytes alone, in a batch and on any threads") {
  const std::vector<std::int64_t> sizes{5, 4500, 0, 130};
  for (const Recipe& recipe : recipes_of_each_route()) {
    const Problem problem = make_problem(recipe, sizes);
    const std::vector<Set> sets = random_sets(recipe, 70);
    Engine crowded(device, problem.options(), problem.events, 3);
    for (const auto& [order, precision] : {std::pair{Order::kValue, Precision::kDouble},
                                           {Order::kValue, Precision::kSingle},
                                           {Order::kHessian, Precision::kDouble}}) {
      const Scored batch = crowded.evaluate(sets, order, precision);
      const std::pair asked(order, precision);
      for (std::size_t group = 0; group < sizes.size(); ++group) {
        INFO(problem.description(), ", group ", group, ", order ", asked.first, ", precision ", asked.second);
        Engine alone(device, problem.options(), group_alone(problem.events, group), 1);
        CHECK(same_bytes(alone.evaluate({sets[67]}, order, precision).of_problem(0),
                         batch.of_problem(67 * sizes.size() + group)));
      }
    }
  }
}

DEVICE_TEST_CASE("batches: a set can name its group") {
  for (const Recipe& recipe : recipes_of_each_route()) {
    const Problem problem = make_problem(recipe, {10, 300, 40});
    const std::int64_t groups[] = {2, 0, 2, 1};
    engine::Sets sets = constant_set(problem.set);
    sets.sets.count = std::ssize(groups);
    sets.groups.count = 3;
    sets.group_of_set = groups;
    const Scored scored = Engine(device, problem.options(), problem.events).evaluate(sets);
    for (int set = 0; set < std::ssize(groups); ++set)
      CHECK(scored.log_likelihood[set] == problem.expected(groups[set]));
  }
}

DEVICE_TEST_CASE("batches: a group's description matches plain sums") {
  Events events = events_of({{7, 1e9 + 1, 1e9 + 5, 1e9 + 3, 0}});
  set_weights(events, Weighting::kCounts, {1, 1, 1, 2, 0});
  events.group_starts = {0, 1, 5};
  const engine::GroupInfo info = Engine(device, {}, events).backend().describe({1, 1})[0];
  CHECK(info.weight == 4);
  CHECK(info.mean[0] == 1e9 + 3);
  CHECK(info.spread[0] == relative(std::sqrt(2), 1e-14));
}

DEVICE_TEST_CASE("grids: points are scored in order, ends included") {
  for (const Recipe& recipe : recipes_of_each_route()) {
    Problem problem = make_problem(recipe, {30, 12});
    const Set centre = problem.set;
    engine::Sets grid = grid_around(centre, {3, 8});
    grid.sets = {5, 19};
    grid.groups.count = 2;
    const Scored scored = Engine(device, problem.options(), problem.events).evaluate(grid);
    for (int index = 0; index < 2 * 19; ++index) {
      const auto [row, column] = std::div(5 + index % 19, 8);
      problem.set[0] = centre[0] - 0.3 + 0.35 * row;
      problem.set[1] = centre[1] - 0.3 + 0.1 * column;
      CHECK(scored.log_likelihood[index] == problem.expected(index / 19));
    }
  }
}

DEVICE_TEST_CASE("grids: the best points are those that sorting all of them gives") {
  for (const Recipe& recipe : recipes_of_each_route()) {
    const Problem problem = make_problem(recipe, {20});
    Engine engine(device, problem.options(), problem.events);
    engine::Sets grid = grid_around(problem.set, {41, 53});
    std::vector<engine::GridPoint> all;
    for (const double score : engine.evaluate(grid).log_likelihood) all.push_back({score, std::ssize(all)});
    std::ranges::stable_sort(all, std::greater(), &engine::GridPoint::log_likelihood);
    const auto check_best = [&](std::int64_t step, engine::GridPoint floor, std::int64_t count) {
      const auto best =
          engine.backend().best_points(engine.layout(), grid, step, Precision::kDouble, 25, floor);
      REQUIRE(std::ssize(best) == count);
      for (int rank = 0; rank < count; ++rank) {
        CHECK(best[rank].point == all[rank].point);
        CHECK(best[rank].log_likelihood == all[rank].log_likelihood);
      }
    };
    check_best(1, kNoFloor, 25);
    check_best(1, all[7], 7);
    std::erase_if(all, [](const engine::GridPoint& each) { return each.point % 41 != 0; });
    grid.sets.count = 53;
    check_best(41, kNoFloor, 25);
  }
}

GPU_TEST_CASE("grids: the best of more than 2^32 points is found") {
  // The maximum is at a mean of 3 and a sigma of 1, which are both on the grid.
  Engine engine(Device::cuda(0), {}, events_of({{2, 4}}));
  engine::Sets grid;
  grid.is_grid = true;
  grid.sources = {{.axis_count = 100'001, .axis_stride = 50'001, .axis = {-6, 4}},
                  {.axis_count = 50'001, .axis = {0.5, 5.5}}};
  grid.sets.count = std::int64_t{100'001} * 50'001;
  const auto best = engine.backend().best_points(engine.layout(), grid, 1, Precision::kDouble, 3, kNoFloor);
  CHECK(best.at(0).point == std::int64_t{90'000} * 50'001 + 5'000);
  CHECK(best.at(0).log_likelihood == relative(2 * std::log(normal_density(1)), 1e-11));
}

GPU_TEST_CASE("batches: the CPU and the GPU agree on 1e7 events") {
  for (const Recipe& recipe : recipes_of_each_route()) {
    const Problem problem = make_problem(recipe, {10'000'000});
    for (const Order order : {Order::kValue, Order::kHessian}) {
      const auto per_event = [&](Device device) {
        auto numbers =
            Engine(device, problem.options(), problem.events).evaluate({problem.set}, order).of_problem(0);
        for (double& number : numbers) number /= 1e7;
        return numbers;
      };
      check_all_near(per_event(Device::cuda(0)), per_event(Device::cpu()), 1e-11);
    }
  }
}

GPU_TEST_CASE("batches: a column that is large enough to be uploaded in stages arrives whole") {
  Table values(1, std::vector<double>(20'000'003));
  std::iota(values[0].begin(), values[0].end(), 0);
  std::vector<double> returned(values[0].size());
  Engine(Device::cuda(0), {}, events_of(values))
      .backend()
      .download({0, std::ssize(returned)}, std::ssize(returned), returned.data());
  CHECK(std::ranges::equal(returned, values[0]));
}

DEVICE_TEST_CASE("memberships: are each component's share of the density") {
  for (int seed = 0; seed < 30; ++seed) {
    const Problem problem = random_problem(seed);
    INFO("seed ", seed, ": ", problem.description());
    Engine engine(device, problem.options(), problem.events);
    const auto terms =
        reference_terms(problem.model, {problem.set.begin(), problem.set.end()}, problem.events);
    std::vector<double> expected;
    for (std::size_t component = 0; component < problem.model.shapes.size(); ++component) {
      for (const auto& event : terms)
        expected.push_back(event[component] / std::reduce(event.begin(), event.end()));
    }
    const std::int64_t group = 0;
    engine::Sets sets = constant_set(problem.set);
    sets.group_of_set = &group;
    std::vector<double> probabilities(expected.size());
    engine.backend().memberships(engine.layout(), sets, probabilities.data());
    check_all_near(probabilities, expected, 1e-10);

    sets.sources[0].constant = math::kNaN;
    engine.backend().memberships(engine.layout(), sets, probabilities.data());
    CHECK(std::ranges::all_of(probabilities, [](double probability) { return std::isnan(probability); }));
  }
}

}  // namespace
}  // namespace bellfit::test
