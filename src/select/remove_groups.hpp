#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bellfit/events.hpp"

namespace bellfit::table {

/// Takes the marked groups out of events that are sorted by group. `columns` are all their numbers.
/// `event_of_row` is updated, with -1 for an event that is gone.
void remove_groups(const std::vector<bool>& is_removed, Events& events, std::span<Column* const> columns,
                   std::span<std::int64_t> event_of_row);

}  // namespace bellfit::table
