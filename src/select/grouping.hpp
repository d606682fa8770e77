#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "select/group_order.hpp"
#include "select/key_index.hpp"
#include "select/quantities.hpp"

namespace bellfit::table {

/// One --bin-by.
struct Binning {
  std::string option;
  std::size_t column = 0;
  Quantity quantity = 0;
  std::vector<double> edges;

  std::size_t bins() const { return edges.size() - 1; }
};

/// The keys of one batch.
struct BatchKeys {
  const TextColumn* cells = nullptr;
  TextColumn joined;  ///< for keys of several columns
  std::vector<KeyRun> runs;
  std::vector<bool> shows_text;  ///< for each key column, in any row
};

/// Says which group a row belongs to. Each key has every bin, and the last --bin-by varies fastest.
/// With --split-by, what it calls groups are the samples, and a bin has only those whose keys appear in it.
class Grouping {
 public:
  /// One column of --group-by, or after those that of --split-by.
  struct Key {
    std::size_t column = 0;
    TextSlot slot = 0;
    bool holds_text = false;  ///< so that NA in it is a key like any other
  };

  Grouping(const Selection& selection, const ColumnNames& names, Quantities& quantities);

  bool is_trivial() const { return keys_.empty() && binnings_.empty(); }
  const std::vector<Key>& keys() const { return keys_; }
  const std::vector<Binning>& binnings() const { return binnings_; }

  // Each batch goes through these three. Only add_new_keys needs the batches one at a time and in order.
  void look_up_keys(Rows& rows, BatchKeys& keys) const;
  void add_new_keys(std::int64_t first_row, BatchKeys& keys);
  /// The rows that are kept are some of those that were looked up, and lie in the bins. They count from
  /// `groups.first_row`.
  void assign(const Rows& rows, const BatchKeys& keys, BatchGroups& groups) const;

  /// Fills in the key columns and their names, frees the index, and returns the number of groups.
  std::size_t finish(Events& events, GroupOrder& order);
  /// After that, for each group, the first row with its key.
  const std::vector<std::int64_t>& first_rows() const { return first_rows_; }
  /// The place among the events' keys of one of `keys`.
  std::size_t place_of_key(std::size_t key) const {
    return splits_ && key + 1 == keys_.size() ? key_names_.size() - 1 : key;
  }

 private:
  void add_binning(const Selection::Bins& bins, const ColumnNames& names, Quantities& quantities);
  bool joins_keys() const { return keys_.size() > 1 || has_bins_in_keys(); }
  bool has_bins_in_keys() const { return splits_ && !binnings_.empty(); }
  /// Of all --bin-by together, or `bins_per_key_` for a row that is in none.
  std::size_t bin_of(const Rows& rows, std::size_t row) const;
  /// For each group, the key of the index that spells its keys, and its bin.
  struct Place {
    std::size_t key;
    std::size_t bin;
  };
  std::vector<Place> arrange_samples(const TextColumn& keys, GroupOrder& order) const;
  void write_keys(const TextColumn& keys, std::size_t groups,
                  const std::function<Place(std::size_t)>& place_of, Events& events);

  const Quantities& quantities_;
  std::vector<std::string> key_names_;
  std::vector<Key> keys_;
  std::vector<Binning> binnings_;
  bool splits_;
  std::size_t bins_per_key_ = 1;
  KeyIndex index_;
  std::vector<std::int64_t> first_rows_;  ///< of each key
};

}  // namespace bellfit::table
