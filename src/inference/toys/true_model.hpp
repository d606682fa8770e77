#pragma once

#include "bellfit/simulation.hpp"

namespace bellfit::inference {

/// The options with their `true_model`, if they have one, in the place of the fitted one. It keeps those
/// fixes, ties and shares that it has the parameters for, and that no true value overrules. Throws
/// InputError.
SimulationOptions as_drawn(const SimulationOptions& options);

/// Those of the derived quantities that the options' model has the parameters for.
std::vector<Formula> derivable(const SimulationOptions& options, std::span<const Formula> derive);

}  // namespace bellfit::inference
