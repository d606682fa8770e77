#include "inference/run/check_events.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "inference/run/event_spans.hpp"
#include "model/bins.hpp"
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
  require(events.has_errors.empty() || events.has_errors.size() == events.errors.size(),
          "has_errors needs an entry for each column of errors, or none");
  require(events.covariates.size() == events.covariate_names.size(),
          "covariates needs a column for each of covariate_names");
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

/// One that has no meaning below 0, or else one of several that leave no density there.
const model::ShapeInfo* shape_that_needs_positive(const model::Model& model, int column) {
  const model::ShapeInfo* found = nullptr;
  bool is_covered = false;
  for (const model::Form& form : model.forms) {
    for (const model::Factor& factor : form.factors) {
      if (std::ranges::count(factor.columns, column) == 0) continue;
      if (factor.shape->domain == model::ShapeInfo::kOnlyPositive) return factor.shape.get();
      is_covered |= factor.shape->domain == model::ShapeInfo::kWholeLine || factor.has_errors;
      if (found == nullptr || factor.shape->domain == model::ShapeInfo::kFromZero) found = factor.shape.get();
    }
  }
  return is_covered ? nullptr : found;
}

void check_bins_above_zero(const Events& bins, int column, const model::ShapeInfo& shape) {
  for (std::size_t row = 0; row < bins.weights.size(); ++row) {
    const Interval side{bins.covariates[model::bins::lo(column)][row],
                        bins.covariates[model::bins::hi(column)][row]};
    if (shape.domain == model::ShapeInfo::kOnlyPositive ? side.lo >= 0
                                                        : side.hi > 0 || bins.weights[row] == 0)
      continue;
    throw InputError(
        fmt::format("{0} describes positive values, but the bin {1}={2}:{3} holds {4}. Cut it off with "
                    "--window {1}=LO:HI, or --define shifted edges",
                    shape.name, bins.names[column], side.lo, side.hi, bins.weights[row]));
  }
}

}  // namespace

std::optional<engine::Outlier> find_outlier_on_host(std::span<const double> column, engine::Allowed allowed) {
  // A branch on the side of the gap that a value lies on would be mispredicted for every other event.
  const Interval range{std::max(allowed.range.lo, std::numeric_limits<double>::lowest()),
                       std::min(allowed.range.hi, std::numeric_limits<double>::max())};
  const auto found = std::ranges::find_if(column, [&](double x) {
    return !(x >= range.lo && x <= range.hi) || std::min(x - allowed.gap.lo, allowed.gap.hi - x) > 0;
  });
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
  require(events.optional.empty() || events.optional.size() == columns,
          "optional needs an entry for each name, or none");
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

std::int64_t rows_of(const ErrorPool& pool) {
  const std::vector<Column>& columns = pool.errors.empty() ? pool.covariates : pool.errors;
  return columns.empty() ? 0 : std::ssize(columns.front());
}

void check_domains(const Events& events, const model::Model& model, const Observer& observer) {
  for (int c = 0; c < std::ssize(events.values); ++c) {
    const model::ShapeInfo* shape = shape_that_needs_positive(model, c);
    if (shape == nullptr || events.values[c].empty()) continue;
    if (model.layout->is_binned()) {
      check_bins_above_zero(events, c, *shape);
      continue;
    }
    const double least = std::ranges::min(events.values[c]);
    if (least > 0 || (least == 0 && shape->domain == model::ShapeInfo::kFromZero)) continue;
    const std::string complaint = fmt::format(
        "{0} describes positive values, but '{1}' goes down to {2}. Cut those off with --window {1}=LO:HI, "
        "or --define a shifted column",
        shape->name, events.names[c], least);
    if (shape->domain != model::ShapeInfo::kFromZero) throw InputError(complaint);
    observer.note(complaint);  // Its density is 0 there, which spoils only those events' groups.
  }
}

void check_error_pool(const ErrorPool& pool, std::size_t columns) {
  EventSpans events;
  events.errors.assign(pool.errors.begin(), pool.errors.end());
  events.correlations.assign(pool.correlations.begin(), pool.correlations.end());
  events.covariate_names = pool.covariate_names;
  events.covariates.assign(pool.covariates.begin(), pool.covariates.end());
  events.has_errors = pool.has_errors;
  const std::size_t rows = rows_of(pool);
  check_error_columns(events, columns);
  check_lengths(events, rows);
  check_values(events);
  require((pool.errors.empty() && pool.covariates.empty()) || rows > 0,
          "there is no row of errors or covariates to draw from");
  require(pool.names.size() + std::ranges::count(pool.has_errors, false) ==
              pool.errors.size() + pool.correlations.size(),
          "each column of errors needs a name");
}

}  // namespace bellfit::inference
