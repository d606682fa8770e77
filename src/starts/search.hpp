#pragma once

// The search for a group's starting points, on a sketch of it. It builds a rough mixture one peak at a time:
// each goes where the residuals are most significant, or splits a peak that is there. Then it swaps peaks
// that the options tell apart, and merges or drops the least useful to try them elsewhere. The best few
// mixtures that it has met are the starts.

#include "starts/bumps.hpp"
#include "starts/effort.hpp"
#include "starts/shortlist.hpp"
#include "starts/splits.hpp"

namespace bellfit::starts {

class Search {
 public:
  /// Takes its memory from the arena.
  BELLFIT_HD Search(const Layout& layout, Effort effort, std::int64_t rows, Arena& arena)
      : layout_(layout),
        effort_(effort),
        components_(layout.component_count),
        sketch_(layout, effort.points(layout, rows), arena),
        fit_(layout, sketch_, arena),
        bumps_(sketch_, fit_, arena),
        proposals_(layout, fit_, arena),
        found_(layout, fit_, arena),
        current_(fit_.take_mixtures(arena, 4)),
        trial_(current_ + 1),
        base_(current_ + 2),
        reduced_(current_ + 3) {}
  Search(const Search&) = delete;

  /// A search with a `variant` above 0 makes its choices at random, and so finds other maxima.
  BELLFIT_OUTLINED void run(const Survey& survey, std::uint64_t seed, int variant) {
    survey_ = &survey;
    threads_ = survey.frame.threads;
    Sketcher(survey, sketch_, fit_.scratch()).draw();
    fit_.begin(survey);
    found_.clear(Shortlist::kMost);
    if (!(sketch_.events > 0)) return;
    list_peaks();
    math::Random random(seed, math::Purpose::kStart, 0, variant);
    const int orders = order_count();
    const int planned = math::max(orders, !has_background()                                     ? 1
                                          : effort_.is_thorough && fit_.kinds().has_any_slope() ? 4
                                                                                                : 2);
    for (int round = 0; round < math::max(planned, effort_.builds); ++round) {
      build(round + variant, variant > 0 || round >= planned ? &random : nullptr);
      if (found_.count() == 0 || effort_.is_thorough || round > 0 || !are_peaks_alike()) continue;
      weigh_peaks();
      if (is_settled_) return;
    }
    for (int round = 0; round <= peak_count_ && found_.count() > 0 && rearrange();) ++round;
  }

  BELLFIT_HD const Shortlist& found() const { return found_; }
  BELLFIT_HD const RoughFit& fit() const { return fit_; }
  /// Whether every peak that could go elsewhere is worth far more than it could gain there.
  BELLFIT_HD bool is_settled() const { return is_settled_; }

  /// Whether log L only rises from one of the mixtures found towards the best. EM is slow along such a ridge,
  /// and stops at many places on it.
  BELLFIT_OUTLINED bool is_on_ridge_to_best(int rank) const {
    trial_.assign(threads_, found_[0]);
    threads_.once([&] {
      unsigned taken = 0;
      for (int k = 0; k < components_; ++k) {
        const int match = found_.nearest_to(trial_[k], k, found_[rank], taken);
        taken |= 1U << match;
        trial_[k].meet_halfway(found_[rank][match]);
      }
    });
    return merit_of(trial_, fit_.refine(trial_, 1, kFineTolerance)) > found_.merit(rank);
  }

  /// By how much a tail on a peak's high side explains the sketch better than one on its low side. If a tail
  /// is plain to see, the peak is left as the core beside it, with the events of both.
  BELLFIT_OUTLINED double lean_of(Mixture mixture, int slot) const {
    constexpr double kReach = 2;  // the tail's offset and width, in the peak's
    constexpr double kShare = 0.15;
    constexpr int kCycles = 2;
    double merits[2];
    for (int side = 0; side < 2; ++side) {
      const Mixture sided = side == 0 ? base_ : reduced_;
      const Rough tail = sided[sided.spare()];
      sided.assign(threads_, mixture);
      threads_.once([&] {
        tail.assign(sided[slot]);
        tail.centre(0) += (side == 0 ? -kReach : kReach) * tail.width(0);
        tail.widen(kReach);
        tail.share() *= kShare;
        sided[slot].share() *= 1 - kShare;
      });
      merits[side] = fit_.refine(sided, kCycles, kRoughTolerance);
    }
    const Mixture better = merits[1] > merits[0] ? reduced_ : base_;
    const Rough tail = better[better.spare()];
    const double lean = std::copysign(merits[1] - merits[0], tail.centre(0) - better[slot].centre(0));
    if (!std::isfinite(lean)) return 0;
    if (tail.variance(0) > better[slot].variance(0) && tail.share() < 2 * better[slot].share()) {
      threads_.once([&] {
        better[slot].share() += tail.share();
        tail.share() = 0;
      });
      mixture.assign(threads_, better);
    }
    return lean;
  }

