#include "table/decimal_mark.hpp"

#include "table/row_splitter.hpp"

namespace bellfit::table {
namespace {

bool shows_decimal_mark(std::string_view text, char mark) {
  return text.find(mark) != std::string_view::npos && spells_number(text, mark) &&
         !could_be_thousands(text, mark);
}

}  // namespace

DecimalMark detect_decimal_mark(std::string_view rows, char separator) {
  constexpr std::size_t kEnoughVotes = 200;
  constexpr std::ptrdiff_t kMostBytes = 1 << 20;
  const char* const end = rows.data() + rows.size();
  RowSplitter cells(separator);
  std::string scratch;

  std::size_t points = 0;
  std::size_t commas = 0;
  for (const char* at = rows.data();
       at < end && at - rows.data() < kMostBytes && points + commas < kEnoughVotes;) {
    if (is_marked_as_comment(at) || cells.split(at, end) != RowSplitter::Outcome::kRow) {
      at = after_line_end(find_line_end(at), end);
      continue;
    }
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string_view text = without_padding(cell_text(cells[i], {}, scratch));
      points += shows_decimal_mark(text, '.') ? 1 : 0;
      commas += shows_decimal_mark(text, ',') ? 1 : 0;
    }
    at = after_line_end(at + cells.text().size(), end);
  }
  return {commas > points ? ',' : '.', points + commas == 0};
}

}  // namespace bellfit::table
