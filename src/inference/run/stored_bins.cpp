#include "inference/run/stored_bins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "model/bins.hpp"
#include "select/listed_bins.hpp"

namespace bellfit::inference {
namespace {

void check_form_of_bins(const Events& bins) {
  const std::size_t rows = bins.values.front().size();
  const auto is_whole = [&](const std::vector<Column>& edges) {
    return edges.size() == bins.values.size() &&
           std::ranges::count(edges, rows, &Column::size) == std::ssize(edges);
  };
  if (!is_whole(bins.lower_edges) || !is_whole(bins.upper_edges))
    throw InputError("lower_edges and upper_edges each need a column for each name, with a row for each bin");
  if (bins.weighting == Weighting::kNone ||
      bins.variances.size() != (bins.weighting == Weighting::kWeights ? rows : 0))
    throw InputError("bins need Weighting::kCounts, or Weighting::kWeights and their variances");
  if (!bins.errors.empty() || !bins.covariates.empty() || std::ranges::count(bins.optional, true) > 0)
    throw InputError("bins have no errors, covariates or optional columns");
  if (!bins.binned_events.empty() && bins.binned_events.size() + 1 != bins.group_starts.size())
    throw InputError("binned_events needs a number for each group, or none");
}

void check_bin(const Events& bins, std::size_t row) {
  const double content = bins.weights[row];
  const double variance = bins.variances.empty() ? content : bins.variances[row];
  if (!std::isnan(content) && !(std::isfinite(content + variance) && variance >= 0))
    throw InputError(fmt::format(
        "row {} has a count or a variance that is negative or not finite; NaN as its content masks a bin",
        row));
  for (std::size_t c = 0; c < bins.values.size(); ++c) {
    const Interval side{bins.lower_edges[c][row], bins.upper_edges[c][row]};
    if (!(side.lo < side.hi && std::isfinite(side.hi - side.lo)))
      throw InputError(
          fmt::format("row {} needs finite edges in {}, with the lower one first", row, bins.names[c]));
  }
}

void check_region(const Events& bins, std::size_t row) {
  for (std::size_t c = 0; c < bins.values.size(); ++c) {
    const Interval side{bins.lower_edges[c][row], bins.upper_edges[c][row]};
    const bool meets_gap = std::ranges::any_of(bins.excluded, [&](const Gap& gap) {
      return gap.column == bins.names[c] && side.hi > gap.range.lo && side.lo < gap.range.hi;
    });
    if (meets_gap || (!bins.window.empty() && (side.lo < bins.window[c].lo || side.hi > bins.window[c].hi)))
      throw InputError(fmt::format("row {}, the bin {}={}:{}, is not wholly in the window; leave it out", row,
                                   bins.names[c], side.lo, side.hi));
  }
}

Interval stored_side(const Events& bins, int column, std::int64_t row) {
  return {bins.covariates[model::bins::lo(column)][row], bins.covariates[model::bins::hi(column)][row]};
}

/// Of a group that has rows.
Interval stored_window(const Events& bins, const model::Layout& layout, std::size_t group, int column) {
  Interval edges = stored_side(bins, column, bins.group_starts[group]);
  for (std::int64_t row = bins.group_starts[group]; row < bins.group_starts[group + 1]; ++row)
    edges = {std::min(edges.lo, stored_side(bins, column, row).lo),
             std::max(edges.hi, stored_side(bins, column, row).hi)};
  const Interval given = layout.bounds[column];
  return {std::isfinite(given.lo) ? given.lo : edges.lo, std::isfinite(given.hi) ? given.hi : edges.hi};
}

double unlisted_share(const Events& bins, const model::Layout& layout, std::size_t group) {
  double whole = 1;
  for (int c = 0; c < layout.columns; ++c) {
    const Interval window = stored_window(bins, layout, group, c);
    double length = 0;
    for (const Interval segment : std::span(layout.segments[c].of, layout.segments[c].count))
      length += std::max(std::min(segment.hi, window.hi) - std::max(segment.lo, window.lo), 0.0);
    whole *= length;
  }
  double listed = 0;
  for (std::int64_t row = bins.group_starts[group]; row < bins.group_starts[group + 1]; ++row) {
    double volume = 1;
    for (int c = 0; c < layout.columns; ++c)
      volume *= stored_side(bins, c, row).hi - stored_side(bins, c, row).lo;
    listed += volume;
  }
  return 1 - listed / whole;
}

bool have_one_window(const Events& bins, const model::Layout& layout, std::size_t first, std::size_t second) {
  constexpr double kRounding = 1e-6;
  for (int c = 0; c < layout.columns; ++c) {
    const Interval a = stored_window(bins, layout, first, c);
    const Interval b = stored_window(bins, layout, second, c);
    if (std::abs(a.lo - b.lo) + std::abs(a.hi - b.hi) > kRounding * (a.hi - a.lo)) return false;
  }
  return true;
}

}  // namespace

void note_windows(const Events& bins, const model::Layout& layout, bool are_paired,
                  const Observer& observer) {
  constexpr double kLeastShare = 1e-7;
  const auto has_rows = [&](std::size_t group) {
    return bins.group_starts[group + 1] > bins.group_starts[group];
  };
  double most_unlisted = 0;
  bool pairs_differ = false;
  for (std::size_t group = 0; group + 1 < bins.group_starts.size(); ++group) {
    if (!has_rows(group)) continue;
    most_unlisted = std::max(most_unlisted, unlisted_share(bins, layout, group));
    pairs_differ |= are_paired && group % 2 == 1 && has_rows(group - 1) &&
                    !have_one_window(bins, layout, group - 1, group);
  }
  if (most_unlisted > kLeastShare) {
    observer.note(fmt::format(
        "no row lists {}{:.2g}% of the window, which counts as empty. To mask a bin, list it without a count",
        bins.group_starts.size() > 2 ? "up to " : "", 100 * most_unlisted));
  }
  if (pairs_differ)
    observer.note(
        "the passing and the failing bins span different windows, so --efficiency compares unlike yields; "
        "give both one with --window");
}

void check_bins(Events& events, int threads) {
  if (events.lower_edges.empty() && events.upper_edges.empty()) return;
  const std::size_t rows = events.values.front().size();
  if (events.group_starts.empty()) events.group_starts = {0, static_cast<std::int64_t>(rows)};
  check_form_of_bins(events);
  for (std::size_t row = 0; row < rows; ++row) check_bin(events, row);
  table::join_edges(events, {}, threads);
  for (std::size_t row = 0; row < rows; ++row) check_region(events, row);
}

model::Measure store_bins(Events& events) {
  if (events.lower_edges.empty()) return model::Measure::kEvents;
  const int columns = static_cast<int>(events.values.size());
  if (model::bins::covariates(columns) > model::kMaxCovariates)
    throw InputError(
        fmt::format("bins have at most {} columns; observe fewer", (model::kMaxCovariates - 1) / 2));
  events.covariates.resize(model::bins::covariates(columns));
  for (int c = 0; c < columns; ++c) {
    events.covariates[model::bins::lo(c)] = std::move(events.lower_edges[c]);
    events.covariates[model::bins::hi(c)] = std::move(events.upper_edges[c]);
  }
  Column& variances = events.covariates[model::bins::variance(columns)] =
      events.weighting == Weighting::kWeights ? std::move(events.variances) : Column(events.weights);
  model::Measure measure = model::Measure::kBins;
  for (std::size_t row = 0; row < variances.size(); ++row) {
    if (!std::isnan(events.weights[row])) continue;
    events.weights[row] = 0;
    variances[row] = model::bins::kMasked;
    measure = model::Measure::kMaskedBins;
  }
  return measure;
}

}  // namespace bellfit::inference
