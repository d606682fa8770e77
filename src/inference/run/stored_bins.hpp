#pragma once

// From bins as `Events` has them to the form of model/bins.hpp.

#include "bellfit/events.hpp"
#include "bellfit/observer.hpp"
#include "model/layout.hpp"

namespace bellfit::inference {

/// For bins that a caller has filled in. Throws InputError, and joins their edges as a selection does.
void check_bins(Events& events, int threads);

/// Moves the edges and variances to the covariates, and marks the masked bins. Leaves events as they are.
model::Measure store_bins(Events& events);

/// Of stored bins: says how much of the windows no row lists. With `are_paired`, also if the two samples of
/// an efficiency have different ones.
void note_windows(const Events& bins, const model::Layout& layout, bool are_paired, const Observer& observer);

}  // namespace bellfit::inference
