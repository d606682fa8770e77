#pragma once

// What one cell means: its text, its number, or that it is missing.

#include <optional>
#include <string>
#include <string_view>

namespace bellfit::table {

inline constexpr char kRunsOfSpaces = ' ';
inline constexpr char kNoSeparator = '\n';  ///< of a table with one column

/// A dialect with nothing left to decide.
struct Syntax {
  char separator = ',';
  char decimal = '.';
  bool raw_text = false;
};

inline bool is_padding(char c) { return c == ' ' || c == '\t'; }
inline bool is_line_end(char c) { return c == '\n' || c == '\r'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline std::string_view without_padding(std::string_view cell) {
  while (!cell.empty() && is_padding(cell.front())) cell.remove_prefix(1);
  while (!cell.empty() && is_padding(cell.back())) cell.remove_suffix(1);
  return cell;
}

/// A cell from RowSplitter without its padding, quotes and formula guard. The result may lie in `scratch`.
std::string_view cell_text(std::string_view cell, const Syntax& syntax, std::string& scratch);

bool is_missing(std::string_view text);

/// Whether the text has the form of a decimal number. Cheaper than converting it.
bool spells_number(std::string_view text, char decimal);

/// The finite number that the text spells, if it does.
std::optional<double> cell_number(std::string_view text, char decimal);

/// Whether the text, such as "12,345", is also a whole number with `mark` between its thousands.
bool could_be_thousands(std::string_view text, char mark);

}  // namespace bellfit::table
