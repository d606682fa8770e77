#pragma once

// What it takes to have a back end draw events, wherever the true values come from.

#include "engine/backend.hpp"
#include "inference/run/group_view.hpp"
#include "model/formulas/write_sampler.hpp"

namespace bellfit::inference {

/// The layout of a model of formulas with its Sampler, for the errors and covariates of so many rows of a
/// pool.
model::DrawableLayout tabulate_for_drawing(const model::Model& model, std::span<const double> truth,
                                           const GroupView& pool, std::int64_t rows);

/// Draws sets whose samples differ. `call.set_starts` are those of every sample of every set.
/// `prepare(sample, truth)` fills in the true values, and returns the layout.
void draw_by_samples(
    engine::Backend& backend, engine::Simulation call,
    const std::function<engine::SharedLayout(int sample, std::vector<double>& truth)>& prepare);

}  // namespace bellfit::inference
