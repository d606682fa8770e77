#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "bellfit/columns.hpp"
#include "read/cells.hpp"

namespace bellfit::table {

/// Among Request::texts, the column that holds the file's path in every row.
inline constexpr std::size_t kFileColumn = SIZE_MAX;

/// What to take from each row. Columns are given by position, and may repeat.
struct Request {
  std::vector<std::size_t> numbers;
  std::vector<std::size_t> texts;
  bool keep_rows = false;
  std::vector<std::size_t> may_be_infinite{};  ///< places in `numbers`
  bool takes_any_type = false;  ///< a typed table's column that has no cells, such as a list, is then empty
};

/// Rows as the file has them.
struct RowTexts {
  Syntax syntax;
  std::shared_ptr<char[]> bytes;  ///< whole lines, then kTextPadding bytes
  std::size_t size = 0;           ///< without the padding
  std::vector<std::uint32_t> starts;
};

/// Consecutive rows of a table. It refers to nothing outside itself.
struct Block {
  std::int64_t rows = 0;
  std::vector<Column> numbers;    ///< one per Request::numbers; NaN is a missing cell
  std::vector<TextColumn> texts;  ///< one per Request::texts
  RowTexts source;                ///< with Request::keep_rows
};

}  // namespace bellfit::table
