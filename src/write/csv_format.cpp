#include <algorithm>
#include <cmath>

#include "text/messages.hpp"
#include "write/formats.hpp"
#include "write/row_visitor.hpp"

namespace bellfit::table {
namespace {

/// Besides what RFC 4180 demands: what a reader would take for padding, a comment or another separator.
bool needs_quotes(std::string_view text, bool is_bare) {
  if (text.empty()) return false;
  if (is_padding(text.front()) || is_padding(text.back()) || text.front() == '#') return true;
  const auto is_special = [](char c) {
    return c == ',' || c == '"' || c == ';' || c == '\t' || is_line_end(c);
  };
  return !is_bare && std::ranges::any_of(text, is_special);
}

/// Writes through a pointer, since std::string's appends would cost as much as the numbers do.
class CsvFormat {
 public:
  CsvFormat(std::string& out, const CsvStyle& style)
      : out_(out), style_(style), size_(out.size()), row_start_(size_) {}

  void number(double value) {
    char* const at = room_for(text::kNumberRoom);
    end_cell(std::isnan(value) ? at : text::write_number(at, value));
  }
  void text(std::string_view text) { copied(text, false); }

  void copied(std::string_view text, bool is_bare) {
    if (style_.for_terminal) text = scratch_ = text::printable(text);
    char* at = room_for(2 * text.size());
    const bool quoted = needs_quotes(text, is_bare);
    if (quoted) *at++ = '"';
    if (style_.guard_formulas && needs_formula_guard(text)) *at++ = '\'';
    if (!quoted) return end_cell(std::copy(text.begin(), text.end(), at));
    for (const char c : text) at = std::fill_n(at, c == '"' ? 2 : 1, c);
    *at++ = '"';
    end_cell(at);
  }

  void end_row() {
    if (size_ - row_start_ == cells_) {  // bare separators would be read as a blank row
      std::fill_n(room_for(2), 2, ',');
      std::fill_n(out_.data() + row_start_, 2, '"');
      size_ += 2;
    }
    out_[size_ - 1] = '\n';
    row_start_ = size_;
    cells_ = 0;
  }

  void finish() { out_.resize(size_); }

 private:
  char* room_for(std::size_t bytes) {
    constexpr std::size_t kPunctuation = 4;  // two quotes, an apostrophe and a comma
    constexpr std::size_t kGrowth = 16384;
    if (size_ + bytes + kPunctuation > out_.size()) out_.resize(size_ + bytes + kGrowth);
    return out_.data() + size_;
  }

  void end_cell(char* end) {
    size_ = end + 1 - out_.data();
    ++cells_;
    *end = ',';
  }

  std::string& out_;
  CsvStyle style_;
  std::size_t size_;  ///< of what is written; `out_` is longer until finish()
  std::size_t row_start_;
  std::size_t cells_ = 0;
  std::string scratch_;
};

}  // namespace

void append_csv(std::string& out, const RowRange& rows, const CsvStyle& style) {
  CsvFormat format(out, style);
  RowVisitor(rows.columns, format).visit(rows.begin, rows.end);
  format.finish();
}

}  // namespace bellfit::table
