#pragma once

#include <span>
#include <vector>

#include "bellfit/events.hpp"

namespace bellfit::inference {

/// The different values of a column, in order, if it is rounded or is a histogram's centres; otherwise none.
/// Bins must have their edges halfway between such values, or they would hold too many and too few by turns.
std::vector<double> rounded_values(std::span<const double> column, Weighting weighting);

}  // namespace bellfit::inference