 private:
  // In log L.
  static constexpr double kRoughTolerance = 0.3;
  static constexpr double kFineTolerance = 0.02;
  static constexpr double kRealGain = 0.1;

  BELLFIT_HD bool is_peak(int slot) const { return fit_.kinds().is_peak(slot); }
  BELLFIT_HD bool has_background() const { return fit_.kinds().has_background(); }
  BELLFIT_HD bool is_confined(int slot) const {
    const Interval allowed = survey_->allowed(slot, 0);
    const Interval extent = survey_->frame.extent(0);
    return allowed.lo > extent.lo || allowed.hi < extent.hi;
  }
  /// Whether a peak's place is fixed, or goes with another's.
  BELLFIT_HD bool is_anchored(int slot) const {
    const int p = layout_.components[slot].first;
    const int j = layout_.parameters[p].variable;
    return j == kNone || layout_.variables[j].copies > 1 || !std::isnan(survey_->given(p));
  }

  /// Peaks that may be only in one part of the window choose first.
  BELLFIT_HD void list_peaks() {
    for (const bool wants_confined : {true, false}) {
      for (int k = 0; k < components_; ++k) {
        if (is_peak(k) && is_confined(k) == wants_confined) peaks_[peak_count_++] = k;
      }
    }
  }
  /// Where formulas link the peaks, the first that is placed decides the others' places, so each gets its
  /// turn.
  BELLFIT_HD int order_count() const {
    constexpr int kMost = 4;
    bool are_linked = false;
    for (int i = 0; i < peak_count_; ++i)
      are_linked |= layout_.parameters[layout_.components[peaks_[i]].first].formula != kNone;
    return are_linked ? math::min(peak_count_, kMost) : 1;
  }

  /// A peak on a few events may gain much by chance, and on too few it is no maximum.
  BELLFIT_HD double merit_of(Mixture mixture, double score) const {
    constexpr double kHandicapOfTooFew = 1e6;
    constexpr double kEventsPerVariable = 3;
    constexpr double kHandicapPerEvent = 0.5;
    for (int i = 0; i < peak_count_ && !layout_.errors && components_ > 1; ++i) {
      const int variables = layout_.components[peaks_[i]].free_size;
      const double events = mixture[peaks_[i]].share() * sketch_.events * sketch_.events_per_weight;
      if (!mixture[peaks_[i]].is_in() || variables == 0) continue;
      score -= events < variables + 0.5
                   ? kHandicapOfTooFew
                   : kHandicapPerEvent * math::max(kEventsPerVariable * variables - events, 0.0);
    }
    return score;
  }

  /// Begins with the backgrounds alone. Only the first round fits them before a peak has its place, since a
  /// slope can pass for a peak at the window's end.
  BELLFIT_OUTLINED void build(int round, math::Random* random) {
    constexpr int kCycles = 3;
    constexpr int kRoundsOfBackground = 4;
    round_ = round;
    threads_.each(current_.slots, [&](int k) { clear(current_[k], k, round); });
    if (peak_count_ == 0) return finish(current_);
    if (has_background() && round % kRoundsOfBackground == 0)
      backgrounds_alone_ =
          fit_.kinds().has_any_slope() ? fit_.refine(current_, 1, kRoughTolerance) : fit_.score(current_);
    for (int i = 0; i < peak_count_; ++i) {
      propose(current_, peaks_[(i + round) % peak_count_]);
      if (i + 1 == peak_count_) return finish_proposals();
      if (proposals_.count() == 0) return;
      current_.assign(
          threads_, proposals_[random != nullptr ? static_cast<int>(random->below(proposals_.count())) : 0]);
      fit_.refine(current_, kCycles, kRoughTolerance);
    }
  }

