#include "select/row_filter.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "text/messages.hpp"

namespace bellfit::table {
namespace {

/// Without a branch, which a cut would make unpredictable.
template <typename Keep>
void keep_rows(Survivors& survivors, const Keep& keep) {
  std::vector<std::uint32_t>& rows = survivors.rows;
  std::size_t kept = 0;
  for (const std::uint32_t row : rows) {
    rows[kept] = row;
    kept += keep(row) ? 1 : 0;
  }
  survivors.left_out.push_back(static_cast<std::int64_t>(rows.size() - kept));
  rows.resize(kept);
}

}  // namespace

template <typename Keep>
void RowFilter::add_test(std::string cause, const Keep& keep) {
  tests_.push_back({std::move(cause), [keep](const Piece& piece, Survivors& survivors) {
                      keep_rows(survivors, [&](std::size_t row) { return keep(piece, row); });
                    }});
}

RowFilter::RowFilter(const EventSelection& selection, const JoinedReader& reader, const ColumnNames& names,
                     const EventColumns& columns, const Grouping& grouping, std::span<const Interval> window,
                     Request& request)
    : reader_(reader), names_(names), comparisons_(selection.where.size()) {
  // So far the request has the numbers of the events and the bins; a cut tests its own for missing cells.
  const std::size_t needed_numbers = request.numbers.size();
  for (const std::string& expression : selection.where)
    cuts_.emplace_back(expression, reader, names, grouping.key_columns(), request);
  for (std::size_t i = 0; i < cuts_.size(); ++i) add_cut(i);
  for (const std::size_t slot : grouping.key_slots()) {
    add_test(missing_in(request.texts[slot]),
             [slot](const Piece& piece, std::size_t row) { return could_be_key(piece.texts[slot][row]); });
  }
  membership_tests_ = tests_.size();
  for (std::size_t slot = 0; slot < needed_numbers; ++slot) {
    add_test(missing_in(request.numbers[slot]),
             [slot](const Piece& piece, std::size_t row) { return !std::isnan(piece.numbers[slot][row]); });
  }
  for (const Binning& binning : grouping.binnings()) {
    cut_columns_.emplace_back(binning.option, request.numbers[binning.slot]);
    add_test("outside " + binning.option, [&binning](const Piece& piece, std::size_t row) {
      return binning.covers(piece.numbers[binning.slot][row]);
    });
  }
  for (std::size_t i = 0; i < window.size(); ++i) {
    if (std::isinf(window[i].lo) && std::isinf(window[i].hi)) continue;
    add_test("outside the window of " + text::excerpt(names.observed_names()[i]),
             [range = window[i], slot = columns.slots()[i]](const Piece& piece, std::size_t row) {
               return piece.numbers[slot][row] >= range.lo && piece.numbers[slot][row] <= range.hi;
             });
  }
}

void RowFilter::add_cut(std::size_t position) {
  const Cut& cut = cuts_[position];
  for (const std::size_t column : cut.columns()) cut_columns_.emplace_back(cut.option(), column);
  add_test("with a missing cell for " + cut.option(),
           [&cut](const Piece& piece, std::size_t row) { return cut.has_cells(piece, row); });
  tests_.push_back({"by " + cut.option(), [&cut](const Piece& piece, Survivors& survivors) {
                      Cut::Comparisons seen;
                      keep_rows(survivors, [&](std::size_t row) { return cut.holds(piece, row, seen); });
                      survivors.comparisons.push_back(seen);
                    }});
}

std::string RowFilter::missing_in(std::size_t column) const {
  return "with a missing cell in " + reader_.describe(column);
}

void RowFilter::keep_group_members(const Piece& piece, Survivors& survivors) const {
  survivors.rows.resize(piece.rows());
  std::iota(survivors.rows.begin(), survivors.rows.end(), 0U);
  survivors.left_out.clear();
  survivors.comparisons.clear();
  for (const Test& test : std::span(tests_).first(membership_tests_)) test.apply(piece, survivors);
}

void RowFilter::keep_events(const Piece& piece, Survivors& survivors) const {
  for (const Test& test : std::span(tests_).subspan(membership_tests_)) test.apply(piece, survivors);
}

void RowFilter::count(const Piece& piece, const Survivors& survivors) {
  rows_ += static_cast<std::int64_t>(piece.rows());
  for (std::size_t i = 0; i < tests_.size(); ++i) tests_[i].left_out += survivors.left_out[i];
  for (std::size_t i = 0; i < cuts_.size(); ++i) {
    comparisons_[i].like_with_like |= survivors.comparisons[i].like_with_like;
    comparisons_[i].text_with_number |= survivors.comparisons[i].text_with_number;
  }
}

void RowFilter::report(const Observer& observer) const {
  for (std::size_t i = 0; i < cuts_.size(); ++i) cuts_[i].refuse_if_never_comparable(comparisons_[i]);
  for (const auto& [option, column] : cut_columns_) {
    if (const auto name = names_.observed_name(column)) {
      observer.note(
          fmt::format("{} cuts on an observed column, but the model is not normalised to the cut; "
                      "--window {}=LO:HI does that",
                      option, text::printable(*name)));
    }
  }
  for (const Test& test : tests_) note_left_out(test.left_out, test.cause, observer);
}

void RowFilter::report_missing(std::int64_t rows, std::size_t column, const Observer& observer) const {
  note_left_out(rows, missing_in(column), observer);
}

void RowFilter::note_left_out(std::int64_t rows, std::string_view cause, const Observer& observer) const {
  if (rows == 0) return;
  observer.note(
      fmt::format("{}: left out {} of {} {}", reader_.label(), rows, text::counted(rows_, "row"), cause));
}

}  // namespace bellfit::table
