#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "read/cells.hpp"

namespace bellfit::table {

enum class CellKind : std::uint8_t { kMissing, kNumber, kText };

/// What the user's options say of a file's cells.
struct Hints {
  /// Columns that are asked for. They tell the header from a title or a comment that has the same shape.
  std::span<const std::string> wanted_names;
  MissingSpellings missing;
};

struct SampleRow {
  static constexpr int kNowhere = -1;

  const char* begin = nullptr;  ///< in a comment, behind the '#'
  const char* next = nullptr;   ///< the start of the following line
  std::vector<CellKind> cells;
  std::string_view first_cell;     ///< with its quotes
  std::vector<int> wanted_places;  ///< the cell that holds each wanted name, or kNowhere
  int wanted_names = 0;            ///< how many of them it holds
  int paragraph = 0;               ///< grows with each blank row
  bool is_comment = false;
  bool is_rule = false;  ///< the dashes under a header
  bool ends_empty = false;

  std::size_t width() const { return cells.size(); }
  std::size_t count(CellKind kind) const;
  bool starts_quoted() const { return first_cell.starts_with('"'); }
};

/// The first rows of a file, as they would be with one particular separator.
struct Sample {
  Sample(std::string_view head, char separator_to_try, const Hints& hints);

  /// The cells of a row, without padding and quotes.
  std::vector<std::string> texts_of(const SampleRow& row) const;
  /// Cells of that kind in the columns that hold mostly numbers.
  std::size_t in_numeric_columns(const SampleRow& row, CellKind kind) const;
  bool has_usual_width(const SampleRow& row) const { return row.width() == width; }
  bool looks_like_data(const SampleRow& row) const;

  char separator;
  std::vector<SampleRow> rows;       ///< without the blank ones
  std::size_t width = 0;             ///< of most rows; 0 if the separator splits none
  std::vector<bool> is_numeric;      ///< for each column
  const char* unreadable = nullptr;  ///< the first row that could not be split
};

}  // namespace bellfit::table
