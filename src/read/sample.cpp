#include "read/sample.hpp"

#include <algorithm>
#include <map>

#include "read/row_splitter.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

// Enough to outnumber any titles. A wide table says as much in fewer rows.
constexpr std::size_t kMostRows = 200;
constexpr std::size_t kFewestRows = 20;
constexpr std::size_t kEnoughNumbers = 1000;
constexpr std::size_t kMostCommentsKept = 1000;
constexpr std::size_t kMostCells = 40 * kMaxTableColumns;

CellKind kind_of(std::string_view text, const Hints& hints) {
  if (spells_number(text, '.') || spells_number(text, ',')) return CellKind::kNumber;
  return is_missing(text) || hints.missing.has(text, '.') ? CellKind::kMissing : CellKind::kText;
}

void describe_cells(const RowSplitter& cells, const Hints& hints, SampleRow& row) {
  std::string scratch;
  row.wanted_places.assign(hints.wanted_names.size(), SampleRow::kNowhere);
  bool only_dashes = true;
  bool has_long_dash = false;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string_view text = without_padding(cell_text(cells[i], {}, scratch));
    row.cells.push_back(kind_of(text, hints));
    only_dashes = only_dashes && text.find_first_not_of("-=+| ") == std::string_view::npos;
    // In a row, people write - and -- for a missing value.
    has_long_dash = has_long_dash || text.size() > 2 || text.starts_with('=');
    for (std::size_t name = 0; name < hints.wanted_names.size(); ++name) {
      if (row.wanted_places[name] != SampleRow::kNowhere ||
          !text::equal_ignoring_case(text, hints.wanted_names[name]))
        continue;
      row.wanted_places[name] = static_cast<int>(i);
      ++row.wanted_names;
    }
  }
  row.is_rule = only_dashes && (has_long_dash || row.is_comment);
  row.first_cell = without_padding(cells[0]);
  row.ends_empty = without_padding(cells[cells.size() - 1]).empty();
}

void collect_rows(std::string_view head, const Hints& hints, Sample& sample) {
  const char* const end = head.data() + head.size();
  RowSplitter cells(sample.separator);
  std::size_t plain_rows = 0;
  std::size_t numbers = 0;
  std::size_t all_cells = 0;
  int paragraph = 0;
  const auto has_enough = [&] {
    return plain_rows == kMostRows || (plain_rows >= kFewestRows && numbers >= kEnoughNumbers) ||
           all_cells > kMostCells;
  };
  for (const char* at = head.data(); at < end && !has_enough();) {
    SampleRow row;
    while (*at == ' ') ++at;
    row.is_comment = is_marked_as_comment(at);
    while (row.is_comment && *at == '#') ++at;
    row.begin = at;
    const char* const next_line = after_line_end(find_line_end(at), end);
    const bool is_row = cells.split(at, row.is_comment ? next_line : end) == RowSplitter::Outcome::kRow;
    row.next = at = is_row ? after_line_end(at + cells.text().size(), end) : next_line;
    if (!is_row && !row.is_comment) {
      if (sample.unreadable == nullptr) sample.unreadable = row.begin;
      ++plain_rows;
    }
    if (is_row && cells.is_blank()) ++paragraph;
    if (!is_row || cells.is_blank()) continue;
    if (row.is_comment && sample.rows.size() >= kMostCommentsKept && sample.rows.back().is_comment) {
      sample.rows.pop_back();  // of a long preamble, the end may still be the header
    }
    row.paragraph = paragraph;
    describe_cells(cells, hints, row);
    if (!row.is_comment) {
      ++plain_rows;
      numbers += row.count(CellKind::kNumber);
      all_cells += row.width();
    }
    sample.rows.push_back(std::move(row));
  }
}

/// Rows with numbers count most, since titles may outnumber a few rows of data. Later rows win a tie.
std::size_t usual_width(const Sample& sample) {
  const std::size_t narrowest = sample.separator == kNoSeparator ? 1 : 2;
  std::map<std::size_t, std::size_t> votes;
  std::size_t best = 0;
  for (const SampleRow& row : sample.rows) {
    if (row.is_comment || row.width() < narrowest) continue;
    votes[row.width()] += row.count(CellKind::kNumber) > 0 ? 4 : 1;
    if (votes[row.width()] >= votes[best]) best = row.width();
  }
  return best;
}

std::vector<bool> numeric_columns(const Sample& sample) {
  std::vector<std::size_t> numbers(sample.width);
  std::vector<std::size_t> texts(sample.width);
  for (const SampleRow& row : sample.rows) {
    if (row.is_comment || row.is_rule || !sample.has_usual_width(row)) continue;
    for (std::size_t i = 0; i < sample.width; ++i) {
      numbers[i] += row.cells[i] == CellKind::kNumber ? 1 : 0;
      // Texts above the first number are the column's titles, name and unit.
      texts[i] += row.cells[i] == CellKind::kText && numbers[i] > 0 ? 1 : 0;
    }
  }
  std::vector<bool> is_numeric(sample.width);
  for (std::size_t i = 0; i < sample.width; ++i) is_numeric[i] = numbers[i] > 0 && numbers[i] >= texts[i];
  return is_numeric;
}

}  // namespace

std::size_t SampleRow::count(CellKind kind) const { return std::ranges::count(cells, kind); }

Sample::Sample(std::string_view head, char separator_to_try, const Hints& hints)
    : separator(separator_to_try) {
  collect_rows(head, hints, *this);
  width = usual_width(*this);
  is_numeric = numeric_columns(*this);
}

std::vector<std::string> Sample::texts_of(const SampleRow& row) const {
  RowSplitter cells(separator);
  std::vector<std::string> texts;
  std::string scratch;
  if (cells.split(row.begin, row.next) != RowSplitter::Outcome::kRow) return texts;
  for (std::size_t i = 0; i < cells.size(); ++i)
    texts.emplace_back(without_padding(cell_text(cells[i], {}, scratch)));
  return texts;
}

std::size_t Sample::in_numeric_columns(const SampleRow& row, CellKind kind) const {
  std::size_t count = 0;
  for (std::size_t i = 0; i < std::min(width, row.width()); ++i) {
    count += is_numeric[i] && row.cells[i] == kind ? 1 : 0;
  }
  return count;
}

bool Sample::looks_like_data(const SampleRow& row) const {
  return !row.is_comment && has_usual_width(row) &&
         in_numeric_columns(row, CellKind::kNumber) > in_numeric_columns(row, CellKind::kText);
}

}  // namespace bellfit::table
