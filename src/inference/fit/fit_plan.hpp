#pragma once

#include <span>
#include <vector>

#include "bellfit/options.hpp"
#include "engine/batches.hpp"
#include "model/model.hpp"

namespace bellfit::inference {

/// The plan that finds a model's maximum and nothing more. Throws InputError if the model is too large.
engine::FitPlan search_plan(const model::Model& model, const StartOptions& search);

/// A plan for each model of a range. Throws InputError if the options do not suit the models.
std::vector<engine::FitPlan> fit_plans(std::span<const model::Model> models, const FitOptions& options);

}  // namespace bellfit::inference
