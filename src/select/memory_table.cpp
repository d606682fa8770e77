// Columns in memory as a selection's source.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "bellfit/errors.hpp"
#include "device/cpu_threads.hpp"
#include "device/parallel.hpp"
#include "read/reader.hpp"
#include "select/selector.hpp"
#include "text/messages.hpp"

namespace bellfit {
namespace table {
namespace {

/// As many rows as a piece of a file has, whose columns stay in a core's cache.
constexpr std::size_t kRowsInBatch = 8192;
/// Enough to keep every thread busy between two looks for an interrupt.
constexpr std::size_t kBatchesInLot = 128;

using Doubles = std::span<const double>;
using Integers = std::span<const std::int64_t>;

std::size_t row_count(const ColumnCells& cells) {
  if (const auto* doubles = std::get_if<Doubles>(&cells)) return doubles->size();
  if (const auto* integers = std::get_if<Integers>(&cells)) return integers->size();
  return std::get<TextCells>(cells).index.size();
}

std::string_view text_at(const TextCells& cells, std::size_t row) {
  return cells.index[row] < 0 ? Spelling::kMissing : cells.texts[cells.index[row]];
}

class MemorySource final : public Source {
 public:
  explicit MemorySource(std::span<const TableColumn> table) : table_(table) {
    for (const TableColumn& column : table) layout_.names.push_back(column.name);
  }

  void read(Selector& selector, int threads, const Observer& observer) {
    const Request& request = selector.request();
    for (const auto* columns : {&request.numbers, &request.texts}) {
      for (const std::size_t column : *columns) cells_of(column);
    }
    if (cells_.empty() && !table_.empty()) cells_of(0);  // constants alone are used, but they need a length
    const std::size_t rows = cells_.empty() ? 0 : row_count(cells_.begin()->second);
    const std::size_t count = (rows + kRowsInBatch - 1) / kRowsInBatch;
    std::vector<Room> rooms(std::min(count, kBatchesInLot));
    for (std::size_t first = 0; first < count; first += kBatchesInLot) {
      observer.checkpoint();
      std::vector<Batch> batches(std::min(count - first, kBatchesInLot));
      device::parallel_for(batches.size(), threads,
                           [&](std::size_t i) { batches[i] = batch(first + i, rows, request, rooms[i]); });
      selector.add(batches);
    }
  }

  const std::vector<std::string>& names() const override { return layout_.names; }
  std::string label() const override { return "the table"; }
  std::optional<std::size_t> try_find(std::string_view name) const override {
    return try_find_column(name, layout_, label());
  }
  std::string describe_absent(std::string_view name) const override {
    return fmt::format("no column {}; the data have: {}", text::excerpt(name), fmt::join(names(), ", "));
  }
  std::string describe(std::size_t column) const override {
    return "column " + text::excerpt(names()[column]);
  }
  bool holds_doubles(std::size_t column) const override {
    return std::holds_alternative<Doubles>(cells_of(column));
  }
  std::string locate(const Batch& batch, std::size_t row) const override {
    return fmt::format("row {}", batch.number * kRowsInBatch + row);
  }
  std::optional<std::string> spelling_of(const Batch& /*batch*/, std::size_t /*row*/,
                                         std::size_t /*column*/) const override {
    return std::nullopt;
  }

 private:
  /// For the columns of a batch that are not stored in the form that is requested.
  struct Room {
    std::vector<std::vector<double>> numbers;
    std::vector<TextColumn> texts;
  };

  const ColumnCells& cells_of(std::size_t column) const {
    if (const auto known = cells_.find(column); known != cells_.end()) return known->second;
    ColumnCells cells = table_[column].fetch();
    if (!cells_.empty() && row_count(cells) != row_count(cells_.begin()->second)) {
      throw InputError(fmt::format("all columns must have the {} rows of the first, but {} has {}",
                                   row_count(cells_.begin()->second), describe(column), row_count(cells)));
    }
    if (const auto* own = std::get_if<TextCells>(&cells);
        own != nullptr && !own->index.empty() &&
        std::ranges::max(own->index) >= static_cast<std::int64_t>(own->texts.size()))
      throw InputError(fmt::format("{} has an index beyond its texts", describe(column)));
    return cells_[column] = std::move(cells);
  }

  Batch batch(std::size_t number, std::size_t all_rows, const Request& request, Room& room) const {
    const std::size_t first = number * kRowsInBatch;
    Batch batch{std::min(kRowsInBatch, all_rows - first), {}, {}, {.is_typed = true}, number};
    room.numbers.resize(request.numbers.size());
    room.texts.assign(request.texts.size(), {});
    for (std::size_t slot = 0; slot < request.numbers.size(); ++slot)
      batch.numbers.push_back(numbers(request.numbers[slot], first, batch.rows, room.numbers[slot]));
    for (std::size_t slot = 0; slot < request.texts.size(); ++slot) {
      spell(cells_.at(request.texts[slot]), first, batch.rows, room.texts[slot]);
      batch.texts.push_back(&room.texts[slot]);
    }
    return batch;
  }

  const double* numbers(std::size_t column, std::size_t first, std::size_t rows,
                        std::vector<double>& room) const {
    const ColumnCells& cells = cells_.at(column);
    if (const auto* doubles = std::get_if<Doubles>(&cells)) return doubles->data() + first;
    room.resize(rows);
    if (const auto* integers = std::get_if<Integers>(&cells)) {
      std::ranges::transform(integers->subspan(first, rows), room.begin(),
                             [](std::int64_t whole) { return static_cast<double>(whole); });
      return room.data();
    }
    for (std::size_t row = 0; row < rows; ++row) {
      const std::string_view cell = text_at(std::get<TextCells>(cells), first + row);
      const auto number = cell_number(cell, '.');
      if (!number && cell != Spelling::kMissing && !is_missing(cell)) {
        throw InputError(fmt::format("{} does not hold numbers: row {} is {}", describe(column), first + row,
                                     text::excerpt(cell)));
      }
      room[row] = number.value_or(math::kNaN);
    }
    return room.data();
  }

  static void spell(const ColumnCells& cells, std::size_t first, std::size_t rows, TextColumn& texts) {
    if (const auto* doubles = std::get_if<Doubles>(&cells)) {
      for (const double value : doubles->subspan(first, rows)) append_spelling(value, texts);
    } else if (const auto* integers = std::get_if<Integers>(&cells)) {
      for (const std::int64_t whole : integers->subspan(first, rows)) {
        const fmt::format_int digits(whole);
        texts.push_back({digits.data(), digits.size()});
      }
    } else {
      for (std::size_t row = first; row < first + rows; ++row)
        texts.push_back(text_at(std::get<TextCells>(cells), row));
    }
  }

  std::span<const TableColumn> table_;
  Layout layout_;
  mutable std::map<std::size_t, ColumnCells> cells_;  ///< of the columns that have been fetched
};

}  // namespace
}  // namespace table

Events select_events(std::span<const TableColumn> table, const Selection& selection, const RunOptions& run,
                     RowMap* rows) {
  const int threads = run.threads > 0 ? run.threads : device::default_threads();
  if (rows != nullptr) *rows = {};
  table::MemorySource source(table);
  table::Selector selector(source, selection, threads, rows);
  source.read(selector, threads, run.observer);
  return selector.finish(run.observer);
}

}  // namespace bellfit
