#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "bellfit/options.hpp"
#include "plot/surface.hpp"

namespace bellfit::plot {

struct GridAxis {
  std::string name;
  Interval ends;  ///< both are points of the grid
  std::int64_t count = 1;
};

/// A scan's log L along the first axis, or the first two, that have several points, maximised over the
/// others. Its memory does not grow with the grid: neighbouring points of a long axis share a cell, which
/// keeps their best.
class ScanPlot {
 public:
  /// The last axis varies fastest. `title` may be empty.
  ScanPlot(std::vector<GridAxis> axes, std::string title, Regions regions = Regions::kMarked);

  /// Takes consecutive points of the grid. Chunks may come in any order, but one at a time.
  void add(std::int64_t first_point, std::span<const double> log_likelihoods);
  std::string svg(const PlotOptions& options = {}) const;

 private:
  struct ShownAxis {
    GridAxis grid;
    std::int64_t stride = 1;
    std::int64_t points_per_cell = 1;

    std::int64_t cells() const { return (grid.count + points_per_cell - 1) / points_per_cell; }
    std::int64_t cell_of(std::int64_t point) const { return point / stride % grid.count / points_per_cell; }
    double value_at(double place) const;
    double value_of(std::int64_t point) const { return value_at(point / stride % grid.count); }
    std::vector<double> cell_centres() const;
  };

  std::string title_;
  Regions regions_;
  std::vector<ShownAxis> shown_;
  std::vector<std::string> maximised_over_;
  std::vector<double> cells_;  ///< the last shown axis varies fastest
  std::int64_t best_point_ = 0;
  double best_;
};

}  // namespace bellfit::plot
