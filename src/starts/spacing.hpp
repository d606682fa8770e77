#pragma once

#include "starts/survey.hpp"

namespace bellfit::starts {

/// Whether a peak is narrower than half the spacing of the tied values that it lies on: rounded data, or
/// counts on a lattice. Its density there says nothing of how many events lie around it.
BELLFIT_HD inline bool sits_on_tied_values(const Sample& events, int column, double location, double width,
                                           bool are_counts) {
  const double* values = events.columns[column] + events.begin;
  // Two different values within a width of the location settle it, which for most peaks takes a few events.
  const double* variances = events.covariance[math::lower(column, column)];
  const auto is_missing = [&](std::int64_t row) {
    return variances != nullptr && variances[events.begin + row] >= model::kMissingVariance;
  };
  double nearest = math::kInfinity;
  for (std::int64_t row = 0; row < events.rows; ++row) {
    if (is_missing(row)) continue;
    const double distance = std::abs(values[row] - location);
    const double least = std::abs(nearest - location);
    if (values[row] != nearest && math::max(distance, least) <= width) return false;
    if (distance < least) nearest = values[row];
  }
  double ties = 0;
  double spacing = math::kInfinity;
  for (std::int64_t row = 0; row < events.rows; ++row) {
    if (is_missing(row)) continue;
    if (values[row] == nearest) ties += are_counts ? events.weights[events.begin + row] : 1;
    if (values[row] != nearest) spacing = math::min(spacing, std::abs(values[row] - nearest));
  }
  // A peak in a gap of the data, or beyond them, lies on none.
  const bool is_on_it = spacing < math::kInfinity && std::abs(nearest - location) <= spacing;
  return ties > 1 && is_on_it && width < spacing / 2;
}

}  // namespace bellfit::starts