  /// A peak covers the bulk. Backgrounds are level in the first two rounds and then slope either way; several
  /// start with slopes that differ, or they would stay alike.
  BELLFIT_HD void clear(Rough rough, int slot, int round) const {
    int backgrounds_before = 0;
    for (int k = 0; k < slot; ++k) backgrounds_before += is_peak(k) ? 0 : 1;
    const int backgrounds = components_ - peak_count_;
    const double slope = !fit_.kinds().has_slope(slot) ? 0
                         : backgrounds > 1 ? math::square((backgrounds_before + round) % (backgrounds + 1))
                         : round < 2       ? 0
                         : round % 2 == 0  ? 1
                                           : -1;
    rough.share() = is_peak(slot) ? 0 : 1.0 / backgrounds;
    for (int a = 0; a < layout_.columns; ++a) {
      const bool falls = sketch_.extent[a].lo + sketch_.extent[a].hi > 0;
      rough.centre(a) = is_peak(slot) ? sketch_.median[a] : falls ? -slope : slope;
      for (int b = 0; b <= a; ++b) rough.covariance(a, b) = a == b ? math::square(sketch_.bulk[a]) : 0;
    }
  }

  /// Most ways lead to a mixture that is already known, which soon shows.
  BELLFIT_OUTLINED void finish(Mixture mixture) {
    constexpr int kFirstCycles = 2;
    const auto is_known = [&](double merit) {
      return merit < found_.merit(found_.rank_of(threads_, mixture));
    };
    if (!effort_.is_thorough && is_known(-math::kInfinity)) return;
    if (found_.count() > 0 && is_known(merit_of(mixture, fit_.refine(mixture, kFirstCycles, kFineTolerance))))
      return;
    found_.offer(threads_, mixture, merit_of(mixture, fit_.refine(mixture, effort_.cycles, kFineTolerance)));
  }
  /// A short fit leaves much to gain, the more so the more events there are.
  BELLFIT_OUTLINED void finish_proposals() {
    const double lag = 2 * effort_.margin + 0.1 * std::sqrt(sketch_.events) * effort_.margin;
    for (int rank = 0; rank < proposals_.count() && proposals_.merit(rank) > proposals_.merit(0) - lag;
         ++rank)
      finish(proposals_[rank]);
  }

  /// Lists the ways to add a peak to a mixture, by what a short fit makes of each.
  BELLFIT_OUTLINED void propose(Mixture mixture, int slot) {
    proposals_.clear(effort_.rivals);
    int parents = 0;
    for (int i = 0; i < peak_count_; ++i) parents += mixture[peaks_[i]].is_in() ? 1 : 0;
    if (parents == 0 && (!has_background() || effort_.is_thorough || round_ > 0))
      propose_whole(mixture, slot);
    if (parents == 0 && !has_background()) return;
    const bool follows = is_anchored(slot) && parents > 0;
    if (!follows || !shares_place(mixture, slot)) propose_bumps(mixture, slot);
    for (int i = 0; i < peak_count_; ++i) {
      if (mixture[peaks_[i]].is_in()) propose_splits(mixture, peaks_[i], slot, follows);
    }
    if (proposals_.count() == 0) propose_whole(mixture, slot);
  }
  BELLFIT_HD bool shares_place(Mixture mixture, int slot) const {
    const int j = layout_.parameters[layout_.components[slot].first].variable;
    for (int i = 0; i < peak_count_ && j != kNone; ++i) {
      if (mixture[peaks_[i]].is_in() && layout_.parameters[layout_.components[peaks_[i]].first].variable == j)
        return true;
    }
    return false;
  }

  BELLFIT_HD void try_proposal() {
    const double score = fit_.refine(trial_, effort_.is_thorough ? 2 : 1, kRoughTolerance);
    proposals_.offer(threads_, trial_, merit_of(trial_, score));
  }

  BELLFIT_HD void propose_whole(Mixture mixture, int slot) {
    trial_.assign(threads_, mixture);
    threads_.once([&] {
      clear(trial_[slot], slot, 0);
      trial_[slot].share() = has_background() ? 0.5 : 1;
    });
    try_proposal();
  }

  BELLFIT_HD void propose_bumps(Mixture mixture, int slot) {
    constexpr double kHopeless = 0.1;  // of the best one's gain
    if (!std::isfinite(fit_.score(mixture))) return;
    bumps_.scan(*survey_, slot, effort_.balls);
    double best = 0;
    for (int bump = 0; bump < effort_.bumps; ++bump) {
      trial_.assign(threads_, mixture);
      const double gain = bumps_.take(trial_[slot]);
      best = math::max(best, gain);
      if (!(gain > (effort_.is_thorough ? 0 : kHopeless * best))) return;
      try_proposal();
    }
  }

