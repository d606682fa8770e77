#pragma once

// The search for a group's starting points, on a sketch of it. It builds a rough mixture one peak at a time:
// each goes where the residuals are most significant, or splits a peak that is there. Then it swaps peaks
// that the options tell apart, and merges or drops the least useful to try them elsewhere. The best few
// mixtures that it has met are the starts.

#include "starts/proposer.hpp"
#include "starts/weigher.hpp"

namespace bellfit::starts {

class Search {
 public:
  /// Takes its memory from the arena.
  BELLFIT_HD Search(const Layout& layout, Effort effort, std::int64_t rows, Arena& arena)
      : bench_(layout, effort, rows, arena),
        peaks_(bench_.peaks),
        proposer_(bench_, arena),
        weigher_(bench_, arena),
        found_(layout, bench_.fit, arena),
        current_(bench_.fit.take_mixtures(arena, 1)),
        other_(bench_.fit.take_mixtures(arena, 1)) {}

  /// A search with a `variant` above 0 makes its choices at random, and so finds other maxima.
  BELLFIT_OUTLINED void run(const Survey& survey, std::uint64_t seed, int variant) {
    bench_.begin(survey);
    found_.clear(Shortlist::kMost);
    if (!(bench_.sketch.events > 0)) return;
    math::Random random(seed, math::Purpose::kStart, 0, variant);
    const bool may_hurry = !bench_.effort.is_thorough && peaks_.are_alike();
    if (may_hurry && peaks_.have_background() && build_from_plain_bumps() && weigh()) return;
    const int planned = planned_builds();
    for (int round = 0; round < math::max(planned, bench_.effort.builds); ++round) {
      build(round + variant, variant > 0 || round >= planned ? &random : nullptr);
      if (may_hurry && round == 0 && found_.count() > 0 && weigh()) return;
    }
    for (int round = 0; round <= peaks_.count() && found_.count() > 0 && rearrange();) ++round;
  }

  BELLFIT_HD const Shortlist& found() const { return found_; }
  /// Whether no better mixture is to be expected.
  BELLFIT_HD bool is_settled() const { return is_settled_; }
  BELLFIT_HD Workbench& bench() { return bench_; }
  /// One of two mixtures that are free once the search has run.
  BELLFIT_HD Mixture spare_mixture(int which) const { return which == 0 ? current_ : other_; }

 private:
  /// One for each way that Workbench::clear starts the backgrounds.
  static constexpr int kSlopeRounds = 4;

  /// Where formulas link the peaks, the first that is placed decides the others' places, so each gets its
  /// turn.
  BELLFIT_HD int planned_builds() const {
    constexpr int kMostOrders = 4;
    const int orders = peaks_.are_linked_by_formulas() ? math::min(peaks_.count(), kMostOrders) : 1;
    if (!peaks_.have_background()) return orders;
    return math::max(orders,
                     bench_.effort.is_thorough && bench_.fit.kinds().has_any_slope() ? int{kSlopeRounds} : 2);
  }

  /// Only the first round fits them before a peak has its place, since a slope can pass for a peak at the
  /// window's end.
  BELLFIT_OUTLINED void begin_with_backgrounds(int round) {
    const RoughFit& fit = bench_.fit;
    bench_.threads.each(current_.slots, [&](int k) { bench_.clear(current_[k], k, round); });
    if (peaks_.count() > 0 && peaks_.have_background() && round % kSlopeRounds == 0)
      backgrounds_alone_ =
          fit.kinds().has_any_slope() ? fit.refine(current_, 1, kRoughTolerance) : fit.score(current_);
  }

  /// Puts each peak on the highest bump that is left, and tries nothing else. False unless they are plain to
  /// see, and apart.
  BELLFIT_OUTLINED bool build_from_plain_bumps() {
    constexpr double kPlain = 7;  // in log L
    constexpr double kApart = 9;  // in Rough::distance2
    if (peaks_.is_anchored(peaks_[0])) return false;
    begin_with_backgrounds(0);
    for (int i = 0; i < peaks_.count(); ++i) {
      if (i > 0) bench_.fit.refine(current_, 1, kRoughTolerance);
      if (!std::isfinite(bench_.fit.score(current_))) return false;
      bench_.bumps.scan(*bench_.survey, peaks_[i], bench_.effort.balls);
      if (bench_.bumps.take(current_[peaks_[i]]) < kPlain) return false;
    }
    finish(current_);
    return found_.count() > 0 && !peaks_.any_overlap(found_[0], kApart);
  }

