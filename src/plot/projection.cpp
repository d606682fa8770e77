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
    : bins_(std::move(bins)),
      unit_(bins_.width()),
      weighted_(fit.layout().weighting == Weighting::kWeights),
      counts_(bins_.count),
      variances_(bins_.count),
      expected_(bins_.count),
      expected_of_terms_(fit.layout().term_count, expected_) {
  add_curves(fit, column);
  for (std::size_t event = 0; event < events.size(); ++event) {
    const double value = events.values[column][event];
    if (!bins_.holds(value)) continue;
    const double weight = events.weight(event);
    const int bin = bin_of(value);
    counts_[bin] += weight;
    variances_[bin] += !weighted_            ? weight
                       : events.bins.empty() ? weight * weight
                                             : std::max(events.variance(event), 0.0);
    if (events.bins.empty() || !events.is_masked(event)) continue;
    // In one column a masked bin has no point. In more it is a small part of one, which must not expect it.
    expected_[bin] -= events.values.size() == 1 ? math::kNaN : fit.events_in(box_of(events, event));
  }
}

/// An event may lie on the lower end of a range that is excluded, and then belongs below that.
int Projection::bin_of(double value) const {
  const int bin = bins_.bin_of(value);
  const bool is_on_edge = bin > 0 && value - bins_.edge(bin) < Binning::kOnEdge * unit_;
  return is_on_edge && expected_[bin] < Binning::kOnEdge * expected_[bin - 1] ? bin - 1 : bin;
}

// A curve's point is the mass in a thin slice, which needs no density and integrates over the other columns.
void Projection::add_curves(const inference::Expectation& fit, int column) {
  const int slices_per_bin = math::divide_up(kCurvePoints, bins_.count);
  const auto place = [&](double slice) { return bins_.place(slice / slices_per_bin); };
  components_.resize(fit.layout().term_count);
  for (int slice = 0; slice < bins_.count * slices_per_bin; ++slice) {
    inference::Box box = fit.window();
    box[column] = {place(slice), place(slice + 1)};
    const double to_unit = slices_per_bin * scale_of(slice / slices_per_bin);
    Point& total = model_.emplace_back(Point{place(slice + 0.5), 0});
    for (std::vector<Point>& curve : components_) curve.push_back(total);
    for (int component = 0; component < fit.layout().component_count; ++component) {
      const double events = fit.events_of(component) * fit.share_in(box, component);
      expected_[slice / slices_per_bin] += events;
      expected_of_terms_[fit.layout().term_of(component)][slice / slices_per_bin] += events;
      components_[fit.layout().term_of(component)].back().y += events * to_unit;
      total.y += events * to_unit;
    }
  }
}

double Projection::scale_of(int bin) const {
  return bins_.edges.empty() ? 1 : unit_ / (bins_.edges[bin + 1] - bins_.edges[bin]);
}

/// Below the least content, and low enough to show some of the model where the bins are empty.
double Projection::logarithmic_floor(double top) const {
  double least = top;
  bool has_empty = false;
  for (int bin = 0; bin < bins_.count; ++bin) {
    if (counts_[bin] > 0) least = std::min(least, counts_[bin] * scale_of(bin));
    has_empty |= !(counts_[bin] > 0);
  }
  if (const double peak = std::ranges::max(model_, {}, &Point::y).y; peak > 0) least = std::min(least, peak);
  return least / (has_empty ? 5 : 2);
}

Axis Projection::count_axis(bool named, bool is_logarithmic) const {
  Interval range{0, 0};
  for (int bin = 0; bin < bins_.count; ++bin) {
    const double error = std::sqrt(variances_[bin]);
    if (counts_[bin] < 0) range.lo = std::min(range.lo, (counts_[bin] - error) * scale_of(bin));
    range.hi = std::max(range.hi, (counts_[bin] + error) * scale_of(bin));
  }
  // A collapsed component must not flatten the data.
  const double ceiling = range.hi > 0 ? 2 * range.hi : 1;
  for (const Point& point : model_) range.hi = std::fmax(range.hi, std::min(point.y, ceiling));
  const std::string name = (weighted_ ? "Weight / " : "Events / ") + number_text(unit_);
  const double top = range.hi > 0 ? (is_logarithmic ? 1.5 : 1.06) * range.hi : ceiling;
  return {
      {is_logarithmic ? logarithmic_floor(top) : 1.06 * range.lo, top}, named ? name : "", is_logarithmic};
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
    if (variances_[bin] == 0 ||
        (!bins_.edges.empty() && std::isnan(expected_[bin]) && !std::isnan(model_.front().y)))
      continue;
    const double x = bins_.place(bin + 0.5);
    const double count = counts_[bin] * scale_of(bin);
    const double error = std::sqrt(variances_[bin]) * scale_of(bin);
    bars.line(panel.pixel({x, count - error}), panel.pixel({x, count + error}));
    dots.dot(panel.pixel({x, count}));
  }
  const double length = std::max(panel.frame().width, panel.frame().height);
  panel.svg().stroke(bars, {});
  panel.svg().stroke(dots, {kInk, std::clamp(0.6 * length / bins_.count, 2.5, length < 320 ? 4.0 : 5.5)});
}

// For counts this is the signed root of the Poisson deviance, which stays near normal in sparse bins.
double residual_of(double content, double variance, double expected, bool is_weighted) {
  const double excess = content - expected;
  if (is_weighted) return variance > 0 ? excess / std::sqrt(variance) : math::kNaN;
  const double gain = content > 0 ? content * std::log(content / std::max(expected, 1e-300)) : 0;
  return std::copysign(std::sqrt(2 * std::abs(gain - excess)), excess);
}

double Projection::residual(int bin) const {
  return residual_of(counts_[bin], variances_[bin], expected_[bin], weighted_);
}

void Projection::draw_residuals(Svg& svg, Frame frame, const std::string& column_name) const {
  double reach = 3;
  for (int bin = 0; bin < bins_.count; ++bin) reach = std::fmax(reach, std::abs(residual(bin)));
  Panel panel(svg, frame, {bins_.range, column_name}, {{-1.15 * reach, 1.15 * reach}, "Residual (σ)"});
  panel.draw([&] {
    svg.fill(Path().box(panel.pixels(bins_.range, {-2, 2})), "#eef1f5");
    Path bars;
    for (int bin = 0; bin < bins_.count; ++bin) {
      if (std::isnan(residual(bin))) continue;
      bars.box(panel.pixels({bins_.place(bin + 0.12), bins_.place(bin + 0.88)}, {0, residual(bin)}));
    }
    svg.fill(bars, kGrey);
    panel.level(0, {kBlue, 1.2});
  });
}

}  // namespace bellfit::plot
