#include "read/decimal_mark.hpp"

#include "read/row_splitter.hpp"

namespace bellfit::table {
namespace {

bool shows_decimal_mark(std::string_view text, char mark) {
  return text.find(mark) != std::string_view::npos && spells_number(text, mark) &&
         !could_be_thousands(text, mark);
}

struct Votes {
  std::size_t points = 0;
  std::size_t commas = 0;
  std::size_t texts = 0;

  /// Says whether the cell has voted.
  bool add_cell(std::string_view text) {
    const std::size_t before = count();
    points += shows_decimal_mark(text, '.') ? 1 : 0;
    commas += shows_decimal_mark(text, ',') ? 1 : 0;
    texts += is_missing(text) || spells_number(text, '.') || spells_number(text, ',') ? 0 : 1;
    return count() > before;
  }
  void add(const Votes& other) {
    points += other.points;
    commas += other.commas;
  }
  std::size_t count() const { return points + commas; }
};

std::vector<Votes> votes_by_column(std::string_view rows, char separator, std::size_t width,
                                   const MissingSpellings& missing) {
  constexpr std::size_t kEnoughRows = 200;
  constexpr std::ptrdiff_t kMostBytes = 1 << 20;
  const char* const end = rows.data() + rows.size();
  RowSplitter cells(separator);
  std::string scratch;
  std::vector<Votes> columns(width);
  std::size_t rows_with_marks = 0;
  for (const char* at = rows.data();
       at < end && at - rows.data() < kMostBytes && rows_with_marks < kEnoughRows;) {
    if (is_marked_as_comment(at) || cells.split(at, end) != RowSplitter::Outcome::kRow) {
      at = after_line_end(find_line_end(at), end);
      continue;
    }
    bool has_voted = false;
    for (std::size_t i = 0; i < width && cells.size() == width; ++i) {
      const std::string_view text = without_padding(cell_text(cells[i], {}, scratch));
      if (!missing.has(text, '.')) has_voted |= columns[i].add_cell(text);
    }
    rows_with_marks += has_voted ? 1 : 0;
    at = after_line_end(at + cells.text().size(), end);
  }
  return columns;
}

}  // namespace

DecimalMark detect_decimal_mark(std::string_view rows, char separator, const std::vector<bool>& is_wanted,
                                const MissingSpellings& missing) {
  const std::vector<Votes> columns = votes_by_column(rows, separator, is_wanted.size(), missing);
  Votes wanted;
  Votes numeric;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].texts == 0) numeric.add(columns[i]);
    // A wanted column's few bad cells are to be named as the fault, and not its mark.
    if (is_wanted[i] && columns[i].texts <= columns[i].count()) wanted.add(columns[i]);
  }
  const Votes& votes = wanted.count() > 0 ? wanted : numeric;
  return {votes.commas > votes.points ? ',' : '.', votes.count() == 0};
}

}  // namespace bellfit::table
