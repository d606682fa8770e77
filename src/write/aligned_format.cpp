#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "text/messages.hpp"
#include "write/formats.hpp"
#include "write/row_visitor.hpp"

namespace bellfit::table {
namespace {

std::string rounded(double value) {
  if (std::isnan(value)) return "";
  // Large log-likelihoods and counts differ in their last digits, so those are not rounded away.
  if (std::abs(value) >= 1e4 && std::abs(value) < 1e15) {
    return fmt::format("{:.{}f}", value, value == std::trunc(value) ? 0 : 2);
  }
  return fmt::format("{:.6g}", value);
}

/// One place for each UTF-8 character.
std::size_t display_width(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

/// Passes each cell, as it will be shown, to `take(column, shown, is_text)`.
template <typename Take>
class ShownCells {
 public:
  explicit ShownCells(const Take& take) : take_(take) {}

  void number(double value) { take_(column_++, rounded(value), false); }
  void text(std::string_view text) { take_(column_++, text::printable(text), true); }
  void copied(std::string_view cell, bool /*is_bare*/) {
    take_(column_++, text::printable(cell), !is_missing(cell) && !spells_number(cell, '.'));
  }
  void end_row() { column_ = 0; }

 private:
  const Take& take_;
  std::size_t column_ = 0;
};

template <typename Take>
void for_each_shown_cell(const RowRange& rows, const Take& take) {
  ShownCells format(take);
  RowVisitor(rows.columns, format).visit(rows.begin, rows.end);
}

}  // namespace

void measure_aligned(std::vector<AlignedColumn>& columns, const RowRange& rows) {
  for_each_shown_cell(rows, [&](std::size_t column, std::string_view shown, bool is_text) {
    columns[column].width = std::max(columns[column].width, display_width(shown));
    columns[column].has_text |= is_text;
  });
}

void append_aligned(std::string& out, const RowRange& rows, std::span<const AlignedColumn> columns) {
  constexpr std::size_t kGap = 2;
  std::size_t owed_spaces = 0;  // held back, so that no line ends in spaces
  for_each_shown_cell(rows, [&](std::size_t column, std::string_view shown, bool /*is_text*/) {
    const std::size_t slack = columns[column].width - display_width(shown);
    const std::size_t before = columns[column].has_text ? 0 : slack;
    owed_spaces += before;
    if (!shown.empty()) out.append(std::exchange(owed_spaces, 0), ' ').append(shown);
    owed_spaces += slack - before + kGap;
    if (column + 1 == columns.size()) {
      out += '\n';
      owed_spaces = 0;
    }
  });
}

}  // namespace bellfit::table
