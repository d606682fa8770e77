#pragma once

// Finding peaks of any width: a region is compared with the band around it, which cancels a sloping
// background.

#include "starts/survey.hpp"

namespace bellfit::starts {

struct Peak {
  double centre[kMaxColumns] = {};
  double radius = 0;  ///< of the region, in spreads; 0 if nothing was found
  double share = 0;   ///< of the group's events
  double significance = -math::kInfinity;
};

/// Peaks that have been found, which the next must differ from in place or in size.
class PeakList {
 public:
  BELLFIT_HD void add(const Survey& survey, const Peak& peak) {
    Place& place = peaks_[math::min(count_++, kMost - 1)];
    for (int c = 0; c < survey.frame.columns(); ++c) place.centre[c] = peak.centre[c];
    place.radius = peak.radius;
  }
  BELLFIT_HD bool is_empty() const { return count_ == 0; }
  BELLFIT_HD bool has_like(const Survey& survey, const double* centre, double radius) const {
    for (int i = 0; i < math::min(count_, int{kMost}); ++i) {
      const Place& peak = peaks_[i];
      double distance2 = 0;
      for (int c = 0; c < survey.frame.columns(); ++c)
        distance2 += math::square((centre[c] - peak.centre[c]) * survey.inverse_spread[c]);
      const double larger = math::max(radius, peak.radius);
      if (distance2 < math::square(1.2 * larger) && larger < 4.5 * math::min(radius, peak.radius))
        return true;
    }
    return false;
  }

 private:
  static constexpr int kMost = model::kMaxComponents;
  struct Place {
    double centre[kMaxColumns];
    double radius;
  };
  Place peaks_[kMost];
  int count_ = 0;
};

/// A region holds about this much of the peak that it is best at finding.
inline constexpr double kShareInRegion = 0.75;

/// The most significant of the threads' peaks, and among equals the first to be tried.
BELLFIT_INLINE Peak best_among(math::ProblemThreads threads, Peak own, int turn) {
  const double significance = threads.largest(own.significance);
  const bool is_top = own.significance == significance;
  const bool wins = threads.largest(is_top ? -turn : -(1 << 30)) == -turn && is_top;
  for (double& centre : own.centre) centre = threads.sum(wins ? centre : 0);
  own.radius = threads.sum(wins ? own.radius : 0);
  own.share = threads.sum(wins ? own.share : 0);
  own.significance = significance;
  return own;
}

/// What a run of bins holds above those beside it.
struct Excess {
  double weight;
  double variance;

  BELLFIT_INLINE Excess(Cumulative below, int bins, int first, int width, double unit) {
    const int end = first + width;
    const int left_bins = math::min(width, first);
    const int right_bins = math::min(width, bins - end);
    const auto stretch = [&](int side) {
      return side == width ? 1 : width * math::fast_reciprocal<double>(side);
    };
    const double inner = below[end] - below[first];
    const double left = (below[first] - below[first - left_bins]) * stretch(left_bins);
    const double right = (below[end + right_bins] - below[end]) * stretch(right_bins);
    // The geometric mean is exact on an exponential, but too noisy for few events.
    const double background =
        math::min(left, right) > 20 * unit ? std::sqrt(left * right) : (left + right) / 2;
    const double noise =
        math::max(std::abs(background), unit) * (stretch(left_bins) + stretch(right_bins)) / 4;
    weight = inner - background;
    variance = unit * (std::abs(inner) + noise + unit);
  }
  BELLFIT_INLINE double signed_square() const { return weight * std::abs(weight); }
};

/// The most significant run of bins in the histogram.
BELLFIT_OUTLINED Peak find_peak_in_histogram(const Survey& survey, int component, const PeakList& found) {
  const Binning binning = Binning::of(survey.frame, survey.sample.rows);
  const Interval allowed = survey.allowed(component, 0);
  const Cumulative below = survey.cumulative;
  const math::ProblemThreads threads = survey.frame.threads;
  const double unit = survey.frame.event_weight();
  const double inverse_spread = survey.inverse_spread[0];
  const bool has_rivals = !found.is_empty();
  double best_square = -math::kInfinity, best_variance = 1, best_weight = 0, best_centre = 0, best_radius = 0;
  int best_turn = 0;
  for (int width = 1; 3 * width <= 2 * binning.bins && binning.width > 0; width += 1 + width / 3) {
    const double radius = width * binning.width / 2;
    const int stride = 1 + width / 4;
    const double slack = stride * binning.width / 2;
    threads.each((binning.bins - width - 2 + stride) / stride, [&](int place) {
      const int first = 1 + place * stride;
      const Excess excess(below, binning.bins, first, width, unit);
      const double centre = binning.lo + first * binning.width + radius;
      if (!(excess.signed_square() * best_variance > best_square * excess.variance) ||
          centre < allowed.lo - slack || centre > allowed.hi + slack ||
          (has_rivals && found.has_like(survey, &centre, radius * inverse_spread)))
        return;
      best_square = excess.signed_square();
      best_variance = excess.variance;
      best_weight = excess.weight;
      best_centre = centre;
      best_radius = radius;
      best_turn = width * Binning::kMostBins + first;
    });
  }
  const Peak best{{best_centre},
                  best_radius * inverse_spread,
                  best_weight / kShareInRegion / survey.frame.events.weight(),
                  best_radius > 0 ? best_weight / std::sqrt(best_variance) : -math::kInfinity};
  return best_among(threads, best, best_turn);
}

/// Tries balls around a point, each against the shell out to twice its radius. True if one is the new `best`.
BELLFIT_HD inline bool try_balls(const Survey& survey, const Sample& sample, const double* centre,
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
  const double before = best.significance;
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
  return best.significance > before;
}

BELLFIT_HD inline void move_to_centroid(const Survey& survey, const Sample& sample, Peak& ball) {
  const math::ProblemThreads threads = survey.frame.threads;
  const int columns = survey.frame.columns();
  double shift[kMaxColumns] = {};
  double weight = 0;
  threads.each(sample.count, [&](int i) {
    if (survey.distance2(sample, i, ball.centre) >= math::square(ball.radius)) return;
    weight += sample.weight(i);
    for (int c = 0; c < columns; ++c) shift[c] += sample.weight(i) * (sample.x(i, c) - ball.centre[c]);
  });
  weight = threads.sum(weight);
  for (int c = 0; c < columns && weight > 0; ++c) ball.centre[c] += threads.sum(shift[c]) / weight;
}

/// The most significant ball around one of some random events, in any number of columns.
BELLFIT_OUTLINED Peak find_peak_by_balls(const Survey& survey, int component, double most_radius,
                                         const PeakList& found, math::Random& random) {
  const Sample sample = survey.sample.limited_to(4096);
  const int columns = survey.frame.columns();
  const math::ProblemThreads threads = survey.frame.threads;
  constexpr int kMostCandidates = 128;
  const int count = math::clamp(sample.count / 12, 8, kMostCandidates);
  std::int16_t candidates[kMostCandidates];
  for (int turn = 0; turn < count; ++turn)
    candidates[turn] = static_cast<std::int16_t>(random.below(sample.count));
  Peak best;
  int best_turn = 0;
  threads.each(count, [&](int turn) {
    double centre[kMaxColumns];
    for (int c = 0; c < columns; ++c) centre[c] = sample.x(candidates[turn], c);
    survey.move_to_allowed(component, centre);
    if (try_balls(survey, sample, centre, most_radius, found, best)) best_turn = turn;
  });
  best = best_among(threads, best, best_turn);
  move_to_centroid(survey, sample, best);
  return best;
}

}  // namespace bellfit::starts
