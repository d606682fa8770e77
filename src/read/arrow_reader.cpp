#include "read/arrow_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "bellfit/errors.hpp"
#include "device/parallel.hpp"
#include "read/join_pieces.hpp"
#include "read/row_splitter.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit {
namespace table {
namespace {

/// About as many as a piece of text has, whose columns stay in a core's cache.
constexpr std::int64_t kRowsInPiece = 8192;
constexpr std::int64_t kMostCellsInBlock = 1 << 22;

/// pyarrow puts the class of an error before its message, and a Python traceback behind it.
std::string failure_of(ArrowArrayStream& stream) {
  const char* const said = stream.get_last_error(&stream);
  std::string_view message = said != nullptr ? said : "its stream has failed";
  if (constexpr std::string_view kClass = "Invalid: "; message.starts_with(kClass))
    message.remove_prefix(kClass.size());
  return std::string(message.substr(0, message.find(". Detail: Python exception")));
}

class StreamTable final : public ArrowTable {
 public:
  explicit StreamTable(ArrowArrayStream* stream) {
    static_cast<ArrowArrayStream&>(stream_) = std::exchange(*stream, {});
  }

  void describe(ArrowSchema* schema) override {
    if (unread().get_schema(&stream_, schema) != 0) throw InputError(failure_of(stream_));
  }
  void read(std::span<const std::size_t> /*columns*/, ArrowArrayStream* stream) override {
    *stream = std::exchange(unread(), {});
  }

 private:
  ArrowArrayStream& unread() {
    if (stream_.release == nullptr)
      throw InputError("the table's stream has been read already; make a new one");
    return stream_;
  }

  Released<ArrowArrayStream> stream_;
};

void append_quoted(std::string& line, std::string_view cell) {
  if (cell.find_first_of(",\"\r\n") == std::string_view::npos) return void(line += cell);
  line += '"';
  for (const char c : cell) line.append(c == '"' ? 2 : 1, c);
  line += '"';
}

}  // namespace

ArrowReader::ArrowReader(std::shared_ptr<ArrowTable> table, const std::string& path,
                         const TableDialect& dialect, int threads, Observer observer, bool keeps_rows)
    : table_(std::move(table)),
      label_(text::printable(path)),
      threads_(threads),
      observer_(std::move(observer)),
      keeps_rows_(keeps_rows) {
  table_->describe(&schema_);
  if (std::string_view(schema_.format) != "+s" || schema_.n_children == 0)
    throw InputError(label_ + " has no named columns; give a table, not one array");
  layout_.is_typed = true;
  layout_.path = path;
  for (const ArrowSchema* column : std::span(schema_.children, schema_.n_children)) {
    const bool has_name = column->name != nullptr && *column->name != 0;
    layout_.names.push_back(has_name ? column->name : default_column_name(layout_.names.size()));
  }
  for (const std::string& spelling : dialect.missing) layout_.missing.front().add(spelling);
  rows_above_ = table_->rows_above();
  if (rows_above_ > 1) observer_.note(fmt::format("{}: the data begin in row {}", label_, rows_above_ + 1));
}

void ArrowReader::check(int status) {
  if (status == 0) return;
  const std::string failure = failure_of(stream_);
  throw InputError(failure.starts_with(label_) ? failure : fmt::format("{}: {}", label_, failure));
}

void ArrowReader::open_stream(const Request& request) {
  keeps_rows_ |= request.keep_rows;
  std::set<std::size_t> used(request.numbers.begin(), request.numbers.end());
  used.insert(request.texts.begin(), request.texts.end());
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < layout_.names.size(); ++column) {
    const std::string_view objection = objection_to(*schema_.children[column]);
    if (used.contains(column) && !objection.empty() && !request.takes_any_type)
      throw InputError(
          fmt::format("{}: column {} {}", label_, text::excerpt(layout_.names[column]), objection));
    // Constants alone may be used, but they need a length.
    const bool is_wanted =
        used.contains(column) || keeps_rows_ || (columns.empty() && used.size() == used.count(kFileColumn));
    if (is_wanted && objection.empty()) columns.push_back(column);
  }
  table_->read(columns, &stream_);
  check(stream_.get_schema(&stream_, &streamed_schema_));
  const bool has_all = streamed_schema_.n_children == schema_.n_children;
  if (!has_all && streamed_schema_.n_children != std::ssize(columns))
    throw InputError(label_ + ": its stream has other columns than were asked for");
  child_of_column_.assign(layout_.names.size(), -1);
  for (std::size_t place = 0; place < (has_all ? layout_.names.size() : columns.size()); ++place) {
    if (objection_to(*streamed_schema_.children[place]).empty())
      child_of_column_[has_all ? place : columns[place]] = static_cast<std::int64_t>(place);
  }
}