  BELLFIT_HD void propose_splits(Mixture mixture, int parent, int slot, bool follows) {
    for (int inner = 0; inner < (proposals_.are_exchangeable(parent, slot) ? 1 : 2); ++inner) {
      trial_.assign(threads_, mixture);
      threads_.once([&] {
        trial_[slot].assign(trial_[parent]);
        split_into_core_and_tail(trial_[inner == 0 ? slot : parent], trial_[inner == 0 ? parent : slot]);
      });
      try_proposal();
    }
    if (has_background() && (follows || effort_.is_thorough)) {
      trial_.assign(threads_, mixture);
      threads_.once([&] { make_halo(trial_[slot], trial_[parent]); });
      try_proposal();
    }
    trial_.assign(threads_, mixture);
    if (follows && !shares_place(mixture, slot)) {
      // With no events it has no say, and so goes where the options put it.
      threads_.once([&] {
        trial_[slot].assign(trial_[parent]);
        trial_[slot].share() = 0;
      });
      fit_.restrictions().impose(trial_);
      threads_.once([&] { trial_[slot].share() = trial_[parent].share() / 4; });
      return try_proposal();
    }
    if (follows || !std::isfinite(fit_.score(mixture))) return;
    if (SideBySide(threads_, sketch_, fit_, mixture[parent], parent).split(trial_[parent], trial_[slot]))
      try_proposal();
  }

  /// Leaves in `reduced_` the better of a mixture without one peak, and with it merged into its nearest.
  BELLFIT_OUTLINED double remove(Mixture mixture, int slot) const {
    constexpr double kOverlap = 16;  // in Rough::distance2
    int nearest = kNone;
    double least = has_background() ? kOverlap * layout_.columns : math::kInfinity;
    for (int i = 0; i < peak_count_; ++i) {
      const double distance2 = mixture[slot].distance2(mixture[peaks_[i]]);
      if (peaks_[i] == slot || !(distance2 < least)) continue;
      least = distance2;
      nearest = peaks_[i];
    }
    reduced_.assign(threads_, mixture);
    threads_.once([&] { reduced_[slot].share() = 0; });
    if (components_ == 1) return -math::kInfinity;
    const double dropped = fit_.refine(reduced_, 1, kRoughTolerance);
    if (nearest == kNone) return dropped;
    trial_.assign(threads_, mixture);
    threads_.once([&] { trial_[nearest].absorb(trial_[slot]); });
    const double merged = fit_.refine(trial_, 1, kRoughTolerance);
    if (merged > dropped) reduced_.assign(threads_, trial_);
    return math::max(merged, dropped);
  }

  /// Finds what each peak of the best mixture is worth in log L, and whether that settles the search.
  BELLFIT_OUTLINED void weigh_peaks() {
    // A bump's gain is that of a box, on a coarse sketch. A peak on the events may gain this much more.
    constexpr double kFactor = 2;
    constexpr double kMargin = 6;
    constexpr double kChance = 9;             // a gain that the right mixture seldom leaves, but for a tail
    constexpr double kWorthOfVariable = 1.5;  // what a needless peak gains by fitting noise
    const double score = fit_.score(found_[0]);
    bumps_.scan(*survey_, trial_.spare(), effort_.balls);
    double bump = bumps_.take(trial_[trial_.spare()]);
    if (has_background()) bump = math::max(bump, score_with_broad_peak(found_[0]) - score);
    const double elsewhere = kFactor * bump + kMargin;
    is_settled_ = found_.merit(0) > score - kMargin &&
                  ((peak_count_ == 1 && has_tails(layout_)) || bump < kChance) && !is_crowded(found_[0]);
    for (int i = 0; i < peak_count_; ++i) {
      is_settled_ &= is_anchored(peaks_[i]) || stands_out(found_[0][peaks_[i]]);
      worth_[i] = score - remove(found_[0], peaks_[i]);
      is_settled_ &= worth_[i] > elsewhere + kWorthOfVariable * layout_.components[peaks_[i]].free_size ||
                     is_anchored(peaks_[i]);
    }
    // Peaks that go together can only move together.
    bool can_move = false;
    for (int i = 0; i < peak_count_; ++i)
      can_move |= std::isnan(survey_->given(layout_.components[peaks_[i]].first));
    is_settled_ &= !can_move || score - backgrounds_alone_ > elsewhere;
  }

