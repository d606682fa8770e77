#include "inference/check_events.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"

namespace bellfit::inference {
namespace {

void require(bool holds, std::string_view what) {
  if (!holds) throw InputError(std::string(what));
}

void check_column(const Column& column, std::size_t rows, Interval range, std::string_view name) {
  if (column.size() != rows) {
    throw InputError(fmt::format("{} has {} rows, but the first column has {}", name, column.size(), rows));
  }
  for (std::size_t row = 0; row < rows; ++row) {
    if (std::isfinite(column[row]) && column[row] >= range.lo && column[row] <= range.hi) continue;
    throw InputError(fmt::format("row {} of {} is {}, but must be finite and within {}:{}; leave it out", row,
                                 name, column[row], range.lo, range.hi));
  }
}

void check_errors(std::span<const Column> errors, std::span<const Column> correlations, std::size_t columns,
                  std::size_t rows) {
  require(errors.empty() || errors.size() == columns, "the errors need a column for each observed one");
  require(correlations.empty() || (!errors.empty() && correlations.size() == columns * (columns - 1) / 2),
          "the correlations need errors, and a column for each pair of observed ones");
  for (const Column& column : errors) check_column(column, rows, {.lo = 0}, "an error column");
  for (const Column& column : correlations) check_column(column, rows, {-1, 1}, "a correlation column");
}

void check_groups(const Events& events, std::int64_t rows) {
  const std::vector<std::int64_t>& starts = events.group_starts;
  require(starts.empty() || (starts.front() == 0 && starts.back() == rows && std::ranges::is_sorted(starts)),
          "group_starts must rise from 0 to the number of rows");
  require(events.keys.size() == events.key_names.size(), "keys needs a column for each of key_names");
  for (const TextColumn& key : events.keys) {
    require(key.size() == (starts.empty() ? 1 : starts.size() - 1), "each key needs a text for each group");
  }
}

}  // namespace

void check_events(const Events& events) {
  const std::size_t columns = events.names.size();
  require(columns > 0 && events.values.size() == columns,
          "values needs a column for each name, and at least one");
  require(events.window.empty() || events.window.size() == columns,
          "window needs an interval for each name, or none");
  require(events.weighting != Weighting::kNone || events.weights.empty(),
          "weights need a weighting that says what they mean");

  const std::size_t rows = events.values.front().size();
  for (std::size_t i = 0; i < columns; ++i) {
    check_column(events.values[i], rows, events.window.empty() ? Interval{} : events.window[i],
                 events.names[i]);
  }
  check_errors(events.errors, events.correlations, columns, rows);
  if (events.weighting == Weighting::kCounts) check_column(events.weights, rows, {.lo = 0}, "the counts");
  if (events.weighting == Weighting::kWeights) check_column(events.weights, rows, {}, "the weights");
  check_groups(events, static_cast<std::int64_t>(rows));
}

void check_error_pool(const ErrorPool& pool, std::size_t columns) {
  const std::size_t rows = pool.errors.empty() ? 0 : pool.errors.front().size();
  check_errors(pool.errors, pool.correlations, columns, rows);
  require(pool.errors.empty() || rows > 0, "there is no row of errors to draw from");
  require(pool.names.size() == pool.errors.size() + pool.correlations.size(),
          "each column of errors needs a name");
}

}  // namespace bellfit::inference
