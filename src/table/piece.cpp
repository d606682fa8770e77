#include "table/piece.hpp"

#include <algorithm>
#include <limits>

#include "table/plain_decimal.hpp"
#include "table/row_splitter.hpp"

namespace bellfit::table {
namespace {

Fault fault_of(RowSplitter::Outcome outcome) {
  if (outcome == RowSplitter::Outcome::kOpenQuote) return {Fault::Kind::kOpenQuote};
  if (outcome == RowSplitter::Outcome::kTextAfterQuote) return {Fault::Kind::kTextAfterQuote};
  return {Fault::Kind::kTooManyCells};
}

class PieceParser {
 public:
  PieceParser(std::string_view text, const Layout& layout, const Request& request, Piece& piece)
      : text_(text.data()),
        text_end_(text.data() + text.size()),
        layout_(layout),
        request_(request),
        piece_(piece),
        cells_(layout.syntax.separator) {}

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
      piece_.comments.add(piece_.end);
      return find_line_end(line);
    }
    if (const auto outcome = cells_.split(line, text_end_); outcome != RowSplitter::Outcome::kRow) {
      piece_.fault = fault_of(outcome);
      return line;
    }
    if (!cells_.is_blank()) take_cells();
    piece_.lines += cells_.inner_line_ends();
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
    if (cells_.size() == layout_.names.size()) {
      take_row();
    } else if (cells_.size() == 1) {
      piece_.remarks.add(piece_.end);
    } else {
      piece_.fault = Fault{Fault::Kind::kWrongWidth};
    }
  }

  void take_row() {
    for (const std::size_t column : request_.numbers) number_cells_.push_back(cells_[column]);
    for (std::size_t i = 0; i < request_.texts.size(); ++i) {
      piece_.texts[i].push_back(cell_text(cells_[request_.texts[i]], layout_.syntax, scratch_));
    }
    piece_.row_starts.push_back(piece_.end);
  }

  [[gnu::noinline]] void convert_column(std::size_t slot, std::size_t first_row) {
    const std::size_t stride = request_.numbers.size();
    const bool may_be_plain = !layout_.point_is_doubtful;
    const char decimal = layout_.syntax.decimal;
    std::vector<double>& values = piece_.numbers[slot];
    values.resize(piece_.rows());
    for (std::size_t row = first_row, at = slot; row < values.size(); ++row, at += stride) {
      const std::string_view cell = number_cells_[at];
      if (may_be_plain && read_plain_decimal(without_padding(cell), decimal, values[row])) continue;
      if (!convert_any(cell, values[row])) return stop_at(row, request_.numbers[slot]);
    }
  }

  /// Drops the rows from here on, so that the fault that remains is the first in the file.
  void stop_at(std::size_t row, std::size_t column) {
    piece_.fault = Fault{Fault::Kind::kNoNumber, column};
    piece_.end = piece_.row_starts[row];
    piece_.row_starts.resize(row);
  }

  [[gnu::noinline]] bool convert_any(std::string_view cell, double& value) {
    const std::string_view text = without_padding(cell_text(cell, layout_.syntax, scratch_));
    if (layout_.point_is_doubtful && could_be_thousands(text, '.')) return false;
    const std::optional<double> number = cell_number(text, layout_.syntax.decimal);
    value = number.value_or(std::numeric_limits<double>::quiet_NaN());
    return number || is_missing(text);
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
  piece.comments = piece.marked_rows = piece.remarks = {};
  piece.fault.reset();
  PieceParser(text, layout, request, piece).parse(limit);
}

}  // namespace bellfit::table