  /// Three peaks or more can share out their events in many ways once two of them overlap.
  BELLFIT_HD bool is_crowded(Mixture mixture) const {
    constexpr double kOverlap = 5;  // in Rough::distance2
    for (int i = 1; i < peak_count_ && peak_count_ > 2; ++i) {
      for (int other = 0; other < i; ++other) {
        if (mixture[peaks_[i]].distance2(mixture[peaks_[other]]) < kOverlap && !is_anchored(peaks_[i]))
          return true;
      }
    }
    return false;
  }

  /// A misfit across the whole window hardly shows in any one region.
  BELLFIT_HD double score_with_broad_peak(Mixture mixture) const {
    constexpr double kShare = 0.3;
    trial_.assign(threads_, mixture);
    threads_.once([&] {
      clear(trial_[trial_.spare()], trial_.spare(), 0);
      trial_[trial_.spare()].share() = kShare;
    });
    return fit_.refine(trial_, 2, kRoughTolerance);
  }

  /// A peak that is wide or cut could trade places with a background.
  BELLFIT_HD bool stands_out(Rough peak) const {
    constexpr double kWidthsInWindow = 8;
    constexpr double kWidthsToEnd = 1.5;
    for (int c = 0; c < layout_.columns && has_background(); ++c) {
      const auto [lo, hi] = sketch_.extent[c];
      if (kWidthsInWindow * peak.width(c) > hi - lo ||
          kWidthsToEnd * peak.width(c) > math::min(peak.centre(c) - lo, hi - peak.centre(c)))
        return false;
    }
    return true;
  }

  /// Whether no peak could gain by trading places with another.
  BELLFIT_HD bool are_peaks_alike() const {
    for (int i = 0; i < peak_count_; ++i) {
      if (!found_.are_exchangeable(peaks_[0], peaks_[i]) || (peak_count_ > 1 && is_anchored(peaks_[i])))
        return false;
    }
    return peak_count_ > 0;
  }

  /// One round of moves from the best mixture. True if one made a better.
  BELLFIT_OUTLINED bool rearrange() {
    const double before = found_.merit(0);
    swap_peaks();
    weigh_peaks();
    base_.assign(threads_, found_[0]);
    for (int moved = 0; moved < math::min(effort_.moved, peak_count_) && components_ > 1; ++moved) {
      int weakest = 0;
      for (int i = 1; i < peak_count_; ++i) weakest = worth_[i] < worth_[weakest] ? i : weakest;
      worth_[weakest] = math::kInfinity;
      // The builds have tried the same.
      if (!effort_.is_thorough && (peak_count_ == 1 || (peak_count_ == 2 && is_anchored(peaks_[weakest]))))
        break;
      remove(base_, peaks_[weakest]);
      propose(reduced_, peaks_[weakest]);
      finish_proposals();
    }
    return found_.merit(0) > before + kRealGain;
  }

  BELLFIT_HD void swap_peaks() {
    for (int i = 1; i < peak_count_; ++i) {
      for (int other = 0; other < i; ++other) {
        if (found_.are_exchangeable(peaks_[i], peaks_[other])) continue;
        trial_.assign(threads_, found_[0]);
        threads_.once([&] {
          trial_[peaks_[i]].assign(found_[0][peaks_[other]]);
          trial_[peaks_[other]].assign(found_[0][peaks_[i]]);
        });
        finish(trial_);
      }
    }
  }

  const Layout& layout_;
  const Survey* survey_ = nullptr;
  ProblemThreads threads_;
  Effort effort_;
  int components_;
  Sketch sketch_;
  RoughFit fit_;
  Bumps bumps_;
  Shortlist proposals_;  ///< for the peak that is being added
  Shortlist found_;
  Mixture current_, trial_, base_, reduced_;
  int peaks_[model::kMaxComponents] = {};
  double worth_[model::kMaxComponents] = {};  ///< in the order of `peaks_`
  int peak_count_ = 0;
  int round_ = 0;                                ///< of the last build
  double backgrounds_alone_ = -math::kInfinity;  ///< their score
  bool is_settled_ = false;
};

}  // namespace bellfit::starts
