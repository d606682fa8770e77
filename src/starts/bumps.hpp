#pragma once

// Where a sketch holds more events, or for a dip fewer, than a rough mixture expects. Regions of every size
// are tried: runs of cells in one column, and balls around some of the points in more.

#include "starts/rough_fit.hpp"

namespace bellfit::starts {

class Bumps {
 public:
  BELLFIT_HD Bumps(const Sketch& sketch, const RoughFit& fit, Arena& arena)
      : sketch_(sketch),
        fit_(fit),
        gains_(arena.take(sketch.pitch)),
        radii_(arena.take(sketch.pitch)),
        centres_(arena.take(sketch.pitch * sketch.columns)),
        below_(arena.take(sketch.columns == 1 ? 2 * (sketch.pitch + 1) : 0)) {}

  /// Scans the residuals of the mixture that was last scored, where the options allow that slot's peak to be.
  BELLFIT_OUTLINED void scan(const Survey& survey, int slot, int most_balls) {
    begin(survey, slot);
    count_ = sketch_.columns == 1 ? sketch_.count : math::min(sketch_.count, most_balls);
    if (sketch_.columns == 1) return scan_runs();
    threads_.each(count_, [&](int ball) { sketch_.columns == 2 ? scan_ball<2>(ball) : scan_ball<0>(ball); });
  }

  /// Makes `dip` of the run of cells that lacks most, with the share that it takes away. False if none lacks
  /// any. The sketch has one column.
  BELLFIT_OUTLINED bool find_dip(const Survey& survey, int slot, Rough dip) {
    constexpr double kWidthInRuns = 0.35;
    constexpr double kShareOfLack = 0.6;  // Such a dip is shallower than what is expected, as it must be.
    begin(survey, slot);
    count_ = sketch_.count;
    sum_cells();
    threads_.once([&] {
      const double* seen = below_;
      const double* expected = below_ + sketch_.pitch + 1;
      double best = dip.share() = 0;
      for (int cells = 1; 2 * cells <= count_; cells = next_length(cells)) {
        for (int first = 0; first + cells <= count_; first += stride_of(cells)) {
          const double lo = sketch_.edges[first];
          const double hi = sketch_.edges[first + cells];
          const double mean = expected[first + cells] - expected[first];
          const double lack = mean - (seen[first + cells] - seen[first]);
          if (!(lack > 0 && lack * lack > best * mean) || hi < allowed_[0].lo || lo > allowed_[0].hi)
            continue;
          best = lack * lack / mean;
          dip.share() = kShareOfLack * lack / sketch_.events;
          dip.centre(0) = (lo + hi) / 2;
          dip.variance(0) = math::square(kWidthInRuns * (hi - lo));
        }
      }
    });
    return dip.is_in();
  }

  /// Makes `peak` of the most significant region that is unlike those taken before. Returns what log L would
  /// gain by it, or 0 if there is none.
  BELLFIT_OUTLINED double take(Rough peak) const {
    double own = 0;
    threads_.each(count_, [&](int i) { own = math::max(own, gains_[i]); });
    const double gain = threads_.largest(own);
    if (!(gain > 0)) return 0;
    int last = 0;
    threads_.each(count_, [&](int i) { last = gains_[i] == gain ? i : last; });
    const int best = threads_.largest(last);
    describe(best, peak);
    threads_.each(count_, [&](int i) {
      if (are_alike(i, best)) gains_[i] = 0;
    });
    return gain;
  }

 private:
  /// Fewer events than this are no peak.
  static constexpr double kLeastEvents = 3;
  static constexpr double kLeastExpected = 1e-6;

  /// The runs that are tried grow by half, and lie a fifth of their length apart.
  BELLFIT_INLINE static int next_length(int cells) { return cells + 1 + cells / 2; }
  BELLFIT_INLINE static int stride_of(int cells) { return 1 + cells / 5; }

  /// The gain in log L of a Poisson count, by letting its mean be what is seen.
  BELLFIT_INLINE static double gain_of(double seen, double expected) {
    expected = math::max(expected, kLeastExpected);
    const double gain =
        seen * math::fast_log(math::max(seen, expected) * math::fast_reciprocal(expected)) - seen + expected;
    return seen > expected ? gain : 0;
  }
  BELLFIT_INLINE double& centre(int i, int c) const { return centres_[c * sketch_.pitch + i]; }

  BELLFIT_HD void begin(const Survey& survey, int slot) {
    threads_ = survey.frame.threads;
    for (int c = 0; c < sketch_.columns; ++c) {
      allowed_[c] =
          slot < survey.frame.layout.component_count ? survey.scaled(c, survey.allowed(slot, c)) : Interval{};
    }
  }

