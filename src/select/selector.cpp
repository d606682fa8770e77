#include "select/selector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "device/huge_pages.hpp"
#include "device/parallel.hpp"
#include "select/bin_options.hpp"
#include "select/error_names.hpp"
#include "select/listed_bins.hpp"
#include "select/remove_groups.hpp"
#include "text/messages.hpp"

namespace bellfit::table {
namespace {

/// A range may also name its column by the header or as "@3".
std::vector<Selection::Range> by_observed_names(std::vector<Selection::Range> ranges,
                                                const ColumnNames& names) {
  for (Selection::Range& range : ranges) {
    if (std::ranges::count(names.observed_names(), range.column) > 0) continue;
    if (const auto column = names.try_find(range.column))
      range.column = names.observed_name(*column).value_or(range.column);
  }
  return ranges;
}

}  // namespace

Selector::Selector(const Source& source, const Selection& selection, int threads, RowMap* map, Wanted wanted)
    : threads_(threads),
      map_(map),
      wanted_(wanted),
      selection_(with_bin_centres(selection, source)),
      names_(source, selection_),
      region_(by_observed_names(selection_.windows, names_), by_observed_names(selection_.exclude, names_),
              names_.observed_names()),
      quantities_(names_),
      formulas_(selection_, names_, quantities_),
      event_columns_(selection_, names_, quantities_),
      grouping_(selection_, names_, quantities_),
      filter_(names_, quantities_, event_columns_),
      columns_(event_columns_.create_in(events_)),
      order_(threads) {
  filter_.add_membership_tests(selection_.where, formulas_, grouping_, wanted);
  filter_.add_event_tests(grouping_, region_);
  const std::vector<std::string>& observed = names_.observed_names();
  if (!selection_.binned.empty())
    grid_.emplace(bin_counts(selection_.binned, observed), observed, region_.window, region_.excluded);
  if (!event_columns_.are_bins() || wanted == Wanted::kLeftOut) return;
  columns_.push_back(&row_numbers_);
  if (!selection_.where.empty())
    left_out_ = std::make_unique<Selector>(source, selection, threads, nullptr, Wanted::kLeftOut);
}

void Selector::add(std::span<const Batch> batches) {
  choose_rows(batches);
  append_events(batches.size());
  if (left_out_) left_out_->add(batches);
}

void Selector::choose_rows(std::span<const Batch> batches) {
  choices_.resize(std::max(choices_.size(), batches.size()));
  device::parallel_for(batches.size(), threads_, [&](std::size_t i) {
    Rows& rows = choices_[i].rows;
    quantities_.begin(batches[i], rows);
    filter_.keep_group_members(rows);
    grouping_.look_up_keys(rows, choices_[i].keys);
    filter_.keep_events(rows);
    if (wanted_ == Wanted::kPassing) event_columns_.check(rows, region_);
  });
  for (Choice& choice : std::span(choices_).first(batches.size())) {
    filter_.count(choice.rows);
    quantities_.count(choice.rows);
    grouping_.add_new_keys(rows_seen_, choice.keys);
    choice.first_event = size_;
    choice.first_row = rows_seen_;
    if (map_ != nullptr) map_rows(choice);
    size_ += choice.rows.kept.size();
    rows_seen_ += static_cast<std::int64_t>(choice.rows.batch->rows);
  }
}

void Selector::map_rows(const Choice& choice) {
  map_->event_of_row.resize(rows_seen_ + choice.rows.batch->rows, -1);
  auto event = static_cast<std::int64_t>(choice.first_event);
  for (const std::uint32_t row : choice.rows.kept) map_->event_of_row[rows_seen_ + row] = event++;
}

void Selector::append_events(std::size_t batches) {
  if (size_ > columns_[0]->size()) resize_columns(size_ + size_ / 2);
  groups_.resize(batches);
  device::parallel_for(batches, threads_, [&](std::size_t i) {
    const Choice& choice = choices_[i];
    for (std::size_t column = 0; column < event_columns_.quantities().size(); ++column) {
      const double* const values = choice.rows.values[event_columns_.quantities()[column]];
      double* event = columns_[column]->data() + choice.first_event;
      for (const std::uint32_t row : choice.rows.kept) *event++ = values[row];
    }
    for (std::size_t kept = 0; kept < choice.rows.kept.size() && !row_numbers_.empty(); ++kept)
      row_numbers_[choice.first_event + kept] =
          static_cast<double>(choice.first_row + choice.rows.kept[kept] + 1);
    if (grouping_.is_trivial()) return;
    groups_[i].first_row = choice.first_event;
    grouping_.assign(choice.rows, choice.keys, groups_[i]);
  });
  order_.append(groups_, size_);
}

void Selector::resize_columns(std::size_t size) {
  for (Column* column : columns_) device::resize_with_huge_pages(*column, size);
}

std::vector<std::span<const double>> Selector::values_from(std::size_t first) const {
  std::vector<std::span<const double>> values;
  for (const Column& column : events_.values) values.emplace_back(column.begin() + first, size_ - first);
  return values;
}

std::vector<std::size_t> Selector::key_columns() const {
  std::vector<std::size_t> columns;
  for (const Grouping::Key& key : grouping_.keys()) {
    if (!names_.definition_of(key.column)) columns.push_back(key.column);
  }
  return columns;
}

Events Selector::finish(const Observer& observer) {
  quantities_.check_comparisons(observer);
  filter_.report(observer);
  note_order_of_errors(names_.observed_names(), selection_.errors, observer);
  resize_columns(size_);
  arrange_groups();
  for (std::size_t key = 0; key < grouping_.keys().size(); ++key) {
    if (!grouping_.keys()[key].holds_text) remove_na_groups(key, observer);
  }
  event_columns_.complete(events_);
  events_.names = names_.observed_names();
  events_.window = region_.window;
  events_.excluded = region_.excluded;
  events_.table_columns = names_.headers();
  if (grid_) put_into_bins(events_, *grid_, threads_, map_);
  if (event_columns_.are_bins() && wanted_ == Wanted::kPassing) finish_bins(observer);
  return std::move(events_);
}

void Selector::finish_bins(const Observer& observer) {
  join_edges(events_, std::as_const(row_numbers_), threads_);
  for (std::size_t row = 0; row < events_.variances.size(); ++row) {
    if (std::isnan(events_.variances[row])) events_.weights[row] = events_.variances[row];
  }
  if (left_out_) add_masked_bins(events_, left_out_->finish({}), map_);
  if (const auto masked =
          std::ranges::count_if(events_.weights, [](double content) { return std::isnan(content); });
      masked > 0)
    observer.note(fmt::format("{}: masked {} whose content is missing or left out", names_.source().label(),
                              text::counted(masked, "bin")));
}

void Selector::arrange_groups() {
  if (grouping_.is_trivial()) {
    events_.group_starts = {0, static_cast<std::int64_t>(size_)};
    return;
  }
  choices_.clear();
  groups_.clear();
  const std::size_t groups = grouping_.finish(events_, order_);
  events_.group_starts = order_.sort(groups, columns_);
  if (map_ == nullptr) return;
  map_->row_of_group = grouping_.first_rows();
  for (std::int64_t& event : map_->event_of_row) {
    if (event >= 0) event = order_.place_of(event);
  }
}

/// Among keys that are numbers, NA is a missing cell.
void Selector::remove_na_groups(std::size_t key, const Observer& observer) {
  const TextColumn& cells = events_.keys[grouping_.place_of_key(key)];
  std::vector<bool> is_removed(cells.size());
  for (std::size_t group = 0; group < is_removed.size(); ++group) is_removed[group] = is_na(cells[group]);
  if (std::ranges::count(is_removed, true) == 0) return;
  const std::int64_t before = events_.group_starts.back();
  remove_groups(is_removed, events_, columns_, map_);
  filter_.report_missing(before - events_.group_starts.back(), grouping_.keys()[key].column, observer);
}

}  // namespace bellfit::table
