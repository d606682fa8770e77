#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "bellfit/observer.hpp"
#include "select/cut.hpp"
#include "select/event_columns.hpp"
#include "select/grouping.hpp"

namespace bellfit::table {

/// The rows of a piece that are still in, and what became of the others.
struct Survivors {
  std::vector<std::uint32_t> rows;
  std::vector<std::int64_t> left_out;         ///< for each of the filter's tests so far
  std::vector<Cut::Comparisons> comparisons;  ///< for each cut
};

/// Decides which rows become events, and counts the others by their first cause.
class RowFilter {
 public:
  /// Adds the columns that it needs to `request`.
  RowFilter(const EventSelection& selection, const JoinedReader& reader, const ColumnNames& names,
            const EventColumns& columns, const Grouping& grouping, std::span<const Interval> window,
            Request& request);
  RowFilter(const RowFilter&) = delete;
  RowFilter& operator=(const RowFilter&) = delete;

  /// Starts from all rows and keeps those that make a group: they pass --where and have a key.
  void keep_group_members(const Piece& piece, Survivors& survivors) const;
  /// Of those, keeps the ones that have all their numbers, inside the bins and the window.
  void keep_events(const Piece& piece, Survivors& survivors) const;

  /// Adds a piece to the totals. Not safe from several threads.
  void count(const Piece& piece, const Survivors& survivors);
  /// After the last piece: refuses a cut that made no sense, and notes the rows left out.
  void report(const Observer& observer) const;
  /// Notes rows whose cell in that column has turned out to be missing only at the end.
  void report_missing(std::int64_t rows, std::size_t column, const Observer& observer) const;

 private:
  struct Test {
    std::string cause;
    std::function<void(const Piece&, Survivors&)> apply;
    std::int64_t left_out = 0;
  };

  template <typename Keep>
  void add_test(std::string cause, const Keep& keep);
  void add_cut(std::size_t position);
  void note_left_out(std::int64_t rows, std::string_view cause, const Observer& observer) const;
  std::string missing_in(std::size_t column) const;

  const JoinedReader& reader_;
  const ColumnNames& names_;
  std::vector<Cut> cuts_;
  std::vector<std::pair<std::string, std::size_t>> cut_columns_;  ///< each with the option that cuts on it
  std::vector<Cut::Comparisons> comparisons_;
  std::vector<Test> tests_;
  std::size_t membership_tests_ = 0;
  std::int64_t rows_ = 0;
};

}  // namespace bellfit::table
