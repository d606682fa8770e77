#include "select/row_filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "select/bin_options.hpp"
#include "text/messages.hpp"

namespace bellfit::table {
namespace {

/// Without a branch, which a cut would make unpredictable.
template <typename Keep>
void keep_rows(Rows& rows, const Keep& keep) {
  std::size_t kept = 0;
  for (const std::uint32_t row : rows.kept) {
    rows.kept[kept] = row;
    kept += keep(row) ? 1 : 0;
  }
  rows.left_out.push_back(static_cast<std::int64_t>(rows.kept.size() - kept));
  rows.kept.resize(kept);
}

constexpr auto kIsKnown = [](double value) { return !std::isnan(value); };

}  // namespace

template <typename Keep>
void RowFilter::add_test(std::string cause, Quantity quantity, const Keep& keep) {
  tests_.push_back({std::move(cause), [&quantities = quantities_, quantity, keep](Rows& rows) {
                      const double* const values = quantities.values(quantity, rows);
                      keep_rows(rows, [&](std::size_t row) { return keep(values[row]); });
                    }});
}

template <typename Holds>
void RowFilter::add_place_test(std::string cause, std::size_t column, const Holds& holds) {
  if (!columns_.are_bins())
    return add_test(std::move(cause), columns_.quantities()[column], [holds](double value) {
      return holds(Interval{value, value});
    });
  tests_.push_back({std::move(cause), [&columns = columns_, column, holds](Rows& rows) {
                      keep_rows(rows, [&](std::size_t row) {
                        const Interval side = columns.side_of(rows, row, column);
                        const double rounding = kRoundingOfEdges * (side.hi - side.lo);
                        return holds(Interval{side.lo + rounding, side.hi - rounding});
                      });
                    }});
}

void RowFilter::add_test_of_failing(std::vector<Quantity> cuts) {
  tests_.push_back({"for passing --where", [&quantities = quantities_, cuts = std::move(cuts)](Rows& rows) {
                      for (const Quantity cut : cuts) quantities.values(cut, rows);
                      keep_rows(rows, [&](std::size_t row) {
                        return std::ranges::any_of(
                            cuts, [&](Quantity cut) { return !(std::abs(rows.values[cut][row]) > 0); });
                      });
                    }});
}

void RowFilter::add_membership_tests(std::span<const std::string> cuts, ColumnFormulas& formulas,
                                     const Grouping& grouping, Wanted wanted) {
  std::vector<Quantity> failing;
  for (const std::string& cut : cuts) {
    const std::string option = "--where " + text::excerpt(cut);
    const Quantity passes = formulas.parse_cut(cut);
    if (wanted == Wanted::kLeftOut) {
      failing.push_back(passes);
      continue;
    }
    if (!columns_.are_bins()) watch_observed(option, passes);
    add_test("for a missing cell in " + option, passes, kIsKnown);
    add_test("by " + option, passes, [](double value) { return value != 0; });
  }
  if (wanted == Wanted::kLeftOut) add_test_of_failing(std::move(failing));
  for (const Grouping::Key& key : grouping.keys()) {
    tests_.push_back({missing_in(key.column), [&quantities = quantities_, slot = key.slot](Rows& rows) {
                        const TextColumn& cells = quantities.texts(slot, rows);
                        const Spelling spelling = rows.batch->spelling;
                        keep_rows(rows, [&](std::size_t row) { return spelling.could_be_key(cells[row]); });
                      }});
  }
  membership_tests_ = tests_.size();
}

void RowFilter::add_need(std::size_t column, Quantity quantity, std::vector<Quantity> excuses) {
  if (excuses.empty()) return add_test(missing_in(column), quantity, kIsKnown);
  tests_.push_back(
      {missing_in(column), [&quantities = quantities_, quantity, excuses = std::move(excuses)](Rows& rows) {
         const double* const values = quantities.values(quantity, rows);
         keep_rows(rows, [&](std::size_t row) {
           return kIsKnown(values[row]) || std::ranges::any_of(excuses, [&](Quantity value) {
                    return !kIsKnown(rows.values[value][row]);
                  });
         });
       }});
}

void RowFilter::add_event_tests(const Grouping& grouping, const Region& region) {
  for (std::size_t i = 0; i < columns_.quantities().size(); ++i) {
    columns_.may_be_masked(i)
        ? add_test("", columns_.quantities()[i], [](double) { return true; })
        : add_need(columns_.columns()[i], columns_.quantities()[i], columns_.excuses_of(i));
  }
  for (const Binning& bins : grouping.binnings()) add_test(missing_in(bins.column), bins.quantity, kIsKnown);
  for (const Binning& bins : grouping.binnings()) {
    watch_observed(bins.option, bins.quantity);
    add_test("for a value outside " + bins.option, bins.quantity,
             [lo = bins.edges.front(), hi = bins.edges.back()](double value) {
               return value >= lo && value < hi;
             });
  }
  const std::vector<std::string>& observed = names_.observed_names();
  for (std::size_t i = 0; i < observed.size(); ++i) {
    if (columns_.is_optional(observed[i])) continue;  // A window for it is refused with the model.
    const Interval window = region.window[i];
    if (!std::isinf(window.lo) || !std::isinf(window.hi)) {
      add_place_test("for a value outside the window of " + text::excerpt(observed[i]), i,
                     [window](Interval own) { return own.hi >= window.lo && own.lo <= window.hi; });
    }
    for (const auto& [name, gap] : region.excluded) {
      if (name != observed[i]) continue;
      if (gap.hi <= window.lo || gap.lo >= window.hi)
        warnings_.push_back(describe_range("--exclude", {name, gap}) +
                            " lies outside the window, and has no effect");
      add_place_test("by " + describe_range("--exclude", {name, gap}), i,
                     [gap = gap](Interval own) { return own.lo <= gap.lo || own.hi >= gap.hi; });
    }
  }
}

void RowFilter::watch_observed(const std::string& option, Quantity quantity) {
  for (const std::size_t column : quantities_.columns_behind(quantity)) {
    if (const auto name = names_.observed_name(column)) {
      const std::string_view advice =
          columns_.is_optional(*name)
              ? "it keeps the rows that lack {0} only if it begins with 'missing({0}) ||'"
              : "--window {0}=LO:HI and --exclude do that";
      warnings_.push_back(
          fmt::format("{} cuts on an observed column, but the model is not normalised to the cut; {}", option,
                      fmt::format(fmt::runtime(advice), text::printable(*name))));
    }
  }
}

void RowFilter::keep_group_members(Rows& rows) const {
  for (const Test& test : std::span(tests_).first(membership_tests_)) test.apply(rows);
}

void RowFilter::keep_events(Rows& rows) const {
  for (const Test& test : std::span(tests_).subspan(membership_tests_)) test.apply(rows);
}

void RowFilter::count(const Rows& rows) {
  rows_ += static_cast<std::int64_t>(rows.batch->rows);
  for (std::size_t i = 0; i < tests_.size(); ++i) tests_[i].left_out += rows.left_out[i];
}

void RowFilter::report(const Observer& observer) const {
  for (const std::string& warning : warnings_) observer.note(warning);
  for (const Test& test : tests_) note_left_out(test.left_out, test.cause, observer);
}

void RowFilter::report_missing(std::int64_t rows, std::size_t column, const Observer& observer) const {
  note_left_out(rows, missing_in(column), observer);
}

void RowFilter::note_left_out(std::int64_t rows, std::string_view cause, const Observer& observer) const {
  if (rows == 0) return;
  observer.note(fmt::format("{}: left out {} of {} {}", names_.source().label(), rows,
                            text::counted(rows_, "row"), cause));
}

}  // namespace bellfit::table
