#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bellfit/selection.hpp"

namespace bellfit::table {

/// Takes the marked groups out of events that are sorted by group. `columns` are all their numbers.
/// `map` is updated, if there is one.
void remove_groups(const std::vector<bool>& is_removed, Events& events, std::span<Column* const> columns,
                   RowMap* map);

}  // namespace bellfit::table
