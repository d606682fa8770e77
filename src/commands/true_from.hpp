#pragma once

#include "bellfit/commands.hpp"
#include "inference/run/worker_pool.hpp"

namespace bellfit::commands {

/// Puts the values of --true-from before the options' own. Where the sets are split, the table has a row for
/// each sample, and gives their keys too unless the options have some. Throws InputError.
void add_true_values(const SimulateCommand& command, const inference::WorkerPool& readers,
                     SimulationOptions& options);

}  // namespace bellfit::commands
