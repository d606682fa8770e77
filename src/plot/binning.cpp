#include "plot/binning.hpp"

#include <algorithm>
#include <vector>

#include "inference/checks/rounded_values.hpp"
#include "plot/numbers.hpp"

namespace bellfit::plot {
namespace {

constexpr std::size_t kLargestSample = 100'000;
constexpr double kOutliers = 0.01;  // of the weight, at each end

/// From the first to the last percentile.
Interval bulk_of(const inference::GroupView& events, int column) {
  std::vector<std::pair<double, double>> sample;
  double total = 0;
  for (std::size_t event = 0; event < events.size(); event += 1 + events.size() / kLargestSample) {
    total += sample.emplace_back(events.values[column][event], std::abs(events.weight(event))).second;
  }
  std::ranges::sort(sample);
  Interval bulk;
  double below = 0;
  for (const auto& [value, weight] : sample) {
    if (below <= kOutliers * total) bulk.lo = value;
    if (below < (1 - kOutliers) * total) bulk.hi = value;
    below += weight;
  }
  return bulk;
}

/// Three sigma about a model of one peak, which a few events do not fill. NaN for other models, and for a
/// peak that outliers or a window have made far wider than the events.
Interval lone_peak(const inference::Expectation& fit, int column, double span) {
  const bool is_lone = fit.layout().component_count == 1 && fit.is_peak(0, column);
  if (!is_lone || !(fit.observed_width(0, column) < 2 * span)) return {math::kNaN, math::kNaN};
  const double reach = 3 * fit.observed_width(0, column);
  const double centre = fit.parameters()[fit.layout().traits[0].locations[column]];
  return {centre - reach, centre + reach};
}

double wanted_count(const inference::Expectation& fit, int column, double span, double events) {
  double count = 3 * std::cbrt(events);
  for (int component = 0; component < fit.layout().component_count; ++component) {
    if (!fit.is_peak(component, column)) continue;
    const double per_sigma = std::clamp(std::cbrt(fit.events_of(component)) / 4, 0.7, 3.0);
    count = std::fmax(count, per_sigma * span / fit.observed_width(component, column));
  }
  return count;
}

/// The median gap between neighbours, or 0 if most gaps differ from it.
double step_of(std::span<const double> rounded) {
  if (rounded.size() < 3) return 0;
  std::vector<double> gaps;
  for (std::size_t index = 1; index < rounded.size(); ++index)
    gaps.push_back(rounded[index] - rounded[index - 1]);
  std::ranges::sort(gaps);
  const double median = gaps[gaps.size() / 2];
  return gaps[gaps.size() / 4] > 0.9 * median ? median : 0;
}

/// Bins of that width, with an edge at `origin`, that cover the range but stay in the window.
Binning aligned(Interval range, Interval window, double origin, double width) {
  const auto bins_to = [&](double value) { return (value - origin) / width; };
  const double first = std::max(std::floor(bins_to(range.lo) + 1e-6), std::ceil(bins_to(window.lo) - 1e-6));
  const double last = std::min(std::ceil(bins_to(range.hi) - 1e-6), std::floor(bins_to(window.hi) + 1e-6));
  const Interval covered{origin + first * width, origin + last * width};
  if (!(covered.lo < covered.hi) || !std::isfinite(covered.hi - covered.lo)) return {range, 1};
  return {covered, static_cast<int>(last - first)};
}

}  // namespace

double Binning::width() const {
  if (edges.empty()) return (range.hi - range.lo) / count;
  std::vector<double> widths(count);
  std::transform(edges.begin() + 1, edges.end(), edges.begin(), widths.begin(), std::minus());
  std::ranges::nth_element(widths, widths.begin() + count / 2);
  return widths[count / 2];
}

double Binning::place(double bins) const {
  if (edges.empty()) return range.lo + bins * width();
  const int bin = std::min(static_cast<int>(bins), count - 1);
  return std::lerp(edges[bin], edges[bin + 1], bins - bin);
}

int Binning::bin_of(double value) const {
  if (edges.empty()) return math::min(static_cast<int>((value - range.lo) / width() + kOnEdge), count - 1);
  return static_cast<int>(std::upper_bound(edges.begin() + 1, edges.end() - 1, value) - edges.begin() - 1);
}

Binning binning_of(std::span<const double> edges, int most) {
  Binning bins{{edges.front(), edges.back()}};
  const std::int64_t step = math::divide_up(std::ssize(edges) - 1, most);
  for (std::int64_t edge = 0; edge + 1 < std::ssize(edges); edge += step) bins.edges.push_back(edges[edge]);
  bins.count = static_cast<int>(bins.edges.size());
  bins.edges.push_back(edges.back());
  return bins;
}

Interval shown_range(const inference::Expectation& fit, const inference::GroupView& events, int column) {
  const Interval window = fit.window()[column];
  const Interval extent = fit.extent()[column];
  const Interval bulk = bulk_of(events, column);
  const double span = bulk.hi - bulk.lo;
  const double margin = span * std::min(0.1, 1 / std::sqrt(events.size() + 1));
  const Interval peak = lone_peak(fit, column, span);
  const double lo = std::fmin(std::max(extent.lo - margin, bulk.lo - 0.4 * span), peak.lo);
  const double hi = std::fmax(std::min(extent.hi + margin, bulk.hi + 0.4 * span), peak.hi);
  // An end of the window that is far from all events would leave them in a corner.
  return drawable({window.lo > lo - 2 * span ? window.lo : lo, window.hi < hi + 2 * span ? window.hi : hi});
}

Binning choose_binning(const inference::Expectation& fit, const inference::GroupView& events, int column,
                       int most) {
  const Interval range = shown_range(fit, events, column);
  const Interval window = fit.window()[column];
  const double span = range.hi - range.lo;
  const Weighting weighting = fit.layout().weighting;
  const double size = weighting == Weighting::kCounts ? fit.weight() : events.size();
  const double count = math::clamp<double>(wanted_count(fit, column, span, size), 8, most);

  const std::vector<double> rounded = inference::rounded_values(events.values[column], weighting);
  if (const double step = step_of(rounded); step > span / count / 30) {
    const double width = step * std::max(1.0, std::round(span / count / step));
    // A value on the window's end has half of its step outside.
    const Interval reach{window.lo - step / 2, window.hi + step / 2};
    return aligned(range, reach, rounded.front() - step / 2, width);
  }
  const double round = round_step(span / count / 1.55);  // the nearest, not the next larger
  if (range.lo != window.lo) return aligned(range, window, range.hi == window.hi ? window.hi : 0, round);
  if (range.hi != window.hi) return aligned(range, window, window.lo, round);
  return {range, static_cast<int>(std::max(1.0, std::round(span / round)))};
}

}  // namespace bellfit::plot
