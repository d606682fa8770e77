#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "bellfit/events.hpp"
#include "select/column_names.hpp"

namespace bellfit::table {

/// The numbers that make up an event: its values, errors, correlations and weight, in this order.
class EventColumns {
 public:
  /// Adds the columns that it needs to `request`.
  EventColumns(const EventSelection& selection, const JoinedReader& reader, const ColumnNames& names,
               Request& request);

  /// For each of the numbers, its place among the request's.
  const std::vector<std::size_t>& slots() const { return slots_; }
  /// Gives `events` its empty columns and returns them in the order of slots().
  std::vector<Column*> create_in(Events& events) const;
  /// Throws for an error, a correlation or a count that cannot be one.
  void check(const Piece& piece, std::span<const std::uint32_t> rows) const;

 private:
  void check_range(const Piece& piece, std::span<const std::uint32_t> rows, std::size_t number,
                   Interval range, std::string_view complaint) const;
  void check_matrices(const Piece& piece, std::span<const std::uint32_t> rows) const;

  const JoinedReader& reader_;
  std::size_t values_;
  std::size_t errors_;
  std::size_t correlations_;
  Weighting weighting_ = Weighting::kNone;
  std::vector<std::size_t> columns_;
  std::vector<std::size_t> slots_;
};

}  // namespace bellfit::table
