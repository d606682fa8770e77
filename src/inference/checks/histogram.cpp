#include "inference/checks/histogram.hpp"

#include <algorithm>

#include "select/bin_options.hpp"

namespace bellfit::inference {
namespace {

constexpr double kMostCells = 4e6;

/// Where the listed bins are equally wide, so are those between them. Otherwise which bins hold events would
/// decide the edges.
std::vector<double> edges_of(const Expectation& fit, const GroupView& rows, int column) {
  const Interval window = fit.window()[column];
  const model::Segments& segments = fit.layout().segments[column];
  std::vector<double> listed{window.lo, window.hi};
  for (const Interval segment : std::span(segments.of, segments.count))
    listed.insert(listed.end(), {math::clamp(segment.lo, window.lo, window.hi),
                                 math::clamp(segment.hi, window.lo, window.hi)});
  Interval widths{math::kInfinity, 0};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto [lo, hi] = rows.side(row, column);
    listed.insert(listed.end(), {lo, hi});
    widths = {std::min(widths.lo, hi - lo), std::max(widths.hi, hi - lo)};
  }
  std::ranges::sort(listed);
  const bool is_even = widths.hi < 1.01 * widths.lo && window.hi - window.lo < kMostCells * widths.lo;
  std::vector<double> edges{listed.front()};
  for (const double edge : listed) {
    const double last = edges.back();
    if (edge - last <= table::kRoundingOfEdges * widths.lo) continue;
    const int parts = is_even ? static_cast<int>(std::lround((edge - last) / widths.hi)) : 1;
    for (int part = 1; part < parts; ++part)
      edges.push_back(std::lerp(last, edge, static_cast<double>(part) / parts));
    edges.push_back(edge);
  }
  return edges;
}

bool is_in_gap(const model::Layout& layout, const Box& box) {
  for (int c = 0; c < layout.columns; ++c) {
    const double centre = (box[c].lo + box[c].hi) / 2;
    const auto holds = [&](Interval segment) { return segment.lo <= centre && centre <= segment.hi; };
    if (std::ranges::none_of(std::span(layout.segments[c].of, layout.segments[c].count), holds)) return true;
  }
  return false;
}

}  // namespace

Histogram::Histogram(const Expectation& fit, const GroupView& rows) {
  edges_ = {edges_of(fit, rows, 0),
            rows.values.size() > 1 ? edges_of(fit, rows, 1) : std::vector{-math::kInfinity, math::kInfinity}};
  if (static_cast<double>(cells(0) * cells(1)) > kMostCells) return;
  const std::vector<std::int64_t> row_of_cell = rows_of_cells(rows);
  std::vector<std::optional<std::size_t>> bin_of_row(rows.size());
  for (std::size_t cell = 0; cell < row_of_cell.size(); ++cell) {
    const std::int64_t row = row_of_cell[cell];
    bin_of_cell_.push_back(row >= 0 ? bin_of_row[row].value_or(bins_.size()) : bins_.size());
    if (bin_of_cell_.back() < bins_.size()) continue;
    if (row >= 0) {
      bin_of_row[row] = bins_.size();
      bins_.push_back(
          {box_of(rows, row), rows.weight(row), std::max(rows.variance(row), 0.0), rows.is_masked(row)});
      continue;
    }
    const std::size_t i = cell % cells(0);
    const std::size_t j = cell / cells(0);
    const Box box{Interval{edges_[0][i], edges_[0][i + 1]}, Interval{edges_[1][j], edges_[1][j + 1]}};
    bins_.push_back({.box = box, .is_masked = is_in_gap(fit.layout(), box)});
  }
}

std::size_t Histogram::cell_along(int column, double place) const {
  const std::vector<double>& edges = edges_[column];
  return std::upper_bound(edges.begin() + 1, edges.end() - 1, place) - edges.begin() - 1;
}

/// A cell that no row covers has -1.
std::vector<std::int64_t> Histogram::rows_of_cells(const GroupView& rows) const {
  std::vector<std::int64_t> row_of_cell(cells(0) * cells(1), -1);
  for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
    std::array<std::size_t, 2> first{};
    std::array<std::size_t, 2> last{};
    for (int c = 0; c < std::ssize(rows.values); ++c) {
      const auto [lo, hi] = rows.side(row, c);
      first[c] = cell_along(c, lo + 2 * table::kRoundingOfEdges * (hi - lo));
      last[c] = cell_along(c, hi - 2 * table::kRoundingOfEdges * (hi - lo));
    }
    for (std::size_t j = first[1]; j <= last[1]; ++j)
      std::fill_n(&row_of_cell[j * cells(0) + first[0]], last[0] - first[0] + 1, row);
  }
  return row_of_cell;
}

}  // namespace bellfit::inference
