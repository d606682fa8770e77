#include "read/piece.hpp"

#include <algorithm>
#include <limits>

#include "read/catalogue_headers.hpp"
#include "read/plain_decimal.hpp"
#include "read/row_splitter.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

Fault fault_of(RowSplitter::Outcome outcome) {
  if (outcome == RowSplitter::Outcome::kOpenQuote) return {Fault::Kind::kOpenQuote};
  if (outcome == RowSplitter::Outcome::kTextAfterQuote) return {Fault::Kind::kTextAfterQuote};
  if (outcome == RowSplitter::Outcome::kMisaligned) return {Fault::Kind::kMisaligned};
  return {Fault::Kind::kTooManyCells};
}

/// The cells that a line would have if quotes meant nothing.
std::size_t count_bare_cells(std::string_view line, char separator) {
  if (separator != kRunsOfSpaces) return 1 + std::ranges::count(line, separator);
  std::size_t words = 0;
  for (std::size_t i = 0; i < line.size(); ++i)
    words += !is_padding(line[i]) && (i == 0 || is_padding(line[i - 1])) ? 1 : 0;
  return words;
}

/// Two stray quotes make one cell of all the rows between them. A true cell of several lines leaves at most
/// one line with enough cells for a row.
bool swallows_rows(std::string_view row, const Layout& layout) {
  std::size_t whole_rows = 0;
  for (const char* at = row.data(); at < row.data() + row.size(); at = find_line_end(at) + 1)
    whole_rows += count_bare_cells({at, find_line_end(at)}, layout.syntax.separator) >= layout.names.size();
  return whole_rows > 1;
}

/// Whether a # line puts the names of a # header in other places, as in two files that were joined with
/// `cat`.
bool moves_columns(std::string_view line, const Layout& layout) {
  const std::vector<std::string>& names = layout.names;
  const auto is_elsewhere = [&](std::string_view name, std::size_t place) {
    return std::ranges::count(names, name) > 0 && (place >= names.size() || names[place] != name);
  };
  if (const auto numbered = read_numbered_line(line))
    return is_elsewhere(numbered->name, numbered->number - 1);
  RowSplitter cells(layout.syntax);
  const char* const end = line.data() + line.size();
  if (cells.split(line.data() + std::min(line.find_first_not_of("# "), line.size()), end + 1) !=
      RowSplitter::Outcome::kRow)
    return false;
  std::vector<std::string_view> found;
  for (std::size_t i = 0; i < cells.size(); ++i) found.push_back(without_padding(cells[i]));
  return !std::ranges::equal(found, names) &&
         std::is_permutation(found.begin(), found.end(), names.begin(), names.end());
}

class PieceParser {
 public:
  PieceParser(std::string_view text, const Layout& layout, const Request& request, Piece& piece)
      : text_(text.data()),
        text_end_(text.data() + text.size()),
        layout_(layout),
        request_(request),
        piece_(piece),
        cells_(layout.syntax) {}

  /// Converting a column in a loop of its own lets the processor work on several numbers at once.
  void parse(std::size_t limit) {
    while (piece_.end < limit && !piece_.fault) {
      const std::size_t stop = std::min(limit, piece_.end + kBytesPerBatch);
      const std::size_t first_row = piece_.rows();
      number_cells_.clear();
      take_lines(stop);
      for (std::size_t slot = 0; slot < request_.numbers.size(); ++slot) convert_column(slot, first_row);
    }
  }

 private:
  static constexpr std::size_t kBytesPerBatch = 8192;  // stays in the fastest cache
  static constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

  void take_lines(std::size_t limit) {
    while (piece_.end < limit) {
      const char* const line_end = take_line(text_ + piece_.end);
      if (piece_.fault) return;
      ++piece_.lines;
      piece_.end = after_line_end(line_end, text_end_) - text_;
    }
  }

  /// Returns the end of the line, or of the last one if quoted cells span several.
  const char* take_line(const char* line) {
    if (is_comment(line)) {
      if (layout_.has_comment_header && moves_columns({line, find_line_end(line)}, layout_))
        piece_.fault = Fault{Fault::Kind::kSecondHeader};
      piece_.comments.add(piece_.end);
      return find_line_end(line);
    }
    if (const auto outcome = cells_.split(line, text_end_); outcome != RowSplitter::Outcome::kRow) {
      piece_.fault = fault_of(outcome);
      return line;
    }
    if (!cells_.is_blank()) take_cells();
    if (cells_.inner_line_ends() > 0) {
      piece_.lines += cells_.inner_line_ends();
      if (swallows_rows(cells_.text(), layout_)) piece_.swallowed_rows.add(piece_.end);
    }
    return line + cells_.text().size();
  }

