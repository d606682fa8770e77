#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "read/cells.hpp"

namespace bellfit::table {

inline constexpr std::size_t kMaxTableColumns = 100'000;

/// Text for RowSplitter ends with a line end and has this many readable bytes behind it, so that the inner
/// loops need no bounds checks.
inline constexpr std::size_t kTextPadding = 64;

inline const char* find_line_end(const char* at) {
  while (!is_line_end(*at)) ++at;
  return at;
}

/// Steps over the LF, CR or CR LF at `line_end`.
inline const char* after_line_end(const char* line_end, const char* text_end) {
  return line_end + (line_end[0] == '\r' && line_end + 1 < text_end && line_end[1] == '\n' ? 2 : 1);
}

/// Takes the first line off a text that ends with a line end, and returns it without its own.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line(text.data(), find_line_end(text.data()));
  text.remove_prefix(after_line_end(line.data() + line.size(), text.data() + text.size()) - text.data());
  return line;
}

/// Whether the line starts with a '#', other than that of a spreadsheet's error value such as #DIV/0!.
bool is_marked_as_comment(const char* line);

/// Counts LF, CR and CR LF as one each.
std::int64_t count_line_ends(std::string_view text);

/// Finds the cells of one row at a time. A quote is special only at the start of a cell.
class RowSplitter {
 public:
  enum class Outcome { kRow, kOpenQuote, kTextAfterQuote, kTooManyCells, kMisaligned };

  explicit RowSplitter(char separator) : separator_(separator) {}
  /// The syntax must outlive the splitter's use of it.
  explicit RowSplitter(const Syntax& syntax) { use(syntax); }

  void use(const Syntax& syntax) {
    separator_ = syntax.separator;
    fixed_ends_ = syntax.cell_ends;
  }

  /// The accessors below describe this row if the outcome is kRow.
  Outcome split(const char* row, const char* text_end);

  std::size_t size() const { return size_; }
  /// With its padding and quotes.
  std::string_view operator[](std::size_t cell) const {
    return {row_ + start_of(cell), ends_[cell] - start_of(cell)};
  }
  /// The whole row without its line end.
  std::string_view text() const { return {row_, ends_[size_ - 1]}; }
  /// False only if the row has no quote at all.
  bool may_have_quotes() const { return may_have_quotes_; }
  /// In its quoted cells.
  std::int64_t inner_line_ends() const { return inner_line_ends_; }
  /// Nothing but separators and padding.
  bool is_blank() const {
    for (std::size_t cell = 0; cell < size_; ++cell) {
      if (!without_padding((*this)[cell]).empty()) return false;
    }
    return true;
  }

 private:
  std::uint32_t start_of(std::size_t cell) const { return cell == 0 ? 0 : ends_[cell - 1] + 1; }
  Outcome split_at_fixed_ends();
  bool take_plain_cells(std::uint32_t offset);
  Outcome split_rest(const char* text_end);
  const char* after_closing_quote(const char* opening, const char* text_end);
  bool make_room();
  const char* skip_padding(const char* at) const;
  bool ends_cell(char c) const;
  char other_separator() const { return separator_ == kRunsOfSpaces ? '\t' : separator_; }

  char separator_ = ',';
  std::span<const std::uint32_t> fixed_ends_;
  const char* row_ = nullptr;
  std::vector<std::uint32_t> ends_;
  std::size_t size_ = 0;
  std::int64_t inner_line_ends_ = 0;
  bool may_have_quotes_ = false;
};

}  // namespace bellfit::table