bool ArrowReader::next_batch() {
  rows_before_batch_ += batch_.length;
  batch_.reset();
  end_row_ = 0;
  observer_.checkpoint();
  check(stream_.get_next(&stream_, &batch_));
  has_ended_ = batch_.release == nullptr;
  return !has_ended_;
}

std::span<const Piece> ArrowReader::next_pieces(const Request& request) {
  if (stream_.release == nullptr) open_stream(request);
  while (has_ended_ || end_row_ == batch_.length) {
    if (has_ended_ || !next_batch()) return {};
  }
  first_row_ = end_row_;
  end_row_ = std::min(batch_.length,
                      first_row_ + std::max<std::int64_t>(
                                       kMostCellsInBlock / std::max<std::int64_t>(batch_.n_children, 1), 1));
  pieces_.resize((end_row_ - first_row_ + kRowsInPiece - 1) / kRowsInPiece);
  device::parallel_ranges(end_row_ - first_row_, kRowsInPiece, threads_,
                          [&](std::size_t begin, std::size_t end) {
                            Piece& piece = pieces_[begin / kRowsInPiece];
                            piece.row_starts.resize(end - begin);
                            std::iota(piece.row_starts.begin(), piece.row_starts.end(), begin);
                            convert(request, piece);
                          });
  observer_.progress("rows", rows_before_batch_ + end_row_, table_->rows());
  return pieces_;
}

std::optional<ArrowColumn> ArrowReader::column_at(std::size_t column) const {
  const std::int64_t child = child_of_column_[column];
  if (child < 0) return std::nullopt;
  return ArrowColumn(*streamed_schema_.children[child], *batch_.children[child], batch_.offset + first_row_);
}

/// FITS pads its texts with spaces.
std::string_view ArrowReader::text_at(const ArrowColumn& column, std::size_t offset,
                                      std::string& scratch) const {
  const std::string_view text = without_padding(column.text(static_cast<std::int64_t>(offset), scratch));
  const MissingSpellings& missing = layout_.missing.front();
  return !missing.empty() && missing.has(text, '.') ? "" : text;
}

void ArrowReader::convert(const Request& request, Piece& piece) const {
  piece.numbers.resize(request.numbers.size());
  for (std::size_t slot = 0; slot < request.numbers.size(); ++slot) {
    piece.numbers[slot].resize(piece.rows());
    convert_numbers(request.numbers[slot], piece.row_starts.front(), piece.numbers[slot]);
    if (std::ranges::count(request.may_be_infinite, slot) == 0)
      refuse_infinities(request.numbers[slot], piece.row_starts.front(), piece.numbers[slot]);
  }
  piece.texts.assign(request.texts.size(), {});
  std::string scratch;
  for (std::size_t slot = 0; slot < request.texts.size(); ++slot) {
    const bool is_path = request.texts[slot] == kFileColumn;
    const std::optional<ArrowColumn> column = is_path ? std::nullopt : column_at(request.texts[slot]);
    for (const std::size_t offset : piece.row_starts)
      piece.texts[slot].push_back(column    ? text_at(*column, offset, scratch)
                                  : is_path ? std::string_view(layout_.path)
                                            : "");
  }
}

