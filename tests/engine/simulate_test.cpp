// Drawn events follow the reference's density, and depend on nothing but their seed and place.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/problems.hpp"
#include "support/devices.hpp"

namespace bellfit::test {
namespace {

engine::Simulation simulation_of(const Set& truth, std::uint64_t seed = 1) {
  engine::Simulation simulation;
  simulation.truth = truth;
  simulation.seed = seed;
  return simulation;
}

Table draw(Device device, const ReferenceModel& model, const std::vector<Interval>& window,
           const Set& truth) {
  const Problem problem{model, events_of(Table(window.size()), window), truth};
  return Engine(device, problem.options(), problem.events).simulate(simulation_of(truth), 2, 4000);
}

/// The mass below each value, by Simpson's rule between neighbours.
void check_follows_reference(Device device, const ReferenceModel& model, Interval window, const Set& truth) {
  INFO(model.shapes.front(), " from ", window.lo, " to ", window.hi);
  std::vector<double> drawn = draw(device, model, {window}, truth).front();
  std::ranges::sort(drawn);
  CHECK((drawn.front() >= window.lo && drawn.back() <= window.hi));
  std::vector<double> nodes{window.lo};
  for (const double x : drawn) nodes.insert(nodes.end(), {(nodes.back() + x) / 2, x});
  const auto terms = reference_terms(model, {truth.begin(), truth.end()}, events_of({nodes}, {window}));
  const auto density = [&](std::size_t node) { return std::reduce(terms[node].begin(), terms[node].end()); };
  std::vector<double> probabilities;
  Real mass = 0;
  for (std::size_t node = 2; node < nodes.size(); node += 2) {
    mass += (nodes[node] - nodes[node - 2]) * (density(node - 2) + 4 * density(node - 1) + density(node)) / 6;
    probabilities.push_back(static_cast<double>(std::min<Real>(mass, 1)));
  }
  check_uniform(probabilities);
}

void check_uniform_by(std::size_t count, const std::function<Real(std::size_t event)>& probability) {
  std::vector<double> probabilities(count);
  for (std::size_t event = 0; event < count; ++event)
    probabilities[event] = static_cast<double>(probability(event));
  check_uniform(probabilities);
}

Real normal_below(Real z) { return normal_mass(-math::kInfinity, z); }

DEVICE_TEST_CASE("simulate: each shape and a mixture follow their density") {
  check_follows_reference(device, {{"gauss"}}, {-1, 4}, {1, 2});
  check_follows_reference(device, {{"gauss"}}, {7.03, 9}, {0, 1});  // It holds 1e-12.
  for (const double slope : {-3.0, 0.0, 1e-9, 2.0})
    check_follows_reference(device, {{"exp"}}, {1, 3}, {slope});
  for (const double n : {0.6, 1.0, 4.0})
    check_follows_reference(device, {{"crystalball"}}, {-6, 2}, {0.5, 0.7, 0.8, n});
  check_follows_reference(device, {{"crystalball"}}, {-9, -4}, {0, 1, 1, 3});
  check_follows_reference(device, {{"crystalball"}}, {5, 6}, {0, 1, 1, 3});
  check_follows_reference(device, {{"gauss", "flat", "exp"}}, {-2, 3}, {2.5, 0.5, 0.3, 0.2, -1});
}

DEVICE_TEST_CASE("simulate: a correlated Gaussian is exact in a far rectangle") {
  constexpr double kRho = 0.6;
  constexpr double kSpread = 0.8;
  // The first column is open, and follows the last alone once the others are known.
  const Table drawn = draw(device, {{"gauss"}}, {{}, {3, 4}, {-4, -2}}, {10, 0, 0, 2, 1, 1, 0.3, 0.5, kRho});
  const std::vector<double>& open = drawn[0];
  const std::vector<double>& x = drawn[1];
  const std::vector<double>& y = drawn[2];
  const auto y_mass = [&](std::size_t i, double hi) {
    return normal_mass((-4 - kRho * x[i]) / kSpread, (hi - kRho * x[i]) / kSpread);
  };
  const Real whole = bivariate_mass(3, 4, -4, -2, kRho);
  check_uniform_by(2000, [&](std::size_t i) { return bivariate_mass(3, x[i], -4, -2, kRho) / whole; });
  check_uniform_by(x.size(), [&](std::size_t i) { return y_mass(i, y[i]) / y_mass(i, -2); });
  check_uniform_by(x.size(),
                   [&](std::size_t i) { return normal_below((open[i] - 10 - y[i]) / std::sqrt(3.0)); });
}

DEVICE_TEST_CASE("simulate: errors come from the pool, and widen the peak") {
  Events pool = events_of({{0, 0}});
  pool.errors = columns_of({{0.5, 3}});
  Engine engine(device, {}, pool);
  engine.backend().load_error_pool(views_of(pool));
  const Table drawn = engine.simulate(simulation_of({1, 2}), 1, 8000);
  const auto precise = std::ranges::count(drawn[1], 0.25);
  CHECK(precise + std::ranges::count(drawn[1], 9.0) == 8000);
  CHECK(precise == Near{4000, 4 * std::sqrt(2000)});
  check_uniform_by(
      8000, [&](std::size_t i) { return normal_below((drawn[0][i] - 1) / std::sqrt(4 + drawn[1][i])); });
}

DEVICE_TEST_CASE("simulate: an event depends on the seed, its set and its place alone") {
  const Events none = events_of(Table(1), {{-3, 3}});
  Engine engine(device, options_of("gauss+exp"), none, 3);
  engine::Simulation simulation = simulation_of({0, 1, 0.5, -1});
  const std::vector<double> all = engine.simulate(simulation, 5, 300).front();
  simulation.first_set = 3;
  simulation.first_event = 77;
  const std::vector<double> part =
      Engine(device, options_of("gauss+exp"), none, 1).simulate(simulation, 1, 50).front();
  CHECK(same_bytes(part, {all.begin() + 977, all.begin() + 1027}));
  ++simulation.seed;
  CHECK(engine.simulate(simulation, 1, 50).front() != part);
}

DEVICE_TEST_CASE("simulate: fits of the sets have unit pulls, also with a constraint that is drawn anew") {
  ModelOptions options = options_of("gauss+exp");
  options.constrain = {"gauss.mean_a=0.5:0.02"};
  Engine engine(device, options, events_of(Table(1), {{-3, 3}}));
  engine::Simulation simulation = simulation_of({0.5, 0.4, 0.5, -0.6});
  simulation.redraw_constraints = true;
  engine.simulate(simulation, 400, 500);
  const std::vector<Fit> fits = engine.fit_groups();
  CHECK(std::ranges::count(fits, Status::kOk, &Fit::status) == 400);
  for (std::size_t parameter = 0; parameter < simulation.truth.size(); ++parameter) {
    CAPTURE(parameter);
    check_uniform_by(fits.size(), [&](std::size_t set) {
      return normal_below((fits[set].values[parameter] - simulation.truth[parameter]) /
                          fits[set].errors[parameter]);
    });
  }
}

}  // namespace
}  // namespace bellfit::test
