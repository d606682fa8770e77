#pragma once

#include "bellfit/simulation.hpp"
#include "model/joint/joint_model.hpp"

namespace bellfit::inference {

/// The model of a simulation that has samples. Throws InputError.
model::JointModel joint_model_to_draw(const SimulationOptions& options, std::vector<Formula> derive = {});

/// The true value of each parameter, for each of the model's keys. Throws InputError.
std::vector<std::vector<double>> read_joint_truth(const SimulationOptions& options,
                                                  const model::JointModel& joint);

}  // namespace bellfit::inference
