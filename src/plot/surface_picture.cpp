#include "plot/surface_picture.hpp"

#include <algorithm>
#include <cmath>

#include "math/portable.hpp"
#include "plot/numbers.hpp"
#include "plot/panel.hpp"
#include "plot/shading.hpp"

namespace bellfit::plot {
namespace {

// Roots of the chi-square quantiles for two degrees of freedom: sqrt(-2 ln(1 - p)).
constexpr double kLevel68 = 1.5151729;  // p = 68.27%
constexpr double kLevel95 = 2.4477468;
constexpr double kCloseUpLevel = 3.5;
constexpr Pen kPen68{kRed, 2.2};
constexpr Pen kPen95{"#e69f00", 2.2};
constexpr Pen kBestPen{kRed, 8};
constexpr int kMapCells = 140;

using View = std::vector<Interval>;  // a range for each axis

double fall_at(double sigmas) { return sigmas * sigmas / 2; }

/// The whole grid, and then a close-up if the maximum takes up little of it.
std::vector<View> views_of(const Surface& surface) {
  View whole;
  View close;
  bool is_small = false;
  for (const SurfaceAxis& axis : surface.axes) {
    const Interval range = whole.emplace_back(axis.range());
    const Interval near = surface.range_within(close.size(), kCloseUpLevel);
    const double margin = (range.hi - range.lo) / axis.places.size();
    close.push_back({std::max(near.lo - margin, range.lo), std::min(near.hi + margin, range.hi)});
    is_small = is_small || close.back().hi - close.back().lo < (range.hi - range.lo) / 3;
  }
  return is_small ? std::vector<View>{whole, close} : std::vector<View>{whole};
}

void draw_curve(Svg& svg, Frame frame, const Surface& surface, Interval view) {
  const SurfaceAxis& axis = surface.axes[0];
  std::vector<Point> points;
  double deepest = 0.6;
  for (std::size_t index = 0; index < axis.places.size(); ++index) {
    if (axis.places[index] < view.lo || axis.places[index] > view.hi) continue;
    const double fall = points.emplace_back(Point{axis.places[index], fall_at(surface.sigmas[index])}).y;
    if (std::isfinite(fall)) deepest = std::max(deepest, fall);
  }
  const Interval falls{-0.04 * deepest, 1.04 * deepest};
  const Interval interval = surface.interval(1);
  Panel panel(svg, frame, {view, axis.name}, {falls, "Fall in log L"});
  panel.draw([&] {
    if (surface.regions == Regions::kMarked) {
      svg.fill(
          Path().box(panel.pixels({std::max(interval.lo, view.lo), std::min(interval.hi, view.hi)}, falls)),
          kPaleBlue);
      panel.level(0.5, {kGrey, 1, /*dashed=*/true});
    }
    panel.curve(points, {kBlue, 2.4});
    svg.stroke(Path().dot(panel.pixel({axis.best, 0})), kBestPen);
  });
}

void draw_contour(Panel& panel, const Surface& surface, double level, const Pen& pen) {
  const std::vector<Point> ends = surface.contour(level);
  Path path;
  for (std::size_t end = 0; end < ends.size(); end += 2)
    path.line(panel.pixel(ends[end]), panel.pixel(ends[end + 1]));
  panel.svg().stroke(path, pen);
}

void draw_map(Svg& svg, Frame frame, const Surface& surface, const View& view, bool mark_best) {
  const SurfaceAxis& x = surface.axes[0];
  const SurfaceAxis& y = surface.axes[1];
  const auto nearest = [&](int axis, int cell) {
    return surface.axes[axis].nearest(std::lerp(view[axis].lo, view[axis].hi, (cell + 0.5) / kMapCells));
  };
  std::vector<double> cells;
  double farthest = 1;
  for (int cell = 0; cell < kMapCells * kMapCells; ++cell) {
    cells.push_back(
        surface.sigmas[nearest(0, cell % kMapCells) * y.places.size() + nearest(1, cell / kMapCells)]);
    if (std::isfinite(cells.back())) farthest = std::max(farthest, cells.back());
  }
  Panel panel(svg, frame, {view[0], x.name}, {view[1], y.name});
  panel.draw([&] {
    shade(svg, frame, kMapCells, kMapCells, [&](int column, int row) {
      const double sigmas = cells[row * kMapCells + column];
      return std::isfinite(sigmas) ? sigmas / farthest : math::kNaN;
    });
    if (surface.regions == Regions::kMarked) {
      draw_contour(panel, surface, kLevel95, kPen95);
      draw_contour(panel, surface, kLevel68, kPen68);
    }
    if (mark_best) svg.stroke(Path().dot(panel.pixel({x.best, y.best})), kBestPen);
  });
  draw_shade_key(svg, {frame.right() - 190, frame.top - 34, 190, 10}, "Fall in log L (square-root scale)",
                 "0", number_text(fall_at(farthest)));
}

void describe_curve(Legend& legend, const Surface& surface) {
  const Interval interval = surface.interval(1);
  const double half_width = (interval.hi - interval.lo) / 2;
  const auto end_text = [&](double end) {
    return std::isfinite(end) ? value_text(end, half_width) : "beyond the grid";
  };
  legend.marker(kBestPen, "best point");
  legend.line({kPaleBlue, 10}, "68% interval (a fall of 0.5)");
  legend.gap();
  legend.value(surface.axes[0].name, value_text(surface.axes[0].best, half_width));
  legend.value("from", end_text(interval.lo));
  legend.value("to", end_text(interval.hi));
}

void describe_best_point(Legend& legend, const Surface& surface) {
  legend.marker(kBestPen, "best point");
  if (surface.regions == Regions::kMarked) {
    legend.line(kPen68, "68% region");
    legend.line(kPen95, "95% region");
  } else {
    legend.note("no confidence region: a weighted");
    legend.note("log L has no absolute scale");
  }
  legend.gap();
  for (const SurfaceAxis& axis : surface.axes) {
    const double step = axis.places.size() > 1 ? std::abs(axis.places[1] - axis.places[0]) : 0;
    legend.value(axis.name, value_text(axis.best, step));
  }
}

bool is_too_coarse(const Surface& surface) {
  for (std::size_t axis = 0; axis < surface.axes.size(); ++axis) {
    const Interval near = surface.range_within(axis, kLevel68);
    if (near.lo == near.hi) return true;
  }
  return false;
}

}  // namespace

Point draw_surface(Svg& svg, Legend& legend, const Surface& surface) {
  const bool is_map = surface.axes.size() == 2;
  const bool is_marked = surface.regions == Regions::kMarked;
  const std::vector<View> views = views_of(surface);
  const double width = views.size() > 1 ? 420 : is_map ? 500 : 620;
  Frame frame{-width, kPageMargin + (is_map ? 40 : 10), width, is_map ? width : 400};
  for (const View& view : views) {
    frame.left = frame.right() + Panel::kLeftMargin + (&view == &views.front() ? 0 : kPageMargin);
    if (views.size() > 1)
      svg.text({frame.left, frame.top - 10}, &view == &views.front() ? "Whole grid" : "Close-up", {});
    if (is_map) {
      draw_map(svg, frame, surface, view, /*mark_best=*/&view == &views.back());
    } else {
      draw_curve(svg, frame, surface, view[0]);
    }
  }
  (is_map || !is_marked ? describe_best_point : describe_curve)(legend, surface);
  if (is_marked && is_too_coarse(surface)) legend.note("the grid is too coarse for this maximum");
  return {frame.right(), frame.bottom() + Panel::kBottomMargin};
}

}  // namespace bellfit::plot
