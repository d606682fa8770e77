#pragma once

// The one place that decides how a file is written. What it gets wrong cannot pass unnoticed: each row is
// then checked against the layout, and each cell that is used must be a number in the chosen syntax.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bellfit/tables.hpp"
#include "table/cells.hpp"

namespace bellfit::table {

struct Layout {
  Syntax syntax;
  std::vector<std::string> names;
  std::int64_t header_line = 0;  ///< 0 if there is none
  std::size_t data_offset = 0;   ///< where the rows begin in the head
  /// "#7" may be a key, but in a column of numbers it is a row that was commented out.
  bool first_column_is_text = false;
  /// Semicolons are usual where 1.234 is over a thousand, and no number shows that this table is different.
  bool point_is_doubtful = false;
  std::vector<std::string> notes;
};

/// `head` is the start of the file, fit for RowSplitter. `wanted_names` are columns that the user asks for;
/// they tell the header from a title or a row of units that has the same shape.
Layout detect_layout(std::string_view head, const TableDialect& dialect,
                     std::span<const std::string> wanted_names, std::string_view label);

/// What a column without a name is called.
std::string default_column_name(std::size_t position);

}  // namespace bellfit::table
