#pragma once

// What one cell means: its text, its number, or that it is missing.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bellfit::table {

inline constexpr char kRunsOfSpaces = ' ';
inline constexpr char kNoSeparator = '\n';  ///< of a table with one column

/// A dialect with nothing left to decide.
struct Syntax {
  char separator = ',';
  char decimal = '.';
  bool raw_text = false;
  /// In a table of fixed widths, the offset in a line at which each cell ends. It overrules the separator.
  std::vector<std::uint32_t> cell_ends{};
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

/// Whether the cell is empty, or one of the spellings of a missing value that every table may use.
bool is_missing(std::string_view text);

/// Whether the cell is NA, in any case. Unlike the other spellings it is also a name: Namibia, sodium.
bool is_na(std::string_view text);

/// The spellings of a missing cell that a user or a table's header adds. One that is a number stands for
/// that value however it is written, so -999 also covers -999.00.
class MissingSpellings {
 public:
  void add(std::string_view text);
  bool empty() const { return texts_.empty(); }
  bool has_number(double value, char decimal) const;
  bool has(std::string_view text, char decimal) const;

 private:
  std::vector<std::string> texts_;
  std::vector<double> numbers_;
  std::vector<double> comma_numbers_;  ///< which are numbers only in a table with decimal commas
};

/// Whether the text has the form of a decimal number, Fortran's 1.5D+03 included. Cheaper than converting it.
bool spells_number(std::string_view text, char decimal);

/// The finite number that the text spells, if it does.
std::optional<double> cell_number(std::string_view text, char decimal);

/// Whether a CSV cell needs a leading apostrophe to keep a spreadsheet from running it. That includes a
/// formula that already has apostrophes, so that taking one off always gives back the text.
bool needs_formula_guard(std::string_view text);

/// Whether the text, such as "12,345", is also a whole number with `mark` between its thousands.
bool could_be_thousands(std::string_view text, char mark);

}  // namespace bellfit::table
