#pragma once

// Short ways to run the public API, and plain densities to check it with.

#include <doctest/doctest.h>

#include <cmath>
#include <functional>
#include <numbers>

#include "bellfit/bellfit.hpp"
#include "engine/problems.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"

namespace bellfit::test::analysis {

using Real = long double;
using Values = std::vector<double>;
using Reals = std::vector<Real>;

/// A result's first row, or another.
struct Row {
  Results table;

  double operator()(const std::string& name, std::size_t row = 0) const { return table.numbers(name)[row]; }
  std::string status(std::size_t row = 0) const { return std::string(table.texts("status")[row]); }
};

inline RunOptions run_on(Device device) { return {.device = device.name(), .threads = 2, .observer = {}}; }

inline ModelOptions model_of(const std::string& shapes, bool extended, ModelSettings settings = {}) {
  ModelOptions options = options_of(shapes, extended);
  options.settings = std::move(settings);
  return options;
}

inline FitOptions deriving(std::vector<std::string> derive, bool intervals = false) {
  FitOptions options;
  options.derive = std::move(derive);
  options.intervals = intervals;
  return options;
}

inline Row fit(Device device, const Events& events, const ModelOptions& model,
               const FitOptions& options = {}) {
  Row row;
  Likelihood(events, model, run_on(device)).fit(options, row.table);
  return row;
}

inline Events histogram_of(const Values& edges, const Values& contents, const Values& variances = {}) {
  Events bins;
  bins.names = {"x"};
  bins.lower_edges = bins.values = {Column(std::span(edges).first(contents.size()))};
  bins.upper_edges = {Column(std::span(edges).last(contents.size()))};
  bins.weighting = variances.empty() ? Weighting::kCounts : Weighting::kWeights;
  bins.weights = Column(contents);
  bins.variances = Column(variances);
  return bins;
}

inline Values joined(std::initializer_list<Values> parts) {
  Values all;
  for (const Values& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

inline Real normal(Real x, Real mean, Real sigma) {
  return std::exp(-(x - mean) * (x - mean) / (2 * sigma * sigma)) /
         (sigma * std::sqrt(2 * std::numbers::pi_v<Real>));
}

/// Simpson's rule.
inline Real integral(const std::function<Real(Real)>& function, Real lo, Real hi, int steps = 2000) {
  Real sum = function(lo) + function(hi);
  for (int i = 1; i < steps; ++i) sum += (i % 2 == 1 ? 4 : 2) * function(lo + (hi - lo) * i / steps);
  return sum * (hi - lo) / (3 * steps);
}

/// Where a profile, which is highest at `best`, has fallen by a half on the way to `far`.
inline Real end_of_interval(const std::function<Real(Real)>& profile, Real best, Real far) {
  Real near = best;
  for (int halving = 0; halving < 100; ++halving)
    (profile((near + far) / 2) > profile(best) - 0.5L ? near : far) = (near + far) / 2;
  return near;
}

/// Compares log L, its gradient and its Hessian at a set with a plain function and its differences.
inline void check_derivatives(Likelihood& likelihood, const Values& set,
                              const std::function<Real(const Reals&)>& plain) {
  constexpr Real kStep = 1e-4L;
  const std::vector<std::string> names = likelihood.free_parameters();
  REQUIRE(names.size() == set.size());
  ParameterSets sets{1, {}};
  for (const double& value : set) sets.columns.emplace_back(&value, 1);
  Row row;
  likelihood.evaluate(sets, {.hessian = true}, row.table);
  const auto moved = [&](std::size_t a, Real first, std::size_t b, Real second) {
    Reals point(set.begin(), set.end());
    point[a] += first * kStep;
    point[b] += second * kStep;
    return plain(point);
  };
  const auto near = [](Real expected, Real tolerance) {
    return Near{expected, tolerance * (1 + std::abs(expected))};
  };
  CHECK(row("log_likelihood") == near(moved(0, 0, 0, 0), 1e-9));
  for (std::size_t b = 0; b < set.size(); ++b) {
    CHECK(row("d_" + names[b]) == near((moved(b, 1, b, 0) - moved(b, -1, b, 0)) / (2 * kStep), 1e-5));
    for (std::size_t a = 0; a <= b; ++a) {
      const Real second = moved(a, 1, b, 1) - moved(a, 1, b, -1) - moved(a, -1, b, 1) + moved(a, -1, b, -1);
      INFO(names[a], " and ", names[b]);
      CHECK(row("d2_" + names[a] + "__" + names[b]) == near(second / (4 * kStep * kStep), 1e-4));
    }
  }
}

}  // namespace bellfit::test::analysis
