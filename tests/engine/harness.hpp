#pragma once

// A back end behind vectors, for tests. Columns are named a, b, c, ...

#include <memory>
#include <string>
#include <vector>

#include "engine/backend.hpp"
#include "model/model.hpp"

namespace bellfit::test {

/// The free parameters, in their order.
using Set = std::vector<double>;
using Table = std::vector<std::vector<double>>;

/// One group, from [column][event].
Events events_of(const Table& values, std::vector<Interval> window = {});
std::vector<Column> columns_of(const Table& table);
void set_weights(Events& events, Weighting weighting, const std::vector<double>& weights);
/// These rows, in this order, as one group.
Events pick_rows(const Events& events, const std::vector<std::int64_t>& rows);
Events group_alone(const Events& events, std::int64_t group);

ModelOptions options_of(const std::string& shapes, bool extended = false);
model::Model model_for(const ModelOptions& options, const Events& events);

engine::Sets constant_set(const Set& set);

struct Scored {
  std::vector<double> log_likelihood, gradient, hessian;

  std::size_t parameters() const { return gradient.size() / log_likelihood.size(); }
  double slope(std::size_t a, std::size_t problem = 0) const {
    return gradient[a * log_likelihood.size() + problem];
  }
  double curvature(std::size_t a, std::size_t b) const {
    return hessian[math::symmetric(static_cast<int>(a), static_cast<int>(b)) * log_likelihood.size()];
  }
  /// All the numbers of one problem.
  std::vector<double> of_problem(std::size_t problem) const;
};

/// One group's FitColumns.
struct Fit {
  Status status;
  double log_likelihood, edm, significance;
  std::vector<double> values, errors, lower, upper, covariances, all;
};

enum class Order { kValue, kGradient, kHessian };

class Engine {
 public:
  Engine(Device device, const ModelOptions& options, const Events& events, int threads = 2);

  engine::Backend& backend() { return *backend_; }
  const engine::SharedLayout& layout() const { return model_.layout; }

  /// Every set meets every group, and the groups vary fastest.
  Scored evaluate(const std::vector<Set>& sets, Order order = Order::kValue,
                  Precision precision = Precision::kDouble);
  Scored evaluate(const engine::Sets& sets, Order order = Order::kValue,
                  Precision precision = Precision::kDouble);
  double score(const Set& set, Precision precision = Precision::kDouble);

  std::vector<Fit> fit_groups(const engine::FitPlan& plan = {});
  Fit fit(const engine::FitPlan& plan = {}) { return fit_groups(plan).front(); }

  /// Draws sets of equal size in place of the events, and returns them as [column][event].
  Table simulate(engine::Simulation simulation, std::int64_t sets, std::int64_t size);

 private:
  DeviceGuard guard_;
  std::unique_ptr<engine::Backend> backend_;
  model::Model model_;
  std::int64_t groups_;
};

engine::EventViews views_of(const Events& events);

}  // namespace bellfit::test
