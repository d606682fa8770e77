#pragma once

#include "inference/search/stop.hpp"

namespace bellfit::inference {

/// Gives stops that know only their backgrounds and points all that needs no toys. The back end holds the
/// data.
void search_asymptotically(engine::Backend& backend, const Session& session, const SearchPlan& plan,
                           std::span<Stop> stops, int threads);

/// Where a fit of the signal starts, from log L's slope at no signal and the strength's rough error.
double first_strength(double slope, double scale);

}  // namespace bellfit::inference
