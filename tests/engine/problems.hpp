#pragma once

// Seeded models, events and parameter sets, and their comparison with the reference.

#include <random>

#include "engine/harness.hpp"
#include "support/checks.hpp"
#include "support/reference.hpp"

namespace bellfit::test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : bits_(seed) {}
  double uniform(double lo, double hi) { return std::uniform_real_distribution(lo, hi)(bits_); }
  double normal(double mean, double sigma) { return std::normal_distribution(mean, sigma)(bits_); }
  int roll(int lo, int hi) { return std::uniform_int_distribution(lo, hi)(bits_); }
  bool chance(double probability) { return uniform(0, 1) < probability; }
  std::vector<double> uniforms(std::int64_t count, double lo, double hi);
  /// Those outside the range are drawn again.
  std::vector<double> normals(std::int64_t count, double mean, double sigma, Interval range = {});

 private:
  std::mt19937_64 bits_;
};

struct Problem {
  ReferenceModel model;
  Events events;
  Set set;

  ModelOptions options() const;
  std::string description() const;
  /// The reference's log L, with the accuracy that is promised.
  Near expected(std::int64_t group = 0, Precision precision = Precision::kDouble) const;
};

struct Recipe {
  std::vector<std::string> shapes;
  std::vector<Interval> window;  ///< one per column
  bool extended = false;
  bool errors = false;
  Weighting weighting = Weighting::kNone;
};

Problem make_problem(const Recipe& recipe, const std::vector<std::int64_t>& group_sizes,
                     std::uint64_t seed = 1);
Set random_set(const Recipe& recipe, Dice& dice);
/// One group of a few dozen events, and any model that is defined.
Problem random_problem(std::uint64_t seed);

/// A model for each kernel: moments, plain events, weights, and errors.
const std::vector<Recipe>& recipes_of_each_route();

}  // namespace bellfit::test