  BELLFIT_OUTLINED void build(int round, math::Random* random) {
    constexpr int kCycles = 3;
    const RoughFit& fit = bench_.fit;
    begin_with_backgrounds(round);
    if (peaks_.count() == 0) return finish(current_);
    for (int i = 0; i < peaks_.count(); ++i) {
      const Shortlist& proposals = proposer_.propose(current_, peaks_[(i + round) % peaks_.count()],
                                                     bench_.effort.is_thorough || round > 0);
      if (i + 1 == peaks_.count() || proposals.count() == 0) return finish_best(proposals);
      current_.assign(bench_.threads,
                      proposals[random != nullptr ? static_cast<int>(random->below(proposals.count())) : 0]);
      fit.refine(current_, kCycles, kRoughTolerance);
    }
  }

  /// Most ways lead to a mixture that is already known, which soon shows.
  BELLFIT_OUTLINED void finish(Mixture mixture) {
    constexpr int kFirstCycles = 2;
    const auto is_known = [&](double merit) {
      return merit < found_.merit(found_.rank_of(bench_.threads, mixture));
    };
    if (!bench_.effort.is_thorough && is_known(-math::kInfinity)) return;
    if (found_.count() > 0 && is_known(bench_.refine(mixture, kFirstCycles, kFineTolerance))) return;
    found_.offer(bench_.threads, mixture, bench_.refine(mixture, bench_.effort.cycles, kFineTolerance));
  }
  /// A short fit leaves much to gain, the more so the more events there are.
  BELLFIT_OUTLINED void finish_best(const Shortlist& proposals) {
    constexpr double kLeastLag = 2;         // in margins
    constexpr double kRootsPerMargin = 10;  // of the number of events
    const double lag = bench_.effort.margin * (kLeastLag + std::sqrt(bench_.sketch.events) / kRootsPerMargin);
    for (int rank = 0; rank < proposals.count() && proposals.merit(rank) > proposals.merit(0) - lag; ++rank)
      finish(proposals[rank]);
  }

  BELLFIT_HD bool weigh() {
    return is_settled_ = weigher_.weigh(found_[0], found_.merit(0), backgrounds_alone_);
  }

  /// One round of moves from the best mixture. True if one made a better.
  BELLFIT_OUTLINED bool rearrange() {
    constexpr double kRealGain = 0.1;
    const double before = found_.merit(0);
    swap_peaks();
    weigh();
    current_.assign(bench_.threads, found_[0]);
    for (int moved = 0;
         moved < math::min(bench_.effort.moved, peaks_.count()) && bench_.layout.component_count > 1;
         ++moved) {
      const int slot = weigher_.next_weakest();
      const bool is_bound = peaks_.is_anchored(slot) || peaks_.carries_another(current_, slot);
      const bool was_built_so = peaks_.count() == 1 || (peaks_.count() == 2 && is_bound);
      if (was_built_so && !bench_.effort.is_thorough) break;
      weigher_.remove(current_, slot);
      finish_best(proposer_.propose(weigher_.reduced(), slot, /*may_be_broad=*/true));
    }
    return found_.merit(0) > before + kRealGain;
  }

  BELLFIT_HD void swap_peaks() {
    for (int i = 1; i < peaks_.count(); ++i) {
      for (int other = 0; other < i; ++other) {
        if (are_exchangeable(bench_.layout, peaks_[i], peaks_[other])) continue;
        other_.assign(bench_.threads, found_[0]);
        bench_.threads.once([&] {
          other_[peaks_[i]].assign(found_[0][peaks_[other]]);
          other_[peaks_[other]].assign(found_[0][peaks_[i]]);
        });
        finish(other_);
      }
    }
  }

  Workbench bench_;
  const Peaks& peaks_;
  Proposer proposer_;
  Weigher weigher_;
  Shortlist found_;
  Mixture current_, other_;
  double backgrounds_alone_ = -math::kInfinity;  ///< their score
  bool is_settled_ = false;
};

}  // namespace bellfit::starts
