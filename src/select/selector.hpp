#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "select/bin_grid.hpp"
#include "select/row_filter.hpp"

namespace bellfit::table {

/// Turns a table's rows into events: it defines columns, cuts, and groups. Its caller hands it the source's
/// batches, with the columns of `request`, and it works on each lot of them side by side.
class Selector {
 public:
  /// `map`, if given, is complete after `finish`.
  Selector(const Source& source, const Selection& selection, int threads, RowMap* map,
           Wanted wanted = Wanted::kPassing);
  Selector(const Selector&) = delete;
  Selector& operator=(const Selector&) = delete;

  const Request& request() const { return quantities_.request(); }
  void add(std::span<const Batch> batches);
  /// Groups come in order of first appearance and keep their rows in order. A row that passes --where and has
  /// a key makes a group even if it is no event. `group_starts` and `window` are always filled in.
  Events finish(const Observer& observer);

  /// The rows of one of the last batches that became events.
  std::span<const std::uint32_t> kept_rows(std::size_t batch) const { return choices_[batch].rows.kept; }
  std::size_t event_count() const { return size_; }
  /// The observed values of the events from `first` on, in the table's order.
  std::vector<std::span<const double>> values_from(std::size_t first) const;
  /// Those of the keys that are the source's own columns.
  std::vector<std::size_t> key_columns() const;

 private:
  /// What becomes of one batch.
  struct alignas(64) Choice {  // neighbours are written by different threads
    Rows rows;
    BatchKeys keys;
    std::size_t first_event = 0;
    std::int64_t first_row = 0;
  };

  void choose_rows(std::span<const Batch> batches);
  void append_events(std::size_t batches);
  void map_rows(const Choice& choice);
  void resize_columns(std::size_t size);
  void arrange_groups();
  void finish_bins(const Observer& observer);
  void remove_na_groups(std::size_t key, const Observer& observer);

  int threads_;
  RowMap* map_;
  Wanted wanted_;
  Selection selection_;
  ColumnNames names_;
  Region region_;
  Quantities quantities_;
  ColumnFormulas formulas_;
  EventColumns event_columns_;
  Grouping grouping_;
  RowFilter filter_;
  std::optional<BinGrid> grid_;         ///< of --binned
  std::unique_ptr<Selector> left_out_;  ///< of a table of bins; it requests the same columns

  Events events_;
  std::vector<Column*> columns_;  ///< in events_, with room to spare until the end
  Column row_numbers_;            ///< of bins, from 1; the last of `columns_`
  GroupOrder order_;
  std::size_t size_ = 0;
  std::int64_t rows_seen_ = 0;
  std::vector<Choice> choices_;
  std::vector<BatchGroups> groups_;
};

}  // namespace bellfit::table
