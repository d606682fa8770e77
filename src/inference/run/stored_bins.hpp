#pragma once

// From bins as `Events` has them to the form of model/bins.hpp.

#include "bellfit/events.hpp"
#include "model/layout.hpp"

namespace bellfit::inference {

/// For bins that a caller has filled in. Throws InputError, and joins their edges as a selection does.
void check_bins(Events& events, int threads);

/// Moves the edges and variances to the covariates, and marks the masked bins. Leaves events as they are.
model::Measure store_bins(Events& events);

}  // namespace bellfit::inference
