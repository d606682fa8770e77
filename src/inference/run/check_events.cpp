#include "inference/run/check_events.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "inference/run/event_spans.hpp"
#include "text/option_text.hpp"

namespace bellfit::inference {
namespace {

void require(bool holds, std::string_view what) {
  if (!holds) throw InputError(std::string(what));
}

void check_error_columns(const EventSpans& events, std::size_t columns) {
  require(events.errors.empty() || events.errors.size() == columns,
          "the errors need a column for each observed one");
  require(events.correlations.empty() ||
              (!events.errors.empty() && events.correlations.size() == columns * (columns - 1) / 2),
          "the correlations need errors, and a column for each pair of observed ones");
}

void check_lengths(const EventSpans& events, std::size_t rows) {
  for (const NamedColumn& column : columns_of(events)) {
    if (column.numbers.size() == rows) continue;
    throw InputError(
        fmt::format("{} has {} rows, but the first column has {}", column.name, column.numbers.size(), rows));
  }
}

void check_groups(const EventSpans& events, std::int64_t rows) {
  const std::vector<std::int64_t>& starts = events.group_starts;
  require(starts.empty() || (starts.front() == 0 && starts.back() == rows && std::ranges::is_sorted(starts)),
          "group_starts must rise from 0 to the number of rows");
  require(events.keys.size() == events.key_names.size(), "keys needs a column for each of key_names");
  for (const TextColumn& key : events.keys) {
    require(key.size() == (starts.empty() ? 1 : starts.size() - 1), "each key needs a text for each group");
  }
}

}  // namespace

std::optional<engine::Outlier> find_outlier_on_host(std::span<const double> column, engine::Allowed allowed) {
  const auto found = std::ranges::find_if(column, [&](double x) { return !allowed.holds(x); });
  if (found == column.end()) return std::nullopt;
  return engine::Outlier{found - column.begin(), *found};
}

void check_form(const EventSpans& events) {
  const std::size_t columns = events.names.size();
  require(columns > 0 && events.values.size() == columns,
          "values needs a column for each name, and at least one");
  require(events.window.empty() || events.window.size() == columns,
          "window needs an interval for each name, or none");
  require(events.weighting != Weighting::kNone || events.weights.empty(),
          "weights need a weighting that says what they mean");
  check_error_columns(events, columns);
  check_lengths(events, events.values.front().size());
  check_groups(events, std::ssize(events.values.front()));
}

void check_values(const EventSpans& events, const OutlierFinder& find_outlier) {
  for (const auto& [name, numbers, range] : columns_of(events)) {
    if (const auto outlier = find_outlier(numbers, {range})) {
      throw InputError(fmt::format("row {} of {} is {}, but must be finite and within {}:{}; leave it out",
                                   outlier->row, name, outlier->value, range.lo, range.hi));
    }
  }
  for (const auto& [name, gap] : events.excluded) {
    const std::size_t column = text::find_name(name, events.names, "observed column", "excluded");
    if (const auto outlier = find_outlier(events.values[column], {{}, gap})) {
      throw InputError(fmt::format("row {} of {} is {}, but {}:{} is excluded; leave it out", outlier->row,
                                   name, outlier->value, gap.lo, gap.hi));
    }
  }
}

void check_error_pool(const ErrorPool& pool, std::size_t columns) {
  EventSpans events;
  events.errors.assign(pool.errors.begin(), pool.errors.end());
  events.correlations.assign(pool.correlations.begin(), pool.correlations.end());
  const std::size_t rows = pool.errors.empty() ? 0 : pool.errors.front().size();
  check_error_columns(events, columns);
  check_lengths(events, rows);
  check_values(events);
  require(pool.errors.empty() || rows > 0, "there is no row of errors to draw from");
  require(pool.names.size() == pool.errors.size() + pool.correlations.size(),
          "each column of errors needs a name");
}

}  // namespace bellfit::inference
