#include "engine/problems.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bellfit::test {
namespace {

bool is_bounded(Interval range) { return std::isfinite(range.lo) || std::isfinite(range.hi); }

/// Small enough for any matrix of them to be positive definite.
std::vector<double> correlations(std::int64_t count, int columns, Dice& dice) {
  return dice.uniforms(count, -0.8 / std::max(1, columns - 1), 0.8 / std::max(1, columns - 1));
}

Set shape_values(const std::string& shape, int columns, Dice& dice) {
  if (shape == "flat") return {};
  if (shape == "exp") return dice.uniforms(columns, -0.8, 0.8);
  Set values = dice.uniforms(columns, -1, 1);
  const auto append = [&](const Set& more) { values.insert(values.end(), more.begin(), more.end()); };
  append(dice.uniforms(columns, 0.5, 1.8));
  append(shape == "gauss" ? correlations(math::triangle(columns - 1), columns, dice)
                          : Set{(dice.chance(0.5) ? 1 : -1) * dice.uniform(0.4, 2), dice.uniform(0.5, 6)});
  return values;
}

Events random_events(const Recipe& recipe, std::int64_t count, Dice& dice) {
  const int columns = static_cast<int>(recipe.window.size());
  Table values;
  for (const Interval& range : recipe.window) values.push_back(dice.normals(count, 0.2, 1.5, range));
  Events events = events_of(values, recipe.window);
  for (int column = 0; column < columns && recipe.errors; ++column) {
    events.errors.emplace_back(dice.uniforms(count, 0, 1));
    for (int other = 0; other < column; ++other)
      events.correlations.emplace_back(correlations(count, columns, dice));
  }
  if (recipe.weighting == Weighting::kNone) return events;
  std::vector<double> weights = dice.uniforms(count, -0.5, 3);
  for (double& weight : weights)
    weight = recipe.weighting == Weighting::kCounts ? std::abs(std::ceil(weight)) : weight;
  set_weights(events, recipe.weighting, weights);
  return events;
}

Interval random_range(Dice& dice) {
  const Interval closed{dice.uniform(-4, -0.5), dice.uniform(1, 4)};
  if (dice.chance(0.7)) return closed;
  return dice.chance(0.5) ? Interval{.lo = closed.lo} : Interval{.hi = closed.hi};
}

Recipe random_recipe(Dice& dice) {
  const int columns = dice.chance(0.6) ? dice.roll(1, 2) : dice.roll(3, kMaxColumns);
  Recipe recipe{{},
                std::vector<Interval>(columns),
                dice.chance(0.5),
                dice.chance(0.3),
                static_cast<Weighting>(dice.roll(0, 2))};
  for (int bounded = dice.roll(0, 2); bounded > 0; --bounded)
    recipe.window[dice.roll(0, columns - 1)] = random_range(dice);
  const bool closed = std::isfinite(recipe.window[0].hi - recipe.window[0].lo);
  const char* const shapes[] = {"gauss", "gauss", "flat", "exp", "crystalball", "crystalball"};
  const int last_shape = columns == 1 && closed && !recipe.errors ? 5 : 3;
  recipe.shapes = {dice.chance(0.8) || recipe.errors ? "gauss" : shapes[dice.roll(3, last_shape)]};
  for (int more = dice.roll(0, 3); more > 0; --more)
    recipe.shapes.emplace_back(shapes[dice.roll(0, last_shape)]);
  return recipe;
}

}  // namespace

std::vector<double> Dice::uniforms(std::int64_t count, double lo, double hi) {
  std::vector<double> values(count);
  for (double& value : values) value = uniform(lo, hi);
  return values;
}

std::vector<double> Dice::normals(std::int64_t count, double mean, double sigma, Interval range) {
  std::vector<double> values;
  while (std::ssize(values) < count) {
    if (const double value = normal(mean, sigma); value >= range.lo && value <= range.hi)
      values.push_back(value);
  }
  return values;
}

ModelOptions Problem::options() const {
  std::string shapes;
  for (const std::string& shape : model.shapes) shapes += (shapes.empty() ? "" : "+") + shape;
  ModelOptions options = options_of(shapes, model.extended);
  const std::vector<std::string> names = model_for(options, events).parameter_names;
  for (const auto& [parameter, mean, deviation] : model.constraints) {
    options.constrain.push_back(names[parameter] + "=" + std::to_string(mean) + ":" +
                                std::to_string(deviation));
  }
  return options;
}

std::string Problem::description() const {
  return options().model + (model.extended ? ", extended, " : ", ") + std::to_string(events.values.size()) +
         " columns, " + std::to_string(std::ranges::count_if(events.window, is_bounded)) + " bounded" +
         (events.errors.empty() ? "" : ", errors") + (events.weights.empty() ? "" : ", weighted") +
         (model.constraints.empty() ? "" : ", constrained");
}

Near Problem::expected(std::int64_t group, Precision precision) const {
  const ReferenceScore score = reference_score(model, {set.begin(), set.end()}, events, group);
  return {score.log_likelihood, score.scale * (precision == Precision::kDouble ? 1e-11 : 1e-6)};
}

Set random_set(const Recipe& recipe, Dice& dice) {
  Set set;
  for (const std::string& shape : recipe.shapes) {
    for (const double value : shape_values(shape, static_cast<int>(recipe.window.size()), dice))
      set.push_back(value);
    set.push_back(recipe.extended ? dice.uniform(2, 40) : dice.uniform(0.3, 1) / recipe.shapes.size());
  }
  if (!recipe.extended) set.pop_back();
  return set;
}

Problem make_problem(const Recipe& recipe, const std::vector<std::int64_t>& group_sizes, std::uint64_t seed) {
  Dice dice(seed);
  Problem problem{{recipe.shapes, recipe.extended},
                  random_events(recipe, std::reduce(group_sizes.begin(), group_sizes.end()), dice),
                  random_set(recipe, dice)};
  problem.events.group_starts = {0};
  std::partial_sum(group_sizes.begin(), group_sizes.end(), std::back_inserter(problem.events.group_starts));
  return problem;
}

Problem random_problem(std::uint64_t seed) {
  Dice dice(~seed);
  const Recipe recipe = random_recipe(dice);
  Problem problem = make_problem(recipe, {dice.roll(8, 40)}, seed);
  if (dice.chance(0.3)) {
    problem.model.constraints.push_back({dice.roll(0, static_cast<int>(problem.set.size()) - 1), 0.25, 0.5});
  }
  return problem;
}

const std::vector<Recipe>& recipes_of_each_route() {
  static const std::vector<Recipe> recipes{
      {{"gauss"}, {{-3, 4}, {}}, true},
      {{"gauss", "exp"}, {{-3, 4}}, true},
      {{"gauss", "flat"}, {{-5, 5}, {-5, 5}}},
      {{"gauss", "gauss", "flat"}, {{-5, 5}}, false, false, Weighting::kWeights},
      {{"gauss", "gauss"}, {{}, {}}, false, true},
  };
  return recipes;
}

}  // namespace bellfit::test
