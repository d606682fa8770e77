#include "read/text_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "device/parallel.hpp"
#include "read/faults.hpp"
#include "read/join_pieces.hpp"
#include "read/row_splitter.hpp"
#include "text/messages.hpp"

namespace bellfit::table {
namespace {

/// Offsets of line starts about `step` apart, from `begin` to the end of the text, both included.
std::vector<std::size_t> spaced_line_starts(std::string_view text, std::size_t begin, std::size_t step) {
  std::vector<std::size_t> starts = {begin};
  while (starts.back() < text.size()) {
    const char* const near = text.data() + std::min(starts.back() + step, text.size()) - 1;
    starts.push_back(after_line_end(find_line_end(near), text.data() + text.size()) - text.data());
  }
  return starts;
}

}  // namespace

TextReader::TextReader(const std::string& path, const TableDialect& dialect, int threads,
                       const Observer& observer, const ReaderOptions& options)
    : threads_(threads),
      observer_(observer),
      piece_bytes_(options.piece_bytes),
      window_(path, dialect.table, options.block_bytes, threads),
      layout_(detect_layout(window_.lines(), window_.first_line(), dialect, options.wanted_names, label())),
      text_(window_.lines()),
      bytes_taken_(layout_.data_offset) {
  layout_.path = path;
  lines_taken_ = count_line_ends(text_.substr(0, bytes_taken_));
  for (const std::string& note : layout_.notes) observer_.note(note);
}

std::span<const Piece> TextReader::next_pieces(const Request& request) {
  const auto has_rows = [](const Piece& piece) { return piece.rows() > 0; };
  while (!window_.reaches_end() || bytes_taken_ < text_.size()) {
    parse_block(request);
    check_pieces();
    observer_.progress("bytes", window_.input().position(), window_.input().size());
    if (std::ranges::any_of(pieces(), has_rows)) return pieces();
  }
  note_lines();
  piece_count_ = 0;
  pieces_.clear();
  return {};
}

/// Whether a line start is a row start depends on all the quotes before it. Each piece bets that it is, and
/// the rare one that began inside a quoted cell is parsed again from where its predecessor ended.
void TextReader::parse_block(const Request& request) {
  if (piece_count_ > 0 || bytes_taken_ == text_.size()) {
    window_.advance(std::exchange(bytes_taken_, 0), std::exchange(lines_taken_, 0));
    text_ = window_.lines();
  }
  const std::vector<std::size_t> starts = spaced_line_starts(text_, bytes_taken_, piece_bytes_);
  const std::size_t count = starts.size() - 1;
  pieces_.resize(std::max(pieces_.size(), count));
  device::parallel_for(count, threads_, [&](std::size_t i) {
    parse_piece(text_, starts[i], starts[i + 1], layout_, request, pieces_[i]);
  });
  for (piece_count_ = 0; piece_count_ < count;) {
    Piece& piece = pieces_[piece_count_++];
    if (piece.begin != bytes_taken_)
      parse_piece(text_, bytes_taken_, starts[piece_count_], layout_, request, piece);
    bytes_taken_ = piece.end;
    lines_taken_ += piece.lines;
    if (piece.fault) break;
  }
}

void TextReader::check_pieces() {
  for (const Piece& piece : pieces()) {
    record(piece.comments, comments_);
    record(piece.marked_rows, marked_rows_);
    record(piece.swallowed_rows, swallowed_rows_);
    check_remarks(piece);
    if (!piece.fault) continue;
    const bool next_block_may_close_it =
        piece.fault->kind == Fault::Kind::kOpenQuote && !window_.reaches_end() && piece.end > 0;
    if (!next_block_may_close_it) fail(*piece.fault, piece.end);
  }
}

/// A line with no separator is a remark only if no row follows; otherwise it is a row that lost its cells.
void TextReader::check_remarks(const Piece& piece) {
  const bool after_remark = remarks_.count > 0;
  record(piece.remarks, remarks_);
  if (piece.rows() == 0 || remarks_.count == 0) return;
  if (after_remark || piece.remarks.first < piece.row_starts.back()) {
    throw InputError(fmt::format("{}, {} has 1 cell but the table has {}. Complete or remove the row",
                                 label(), remarks_.first, layout_.names.size()));
  }
}

void TextReader::record(const NotedLines& lines, Noted& all) const {
  if (all.count == 0 && lines.count > 0) {
    const char* const line = text_.data() + lines.first;
    all.first = fmt::format("line {}: {}", line_at(lines.first), text::excerpt({line, find_line_end(line)}));
  }
  all.count += lines.count;
}

void TextReader::note_lines() {
  const auto note = [&](std::string_view verb, const Noted& lines, std::string_view kind) {
    if (lines.count == 0) return;
    observer_.note(fmt::format("{}: {} {} {}, starting with {}", label(), verb,
                               text::counted(lines.count, "line"), kind, lines.first));
  };
  note("skipped", std::exchange(comments_, {}), "marked with # among the rows");
  note("kept", std::exchange(marked_rows_, {}),
       "whose first cell begins with # (a space after it makes a comment)");
  note("skipped", std::exchange(remarks_, {}), "with no separator below the table");
  if (const Noted rows = std::exchange(swallowed_rows_, {}); rows.count > 0) {
    observer_.note(fmt::format(
        "{}, {} opens a quote whose lines look like rows, but are read as one cell. If the quote is a stray "
        "one, remove it; {} like this",
        label(), rows.first, text::counted(rows.count, "cell")));
  }
}

Block TextReader::join_pieces(const Request& request) const {
  return table::join_pieces(pieces(), text_, layout_.syntax, request, threads_);
}

std::string TextReader::locate(std::size_t offset) const {
  return fmt::format("{}, line {}", label(), line_at(offset));
}

std::vector<std::string> TextReader::cells_at(std::size_t offset) const {
  RowSplitter cells(layout_.syntax);
  cells.split(text_.data() + offset, text_.data() + text_.size());
  std::vector<std::string> texts;
  std::string scratch;
  for (std::size_t i = 0; i < cells.size(); ++i)
    texts.emplace_back(cell_text(cells[i], layout_.syntax, scratch));
  return texts;
}

std::int64_t TextReader::line_at(std::size_t offset) const {
  return window_.first_line() + count_line_ends(text_.substr(0, offset));
}

void TextReader::fail(const Fault& fault, std::size_t offset) const {
  throw InputError(locate(offset) + describe_fault(fault, text_.substr(offset), layout_));
}

}  // namespace bellfit::table
