#pragma once

// A rough fit of one Gaussian on a flat or exponential background to a group's histogram.

#include "math/decay.hpp"
#include "starts/histogram.hpp"
#include "starts/survey.hpp"

namespace bellfit::starts {

class LonePeak {
 public:
  BELLFIT_HD LonePeak(const Survey& survey, Cumulative below, bool has_slope, double mean, double sigma,
                      double share)
      : binning_(Binning::of(survey.frame, survey.sample.rows)),
        below_(below),
        has_slope_(has_slope),
        bins_(binning_.bins),
        total_(below_[binning_.bins]),
        total_moment_(total_ * (survey.frame.events.mean(0) - binning_.lo) / binning_.width),
        centre_((mean - binning_.lo) / binning_.width),
        variance_(math::square(sigma / binning_.width) + kBinVariance),
        events_(share * total_) {}

  BELLFIT_HD double mean() const { return binning_.lo + centre_ * binning_.width; }
  BELLFIT_HD double sigma() const { return std::sqrt(variance_ - kBinVariance) * binning_.width; }
  BELLFIT_HD double share() const { return events_ / total_; }
  BELLFIT_HD bool is_narrow() const { return kWidthsOfNarrow * std::sqrt(variance_) < bins_; }

  /// A few steps of EM, which cost a small part of one Newton iteration and save two. False if it took none.
  BELLFIT_OUTLINED bool polish() {
    constexpr int kMostRounds = 8;
    int rounds = 0;
    while (rounds < kMostRounds && is_resolved() && improve()) ++rounds;
    return rounds > 0;
  }

  /// By how much chi-square exceeds what chance explains. `unit` is an event's weight.
  BELLFIT_OUTLINED double misfit(double unit) const {
    constexpr double kLeastExpected = 5;  // events in a cell of the chi-square
    constexpr double kDeviationsOfChance = 2;
    if (!is_resolved()) return math::kInfinity;
    const Background background = rest();
    double chi2 = 0;
    double cells = 0;
    double expected = 0;
    for (int bin = 0, first = 0; bin < binning_.bins; ++bin) {
      const double offset = bin + 0.5 - centre_;
      expected += (total_ - events_) / bins_ * exp(background.log_level + background.slope * offset) +
                  height() * exp(-0.5 * offset * offset / variance_);
      if (expected < kLeastExpected * unit && bin + 1 < binning_.bins) continue;
      chi2 += math::square(below_[bin + 1] - below_[first] - expected) /
              (unit * math::max(expected, kLeastExpected * unit));
      ++cells;
      first = bin + 1;
      expected = 0;
    }
    return chi2 - cells - kDeviationsOfChance * std::sqrt(2 * cells);
  }

 private:
  static constexpr double kBinVariance = 1.0 / 12;
  static constexpr double kWidthsOfNarrow = 10;  ///< that fit into the histogram
  static constexpr double kLargestExponent = 100;

  struct Background {
    double slope = 0;
    double log_level = 0;  ///< at the peak, relative to a flat one
  };

  BELLFIT_INLINE static double exp(double x) {
    return math::fast_exp2(math::min(x, kLargestExponent) * math::kLog2E);
  }
  BELLFIT_INLINE double height() const { return events_ / std::sqrt(2 * math::kPi * variance_); }

  BELLFIT_INLINE bool is_resolved() const {
    constexpr double kLeastWidth = 0.4;  // bins
    constexpr double kWidthsToEnd = 2;
    constexpr double kMostShare = 0.99;
    const double width = std::sqrt(variance_);
    return width > kLeastWidth && centre_ > kWidthsToEnd * width && centre_ < bins_ - kWidthsToEnd * width &&
           events_ > 0 && events_ < kMostShare * total_;
  }

  /// The background whose mean is that of the events outside the peak.
  BELLFIT_INLINE Background rest() const {
    if (!has_slope_) return {};
    const double place = (total_moment_ - events_ * centre_) / (total_ - events_) / bins_;
    const double rate = math::Decay::rate_for(math::min(place, 1 - place));
    const double slope = (place < 0.5 ? -rate : rate) / bins_;
    return {slope, slope * (centre_ - (place < 0.5 ? 0 : bins_)) - math::Decay{rate}.log_mass()};
  }

  BELLFIT_INLINE bool improve() {
    constexpr double kWidthsOfReach = 4;
    constexpr double kLeastVariance = 0.12;  // a little above what the bins alone give
    const auto [slope, log_level] = rest();
    const double reach = kWidthsOfReach * std::sqrt(variance_);
    const double curvature = 0.5 / variance_;
    const int first = static_cast<int>(math::max(centre_ - reach, 0.0));
    const int end = static_cast<int>(math::min(centre_ + reach + 1, bins_));
    // The odds are the exponential of a parabola, so from bin to bin their ratio changes by a constant
    // factor.
    double offset = first + 0.5 - centre_;
    double odds =
        height() * bins_ / (total_ - events_) * exp(-(curvature * offset + slope) * offset - log_level);
    double ratio = exp(-curvature * (2 * offset + 1) - slope);
    const double fall = exp(-2 * curvature);
    double sums[3] = {};
    for (int bin = first; bin < end; ++bin, ++offset, odds *= ratio, ratio *= fall) {
      const double in_peak = (below_[bin + 1] - below_[bin]) * odds * math::fast_reciprocal(1 + odds);
      sums[0] += in_peak;
      sums[1] += in_peak * offset;
      sums[2] += in_peak * offset * offset;
    }
    const double shift = sums[1] / sums[0];
    const double variance = sums[2] / sums[0] - shift * shift;
    if (!(variance > kLeastVariance && sums[0] > 0 && sums[0] < total_)) return false;
    centre_ += shift;
    variance_ = variance;
    events_ = sums[0];
    return true;
  }

  Binning binning_;
  Cumulative below_;
  bool has_slope_;
  // From here on, lengths are in bins.
  double bins_, total_, total_moment_;
  double centre_, variance_, events_;
};

}  // namespace bellfit::starts
