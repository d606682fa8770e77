#pragma once

// A spreadsheet's row of totals has the shape of data, and would be an event far from all others.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "read/reader.hpp"

namespace bellfit::table {

struct ClosingRow {
  std::size_t offset = 0;
  bool is_event = false;
};

/// Enough to tell a label from a category that happens to be called "total".
inline constexpr std::size_t kClosingRows = 30;

/// The complaint, if the table closes with events labelled "Total", or "Mean" and "SD". `rows` are the last
/// of the reader's block, from the bottom up. A label in a key column is harmless: it gets its own group.
std::optional<std::string> find_labelled_totals(const Reader& reader, std::span<const ClosingRow> rows,
                                                std::span<const std::size_t> key_columns);

/// Whether the last row is the sum of all the others in each column, and the largest in one.
bool ends_with_sums(std::span<const std::span<const double>> columns);

}  // namespace bellfit::table
