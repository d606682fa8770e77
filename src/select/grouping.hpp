#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "select/column_names.hpp"
#include "select/group_order.hpp"
#include "select/key_index.hpp"

namespace bellfit::table {

/// One --bin-by.
struct Binning {
  std::string option;
  std::size_t slot = 0;  ///< among the request's numbers
  std::vector<double> edges;

  std::size_t bins() const { return edges.size() - 1; }
  bool covers(double value) const { return value >= edges.front() && value < edges.back(); }
};

/// NA is a key for as long as the table is being read, since a later row may show that its column is text.
inline bool could_be_key(std::string_view cell) { return !is_missing(cell) || is_na(cell); }

/// The keys of one piece.
struct PieceKeys {
  TextColumn joined;  ///< for keys of several columns
  std::vector<KeyRun> runs;
  std::vector<bool> shows_text;  ///< for each key column, in any row
};

/// Says which group a row belongs to. Each key has every bin, and the last --bin-by varies fastest.
class Grouping {
 public:
  /// Adds the columns that it needs to `request`.
  Grouping(const EventSelection& selection, const ColumnNames& names, Request& request);

  bool is_trivial() const { return key_slots_.empty() && binnings_.empty(); }
  /// Among the request's texts.
  const std::vector<std::size_t>& key_slots() const { return key_slots_; }
  const std::vector<std::size_t>& key_columns() const { return key_columns_; }
  const std::vector<Binning>& binnings() const { return binnings_; }

  // Each piece goes through these three. Only add_new_keys needs the pieces one at a time and in order.
  void look_up_keys(const Piece& piece, std::span<const std::uint32_t> rows, PieceKeys& keys) const;
  void add_new_keys(const Piece& piece, PieceKeys& keys);
  /// `rows` are some of those that were looked up, and lie in the bins. They count from `groups.first_row`.
  void assign(const Piece& piece, const PieceKeys& keys, std::span<const std::uint32_t> rows,
              PieceGroups& groups) const;

  /// Fills in the key columns and their names, frees the index, and returns the number of groups.
  std::size_t finish(Events& events);
  /// Whether a key column holds text, and so NA in it is a key like any other.
  bool holds_text(std::size_t key) const { return holds_text_[key]; }

 private:
  void add_binning(std::string_view option, const ColumnNames& names, Request& request);
  std::vector<TextColumn> split_keys(TextColumn keys) const;
  const TextColumn& keys_of(const Piece& piece, const PieceKeys& keys) const;

  std::vector<std::string> key_names_;
  std::vector<std::size_t> key_slots_;
  std::vector<std::size_t> key_columns_;
  std::vector<bool> holds_text_;
  std::vector<Binning> binnings_;
  std::size_t bins_per_key_ = 1;
  KeyIndex index_;
};

}  // namespace bellfit::table
