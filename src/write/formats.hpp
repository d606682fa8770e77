#pragma once

// Rows from `begin` up to `end` of some columns as text, appended to `out`.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "text/number_text.hpp"
#include "write/output_cells.hpp"

namespace bellfit::table {

struct RowRange {
  std::span<const Cells> columns;
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct CsvStyle {
  bool guard_formulas = true;
  bool for_terminal = false;
};
void append_csv(std::string& out, const RowRange& rows, const CsvStyle& style);

/// Appends a JSON string. Bytes that are no UTF-8 become U+FFFD, since JSON cannot hold them.
void append_json_string(std::string& out, std::string_view text);
/// Each object starts with a comma and a line end, so the first one of an array must lose its comma.
void append_json(std::string& out, const RowRange& rows, std::span<const std::string> names);

struct AlignedColumn {
  std::size_t width = 0;
  bool has_text = false;  ///< text is set to the left, numbers to the right
};
/// Widens the columns to hold these rows.
void measure_aligned(std::vector<AlignedColumn>& columns, const RowRange& rows);
void append_aligned(std::string& out, const RowRange& rows, std::span<const AlignedColumn> columns);

}  // namespace bellfit::table
