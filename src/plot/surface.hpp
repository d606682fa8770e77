#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "plot/svg.hpp"

namespace bellfit::plot {

struct SurfaceAxis {
  std::string name;
  std::vector<double> places;  ///< equally spaced, in either direction
  double best = 0;             ///< where log L is highest

  Interval range() const;
  std::size_t nearest(double value) const;
};

/// Whether a fall in log L stands for a confidence level. With weights it does not: it grows with their
/// scale.
enum class Regions { kMarked, kUnknown };

/// A scan along one or two axes, as sqrt(2 (best log L - log L)), which is infinite where there is no model.
/// Near the maximum this grows in proportion to the distance, so it interpolates well on a coarse grid.
struct Surface {
  std::vector<SurfaceAxis> axes;
  std::vector<double> sigmas;  ///< the last axis varies fastest
  Regions regions = Regions::kMarked;

  /// The least range of an axis that holds all points within `level`.
  Interval range_within(int axis, double level) const;
  /// For one axis: where it first reaches `level` on each side of the best point; an end that the grid does
  /// not reach is open.
  Interval interval(double level) const;
  /// For two axes: the contour at `level`, as the two ends of each of its pieces.
  std::vector<Point> contour(double level) const;
};

}  // namespace bellfit::plot
