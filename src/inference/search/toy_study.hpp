#pragma once

#include "inference/search/stop.hpp"

namespace bellfit::inference {

/// Replaces the p-values and the limits of all stops of one fit by those from toys, and adds the global
/// p-values.
void search_with_toys(Session& session, const SearchPlan& plan, std::span<Stop> stops);

/// Of one toy of a fit with so many rows, at so many points.
Cost cost_of_a_toy(const SearchPlan& plan, double rows, double samples, double points, double tests);

}  // namespace bellfit::inference
