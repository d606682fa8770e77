#pragma once

#include <vector>

#include "bellfit/simulation.hpp"
#include "model/model.hpp"

namespace bellfit::inference {

/// What a model that is to be drawn from knows of its events.
model::Observables observables_of(const SimulationOptions& options);
/// Throws InputError if the model cannot be drawn from.
void check_drawable(const model::Model& model);

/// The one model that events are drawn from, where there are no samples. Throws InputError.
model::Model model_to_draw(const SimulationOptions& options);

/// A model's true values.
class TruthReader {
 public:
  /// The model must outlive the reader.
  explicit TruthReader(const model::Model& model);

  /// For each parameter, its value among those, or NaN. Throws InputError.
  std::vector<double> read(std::span<const NamedValue> given) const;
  /// Adds what follows from the model's fixes and ties. Throws InputError unless that makes a model.
  std::vector<double> completed(std::vector<double> truth) const;
  /// The truth, and then the true values of the model's derived quantities for sets of so many events.
  std::vector<double> with_derived(std::vector<double> truth, double events) const;

 private:
  const model::Model& model_;
  std::shared_ptr<const model::Layout> unassuming_;
};

/// The truth with Gaussians that no option tells apart put in the order that fits give them.
std::vector<double> in_order_of_fits(std::span<const double> truth, const model::Layout& layout);

}  // namespace bellfit::inference
