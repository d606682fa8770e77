#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bellfit/observer.hpp"
#include "select/column_formulas.hpp"
#include "select/event_columns.hpp"
#include "select/grouping.hpp"
#include "select/region.hpp"

namespace bellfit::table {

/// The bins that --where leaves out are masked, and so must be known too.
enum class Wanted { kPassing, kLeftOut };

/// Decides which rows become events, and counts the others by their first cause.
class RowFilter {
 public:
  RowFilter(const ColumnNames& names, const Quantities& quantities, const EventColumns& columns)
      : names_(names), quantities_(quantities), columns_(columns) {}

  /// The tests of the rows that make a group: they pass --where and have a key. These come first.
  void add_membership_tests(std::span<const std::string> cuts, ColumnFormulas& formulas,
                            const Grouping& grouping, Wanted wanted);
  /// The tests of an event: it has all its numbers, inside the bins and the region.
  void add_event_tests(const Grouping& grouping, const Region& region);

  void keep_group_members(Rows& rows) const;
  void keep_events(Rows& rows) const;

  /// Adds a batch to the totals. Not safe from several threads.
  void count(const Rows& rows);
  /// After the last batch, notes the rows left out.
  void report(const Observer& observer) const;
  /// Notes rows whose cell in that column has turned out to be missing only at the end.
  void report_missing(std::int64_t rows, std::size_t column, const Observer& observer) const;

 private:
  struct Test {
    std::string cause;
    std::function<void(Rows&)> apply;
    std::int64_t left_out = 0;
  };

  /// `keep(value)` says whether a row stays.
  template <typename Keep>
  void add_test(std::string cause, Quantity quantity, const Keep& keep);
  /// A row needs that number unless it lacks one of the `excuses`.
  void add_need(std::size_t column, Quantity quantity, std::vector<Quantity> excuses);
  void add_test_of_failing(std::vector<Quantity> cuts);
  /// An event stays if `holds({value, value})`, and a bin if its edges do, less their rounding.
  template <typename Holds>
  void add_place_test(std::string cause, std::size_t column, const Holds& holds);
  void watch_observed(const std::string& option, Quantity quantity);
  void note_left_out(std::int64_t rows, std::string_view cause, const Observer& observer) const;
  std::string missing_in(std::size_t column) const {
    return "for a missing cell in " + names_.describe(column);
  }

  const ColumnNames& names_;
  const Quantities& quantities_;
  const EventColumns& columns_;
  std::vector<std::string> warnings_;
  std::vector<Test> tests_;
  std::size_t membership_tests_ = 0;
  std::int64_t rows_ = 0;
};

}  // namespace bellfit::table
