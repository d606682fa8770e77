#include "inference/run/missing_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "model/layout.hpp"

namespace bellfit::inference {
namespace {

void check_optional(const Events& events, std::size_t c) {
  const std::string& name = events.names[c];
  if (events.names.size() == 1)
    throw InputError(fmt::format(
        "--optional {}: a row without its only observed column says nothing; leave the option out", name));
  const bool has_window =
      !events.window.empty() && (std::isfinite(events.window[c].lo) || std::isfinite(events.window[c].hi));
  if (has_window || std::ranges::count(events.excluded, name, &Gap::column) > 0) {
    throw InputError(
        fmt::format("--optional {0}: a missing value may lie anywhere, so the column can have no --window or "
                    "--exclude. To drop "
                    "outliers, use --where 'missing({0}) || abs({0})<100'",
                    name));
  }
}

void add_errors_of_zero(Events& events) {
  events.has_errors.assign(events.values.size(), false);
  for (const Column& values : events.values) {
    Column& zeros = events.errors.emplace_back();
    zeros.resize(values.size());
    std::fill_n(zeros.data(), zeros.size(), 0.0);
  }
}

std::vector<double> known_among(std::span<const double> values) {
  std::vector<double> known;
  std::ranges::copy_if(values, std::back_inserter(known), [](double value) { return !std::isnan(value); });
  return known;
}

void mark_column(Events& events, int c) {
  const int columns = static_cast<int>(events.values.size());
  const std::span values(events.values[c].data(), events.values[c].size());
  const std::vector<double> of_all = known_among(values);
  if (of_all.size() == values.size()) return;
  if (of_all.empty())
    throw InputError(
        fmt::format("--optional {}: no row has a value there; take the column out of -c", events.names[c]));
  const std::vector<std::int64_t> whole{0, std::ssize(values)};
  const std::vector<std::int64_t>& starts = events.group_starts.empty() ? whole : events.group_starts;
  for (std::size_t group = 0; group + 1 < starts.size(); ++group) {
    const std::vector<double> own =
        known_among(values.subspan(starts[group], starts[group + 1] - starts[group]));
    const std::vector<double>& known = own.empty() ? of_all : own;
    for (std::int64_t row = starts[group]; row < starts[group + 1]; ++row) {
      if (!std::isnan(values[row])) continue;
      values[row] = known[(row - starts[group]) % std::ssize(known)];
      events.errors[c][row] = model::kMissingError;
      for (int other = 0; other < columns && !events.correlations.empty(); ++other) {
        if (other != c) events.correlations[math::pair_index(c, other, columns)][row] = 0;
      }
    }
  }
}

}  // namespace

void mark_missing_values(Events& events) {
  if (std::ranges::count(events.optional, true) == 0) return;
  if (events.errors.empty()) add_errors_of_zero(events);
  for (int c = 0; c < std::ssize(events.optional); ++c) {
    if (!events.optional[c]) continue;
    check_optional(events, c);
    mark_column(events, c);
  }
}

GroupView complete_events(const GroupView& events) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < events.size(); ++row) {
    if (std::ranges::all_of(events.errors,
                            [&](const auto& errors) { return errors[row] < model::kMissingError; }))
      rows.push_back(row);
  }
  GroupView complete = events;
  const auto memory = std::make_shared<std::vector<std::vector<double>>>();
  const auto keep_rows = [&](std::span<const double>& column) {
    std::vector<double>& kept = memory->emplace_back();
    for (std::size_t i = 0; i < rows.size() && !column.empty(); ++i) kept.push_back(column[rows[i]]);
    column = kept;
  };
  for (GroupView::Columns* kind :
       {&complete.values, &complete.errors, &complete.correlations, &complete.covariates})
    std::ranges::for_each(*kind, keep_rows);
  keep_rows(complete.weights);
  complete.memory = memory;
  complete.share = events.size() > 0 ? complete.total_weight() / events.total_weight() : 1;
  return complete;
}

}  // namespace bellfit::inference
