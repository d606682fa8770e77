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
#include "read/cells.hpp"

namespace bellfit::table {

struct Layout {
  Syntax syntax;
  std::vector<std::string> names;
  std::int64_t header_line = 0;  ///< 0 if there is none
  bool has_comment_header = false;
  bool is_typed = false;           ///< it is no text, and has names but no lines
  std::vector<std::string> units;  ///< one for each name, or none
  std::size_t data_offset = 0;     ///< where the rows begin in the head
  /// "#7" may be a key, but in a column of numbers it is a row that was commented out.
  bool first_column_is_text = false;
  /// Semicolons are usual where 1.234 is over a thousand, and no number shows that this table is different.
  bool point_is_doubtful = false;
  /// The last column has no name, and is taken to be empty throughout.
  bool rows_end_with_separator = false;
  std::vector<MissingSpellings> missing = {{}};  ///< one for all columns, or one for each
  std::string path;                              ///< as it was typed, for the column @file
  std::vector<std::string> notes;

  bool has_names() const { return header_line > 0 || is_typed; }
  const MissingSpellings& missing_in(std::size_t column) const {
    return missing[missing.size() == 1 ? 0 : column];
  }
};

/// `head` is the start of the table, fit for RowSplitter, and `first_line` the number of its first line.
/// `wanted_names` are columns that the user asks for; they tell the header from a title of the same shape.
Layout detect_layout(std::string_view head, std::int64_t first_line, const TableDialect& dialect,
                     std::span<const std::string> wanted_names, std::string_view label);

/// What a column without a name is called.
std::string default_column_name(std::size_t position);

}  // namespace bellfit::table
