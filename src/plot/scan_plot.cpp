#include "plot/scan_plot.hpp"

#include <algorithm>
#include <cmath>

#include "math/portable.hpp"
#include "plot/numbers.hpp"
#include "plot/surface_picture.hpp"

namespace bellfit::plot {
namespace {

constexpr std::int64_t kMostCurveCells = 1 << 16;
constexpr std::int64_t kMostMapCells = 1 << 10;  // along each axis

}  // namespace

double ScanPlot::ShownAxis::value_at(double place) const {
  return std::lerp(grid.ends.lo, grid.ends.hi, place / std::max<std::int64_t>(grid.count - 1, 1));
}

std::vector<double> ScanPlot::ShownAxis::cell_centres() const {
  std::vector<double> centres;
  for (std::int64_t first = 0; first < grid.count; first += points_per_cell) {
    centres.push_back(value_at((first + std::min(first + points_per_cell, grid.count) - 1) / 2.0));
  }
  return centres;
}

ScanPlot::ScanPlot(std::vector<GridAxis> axes, std::string title, Regions regions)
    : title_(std::move(title)), regions_(regions), best_(-math::kInfinity) {
  std::int64_t stride = 1;
  for (const GridAxis& axis : axes) stride *= axis.count;
  for (const GridAxis& axis : axes) {
    stride /= axis.count;
    if (axis.count == 1 || axis.ends.lo == axis.ends.hi) continue;
    if (shown_.size() < 2) {
      shown_.push_back({axis, stride});
    } else {
      maximised_over_.push_back(axis.name);
    }
  }
  if (shown_.empty()) shown_.push_back({std::move(axes.front())});

  std::int64_t cells = 1;
  for (ShownAxis& axis : shown_) {
    axis.points_per_cell =
        math::divide_up(axis.grid.count, shown_.size() == 1 ? kMostCurveCells : kMostMapCells);
    cells *= axis.cells();
  }
  cells_.assign(cells, -math::kInfinity);
}

// Points come in runs that share a cell, so that a large grid costs a comparison per point and no division.
void ScanPlot::add(std::int64_t first_point, std::span<const double> log_likelihoods) {
  const ShownAxis& fastest = shown_.back();
  while (!log_likelihoods.empty()) {
    const std::int64_t offset = first_point % (fastest.stride * fastest.grid.count);
    const std::int64_t cell_end =
        std::min((fastest.cell_of(first_point) + 1) * fastest.points_per_cell, fastest.grid.count);
    const auto run =
        log_likelihoods.first(std::min(cell_end * fastest.stride - offset, std::ssize(log_likelihoods)));
    const auto highest = std::ranges::max_element(run);
    const std::int64_t point = first_point + (highest - run.begin());

    std::int64_t cell = 0;
    for (const ShownAxis& axis : shown_) cell = cell * axis.cells() + axis.cell_of(point);
    cells_[cell] = std::fmax(cells_[cell], *highest);
    if (*highest > best_ || (*highest == best_ && point < best_point_)) {
      best_ = *highest;
      best_point_ = point;
    }
    first_point += std::ssize(run);
    log_likelihoods = log_likelihoods.subspan(run.size());
  }
}

std::string ScanPlot::svg(const PlotOptions& options) const {
  Svg svg(options.title);
  Legend legend;
  legend.heading(title_);
  if (!std::isfinite(best_)) {
    legend.note("No point of the grid is a model.");
    return with_legend(svg, {}, legend);
  }
  Surface surface;
  surface.regions = regions_;
  for (const ShownAxis& axis : shown_)
    surface.axes.push_back({axis.grid.name, axis.cell_centres(), axis.value_of(best_point_)});
  if (!options.x_label.empty()) surface.axes.front().name = options.x_label;
  for (const double log_likelihood : cells_)
    surface.sigmas.push_back(std::sqrt(2 * (best_ - log_likelihood)));
  const Point corner = draw_surface(svg, legend, surface);
  legend.value("log L", value_text(best_, 0.1));
  for (const std::string& name : maximised_over_) legend.note("maximised over " + name);
  return with_legend(svg, corner, legend);
}

}  // namespace bellfit::plot
