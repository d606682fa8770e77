#include "plot/density.hpp"

#include <algorithm>
#include <vector>

#include "model/catalogue.hpp"
#include "plot/projection.hpp"
#include "plot/shading.hpp"

namespace bellfit::plot {
namespace {

constexpr double kPixelsPerDot = 50;
constexpr int kEllipsePoints = 72;

void draw_dots(Panel& panel, std::span<const double> x, std::span<const double> y) {
  Path dots;
  for (std::size_t event = 0; event < x.size(); ++event) dots.dot(panel.pixel({x[event], y[event]}));
  const double pixels_each = panel.frame().width * panel.frame().height / (x.size() + 1.0);
  panel.svg().stroke(dots, {"#4d5a70", std::clamp(std::sqrt(pixels_each) / 5, 2.0, 5.0)});
}

/// Returns the fullest cell's content. Weights of any scale count as so many events of their mean size.
double draw_cells(Panel& panel, const inference::GroupView& events, bool weighted, const BinnedColumn& x,
                  const BinnedColumn& y) {
  std::vector<double> cells(x.bins.count * y.bins.count);
  double magnitude = 0;
  for (std::size_t event = 0; event < events.size(); ++event) {
    const Point point{events.values[x.column][event], events.values[y.column][event]};
    magnitude += std::abs(events.weight(event));
    if (!x.bins.holds(point.x) || !y.bins.holds(point.y)) continue;
    cells[y.bins.bin_of(point.y) * x.bins.count + x.bins.bin_of(point.x)] += events.weight(event);
  }
  const double unit = weighted ? magnitude / events.size() : 1;
  const double fullest = std::fmax(*std::ranges::max_element(cells) / unit, 2);
  shade(panel.svg(), panel.frame(), x.bins.count, y.bins.count, [&](int column, int row) {
    const double content = cells[row * x.bins.count + column] / unit;
    return content > 0 ? std::log(content) / std::log(fullest) : math::kNaN;
  });
  return fullest;
}

std::vector<Point> ellipse(const inference::Expectation& fit, int component, int x, int y, double radius) {
  const int columns = fit.layout().columns;
  const auto means = fit.parameters().subspan(fit.layout().components[component].first);
  const auto sigmas = means.subspan(columns);
  const double rho = sigmas[columns + math::pair_index(x, y, columns)];
  std::vector<Point> points;
  for (int step = 0; step <= kEllipsePoints; ++step) {
    const double angle = 2 * math::kPi * step / kEllipsePoints;
    const double across = rho * std::cos(angle) + std::sqrt(1 - rho * rho) * std::sin(angle);
    points.push_back(
        {means[x] + radius * sigmas[x] * std::cos(angle), means[y] + radius * sigmas[y] * across});
  }
  return points;
}

void draw_ellipses(Panel& panel, const inference::Expectation& fit, int component, int x, int y) {
  const std::vector<Point> inner = ellipse(fit, component, x, y, 1);
  const std::vector<Point> outer = ellipse(fit, component, x, y, 2);
  const std::string_view colour =
      fit.layout().term_count > 1 ? component_pen(fit.layout().term_of(component)).colour : kBlue;
  // White edges set the lines off from dark cells.
  panel.curve(inner, {"#fff", 3.4});
  panel.curve(outer, {"#fff", 2.6});
  panel.curve(inner, {colour, 2.2});
  panel.curve(outer, {colour, 1.4});
}

}  // namespace

double draw_density(Panel panel, const inference::Expectation& fit, const inference::GroupView& events,
                    const BinnedColumn& x, const BinnedColumn& y) {
  const model::Layout& layout = fit.layout();
  double fullest = 0;
  panel.draw([&] {
    if (events.weights.empty() &&
        events.size() * kPixelsPerDot < panel.frame().width * panel.frame().height) {
      draw_dots(panel, events.values[x.column], events.values[y.column]);
    } else {
      fullest = draw_cells(panel, events, layout.weighting == Weighting::kWeights, x, y);
    }
    for (int component = 0; component < layout.component_count; ++component) {
      if (layout.components[component].shape != model::kGaussShape || fit.events_of(component) == 0) continue;
      draw_ellipses(panel, fit, component, x.column, y.column);
    }
  });
  return fullest;
}

}  // namespace bellfit::plot
