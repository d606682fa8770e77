#include "select/group_order.hpp"

#include <algorithm>
#include <utility>

#include "device/huge_pages.hpp"
#include "device/parallel.hpp"

namespace bellfit::table {
namespace {

constexpr std::size_t kRowsPerTask = std::size_t{1} << 16;

std::size_t to_index(double whole) { return static_cast<std::int64_t>(whole); }

/// For each part of the rows, a number for each group.
using Counters = std::vector<std::vector<std::int64_t>>;

/// Turns each count into the position of the first of those rows.
std::vector<std::int64_t> accumulate(Counters& counters, std::size_t groups) {
  std::vector<std::int64_t> starts(groups + 1);
  for (std::size_t group = 0; group < groups; ++group) {
    std::int64_t position = starts[group];
    for (std::vector<std::int64_t>& part : counters) position += std::exchange(part[group], position);
    starts[group + 1] = position;
  }
  return starts;
}

void move_rows(const Column& places, std::span<Column* const> columns, int threads) {
  Column spare;
  device::resize_with_huge_pages(spare, places.size());
  for (Column* column : columns) {
    device::parallel_ranges(places.size(), kRowsPerTask, threads, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) spare[to_index(places[row])] = (*column)[row];
    });
    column->swap(spare);
  }
}

/// `places` holds each row's group on entry and its new position on return.
std::vector<std::int64_t> sort_by_group(Column& places, std::size_t groups, std::span<Column* const> columns,
                                        int threads) {
  // A counting sort. Each part needs counters for all groups, so many groups allow only few parts.
  const std::size_t rows = places.size();
  const std::size_t parts =
      std::clamp<std::size_t>(rows / std::max(2 * groups, kRowsPerTask), 1, std::max(threads, 1));
  const auto part_start = [&](std::size_t part) { return rows * part / parts; };
  Counters counters(parts);
  device::parallel_for(parts, threads, [&](std::size_t part) {
    std::vector<std::int64_t>& counts = counters[part];
    counts.resize(groups);
    for (std::size_t row = part_start(part), end = part_start(part + 1); row < end; ++row) {
      ++counts[to_index(places[row])];
    }
  });
  std::vector<std::int64_t> starts = accumulate(counters, groups);
  device::parallel_for(parts, threads, [&](std::size_t part) {
    std::vector<std::int64_t>& next_place = counters[part];
    for (std::size_t row = part_start(part), end = part_start(part + 1); row < end; ++row) {
      places[row] = static_cast<double>(next_place[to_index(places[row])]++);
    }
  });
  counters.clear();
  move_rows(places, columns, threads);
  return starts;
}

}  // namespace

void GroupOrder::append(std::span<const BatchGroups> batches, std::size_t rows) {
  rows_ = rows;
  for (const BatchGroups& batch : batches) is_sorted_ = is_sorted_ && extend_sorted(batch);
  if (is_sorted_) return;
  if (rows > places_.size()) device::resize_with_huge_pages(places_, rows + rows / 2);
  spell_out(std::exchange(sorted_, {}));
  device::parallel_for(batches.size(), threads_, [&](std::size_t i) { spell_out(batches[i]); });
}

bool GroupOrder::extend_sorted(const BatchGroups& batch) {
  std::vector<GroupRun>& runs = sorted_.runs;
  for (const GroupRun& run : batch.runs) {
    if (!runs.empty() && run.group < runs.back().group) return false;
    runs.push_back(run);
  }
  return true;
}

void GroupOrder::spell_out(const BatchGroups& batch) {
  std::size_t row = batch.first_row;
  for (const GroupRun& run : batch.runs) {
    for (; row < run.end; ++row) places_[row] = static_cast<double>(run.group);
  }
}

void GroupOrder::renumber(std::span<const std::size_t> numbers) {
  if (!is_sorted_) {
    for (std::size_t row = 0; row < rows_; ++row)
      places_[row] = static_cast<double>(numbers[to_index(places_[row])]);
    return;
  }
  for (GroupRun& run : sorted_.runs) run.group = numbers[run.group];
  is_sorted_ = std::ranges::is_sorted(sorted_.runs, {}, &GroupRun::group);
  if (is_sorted_) return;
  device::resize_with_huge_pages(places_, rows_);
  spell_out(std::exchange(sorted_, {}));
}

std::vector<std::int64_t> GroupOrder::starts_of_sorted(std::size_t groups) const {
  std::vector<std::int64_t> starts(groups + 1);
  for (const GroupRun& run : sorted_.runs) starts[run.group + 1] = static_cast<std::int64_t>(run.end);
  // A group with no rows ends where it starts.
  for (std::size_t group = 0; group < groups; ++group)
    starts[group + 1] = std::max(starts[group + 1], starts[group]);
  return starts;
}

std::vector<std::int64_t> GroupOrder::sort(std::size_t groups, std::span<Column* const> columns) {
  if (is_sorted_) return starts_of_sorted(groups);
  places_.resize(rows_);
  return sort_by_group(places_, groups, columns, threads_);
}

}  // namespace bellfit::table