void ArrowReader::convert_numbers(std::size_t column, std::size_t first, std::span<double> numbers) const {
  const std::optional<ArrowColumn> cells = column_at(column);
  if (!cells)
    throw InputError(fmt::format("{}: column {} has another type than its table says", label_,
                                 text::excerpt(layout_.names[column])));
  const MissingSpellings& missing = layout_.missing.front();
  std::string scratch;
  if (cells->has_numbers()) {
    cells->read_numbers(static_cast<std::int64_t>(first), numbers);
    for (std::size_t i = 0; i < numbers.size() && !missing.empty(); ++i) {
      // The float nearest to -99.9 is not the double nearest to it.
      if (cells->is_narrow() ? text_at(*cells, first + i, scratch).empty()
                             : missing.has_number(numbers[i], '.'))
        numbers[i] = NAN;
    }
    return;
  }
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::string_view cell = text_at(*cells, first + i, scratch);
    std::optional<double> number = cell_number(cell, '.');
    if (!number) number = is_missing(cell) ? NAN : text::to_infinity(cell);
    if (!number) refuse_cell(column, first + i, cell);
    numbers[i] = *number;
  }
}

void ArrowReader::refuse_infinities(std::size_t column, std::size_t first, std::span<double> numbers) const {
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!std::isinf(numbers[i])) continue;
    const std::string_view cell = numbers[i] > 0 ? "inf" : "-inf";
    if (!layout_.missing.front().has(cell, '.')) refuse_cell(column, first + i, cell);
    numbers[i] = NAN;
  }
}

void ArrowReader::refuse_cell(std::size_t column, std::size_t offset, std::string_view cell) const {
  throw InputError(
      fmt::format("{}, column {}: {} is no finite number. Correct the cell, or name it with --missing",
                  locate(offset), text::excerpt(layout_.names[column]), text::excerpt(cell)));
}

std::string ArrowReader::locate(std::size_t offset) const {
  return fmt::format("{}, row {}", label_, rows_above_ + rows_before_batch_ + first_row_ + offset + 1);
}

std::vector<std::string> ArrowReader::cells_at(std::size_t offset) const {
  std::vector<std::string> cells(layout_.names.size());
  std::string scratch;
  for (std::size_t place = 0; place < cells.size(); ++place) {
    if (const auto column = column_at(place))
      cells[place] = column->text(static_cast<std::int64_t>(offset), scratch);
  }
  return cells;
}

/// As CSV, which is the form in which writers copy rows.
RowTexts ArrowReader::spell_rows() const {
  std::vector<std::optional<ArrowColumn>> columns;
  while (columns.size() < layout_.names.size()) columns.push_back(column_at(columns.size()));
  RowTexts rows{{.raw_text = true}, nullptr, 0, std::vector<std::uint32_t>(end_row_ - first_row_)};
  std::vector<std::string> lines(pieces_.size());
  device::parallel_for(pieces_.size(), threads_, [&](std::size_t i) {
    std::string scratch;
    for (const std::uint32_t offset : pieces_[i].row_starts) {
      rows.starts[offset] = lines[i].size();
      for (const auto& column : columns) {
        append_quoted(lines[i], column ? column->text(offset, scratch) : "");
        lines[i] += ',';
      }
      lines[i].back() = '\n';
    }
  });
  for (const std::string& own : lines) rows.size += own.size();
  if (rows.size > UINT32_MAX)
    throw InputError(label_ + " has rows too long to copy; leave out its columns of long texts");
  rows.bytes.reset(new char[rows.size + kTextPadding]());
  for (std::size_t i = 0, done = 0; i < lines.size(); done += lines[i++].size()) {
    lines[i].copy(rows.bytes.get() + done, lines[i].size());
    for (const std::uint32_t offset : pieces_[i].row_starts) rows.starts[offset] += done;
  }
  return rows;
}

Block ArrowReader::join_pieces(const Request& request) const {
  Block block = table::join_pieces(pieces_, "", {}, {request.numbers, request.texts}, threads_);
  if (request.keep_rows) block.source = spell_rows();
  return block;
}

}  // namespace table

std::shared_ptr<ArrowTable> table_of_stream(ArrowArrayStream* stream) {
  return std::make_shared<table::StreamTable>(stream);
}

}  // namespace bellfit
