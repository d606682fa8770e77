#include "select/listed_bins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "bellfit/errors.hpp"
#include "device/parallel.hpp"
#include "math/portable.hpp"
#include "select/bin_options.hpp"

namespace bellfit::table {
namespace {

using Box = std::array<Interval, kMaxColumns>;

Box box_of(const Events& bins, std::int64_t row) {
  Box box;
  for (std::size_t c = 0; c < bins.values.size(); ++c)
    box[c] = {bins.lower_edges[c][row], bins.upper_edges[c][row]};
  return box;
}

bool overlap(Interval a, Interval b) {
  return std::min(a.hi, b.hi) - std::max(a.lo, b.lo) > kRoundingOfEdges * std::min(a.hi - a.lo, b.hi - b.lo);
}

/// Boxes that do not overlap, in strips that have one side in the first column. In a lattice, a look-up meets
/// one strip and a few boxes of it.
class DisjointBoxes {
 public:
  explicit DisjointBoxes(std::size_t columns) : columns_(columns), last_(columns - 1) {}

  /// Adds the box, unless one is in its way, whose number it then returns.
  std::optional<std::int64_t> try_add(const Box& box, std::int64_t number) {
    for (auto strip = strips_.lower_bound({box[0].lo - widest_[0], 0});
         strip != strips_.end() && strip->first.first < box[0].hi; ++strip) {
      if (!overlap(box[0], {strip->first.first, strip->first.second})) continue;
      for (auto other = strip->second.lower_bound(box[last_].lo - widest_[last_]);
           other != strip->second.end() && other->first < box[last_].hi; ++other) {
        const Box& sides = other->second.box;
        if (std::equal(box.begin(), box.begin() + columns_, sides.begin(), overlap))
          return other->second.number;
      }
    }
    strips_[{box[0].lo, box[0].hi}].insert({box[last_].lo, {box, number}});
    for (const std::size_t c : {std::size_t{0}, last_})
      widest_[c] = std::max(widest_[c], box[c].hi - box[c].lo);
    return std::nullopt;
  }

 private:
  struct Entry {
    Box box;
    std::int64_t number;
  };

  std::size_t columns_;
  std::size_t last_;
  std::array<double, kMaxColumns> widest_{};
  std::map<std::pair<double, double>, std::multimap<double, Entry>> strips_;
};

class EdgeJoiner {
 public:
  EdgeJoiner(Events& bins, std::span<const double> row_numbers) : bins_(bins), row_numbers_(row_numbers) {}

  void join(std::int64_t first, std::int64_t end) {
    cells_.assign(end - first, 0);
    bool is_lattice = true;
    for (std::size_t c = 0; c < bins_.values.size(); ++c) is_lattice &= join_column(c, first, end);
    std::ranges::sort(cells_);
    if (is_lattice && std::ranges::adjacent_find(cells_) == cells_.end()) return;
    DisjointBoxes boxes(bins_.values.size());
    for (std::int64_t row = first; row < end; ++row) {
      if (const auto other = boxes.try_add(box_of(bins_, row), row)) {
        throw InputError(
            fmt::format("the bins of {} and {} overlap. If they belong to different histograms, add "
                        "--group-by or --where",
                        describe(*other), describe(row)));
      }
    }
  }

 private:
  struct Edge {
    double place;
    double rounding;
    double* cell;
  };

  /// Returns whether each bin lies between two neighbouring edges, and numbers the cells of that lattice.
  bool join_column(std::size_t c, std::int64_t first, std::int64_t end) {
    Column& lower = bins_.lower_edges[c];
    Column& upper = bins_.upper_edges[c];
    edges_.clear();
    for (std::int64_t row = first; row < end; ++row) {
      const double rounding = kRoundingOfEdges * (upper[row] - lower[row]);
      edges_.insert(edges_.end(), {{lower[row], rounding, &lower[row]}, {upper[row], rounding, &upper[row]}});
    }
    std::ranges::sort(edges_, {}, &Edge::place);
    places_.clear();
    const Edge* leader = nullptr;
    for (const Edge& edge : edges_) {
      if (leader == nullptr || edge.place - leader->place > std::min(edge.rounding, leader->rounding)) {
        leader = &edge;
        places_.push_back(on_region(c, edge));
      }
      *edge.cell = places_.back();
    }
    bool is_lattice = true;
    for (std::int64_t row = first; row < end; ++row) {
      const auto below = std::ranges::lower_bound(places_, lower[row]);
      is_lattice &= below + 1 < places_.end() && below[1] == upper[row];
      cells_[row - first] = cells_[row - first] * places_.size() + (below - places_.begin());
      bins_.values[c][row] = (lower[row] + upper[row]) / 2;
    }
    return is_lattice;
  }

  double on_region(std::size_t c, const Edge& edge) const {
    double place = edge.place;
    const auto try_ends = [&](Interval range) {
      for (const double end : {range.lo, range.hi})
        place = std::abs(end - edge.place) <= edge.rounding ? end : place;
    };
    if (!bins_.window.empty()) try_ends(bins_.window[c]);
    for (const Gap& gap : bins_.excluded) {
      if (gap.column == bins_.names[c]) try_ends(gap.range);
    }
    return place;
  }

