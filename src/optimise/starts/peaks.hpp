#pragma once

// Finding peaks of any width: a region is compared with the band around it, which cancels a sloping
// background.

#include "optimise/starts/survey.hpp"

namespace bellfit::optimise {

struct Peak {
  double centre[kMaxColumns] = {};
  double radius = 0;  ///< of the region, in spreads; 0 if nothing was found
  double share = 0;   ///< of the group's events
  double significance = -math::kInfinity;
};

/// Peaks that have been found, which the next must differ from in place or in size.
class PeakList {
 public:
  BELLFIT_HD void add(const Peak& peak) { peaks_[math::min(count_++, kMost - 1)] = peak; }
  BELLFIT_HD bool has_like(const Survey& survey, const double* centre, double radius) const {
    for (int i = 0; i < math::min(count_, int{kMost}); ++i) {
      const Peak& peak = peaks_[i];
      double distance2 = 0;
      for (int c = 0; c < survey.frame.columns(); ++c)
        distance2 += math::square((centre[c] - peak.centre[c]) / survey.spread[c]);
      const double larger = math::max(radius, peak.radius);
      if (distance2 < math::square(1.2 * larger) && larger < 4.5 * math::min(radius, peak.radius))
        return true;
    }
    return false;
  }

 private:
  static constexpr int kMost = model::kMaxComponents;
  Peak peaks_[kMost];
  int count_ = 0;
};

/// A region holds about this much of the peak that it is best at finding.
inline constexpr double kShareInRegion = 0.75;

/// The most significant run of bins in the histogram.
BELLFIT_OUTLINED Peak find_peak_in_histogram(const Survey& survey, int component, const PeakList& found) {
  const Binning binning = Binning::of(survey.frame, survey.sample.rows);
  const Interval allowed = survey.allowed(component, 0);
  const Cumulative below = survey.cumulative;
  const double unit = survey.frame.event_weight();
  Peak best;
  double best_square = -math::kInfinity;
  for (int width = 1; 3 * width <= 2 * binning.bins && binning.width > 0; width += 1 + width / 3) {
    const double radius = width * binning.width / 2;
    const int stride = 1 + width / 4;
    const double slack = stride * binning.width / 2;
    for (int first = 1; first + width < binning.bins; first += stride) {
      const int end = first + width;
      const int left_bins = math::min(width, first);
      const int right_bins = math::min(width, binning.bins - end);
      const double inner = below[end] - below[first];
      double left = below[first] - below[first - left_bins];
      double right = below[end + right_bins] - below[end];
      if (left_bins < width) left *= static_cast<double>(width) / left_bins;
      if (right_bins < width) right *= static_cast<double>(width) / right_bins;
      // The geometric mean is exact on an exponential, but too noisy for few events.
      const double background =
          math::min(left, right) > 20 * unit ? std::sqrt(left * right) : (left + right) / 2;
      const double excess = inner - background;
      const double stretch = (1.0 / left_bins + 1.0 / right_bins) * width / 4;
      const double variance =
          unit * (std::abs(inner) + math::max(std::abs(background), unit) * stretch + unit);
      if (!(excess * std::abs(excess) > best_square * variance)) continue;
      const double centre = binning.lo + first * binning.width + radius;
      if (centre < allowed.lo - slack || centre > allowed.hi + slack) continue;
      if (found.has_like(survey, &centre, radius / survey.spread[0])) continue;
      best_square = excess * std::abs(excess) / variance;
      best = {{centre},
              radius / survey.spread[0],
              excess / kShareInRegion / survey.frame.events.weight(),
              excess / std::sqrt(variance)};
    }
  }
  return best;
}

/// Tries balls around a point, each against the shell out to twice its radius.
BELLFIT_HD inline void try_balls(const Survey& survey, const Sample& sample, const double* centre,
                                 double most_radius, const PeakList& found, Peak& best) {
  constexpr int kShells = 32;  // Each doubles the squared radius, up to 16.
  constexpr int kSmallestPower = 5 - kShells;
  double within[kShells] = {};
  double total = 0;
  for (int i = 0; i < sample.count; ++i) {
    const auto bits = math::bit_cast<std::int64_t>(survey.distance2(sample, i, centre));
    const int shell = math::max(static_cast<int>(bits >> 52) - 1022 - kSmallestPower, 0);
    if (shell < kShells) within[shell] += sample.weight(i);
    total += sample.weight(i);
  }
  for (int shell = 1; shell < kShells; ++shell) within[shell] += within[shell - 1];
  const double unit = survey.frame.event_weight();
  const double volume_ratio = (1 << survey.frame.columns()) - 1;
  for (int shell = 0; shell + 2 < kShells; ++shell) {
    const double background = (within[shell + 2] - within[shell]) / volume_ratio;
    const double excess = within[shell] - unit - background;  // The centre is itself an event.
    if (excess <= 0) continue;
    const double radius = std::exp2((shell + kSmallestPower) / 2.0);
    const double significance = excess / std::sqrt(unit * (within[shell] + background / volume_ratio));
    if (radius > most_radius || significance <= best.significance || found.has_like(survey, centre, radius))
      continue;
    best = {{}, radius, excess / kShareInRegion / total, significance};
    for (int c = 0; c < survey.frame.columns(); ++c) best.centre[c] = centre[c];
  }
}

/// The most significant ball around one of some random events, in any number of columns.
BELLFIT_OUTLINED Peak find_peak_by_balls(const Survey& survey, int component, double most_radius,
                                         const PeakList& found, math::Random& random) {
  const Sample sample = survey.sample.limited_to(4096);
  const int columns = survey.frame.columns();
  Peak best;
  for (int candidate = 0; candidate < math::clamp(sample.count / 12, 8, 128); ++candidate) {
    const int event = static_cast<int>(random.below(sample.count));
    double centre[kMaxColumns];
    for (int c = 0; c < columns; ++c) centre[c] = sample.x(event, c);
    survey.move_to_allowed(component, centre);
    try_balls(survey, sample, centre, most_radius, found, best);
  }
  double shift[kMaxColumns] = {};
  double weight = 0;
  for (int i = 0; i < sample.count; ++i) {
    if (survey.distance2(sample, i, best.centre) >= math::square(best.radius)) continue;
    weight += sample.weight(i);
    for (int c = 0; c < columns; ++c) shift[c] += sample.weight(i) * (sample.x(i, c) - best.centre[c]);
  }
  for (int c = 0; c < columns && weight > 0; ++c) best.centre[c] += shift[c] / weight;
  return best;
}

}  // namespace bellfit::optimise