  BELLFIT_INLINE void sum_cells() const {
    double* seen = below_;
    double* expected = below_ + sketch_.pitch + 1;
    threads_.each(count_, [&](int i) {
      seen[i + 1] = sketch_.weight[i];
      expected[i + 1] = sketch_.events * fit_.total()[i] * (sketch_.edges[i + 1] - sketch_.edges[i]);
      gains_[i] = radii_[i] = centre(i, 0) = 0;
    });
    threads_.each(2, [&](int which) {
      double* sums = which == 0 ? seen : expected;
      double sum = sums[0] = 0;
      for (int i = 1; i <= count_; ++i) sums[i] = sum += sums[i];
    });
  }

  BELLFIT_HD void scan_runs() const {
    sum_cells();
    const double* seen = below_;
    const double* expected = below_ + sketch_.pitch + 1;
    for (int cells = 1; 3 * cells <= 2 * count_; cells = next_length(cells)) {
      const int stride = stride_of(cells);
      threads_.each((count_ - cells + stride - 1) / stride + 1, [&](int step) {
        const int first = math::min(step * stride, count_ - cells);
        const double events = seen[first + cells] - seen[first];
        const double mean = expected[first + cells] - expected[first];
        // (events - mean)^2 / (2 mean) bounds the gain from above, so most runs need no logarithm.
        if (events < kLeastEvents || events <= mean ||
            math::square(events - mean) <= 2 * mean * gains_[first])
          return;
        const double lo = sketch_.edges[first];
        const double hi = sketch_.edges[first + cells];
        const double gain = gain_of(events, mean);
        if (gain <= gains_[first] || hi < allowed_[0].lo || lo > allowed_[0].hi) return;
        gains_[first] = gain;
        centre(first, 0) = (lo + hi) / 2;
        radii_[first] = (hi - lo) / 2 / sketch_.bulk[0];
      });
    }
  }

  /// From a point of the sketch to a region's centre, in the bulk's spreads.
  template <int D>
  struct Ruler {
    const Sketch& sketch;
    double centre[D > 0 ? D : kMaxColumns] = {};
    double metric[D > 0 ? D : kMaxColumns] = {};
    double least = 0;

    BELLFIT_INLINE Ruler(const Bumps& bumps, int region) : sketch(bumps.sketch_) {
      for (int c = 0; c < columns(); ++c) {
        centre[c] = bumps.centre(region, c);
        metric[c] = 1 / math::square(sketch.bulk[c]);
        least += columns() > 1 ? metric[c] * math::square(sketch.spacing[c] / 2) : 0;
      }
    }
    BELLFIT_INLINE int columns() const { return D > 0 ? D : sketch.columns; }
    /// A cell is inside a ball only if most of its events are.
    BELLFIT_INLINE double distance2(std::int64_t i) const {
      double sum = least;
      for (int c = 0; c < columns(); ++c) {
        const double blur = sketch.has_errors || columns() == 1 ? 0 : sketch.blur(math::lower(c, c), i);
        sum += metric[c] * (math::square(sketch.x(c, i) - centre[c]) + blur);
      }
      return sum;
    }
  };

  /// Neighbouring cells expect about the same, so the heaviest of a stretch is the likeliest to be in a bump.
  BELLFIT_HD int heaviest_for(int ball) const {
    const int end = static_cast<int>(std::int64_t{ball + 1} * sketch_.count / count_);
    int heaviest = static_cast<int>(std::int64_t{ball} * sketch_.count / count_);
    for (int i = heaviest + 1; i < end; ++i) {
      const double lead = sketch_.weight[i] - sketch_.weight[heaviest];
      if (lead > 0) heaviest = i;
    }
    return heaviest;
  }

