#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bellfit/columns.hpp"

namespace bellfit::table {

/// Neighbouring rows of one group. They begin where the run before them ends.
struct GroupRun {
  std::size_t group;
  std::size_t end;
};

/// The groups of the rows of one batch.
struct alignas(64) BatchGroups {  // neighbours are written by different threads
  std::size_t first_row = 0;
  std::vector<GroupRun> runs;
};

/// Notes the group of each row, and at the end sorts the rows by it. Most tables come sorted, and then it
/// stores nothing for each row.
class GroupOrder {
 public:
  explicit GroupOrder(int threads) : threads_(threads) {}

  /// `rows` counts these and all before them.
  void append(std::span<const BatchGroups> batches, std::size_t rows);
  /// Gives each group the number at its place in the list.
  void renumber(std::span<const std::size_t> numbers);
  /// Keeps the order within each group, and returns where the groups start.
  std::vector<std::int64_t> sort(std::size_t groups, std::span<Column* const> columns);
  /// Where `sort` has put a row.
  std::int64_t place_of(std::int64_t row) const {
    return is_sorted_ ? row : static_cast<std::int64_t>(places_[row]);
  }

 private:
  bool extend_sorted(const BatchGroups& batch);
  void spell_out(const BatchGroups& batch);
  std::vector<std::int64_t> starts_of_sorted(std::size_t groups) const;

  int threads_;
  std::size_t rows_ = 0;
  bool is_sorted_ = true;
  BatchGroups sorted_;  ///< all rows, for as long as they are
  /// From then on, each row's group, and after `sort` its new position. It is a Column, which is exact up to
  /// 2^53, because that grows without needing twice its memory.
  Column places_;
};

}  // namespace bellfit::table
