#pragma once

// What each peak of a mixture is worth in log L. Moving one gains what it finds elsewhere, less that worth.
// So if every peak is worth far more than the residuals offer, no better mixture is to be expected.

#include "starts/workbench.hpp"

namespace bellfit::starts {

class Weigher {
 public:
  BELLFIT_HD Weigher(Workbench& bench, Arena& arena)
      : bench_(bench), peaks_(bench.peaks), reduced_(bench.fit.take_mixtures(arena, 1)) {}

  /// Says whether the mixture settles the search. `backgrounds_alone` is the score without any peak.
  BELLFIT_OUTLINED bool weigh(Mixture mixture, double merit, double backgrounds_alone) {
    // A bump's gain is that of a box, on a coarse sketch. A peak on the events may gain this much more.
    constexpr double kFactor = 2;
    constexpr double kMargin = 6;
    constexpr double kWorthOfVariable = 1.5;  // what a needless peak gains by fitting noise
    const double score = bench_.fit.score(mixture);
    bench_.bumps.scan(*bench_.survey, mixture.spare(), bench_.effort.balls);
    double left = bench_.bumps.take(bench_.trial[mixture.spare()]);
    if (peaks_.have_background()) left = math::max(left, score_with_broad_peak(mixture) - score);
    const double elsewhere = kFactor * left + (peaks_.count() == 1 ? kMargin : kMargin / 2);
    bool is_settled = merit > score - kMargin && !is_crowded(mixture);
    for (int i = 0; i < peaks_.count(); ++i) {
      worth_[i] = score - remove(mixture, peaks_[i]);
      const double needed = elsewhere + kWorthOfVariable * bench_.layout.components[peaks_[i]].free_size;
      is_settled &= left < chance_gain(worth_[i]) || (peaks_.count() == 1 && has_tails(bench_.layout));
      is_settled &= peaks_.is_anchored(peaks_[i]) || peaks_.carries_another(mixture, peaks_[i]) ||
                    (worth_[i] > needed && stands_out(mixture[peaks_[i]]));
    }
    // Peaks that go together can only move together.
    return is_settled && (!peaks_.can_move() || score - backgrounds_alone > elsewhere);
  }

  /// The slot of the peak that was worth least, among those that have not been asked for since.
  BELLFIT_HD int next_weakest() {
    int weakest = 0;
    for (int i = 1; i < peaks_.count(); ++i) weakest = worth_[i] < worth_[weakest] ? i : weakest;
    worth_[weakest] = math::kInfinity;
    return peaks_[weakest];
  }

  /// Leaves in `reduced()` the better of a mixture without one peak, and with it merged into its nearest.
  /// Returns its score.
  BELLFIT_OUTLINED double remove(Mixture mixture, int slot) const {
    constexpr double kOverlap = 16;  // in Rough::distance2
    int nearest = kNone;
    double least = peaks_.have_background() ? kOverlap * bench_.layout.columns : math::kInfinity;
    for (int i = 0; i < peaks_.count(); ++i) {
      const double distance2 = mixture[slot].distance2(mixture[peaks_[i]]);
      if (peaks_[i] == slot || !(distance2 < least)) continue;
      least = distance2;
      nearest = peaks_[i];
    }
    reduced_.assign(bench_.threads, mixture);
    bench_.threads.once([&] { reduced_[slot].share() = 0; });
    if (bench_.layout.component_count == 1) return -math::kInfinity;
    const double dropped = bench_.fit.refine(reduced_, 1, kRoughTolerance);
    if (nearest == kNone) return dropped;
    bench_.trial.assign(bench_.threads, mixture);
    bench_.threads.once([&] { bench_.trial[nearest].absorb(bench_.trial[slot]); });
    const double merged = bench_.fit.refine(bench_.trial, 1, kRoughTolerance);
    if (merged > dropped) reduced_.assign(bench_.threads, bench_.trial);
    return math::max(merged, dropped);
  }

  BELLFIT_HD Mixture reduced() const { return reduced_; }

 private:
  /// The gain in log L that a bump of the residuals seldom exceeds if the mixture is right, but for a tail. A
  /// ball's edge cuts through cells, which feigns an excess in proportion to the events.
  BELLFIT_HD double chance_gain(double worth_of_peak) const {
    constexpr double kOfRun = 11;
    constexpr double kOfBall = 18;
    constexpr double kShareOfWorth = 0.01;
    return bench_.layout.columns == 1 ? kOfRun : kOfBall + kShareOfWorth * worth_of_peak;
  }

  /// Three peaks or more can share out their events in many ways once two of them overlap.
  BELLFIT_HD bool is_crowded(Mixture mixture) const {
    constexpr double kOverlap = 5;  // in Rough::distance2
    return peaks_.count() > 2 && peaks_.any_overlap(mixture, kOverlap);
  }

  /// A misfit across the whole window hardly shows in any one region.
  BELLFIT_HD double score_with_broad_peak(Mixture mixture) const {
    constexpr double kShare = 0.3;
    bench_.trial.assign(bench_.threads, mixture);
    bench_.threads.once([&] {
      bench_.clear(bench_.trial[bench_.trial.spare()], bench_.trial.spare(), 0);
      bench_.trial[bench_.trial.spare()].share() = kShare;
    });
    return bench_.fit.refine(bench_.trial, 2, kRoughTolerance);
  }

  /// A peak that is wide or cut could trade places with a background.
  BELLFIT_HD bool stands_out(Rough peak) const {
    constexpr double kWidthsInWindow = 8;
    constexpr double kWidthsToEnd = 1.5;
    for (int c = 0; c < bench_.layout.columns && peaks_.have_background(); ++c) {
      const auto [lo, hi] = bench_.sketch.extent[c];
      if (kWidthsInWindow * peak.width(c) > hi - lo ||
          kWidthsToEnd * peak.width(c) > math::min(peak.centre(c) - lo, hi - peak.centre(c)))
        return false;
    }
    return true;
  }

  Workbench& bench_;
  const Peaks& peaks_;
  Mixture reduced_;
  double worth_[model::kMaxComponents] = {};  ///< in the order of the peaks
};

}  // namespace bellfit::starts
