#include "table/decimal_mark.hpp"

#include "table/row_splitter.hpp"

namespace bellfit::table {
namespace {

bool has_decimals(std::string_view text, char mark) {
  return text.find(mark) != std::string_view::npos && spells_number(text, mark);
}

}  // namespace

DecimalMark detect_decimal_mark(std::string_view rows, char separator) {
  constexpr std::size_t kEnoughVotes = 200;
  constexpr std::ptrdiff_t kMostBytes = 1 << 20;
  const char* const end = rows.data() + rows.size();
  RowSplitter cells(separator);
  std::string scratch;
  std::string doubtful;
  std::size_t points = 0;
  std::size_t commas = 0;
  for (const char* at = rows.data();
       at < end && at - rows.data() < kMostBytes && points + commas < kEnoughVotes;) {
    if (*at == '#' || cells.split(at, end) != RowSplitter::Outcome::kRow) {
      at = after_line_end(find_line_end(at), end);
      continue;
    }
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string_view text = without_padding(cell_text(cells[i], {}, scratch));
      if (could_be_thousands(text, '.')) {
        if (doubtful.empty()) doubtful = text;
      } else if (!could_be_thousands(text, ',')) {
        points += has_decimals(text, '.') ? 1 : 0;
        commas += has_decimals(text, ',') ? 1 : 0;
      }
    }
    at = after_line_end(at + cells.text().size(), end);
  }
  return {commas > points ? ',' : '.', points + commas == 0 ? doubtful : ""};
}

}  // namespace bellfit::table
