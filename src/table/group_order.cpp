#include "table/group_order.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "table/huge_pages.hpp"
#include "table/parallel.hpp"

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
  resize_with_huge_pages(spare, places.size());
  for (Column* column : columns) {
    parallel_ranges(places.size(), kRowsPerTask, threads, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) spare[to_index(places[row])] = (*column)[row];
    });
    column->swap(spare);
  }
}

}  // namespace

std::vector<std::int64_t> sort_by_group(Column& places, std::size_t groups, std::span<Column* const> columns,
                                        int threads) {
  // A counting sort. Each part needs counters for all groups, so many groups allow only few parts.
  const std::size_t rows = places.size();
  const std::size_t parts =
      std::clamp<std::size_t>(rows / std::max(2 * groups, kRowsPerTask), 1, std::max(threads, 1));
  const auto part_start = [&](std::size_t part) { return rows * part / parts; };
  Counters counters(parts);
  parallel_for(parts, threads, [&](std::size_t part) {
    std::vector<std::int64_t>& counts = counters[part];
    counts.resize(groups);
    for (std::size_t row = part_start(part), end = part_start(part + 1); row < end; ++row) {
      ++counts[to_index(places[row])];
    }
  });
  std::vector<std::int64_t> starts = accumulate(counters, groups);
  std::atomic<bool> any_row_moves = false;
  parallel_for(parts, threads, [&](std::size_t part) {
    std::vector<std::int64_t>& next_place = counters[part];
    bool moves = false;
    for (std::size_t row = part_start(part), end = part_start(part + 1); row < end; ++row) {
      const std::int64_t place = next_place[to_index(places[row])]++;
      moves |= place != static_cast<std::int64_t>(row);
      places[row] = static_cast<double>(place);
    }
    if (moves) any_row_moves = true;
  });
  counters.clear();
  if (any_row_moves) move_rows(places, columns, threads);
  return starts;
}

}  // namespace bellfit::table
