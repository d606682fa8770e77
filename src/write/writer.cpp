#include "write/writer.hpp"

#include <algorithm>
#include <stdexcept>

#include "bellfit/sources.hpp"
#include "device/parallel.hpp"

namespace bellfit::table {
namespace {

/// The header as one row of text columns.
class HeaderRow {
 public:
  explicit HeaderRow(std::span<const std::string> names) : positions_(names.size()) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      names_.push_back(names[i]);
      positions_[i] = static_cast<std::int64_t>(i);
      columns_.emplace_back(Texts{&names_, std::span(&positions_[i], 1)});
    }
  }
  RowRange range() const { return {columns_, 0, 1}; }

 private:
  TextColumn names_;
  std::vector<std::int64_t> positions_;
  std::vector<Cells> columns_;
};

std::size_t rows_in(const Numbers& numbers) { return numbers.values.size(); }
std::size_t rows_in(const Texts& texts) {
  return texts.index.empty() ? texts.texts->size() : texts.index.size();
}
std::size_t rows_in(const Copied& copied) {
  return copied.index.empty() ? copied.block->source.starts.size() : copied.index.size();
}

}  // namespace

Writer::Writer(const OutputOptions& options, std::vector<std::string> names, int threads,
               OnClosedPipe on_closed_pipe)
    : file_(options.path, on_closed_pipe),
      names_(std::move(names)),
      threads_(threads),
      is_for_person_(file_.is_terminal() && !options.ignore_terminal),
      format_(options.format.value_or(is_for_person_ ? Format::kTable : Format::kCsv)),
      csv_style_{!options.raw_text, is_for_person_},
      aligned_(names_.size()) {
  if (names_.empty()) throw std::invalid_argument("Writer: a table needs a column");
  if (is_parquet_output(options.path)) parquet_.emplace(names_);
  if (format_ != Format::kTable) return;
  measure_aligned(aligned_, HeaderRow(names_).range());
  for (AlignedColumn& column : aligned_) column.has_text = false;  // a name is set as its cells are
}

void Writer::write(std::int64_t rows, std::span<const Cells> columns) {
  if (rows == 0) return;
  const auto count = static_cast<std::size_t>(rows);
  check_shape(count, columns);
  if (parquet_) return file_.write(parquet_->add({columns, 0, count}));
  // Later batches can only widen the columns, since holding rows back would take unbounded memory.
  if (format_ == Format::kTable) measure_aligned(aligned_, {columns, 0, count});
  start();
  write_in_order(count, columns);
}

void Writer::close() {
  if (std::exchange(is_closed_, true)) return;
  parquet_ ? file_.write(parquet_->finish()) : start();
  if (format_ == Format::kJson && !parquet_) file_.write(has_rows_ ? "\n]\n" : "]\n");
  file_.close();
}

void Writer::finish() {
  close();
  file_.commit();
}

void Writer::check_shape(std::size_t rows, std::span<const Cells> columns) const {
  std::size_t width = 0;
  for (const Cells& cells : columns) {
    const auto* copied = std::get_if<Copied>(&cells);
    width += copied != nullptr ? copied->columns.size() : 1;
    if (std::visit([](const auto& kind) { return rows_in(kind); }, cells) < rows) {
      throw std::invalid_argument("Writer::write: a column has too few rows");
    }
  }
  if (width != names_.size())
    throw std::invalid_argument("Writer::write: the columns do not match the names");
}

void Writer::start() {
  if (std::exchange(started_, true)) return;
  if (format_ == Format::kJson) return file_.write("[");
  std::string header;
  append(header, HeaderRow(names_).range());
  file_.write(header);
}

/// In each round one thread writes the slices of the round before, while the others format the next ones.
/// Taking turns slice by slice would stall all threads whenever another program holds up one.
void Writer::write_in_order(std::size_t rows, std::span<const Cells> columns) {
  constexpr std::size_t kCellsPerSlice = 8192;
  constexpr std::size_t kSlicesPerRound = 64;
  const std::size_t step = std::max<std::size_t>(kCellsPerSlice / names_.size(), 1);
  std::size_t waiting = 0;
  for (std::size_t first = 0; first < rows; first += step * kSlicesPerRound) {
    const std::size_t slices = std::min((rows - first + step - 1) / step, kSlicesPerRound);
    formatting_.resize(std::max(formatting_.size(), slices));
    device::parallel_for(1 + slices, rows > step ? threads_ : 1, [&](std::size_t job) {
      if (job == 0) return write_formatted(waiting);
      const std::size_t begin = first + (job - 1) * step;
      std::string text = std::move(formatting_[job - 1]);  // its neighbours share a cache line
      text.clear();
      append(text, {columns, begin, std::min(rows, begin + step)});
      formatting_[job - 1] = std::move(text);
    });
    formatted_.swap(formatting_);
    waiting = slices;
  }
  write_formatted(waiting);
}

void Writer::write_formatted(std::size_t slices) {
  for (const std::string_view text : std::span(formatted_).first(slices)) {
    const bool opens_array = !std::exchange(has_rows_, true) && format_ == Format::kJson;
    file_.write(text.substr(opens_array ? 1 : 0));
  }
}

void Writer::append(std::string& out, const RowRange& rows) const {
  switch (format_) {
    case Format::kCsv:
      return append_csv(out, rows, csv_style_);
    case Format::kTable:
      return append_aligned(out, rows, aligned_);
    case Format::kJson:
      return append_json(out, rows, names_);
  }
}

}  // namespace bellfit::table

void bellfit::write_table(const Results& table, const OutputOptions& output) {
  table::Writer writer(output, table.names(), /*threads=*/1);
  std::vector<table::Cells> cells;
  for (std::size_t column = 0; column < table.names().size(); ++column) {
    const TextColumn& texts = table.texts_at(column);
    cells.push_back(texts.size() > 0 ? table::Cells(table::Texts{&texts})
                                     : table::Numbers{table.numbers_at(column)});
  }
  writer.write(table.rows(), cells);
  writer.finish();
}
