#pragma once

// The ways to add a peak to a mixture: over all the events, on a bump of the residuals, or from another peak.

#include "starts/shortlist.hpp"
#include "starts/splits.hpp"
#include "starts/workbench.hpp"

namespace bellfit::starts {

class Proposer {
 public:
  BELLFIT_HD Proposer(Workbench& bench, Arena& arena)
      : bench_(bench), peaks_(bench.peaks), proposals_(bench.layout, bench.fit, arena) {}

  /// Lists them by what a short fit makes of each. A first peak beside a background is tried over all the
  /// events only if it `may_be_broad`.
  BELLFIT_OUTLINED const Shortlist& propose(Mixture mixture, int slot, bool may_be_broad) {
    proposals_.clear(bench_.effort.rivals);
    const bool is_first = !peaks_.any([&](int other) { return mixture[other].is_in(); });
    if (is_first && (may_be_broad || !peaks_.have_background())) propose_whole(mixture, slot);
    if (is_first && !peaks_.have_background()) return proposals_;
    if (!peaks_.shares_place(mixture, slot)) propose_bumps(mixture, slot);
    for (int i = 0; i < peaks_.count(); ++i) {
      if (mixture[peaks_[i]].is_in()) propose_splits(mixture, peaks_[i], slot, peaks_.is_anchored(slot));
    }
    if (proposals_.count() == 0) propose_whole(mixture, slot);
    return proposals_;
  }

 private:
  BELLFIT_OUTLINED void try_proposal() {
    proposals_.offer(bench_.threads, bench_.trial,
                     bench_.refine(bench_.trial, bench_.effort.is_thorough ? 2 : 1, kRoughTolerance));
  }

  BELLFIT_OUTLINED void propose_whole(Mixture mixture, int slot) {
    bench_.trial.assign(bench_.threads, mixture);
    bench_.threads.once([&] {
      bench_.clear(bench_.trial[slot], slot, 0);
      bench_.trial[slot].share() = peaks_.have_background() ? 0.5 : 1;
    });
    try_proposal();
  }

  BELLFIT_HD void propose_bumps(Mixture mixture, int slot) {
    constexpr double kHopeless = 0.1;  // of the best one's gain
    if (!std::isfinite(bench_.fit.score(mixture))) return;
    bench_.bumps.scan(*bench_.survey, slot, bench_.effort.balls);
    double best = 0;
    for (int bump = 0; bump < bench_.effort.bumps; ++bump) {
      bench_.trial.assign(bench_.threads, mixture);
      const double gain = bench_.bumps.take(bench_.trial[slot]);
      best = math::max(best, gain);
      if (!(gain > (bench_.effort.is_thorough ? 0 : kHopeless * best))) return;
      try_proposal();
    }
  }

  /// A peak that `follows` has its place from the options.
  BELLFIT_HD void propose_splits(Mixture mixture, int parent, int slot, bool follows) {
    for (int inner = 0; inner < (are_exchangeable(bench_.layout, parent, slot) ? 1 : 2); ++inner) {
      bench_.trial.assign(bench_.threads, mixture);
      bench_.threads.once([&] {
        bench_.trial[slot].assign(bench_.trial[parent]);
        split_into_core_and_tail(bench_.trial[inner == 0 ? slot : parent],
                                 bench_.trial[inner == 0 ? parent : slot]);
      });
      try_proposal();
    }
    if (peaks_.have_background() && (follows || bench_.effort.is_thorough)) {
      bench_.trial.assign(bench_.threads, mixture);
      bench_.threads.once([&] { make_halo(bench_.trial[slot], bench_.trial[parent]); });
      try_proposal();
    }
    bench_.trial.assign(bench_.threads, mixture);
    if (follows && !peaks_.shares_place(mixture, slot)) {
      // With a share of 0, `impose` moves only the new peak, to where the options put it.
      constexpr double kShareOfParent = 0.25;
      bench_.threads.once([&] {
        bench_.trial[slot].assign(bench_.trial[parent]);
        bench_.trial[slot].share() = 0;
      });
      bench_.fit.restrictions().impose(bench_.trial);
      bench_.threads.once(
          [&] { bench_.trial[slot].share() = bench_.trial[parent].share() * kShareOfParent; });
      return try_proposal();
    }
    if (follows || !std::isfinite(bench_.fit.score(mixture))) return;
    if (SideBySide(bench_.threads, bench_.sketch, bench_.fit, mixture[parent], parent)
            .split(bench_.trial[parent], bench_.trial[slot]))
      try_proposal();
  }

  Workbench& bench_;
  const Peaks& peaks_;
  Shortlist proposals_;
};

}  // namespace bellfit::starts
