#include "select/bin_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "device/parallel.hpp"
#include "select/bin_options.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {

BinGrid::BinGrid(std::span<const std::int64_t> counts, std::span<const std::string> names,
                 std::span<const Interval> window, std::span<const Gap> excluded) {
  constexpr std::int64_t kMostBins = 100'000'000;
  if (counts.size() != names.size()) throw InputError("--binned needs a number of bins for each column");
  for (std::size_t c = 0; c < names.size(); ++c) {
    if (counts[c] < 1 || counts[c] > kMostBins / size_)
      throw InputError(fmt::format("--binned: a histogram has 1 to {} bins; use fewer", kMostBins));
    if (window.empty() || !std::isfinite(window[c].hi - window[c].lo))
      throw InputError(
          fmt::format("--binned divides the window, which needs both ends; add --window {}=LO:HI", names[c]));
    std::vector<Interval> gaps;
    for (const auto& [name, gap] : excluded) {
      if (text::find_name(name, names, "observed column", "--exclude") == c) gaps.push_back(gap);
    }
    const std::int64_t sides =
        std::ssize(axes_.emplace_back(axis_of(counts[c], names[c], window[c], gaps)).sides);
    for (Axis& earlier : std::span(axes_).first(c)) earlier.stride *= sides;
    size_ *= sides;
  }
}

BinGrid::Axis BinGrid::axis_of(std::int64_t count, const std::string& name, Interval window,
                               std::span<const Interval> gaps) {
  const auto edge = [&](std::int64_t number) {
    return number == count ? window.hi
                           : window.lo + (window.hi - window.lo) * static_cast<double>(number) /
                                             static_cast<double>(count);
  };
  Axis axis{window};
  for (std::int64_t part = 0; part < count; ++part) {
    const Interval side{edge(part), edge(part + 1)};
    const double rounding = kRoundingOfEdges * (side.hi - side.lo);
    bool is_in_gap = false;
    for (const Interval gap : gaps) {
      if (gap.hi < side.lo + rounding || gap.lo > side.hi - rounding) continue;
      is_in_gap = true;
      if (gap.lo > side.lo + rounding || gap.hi < side.hi - rounding)
        throw InputError(
            fmt::format("--exclude cuts through the bin {}={}:{} of --binned; put its ends on edges", name,
                        side.lo, side.hi));
    }
    if (!is_in_gap) axis.sides.push_back(side);
    axis.place_of_part.push_back(std::max<std::int64_t>(std::ssize(axis.sides) - 1, 0));
  }
  if (axis.sides.empty())
    throw InputError(fmt::format("--exclude leaves nothing of the window of '{}'; exclude less", name));
  return axis;
}

Interval BinGrid::side(std::int64_t bin, std::size_t column) const {
  const Axis& axis = axes_[column];
  return axis.sides[bin / axis.stride % std::ssize(axis.sides)];
}

std::int64_t BinGrid::bin_of(std::span<const Column> values, std::int64_t event) const {
  constexpr double kOnEdge = 1e-9;  // of a bin, so that 0.3 is on the third edge of tenths
  std::int64_t bin = 0;
  for (std::size_t c = 0; c < axes_.size(); ++c) {
    const Axis& axis = axes_[c];
    const std::int64_t parts = std::ssize(axis.place_of_part);
    const double place =
        (values[c][event] - axis.window.lo) / (axis.window.hi - axis.window.lo) * static_cast<double>(parts);
    bin += axis.stride * axis.place_of_part[std::min(static_cast<std::int64_t>(place + kOnEdge), parts - 1)];
  }
  return bin;
}

void BinGrid::lay_out(std::int64_t groups, Events& bins) const {
  const auto repeated = [&](const auto& of_bin) {
    Column column;
    column.resize(groups * size_);
    for (std::int64_t bin = 0; bin < size_ && groups > 0; ++bin) column[bin] = of_bin(bin);
    for (std::int64_t group = 1; group < groups; ++group)
      std::copy_n(column.data(), size_, column.data() + group * size_);
    return column;
  };
  bins.values.clear();
  for (std::size_t c = 0; c < axes_.size(); ++c) {
    bins.values.push_back(
        repeated([&](std::int64_t bin) { return (side(bin, c).lo + side(bin, c).hi) / 2; }));
    bins.lower_edges.push_back(repeated([&](std::int64_t bin) { return side(bin, c).lo; }));
    bins.upper_edges.push_back(repeated([&](std::int64_t bin) { return side(bin, c).hi; }));
  }
  bins.weights = repeated([](std::int64_t) { return 0.0; });
  if (bins.weighting == Weighting::kWeights) bins.variances = bins.weights;
  if (bins.weighting == Weighting::kNone) bins.weighting = Weighting::kCounts;
  bins.group_starts.clear();
  for (std::int64_t group = 0; group <= groups; ++group) bins.group_starts.push_back(group * size_);
}

void put_into_bins(Events& events, const BinGrid& grid, int threads, RowMap* map) {
  constexpr std::size_t kGroupsInTask = 64;
  const std::vector<Column> values = std::exchange(events.values, {});
  const Column weights = std::exchange(events.weights, {});
  const std::vector<std::int64_t> starts = events.group_starts;
  const std::int64_t groups = std::ssize(starts) - 1;
  grid.lay_out(groups, events);
  std::vector<std::int64_t> bin_of_event(map != nullptr ? starts.back() : 0);
  device::parallel_ranges(groups, kGroupsInTask, threads, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t group = first; group < end; ++group) {
      for (std::int64_t event = starts[group]; event < starts[group + 1]; ++event) {
        const std::int64_t bin = group * grid.size() + grid.bin_of(values, event);
        const double weight = weights.empty() ? 1 : weights[event];
        events.weights[bin] += weight;
        if (!events.variances.empty()) events.variances[bin] += weight * weight;
        if (map != nullptr) bin_of_event[event] = bin;
      }
    }
  });
  for (std::int64_t group = 0; group < groups; ++group)
    events.binned_events.push_back(starts[group + 1] - starts[group]);
  if (map == nullptr) return;
  for (std::int64_t& event : map->event_of_row) event = event < 0 ? event : bin_of_event[event];
}

}  // namespace bellfit::table
