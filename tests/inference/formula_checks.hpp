#pragma once

// Ways to look at a model of formulas through the public API.

#include <numeric>

#include "inference/analysis.hpp"

namespace bellfit::test::analysis {

inline ModelOptions with_shape(const std::string& shapes, std::vector<std::string> formulas,
                               bool extended = false) {
  ModelOptions options = model_of(shapes, extended);
  options.shape = std::move(formulas);
  return options;
}

/// In the columns x and y.
inline Events events_in(const std::vector<Values>& columns, const std::vector<Interval>& window) {
  Events events = events_of(columns, window);
  events.names = columns.size() == 1 ? std::vector<std::string>{"x"} : std::vector<std::string>{"x", "y"};
  return events;
}

inline Events with_covariate(Events events, const std::string& name, const Values& values) {
  events.covariate_names.push_back(name);
  events.covariates.emplace_back(values);
  return events;
}

inline Row score(Likelihood& likelihood, const Values& set, const EvalOptions& options = {}) {
  ParameterSets sets{1, {}};
  for (const double& value : set) sets.columns.emplace_back(&value, 1);
  Row row;
  likelihood.evaluate(sets, options, row.table);
  return row;
}

inline double log_likelihood(Device device, const Events& events, const ModelOptions& model,
                             const Values& set) {
  Likelihood likelihood(events, model, run_on(device));
  return score(likelihood, set)("log_likelihood");
}

/// Each event is scored as a group of its own.
inline Values log_densities(Device device, Events events, const ModelOptions& model, const Values& set) {
  events.group_starts.resize(events.values.front().size() + 1);
  std::iota(events.group_starts.begin(), events.group_starts.end(), 0);
  Likelihood likelihood(events, model, run_on(device));
  const Row row = score(likelihood, set);
  const std::span<const double> numbers = row.table.numbers("log_likelihood");
  return {numbers.begin(), numbers.end()};
}

/// `truth` is in the order of the model's free parameters, for events like these.
inline Row draw(Device device, const Events& like, const ModelOptions& model, const Values& truth,
                std::int64_t count) {
  SimulationOptions options;
  options.columns = like.names;
  options.window = like.window;
  options.excluded = like.excluded;
  options.model = model;
  options.events = count;
  options.error_pool = {like.errors,
                        {},
                        std::vector<std::string>(like.errors.size(), "error"),
                        like.covariate_names,
                        like.covariates};
  const std::vector<std::string> names = Likelihood(like, model, run_on(Device::cpu())).free_parameters();
  for (std::size_t i = 0; i < truth.size(); ++i) options.true_values.push_back({names[i], truth[i]});
  Row row;
  simulate(options, run_on(device), row.table);
  return row;
}

/// Within 4.5 binomial errors.
inline void check_share(const Row& events, const std::function<bool(std::size_t)>& holds, double expected) {
  const auto all = static_cast<double>(events.table.rows());
  double count = 0;
  for (std::int64_t row = 0; row < events.table.rows(); ++row) count += holds(row) ? 1 : 0;
  CHECK(count == Near{expected * all, 4.5 * std::sqrt(all * expected * std::max(1 - expected, 0.0)) + 1});
}

}  // namespace bellfit::test::analysis