  /// A ball expects its volume times the mean density at its events.
  template <int D>
  BELLFIT_HD void scan_ball(int ball) const {
    constexpr int kShells = 40;  // Each doubles the squared radius, up to 8.
    constexpr int kSmallestPower = 4 - kShells;
    constexpr int kExponentOfHalf = 1022;
    constexpr int kMantissaBits = 52;
    constexpr int kAhead = 4;  // A GPU's loads for so many points then wait together.
    const int own = heaviest_for(ball);
    for (int c = 0; c < sketch_.columns; ++c)
      centre(ball, c) = math::clamp(sketch_.x(c, own), allowed_[c].lo, allowed_[c].hi);
    const Ruler<D> ruler(*this, ball);
    // A GPU keeps these in memory, where their size is their cost.
    float seen[kShells + 1] = {};
    float density[kShells + 1] = {};
    const double* const weight = sketch_.weight;
    const double* const total = fit_.total();
    for (int first = 0, count = sketch_.count; first < count; first += kAhead) {
      int shells[kAhead];
      float events[kAhead], densities[kAhead];
      BELLFIT_UNROLL
      for (int k = 0; k < kAhead; ++k) {
        const int exponent =
            static_cast<int>(math::bit_cast<std::int64_t>(ruler.distance2(first + k)) >> kMantissaBits);
        shells[k] = math::clamp(exponent - kExponentOfHalf - kSmallestPower, 0, kShells);
        events[k] = static_cast<float>(weight[first + k]);
        densities[k] = static_cast<float>(weight[first + k] * total[first + k]);
      }
      BELLFIT_UNROLL
      for (int k = 0; k < kAhead; ++k) {
        seen[shells[k]] += events[k];
        density[shells[k]] += densities[k];
      }
    }
    gains_[ball] = radii_[ball] = 0;
    for (int shell = 0; shell < kShells; ++shell) {
      seen[shell + 1] += seen[shell];
      density[shell + 1] += density[shell];
      if (seen[shell] < kLeastEvents + sketch_.columns) continue;
      const double radius = math::fast_exp2((shell + kSmallestPower) / 2.0);
      // The ball was put on one of its events, which is no evidence.
      const double gain =
          gain_of(seen[shell] - 1, sketch_.events * volume_of(radius) * density[shell] / seen[shell]);
      if (gain <= gains_[ball]) continue;
      gains_[ball] = gain;
      radii_[ball] = radius;
    }
  }
  BELLFIT_HD double volume_of(double radius) const {
    double volume = 1;
    for (int c = sketch_.columns; c > 0; c -= 2) volume *= c > 1 ? 2 * math::kPi / c : 2;
    for (int c = 0; c < sketch_.columns; ++c) volume *= radius * sketch_.bulk[c];
    return volume;
  }

  BELLFIT_HD bool are_alike(int a, int b) const {
    constexpr double kSameSize = 3;
    double distance2 = 0;
    for (int c = 0; c < sketch_.columns; ++c)
      distance2 += math::square((centre(a, c) - centre(b, c)) / sketch_.bulk[c]);
    const double larger = math::max(radii_[a], radii_[b]);
    return distance2 <= math::square(larger) && larger <= kSameSize * math::min(radii_[a], radii_[b]);
  }

  /// By the moments of the region's events, which lack the peak's tails.
  BELLFIT_HD void describe(int region, Rough peak) const {
    constexpr double kForTails = 1.3;
    constexpr double kShareOfExcess = 0.7;
    const Ruler<0> ruler(*this, region);
    const int columns = sketch_.columns;
    double events = 0;
    double first[kMaxColumns] = {};
    double second[kMaxColumns] = {};
    threads_.each(sketch_.count, [&](int i) {
      if (ruler.distance2(i) > math::square(radii_[region])) return;
      events += sketch_.weight[i];
      for (int c = 0; c < columns; ++c) {
        const double offset = sketch_.x(c, i) - ruler.centre[c];
        first[c] += sketch_.weight[i] * offset;
        second[c] += sketch_.weight[i] *
                     (offset * offset + (sketch_.has_errors ? 0 : sketch_.blur(math::lower(c, c), i)));
      }
    });
    events = math::max(threads_.sum(events), kLeastExpected);
    for (int c = 0; c < columns; ++c) {
      first[c] = threads_.sum(first[c]) / events;
      second[c] = threads_.sum(second[c]) / events - math::square(first[c]);
    }
    threads_.once([&] {
      peak.share() = kShareOfExcess * events / sketch_.events;
      for (int a = 0; a < columns; ++a) {
        peak.centre(a) = ruler.centre[a] + first[a];
        for (int b = 0; b < a; ++b) peak.covariance(a, b) = 0;
        peak.variance(a) = math::max(kForTails * second[a], math::square(fit_.least_width(a)));
      }
    });
  }

  const Sketch& sketch_;
  const RoughFit& fit_;
  ProblemThreads threads_;
  int count_ = 0;  ///< of regions: the best for each first cell, or around each centre
  Interval allowed_[kMaxColumns];
  double* gains_;
  double* radii_;
  double* centres_;
  double* below_;  ///< the events that are seen below each edge, and then those that are expected
};

}  // namespace bellfit::starts
