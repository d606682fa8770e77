#include <fmt/compile.h>

#include <array>
#include <cmath>

#include "table/escape.hpp"
#include "table/formats.hpp"
#include "table/row_visitor.hpp"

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

class CsvFormat {
 public:
  CsvFormat(std::string& out, const CsvStyle& style) : out_(out), style_(style), row_start_(out.size()) {}

  void number(double value) {
    if (!std::isnan(value)) append_number(out_, value);
    end_cell();
  }
  void text(std::string_view text) { copied(text, false); }

  void copied(std::string_view text, bool is_bare) {
    if (style_.for_terminal) text = scratch_ = printable(text);
    const bool quoted = needs_quotes(text, is_bare);
    if (quoted) out_ += '"';
    if (style_.guard_formulas && !text.empty() && !is_digit(text[0]) && needs_formula_guard(text))
      out_ += '\'';
    if (quoted) {
      for (const char c : text) out_.append(c == '"' ? 2 : 1, c);
      out_ += '"';
    } else {
      out_ += text;
    }
    end_cell();
  }

  void end_row() {
    // Bare separators would be read as a blank row.
    if (out_.size() - row_start_ == cells_) out_.insert(row_start_, "\"\"");
    if (cells_ > 0) out_.pop_back();
    out_ += '\n';
    row_start_ = out_.size();
    cells_ = 0;
  }

 private:
  void end_cell() {
    out_ += ',';
    ++cells_;
  }

  std::string& out_;
  CsvStyle style_;
  std::size_t row_start_;
  std::size_t cells_ = 0;
  std::string scratch_;
};

}  // namespace

void append_number(std::string& out, double value) {
  std::array<char, 32> digits;
  const bool is_count =
      value > 0 && value < 1e15 && value == static_cast<double>(static_cast<std::int64_t>(value));
  const char* const end =
      is_count ? fmt::format_to(digits.data(), FMT_COMPILE("{}"), static_cast<std::int64_t>(value))
               : fmt::format_to(digits.data(), FMT_COMPILE("{}"), value);
  out.append(digits.data(), end - digits.data());
}

void append_csv(std::string& out, const RowRange& rows, const CsvStyle& style) {
  CsvFormat format(out, style);
  RowVisitor(rows.columns, format).visit(rows.begin, rows.end);
}

}  // namespace bellfit::table