  std::string describe(std::int64_t row) const {
    std::string text =
        fmt::format("row {} (", row_numbers_.empty() ? static_cast<double>(row) : row_numbers_[row]);
    for (std::size_t c = 0; c < bins_.values.size(); ++c)
      text += fmt::format("{}{}={:.12g}:{:.12g}", c > 0 ? ", " : "", bins_.names[c],
                          bins_.lower_edges[c][row], bins_.upper_edges[c][row]);
    return text + ")";
  }

  Events& bins_;
  std::span<const double> row_numbers_;
  std::vector<Edge> edges_;
  std::vector<double> places_;
  std::vector<std::uint64_t> cells_;  ///< A number that wraps around only costs the slower check.
};

std::vector<std::string_view> key_of(const Events& events, std::size_t group) {
  std::vector<std::string_view> key;
  for (const TextColumn& column : events.keys) key.push_back(column[group]);
  return key;
}

Box window_of(const Events& bins, std::size_t group) {
  Box window;
  const std::int64_t first = bins.group_starts[group];
  const std::int64_t end = bins.group_starts[group + 1];
  for (std::size_t c = 0; c < bins.values.size(); ++c) {
    window[c] = bins.window[c];
    if (std::isinf(window[c].lo))
      window[c].lo =
          *std::min_element(bins.lower_edges[c].begin() + first, bins.lower_edges[c].begin() + end);
    if (std::isinf(window[c].hi))
      window[c].hi =
          *std::max_element(bins.upper_edges[c].begin() + first, bins.upper_edges[c].begin() + end);
  }
  return window;
}

/// The rows of one of `left_out`'s groups that become masked bins of `group`.
std::vector<std::int64_t> masks_of(const Events& bins, std::size_t group, const Events& left_out,
                                   std::size_t its_group) {
  const std::size_t columns = bins.values.size();
  std::vector<std::int64_t> masks;
  if (bins.group_starts[group] == bins.group_starts[group + 1]) return masks;
  DisjointBoxes boxes(columns);
  for (std::int64_t row = bins.group_starts[group]; row < bins.group_starts[group + 1]; ++row)
    boxes.try_add(box_of(bins, row), row);
  const Box window = window_of(bins, group);
  const auto is_inside = [](Interval side, Interval range) {
    const double rounding = kRoundingOfEdges * (side.hi - side.lo);
    return rounding > 0 && side.lo >= range.lo - rounding && side.hi <= range.hi + rounding;
  };
  for (std::int64_t row = left_out.group_starts[its_group]; row < left_out.group_starts[its_group + 1];
       ++row) {
    const Box box = box_of(left_out, row);
    if (std::equal(box.begin(), box.begin() + columns, window.begin(), is_inside) && !boxes.try_add(box, row))
      masks.push_back(row);
  }
  return masks;
}

/// Puts each group's masks behind its own rows. Without a column of `left_out`, they get NaN.
void merge(Column& column, const Column* left_out, std::span<const std::int64_t> starts,
           std::span<const std::vector<std::int64_t>> masks) {
  std::vector<double> merged;
  for (std::size_t group = 0; group < masks.size(); ++group) {
    merged.insert(merged.end(), column.begin() + starts[group], column.begin() + starts[group + 1]);
    for (const std::int64_t row : masks[group])
      merged.push_back(left_out != nullptr ? (*left_out)[row] : math::kNaN);
  }
  column = Column(merged);
}

}  // namespace

void join_edges(Events& bins, std::span<const double> row_numbers, int threads) {
  constexpr std::size_t kGroupsInTask = 256;
  device::parallel_ranges(bins.group_starts.size() - 1, kGroupsInTask, threads,
                          [&](std::size_t first, std::size_t end) {
                            EdgeJoiner joiner(bins, row_numbers);
                            for (std::size_t group = first; group < end; ++group)
                              joiner.join(bins.group_starts[group], bins.group_starts[group + 1]);
                          });
}

void add_masked_bins(Events& bins, const Events& left_out, RowMap* map) {
  std::map<std::vector<std::string_view>, std::size_t> groups_left_out;
  for (std::size_t group = 0; group + 1 < left_out.group_starts.size(); ++group) {
    if (left_out.group_starts[group + 1] > left_out.group_starts[group])
      groups_left_out[key_of(left_out, group)] = group;
  }
  const std::vector<std::int64_t> starts = bins.group_starts;
  std::vector<std::vector<std::int64_t>> masks(starts.size() - 1);
  std::vector<std::int64_t> shifts{0};
  for (std::size_t group = 0; group < masks.size(); ++group) {
    const auto found = groups_left_out.find(key_of(bins, group));
    if (found != groups_left_out.end()) masks[group] = masks_of(bins, group, left_out, found->second);
    shifts.push_back(shifts.back() + std::ssize(masks[group]));
  }
  if (shifts.back() == 0) return;
  for (const auto kind : {&Events::values, &Events::lower_edges, &Events::upper_edges}) {
    for (std::size_t c = 0; c < bins.names.size(); ++c)
      merge((bins.*kind)[c], &(left_out.*kind)[c], starts, masks);
  }
  merge(bins.weights, nullptr, starts, masks);
  if (!bins.variances.empty()) merge(bins.variances, nullptr, starts, masks);
  std::ranges::transform(starts, shifts, bins.group_starts.begin(), std::plus());
  if (map == nullptr) return;
  for (std::int64_t& event : map->event_of_row) {
    if (event >= 0) event += shifts[std::ranges::upper_bound(starts, event) - starts.begin() - 1];
  }
}

}  // namespace bellfit::table
