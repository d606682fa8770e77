#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bellfit/columns.hpp"

namespace bellfit::table {

/// Sorts the rows of `columns` by group, keeping their order within each, and returns where the groups start.
/// `places` holds each row's group on entry and its new position on return. It is a Column, which is exact
/// up to 2^53, because that grows without needing twice its memory.
std::vector<std::int64_t> sort_by_group(Column& places, std::size_t groups, std::span<Column* const> columns,
                                        int threads);

}  // namespace bellfit::table
