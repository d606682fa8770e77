#include "plot/surface.hpp"

#include <algorithm>
#include <cmath>

#include "math/portable.hpp"

namespace bellfit::plot {
namespace {

/// How far from `a` to `b` the level is crossed; halfway where one of them has no model.
double crossing(double a, double b, double level) {
  return std::isfinite(a + b) ? (level - a) / (b - a) : 0.5;
}

}  // namespace

Interval SurfaceAxis::range() const {
  return {std::min(places.front(), places.back()), std::max(places.front(), places.back())};
}

std::size_t SurfaceAxis::nearest(double value) const {
  const double last = places.size() - 1.0;
  return std::lround(
      math::clamp(last * (value - places.front()) / (places.back() - places.front()), 0.0, last));
}

Interval Surface::range_within(int axis, double level) const {
  const std::size_t stride = axis == 0 ? sigmas.size() / axes[0].places.size() : 1;
  Interval range{axes[axis].best, axes[axis].best};
  for (std::size_t point = 0; point < sigmas.size(); ++point) {
    if (sigmas[point] > level) continue;
    const double place = axes[axis].places[point / stride % axes[axis].places.size()];
    range = {std::min(range.lo, place), std::max(range.hi, place)};
  }
  return range;
}

Interval Surface::interval(double level) const {
  const std::vector<double>& places = axes[0].places;
  const auto end_towards = [&](std::ptrdiff_t step) {
    for (auto inner = std::ranges::min_element(sigmas) - sigmas.begin();; inner += step) {
      const std::ptrdiff_t outer = inner + step;
      if (outer < 0 || outer == std::ssize(sigmas)) return math::kNaN;
      if (sigmas[outer] > level)
        return std::lerp(places[inner], places[outer], crossing(sigmas[inner], sigmas[outer], level));
    }
  };
  const int upwards = places.front() <= places.back() ? 1 : -1;
  return {std::fmax(end_towards(-upwards), -math::kInfinity),
          std::fmin(end_towards(upwards), math::kInfinity)};
}

// Marching squares: a square's edges are crossed an even number of times, and each pair of crossings is a
// piece.
std::vector<Point> Surface::contour(double level) const {
  constexpr int kCorners[5][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0, 0}};
  const std::vector<double>& xs = axes[0].places;
  const std::vector<double>& ys = axes[1].places;
  std::vector<Point> ends;
  for (std::size_t i = 0; i + 1 < xs.size(); ++i) {
    for (std::size_t j = 0; j + 1 < ys.size(); ++j) {
      for (int edge = 0; edge < 4; ++edge) {
        const std::size_t from[] = {i + kCorners[edge][0], j + kCorners[edge][1]};
        const std::size_t to[] = {i + kCorners[edge + 1][0], j + kCorners[edge + 1][1]};
        const double a = sigmas[from[0] * ys.size() + from[1]];
        const double b = sigmas[to[0] * ys.size() + to[1]];
        if ((a > level) == (b > level)) continue;
        const double part = crossing(a, b, level);
        ends.push_back({std::lerp(xs[from[0]], xs[to[0]], part), std::lerp(ys[from[1]], ys[to[1]], part)});
      }
    }
  }
  return ends;
}

}  // namespace bellfit::plot
