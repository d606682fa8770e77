#pragma once

// Tables whose rows are bins, once they are in groups.

#include <span>

#include "bellfit/selection.hpp"

namespace bellfit::table {

/// Makes each group's edges equal where only rounding tells them from one another, or from the ends of the
/// window and its gaps. Throws InputError for bins that overlap, and names them by `row_numbers`, or else by
/// their places.
void join_edges(Events& bins, std::span<const double> row_numbers, int threads);

/// Adds as masked those of `left_out` that lie in the window of the group with their keys, and overlap none
/// of its bins.
void add_masked_bins(Events& bins, const Events& left_out, RowMap* map);

}  // namespace bellfit::table
