#pragma once

#include <vector>

#include "bellfit/simulation.hpp"
#include "model/model.hpp"

namespace bellfit::inference {

/// The one model that events are drawn from. Throws InputError if it cannot be drawn from.
model::Model model_to_draw(const SimulationOptions& options);

/// The true value of each parameter. Throws InputError unless they make a model.
std::vector<double> read_truth(const SimulationOptions& options, const model::Model& model);

/// The truth with Gaussians that no option tells apart put in the order that fits give them.
std::vector<double> in_order_of_fits(std::span<const double> truth, const model::Layout& layout);

/// The truth, and then the true values of the model's derived quantities for sets of so many events.
std::vector<double> with_derived_truth(std::vector<double> truth, const model::Model& model, double events);

}  // namespace bellfit::inference