  bool is_comment(const char* line) {
    if ((*line != '#' && *line != ' ') || !is_marked_as_comment(line)) return false;
    if (!layout_.first_column_is_text || std::find(line, text_end_, '#')[1] == ' ') return true;
    const auto outcome = cells_.split(line, after_line_end(find_line_end(line), text_end_));
    if (outcome != RowSplitter::Outcome::kRow || cells_.size() != layout_.names.size()) return true;
    piece_.marked_rows.add(piece_.end);
    return false;
  }

  void take_cells() {
    if (cells_.size() != layout_.names.size()) {
      if (cells_.size() == 1 && layout_.syntax.cell_ends.empty()) return piece_.remarks.add(piece_.end);
      piece_.fault = Fault{Fault::Kind::kWrongWidth};
    } else if (layout_.rows_end_with_separator && !without_padding(cells_[cells_.size() - 1]).empty()) {
      piece_.fault = Fault{Fault::Kind::kUnnamedCell};
    } else {
      take_row();
    }
  }

  void take_row() {
    for (const std::size_t column : request_.numbers) number_cells_.push_back(cells_[column]);
    for (std::size_t i = 0; i < request_.texts.size(); ++i)
      piece_.texts[i].push_back(text_in(request_.texts[i]));
    piece_.row_starts.push_back(piece_.end);
  }

  std::string_view text_in(std::size_t column) {
    if (column == kFileColumn) return layout_.path;
    const std::string_view text = cell_text(cells_[column], layout_.syntax, scratch_);
    const MissingSpellings& missing = layout_.missing_in(column);
    return !missing.empty() && missing.has(text, layout_.syntax.decimal) ? "" : text;
  }

  [[gnu::noinline]] void convert_column(std::size_t slot, std::size_t first_row) {
    const std::size_t stride = request_.numbers.size();
    const bool may_be_plain = !layout_.point_is_doubtful;
    const char decimal = layout_.syntax.decimal;
    std::vector<double>& values = piece_.numbers[slot];
    const MissingSpellings& missing = layout_.missing_in(request_.numbers[slot]);
    values.resize(piece_.rows());
    for (std::size_t row = first_row, at = slot; row < values.size(); ++row, at += stride) {
      const std::string_view cell = number_cells_[at];
      if (may_be_plain && read_plain_decimal(without_padding(cell), decimal, values[row])) continue;
      if (!convert_any(cell, missing, values[row]) && !convert_infinity(cell, slot, values[row]))
        return stop_at(row, request_.numbers[slot]);
    }
    if (missing.empty()) return;
    for (double& value : std::span(values).subspan(first_row))
      value = missing.has_number(value, decimal) ? kMissing : value;
  }

  /// Drops the rows from here on, so that the fault that remains is the first in the file.
  void stop_at(std::size_t row, std::size_t column) {
    piece_.fault = Fault{Fault::Kind::kNoNumber, column};
    piece_.end = piece_.row_starts[row];
    piece_.row_starts.resize(row);
  }

  [[gnu::noinline]] bool convert_any(std::string_view cell, const MissingSpellings& missing, double& value) {
    const std::string_view text = without_padding(cell_text(cell, layout_.syntax, scratch_));
    value = kMissing;
    if (!missing.empty() && missing.has(text, layout_.syntax.decimal)) return true;
    if (layout_.point_is_doubtful && could_be_thousands(text, '.')) return false;
    const std::optional<double> number = cell_number(text, layout_.syntax.decimal);
    if (number) value = *number;
    return number || is_missing(text);
  }

  [[gnu::noinline]] bool convert_infinity(std::string_view cell, std::size_t slot, double& value) {
    const std::optional<double> infinity = text::to_infinity(cell_text(cell, layout_.syntax, scratch_));
    value = infinity.value_or(kMissing);
    return infinity && std::ranges::count(request_.may_be_infinite, slot) > 0;
  }

  const char* text_;
  const char* text_end_;
  const Layout& layout_;
  const Request& request_;
  Piece& piece_;
  RowSplitter cells_;
  std::vector<std::string_view> number_cells_;  ///< of the rows that are not yet converted
  std::string scratch_;
};

}  // namespace

void parse_piece(std::string_view text, std::size_t begin, std::size_t limit, const Layout& layout,
                 const Request& request, Piece& piece) {
  piece.begin = piece.end = begin;
  piece.lines = 0;
  piece.row_starts.clear();
  piece.numbers.resize(request.numbers.size());
  for (std::vector<double>& column : piece.numbers) column.clear();
  piece.texts.resize(request.texts.size());
  const TextColumn no_texts;
  for (TextColumn& column : piece.texts) column = no_texts;  // a copy keeps the capacity
  piece.comments = piece.marked_rows = piece.remarks = piece.swallowed_rows = {};
  piece.fault.reset();
  PieceParser(text, layout, request, piece).parse(limit);
}

}  // namespace bellfit::table
