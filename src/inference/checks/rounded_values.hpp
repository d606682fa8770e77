#pragma once

#include <span>
#include <vector>

#include "bellfit/events.hpp"

namespace bellfit::inference {

/// The different values of a column, in order, if it is rounded or is a histogram's centres; otherwise none.
/// Bins must have their edges halfway between such values, or they would hold too many and too few by turns.
std::vector<double> rounded_values(std::span<const double> column, Weighting weighting);

/// The place halfway between rounded values that is nearest to this one, or itself if there are none.
double between_values(double place, std::span<const double> rounded);

/// std::upper_bound without its branches, which events in random order would mispredict half of the time.
inline std::size_t cuts_up_to(std::span<const double> cuts, double value) {
  std::size_t first = 0;
  for (std::size_t left = cuts.size() + 1; left > 1; left -= left / 2) {
    first += static_cast<std::size_t>(cuts[first + left / 2 - 1] <= value) * (left / 2);
  }
  return first;
}

}  // namespace bellfit::inference
