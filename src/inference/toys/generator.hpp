#pragma once

#include <optional>

#include "bellfit/simulation.hpp"
#include "inference/run/worker_pool.hpp"
#include "model/model.hpp"

namespace bellfit::inference {

/// Plans the sets of a simulation, chunk by chunk.
class Generator {
 public:
  /// Throws InputError. The options must outlive the generator.
  Generator(const SimulationOptions& options, const Observer& observer);

  const model::Model& model() const { return model_; }
  const std::vector<double>& truth() const { return truth_; }
  /// The model's, with what a back end needs to draw from it.
  const engine::SharedLayout& layout() const { return layout_; }
  std::int64_t sets() const { return options_.sets; }
  double mean_events() const { return mean_events_; }
  /// Gives a back end what it needs to draw.
  void prepare(engine::Backend& backend) const;

  /// The next sets that the budget pays for, at least one; none after the last.
  std::optional<engine::Simulation> next(const Cost& budget, const Cost& per_set);

 private:
  std::int64_t size_of(std::int64_t set) const;
  void add_sampler(const Observer& observer);

  const SimulationOptions& options_;
  model::Model model_;
  engine::SharedLayout layout_;
  std::vector<double> truth_;
  double mean_events_;
  std::int64_t next_set_ = 0;
};

inline std::int64_t set_count(const engine::Simulation& sets) { return std::ssize(sets.set_starts) - 1; }

}  // namespace bellfit::inference
