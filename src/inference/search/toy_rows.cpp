#include "inference/search/toy_rows.hpp"

#include <cmath>

#include "inference/checks/expectation.hpp"
#include "inference/run/downloaded_events.hpp"

namespace bellfit::inference {
namespace {

/// The edges of the bins and of the window in a column. A stretch that no bin reaches into is cut into bins
/// like the typical one.
std::vector<double> lattice_of(const GroupView& bins, const model::Segments& segments, int column) {
  constexpr double kMostInStretch = 1e4;
  std::vector<Interval> sides(bins.size());
  for (std::size_t row = 0; row < bins.size(); ++row) sides[row] = bins.side(row, column);
  const auto width_of = [](Interval side) { return side.hi - side.lo; };
  std::ranges::sort(sides, {}, width_of);
  const double typical = sides.empty() ? math::kInfinity : width_of(sides[sides.size() / 2]);
  for (const Interval segment : std::span(segments.of, segments.count)) {
    for (const double end : {segment.lo, segment.hi}) {
      if (std::isfinite(end)) sides.push_back({end, end});
    }
  }
  std::ranges::sort(sides, {}, &Interval::lo);
  std::vector<double> edges;
  double reached = sides.empty() ? 0 : sides.front().lo;
  for (const Interval side : sides) {
    const double count = std::min(std::round((side.lo - reached) / typical), kMostInStretch);
    for (int i = 1; i < count; ++i) edges.push_back(std::lerp(reached, side.lo, i / count));
    edges.insert(edges.end(), {side.lo, side.hi});
    reached = std::max(reached, side.hi);
  }
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

bool is_in_gap(const model::Segments& segments, Interval side) {
  const double centre = (side.lo + side.hi) / 2;
  return std::ranges::none_of(std::span(segments.of, segments.count),
                              [&](Interval segment) { return centre >= segment.lo && centre <= segment.hi; });
}

/// Such a bin is empty in the data, but need not be in a toy. The cells are those of all columns' lattices.
void add_unlisted_bins(const model::Layout& layout, const GroupView& bins, EventCopy& rows) {
  std::vector<std::vector<double>> edges(layout.columns);
  std::size_t cells = 1;
  for (int c = 0; c < layout.columns; ++c) {
    edges[c] = lattice_of(bins, layout.segments[c], c);
    cells *= std::max<std::size_t>(edges[c].size(), 1) - 1;
  }
  std::vector<bool> is_listed(cells);
  const std::function<void(std::size_t, int, std::size_t)> mark = [&](std::size_t row, int c,
                                                                      std::size_t cell) {
    if (c == layout.columns) return void(is_listed[cell] = true);
    const Interval side = bins.side(row, c);
    for (auto edge = std::ranges::lower_bound(edges[c], side.lo); *edge < side.hi; ++edge)
      mark(row, c + 1, cell * (edges[c].size() - 1) + (edge - edges[c].begin()));
  };
  for (std::size_t row = 0; row < bins.size(); ++row) mark(row, 0, 0);
  for (std::size_t cell = 0; cell < cells; ++cell) {
    Box box;
    bool is_wanted = !is_listed[cell];
    std::size_t rest = cell;
    for (int c = layout.columns - 1; c >= 0 && is_wanted; rest /= edges[c--].size() - 1) {
      const std::size_t place = rest % (edges[c].size() - 1);
      box[c] = {edges[c][place], edges[c][place + 1]};
      is_wanted = !is_in_gap(layout.segments[c], box[c]);
    }
    if (is_wanted) rows.add_bin(box, 0);
  }
}

}  // namespace

EventCopy rows_for_toys(engine::Backend& backend, const Session& session, const JointBatch& samples) {
  const model::Layout& layout = *session.model().layout;
  EventCopy rows(layout);
  std::optional<DownloadedEvents> all;
  if (layout.errors || layout.covariates > 0)
    all.emplace(backend, layout, session.starts_of({samples.groups.front(), samples.row_count()}));
  for (const std::int64_t sample : samples.rows_of(0)) {
    if (all) rows.add_rows(all->group(sample));
    if (all && layout.is_binned()) add_unlisted_bins(layout, all->group(sample), rows);
    rows.end_group();
  }
  return rows;
}

}  // namespace bellfit::inference
