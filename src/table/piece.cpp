#include "table/piece.hpp"

#include <charconv>
#include <cmath>
#include <limits>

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

  void parse(std::size_t limit) {
    while (piece_.end < limit) {
      const char* const line_end = take_line(text_ + piece_.end);
      if (piece_.fault) return;
      ++piece_.lines;
      piece_.end = after_line_end(line_end, text_end_) - text_;
    }
  }

 private:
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
    if (cells_.may_have_quotes()) piece_.lines += count_line_ends(cells_.text());
    return line + cells_.text().size();
  }

  bool is_comment(const char* line) {
    const char* mark = line;
    while (*mark == ' ') ++mark;
    if (*mark != '#') return false;
    if (!layout_.first_column_is_text || mark[1] == ' ') return true;
    const auto outcome = cells_.split(line, after_line_end(find_line_end(line), text_end_));
    return outcome != RowSplitter::Outcome::kRow || cells_.size() != layout_.names.size();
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
    for (std::size_t i = 0; i < request_.numbers.size(); ++i) {
      double value = 0;
      if (!convert(cells_[request_.numbers[i]], value)) {
        piece_.fault = Fault{Fault::Kind::kNoNumber, request_.numbers[i]};
        return;
      }
      piece_.numbers[i].push_back(value);
    }
    for (std::size_t i = 0; i < request_.texts.size(); ++i) {
      piece_.texts[i].push_back(cell_text(cells_[request_.texts[i]], layout_.syntax, scratch_));
    }
    piece_.row_starts.push_back(piece_.end);
  }

  bool convert(std::string_view cell, double& value) {
    if (layout_.syntax.decimal == '.') {
      cell = without_padding(cell);
      const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
      if (error == std::errc() && end == cell.data() + cell.size() && std::isfinite(value)) return true;
    }
    const std::string_view text = cell_text(cell, layout_.syntax, scratch_);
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
  piece.comments = piece.remarks = {};
  piece.fault.reset();
  PieceParser(text, layout, request, piece).parse(limit);
}

}  // namespace bellfit::table
