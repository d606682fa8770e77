#include "plot/projection.hpp"

#include <algorithm>

#include "plot/numbers.hpp"

namespace bellfit::plot {
namespace {

constexpr int kCurvePoints = 400;

}  // namespace

Pen component_pen(int component) {
  constexpr std::string_view kColours[] = {kRed,      "#e69f00", "#009e73", "#b455a0",
                                           "#3aa7e0", "#8c564b", "#8a9a00", "#6a4cc2"};
  return {kColours[component % std::size(kColours)], 2, /*dashed=*/true};
}

Projection::Projection(const inference::Expectation& fit, const inference::GroupView& events, int column,
                       Binning bins)
    : bins_(bins),
      weighted_(fit.layout().weighting == Weighting::kWeights),
      counts_(bins.count),
      variances_(bins.count),
      expected_(bins.count) {
  for (std::size_t event = 0; event < events.size(); ++event) {
    const double value = events.values[column][event];
    if (!bins.holds(value)) continue;
    const double weight = events.weight(event);
    const int bin = bins.bin_of(value);
    counts_[bin] += weight;
    variances_[bin] += weighted_ ? weight * weight : weight;
  }
  add_curves(fit, column);
}

// A curve's point is the mass in a thin slice, which needs no density and integrates over the other columns.
void Projection::add_curves(const inference::Expectation& fit, int column) {
  const int slices_per_bin = math::divide_up(kCurvePoints, bins_.count);
  const Binning slices{bins_.range, bins_.count * slices_per_bin};
  components_.resize(fit.layout().term_count);
  for (int slice = 0; slice < slices.count; ++slice) {
    inference::Box box = fit.window();
    box[column] = {slices.place(slice), slices.place(slice + 1)};
    Point& total = model_.emplace_back(Point{slices.place(slice + 0.5), 0});
    for (std::vector<Point>& curve : components_) curve.push_back(total);
    for (int component = 0; component < fit.layout().component_count; ++component) {
      const double events = fit.events_of(component) * fit.share_in(box, component);
      expected_[slice / slices_per_bin] += events;
      components_[fit.layout().term_of(component)].back().y += events * slices_per_bin;
      total.y += events * slices_per_bin;
    }
  }
}

Axis Projection::count_axis(bool named) const {
  Interval range{0, 0};
  for (int bin = 0; bin < bins_.count; ++bin) {
    const double error = std::sqrt(variances_[bin]);
    if (counts_[bin] < 0) range.lo = std::min(range.lo, counts_[bin] - error);
    range.hi = std::max(range.hi, counts_[bin] + error);
  }
  // A collapsed component must not flatten the data.
  const double ceiling = range.hi > 0 ? 2 * range.hi : 1;
  for (const Point& point : model_) range.hi = std::fmax(range.hi, std::min(point.y, ceiling));
  const std::string name = (weighted_ ? "Weight / " : "Events / ") + number_text(bins_.width());
  return {{1.06 * range.lo, range.hi > 0 ? 1.06 * range.hi : ceiling}, named ? name : ""};
}

void Projection::draw(Panel panel) const {
  panel.draw([&] {
    if (components_.size() > 1) {
      for (std::size_t index = 0; index < components_.size(); ++index)
        panel.curve(components_[index], component_pen(index));
    }
    panel.curve(model_, kModelPen);
    draw_counts(panel);
  });
}

void Projection::draw_counts(Panel& panel) const {
  Path bars;
  Path dots;
  for (int bin = 0; bin < bins_.count; ++bin) {
    if (variances_[bin] == 0) continue;
    const double x = bins_.place(bin + 0.5);
    const double error = std::sqrt(variances_[bin]);
    bars.line(panel.pixel({x, counts_[bin] - error}), panel.pixel({x, counts_[bin] + error}));
    dots.dot(panel.pixel({x, counts_[bin]}));
  }
  const double length = std::max(panel.frame().width, panel.frame().height);
  panel.svg().stroke(bars, {});
  panel.svg().stroke(dots, {kInk, std::clamp(0.6 * length / bins_.count, 2.5, length < 320 ? 4.0 : 5.5)});
}

// For counts this is the signed root of the Poisson deviance, which stays near normal in sparse bins.
double Projection::residual(int bin) const {
  const double excess = counts_[bin] - expected_[bin];
  if (weighted_) return variances_[bin] > 0 ? excess / std::sqrt(variances_[bin]) : math::kNaN;
  const double expected = std::max(expected_[bin], 1e-300);
  const double gain = counts_[bin] > 0 ? counts_[bin] * std::log(counts_[bin] / expected) : 0;
  return std::copysign(std::sqrt(2 * std::abs(gain - excess)), excess);
}

void Projection::draw_residuals(Svg& svg, Frame frame, const std::string& column_name) const {
  double reach = 3;
  for (int bin = 0; bin < bins_.count; ++bin) reach = std::fmax(reach, std::abs(residual(bin)));
  Panel panel(svg, frame, {bins_.range, column_name}, {{-1.15 * reach, 1.15 * reach}, "Residual (σ)"});
  panel.draw([&] {
    svg.fill(Path().box(panel.pixels(bins_.range, {-2, 2})), "#eef1f5");
    Path bars;
    for (int bin = 0; bin < bins_.count; ++bin) {
      bars.box(panel.pixels({bins_.place(bin + 0.12), bins_.place(bin + 0.88)}, {0, residual(bin)}));
    }
    svg.fill(bars, kGrey);
    panel.level(0, {kBlue, 1.2});
  });
}

}  // namespace bellfit::plot
