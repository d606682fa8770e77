#pragma once

// The starting points that a search gives, best first.

#include "starts/placement.hpp"
#include "starts/search.hpp"

namespace bellfit::starts {

class Candidates {
 public:
  /// Mixtures that are further than `margin` from the best are left out. Unless it `is_thorough`, so are
  /// those that would climb to the best, and tails on the side that the events speak against.
  BELLFIT_HD Candidates(Search& search, const Survey& survey, double margin, bool is_thorough)
      : search_(search),
        bench_(search.bench()),
        survey_(survey),
        layout_(survey.frame.layout),
        margin_(margin),
        is_thorough_(is_thorough) {}

  /// Moves on to the next. False if there is none.
  BELLFIT_OUTLINED bool next() {
    constexpr double kPlainLean = 1.5;  // in log L
    constexpr int kRanksWithBothSides = 2;
    if (rank_ >= 0 && next_dip()) return true;
    const bool is_doubtful =
        least_plain_ != kNone && (is_thorough_ || std::abs(leans_[least_plain_]) < kPlainLean);
    const int tails =
        is_thorough_ && rank_ == 0 && has_tails(layout_) ? static_cast<int>(model::Tail::kCount) : 1;
    tail_ = (tail_ + 1) % tails;
    if (tail_ > 0) return true;
    if (is_doubtful && rank_ < kRanksWithBothSides) {
      leans_[least_plain_] = leans_[least_plain_] > 0 ? -1 : 1;
      least_plain_ = kNone;
      return true;
    }
    const Shortlist& found = search_.found();
    do {
      if (++rank_ >= found.count() || found.merit(rank_) < found.merit(0) - margin_) return false;
    } while (!is_thorough_ && rank_ > 0 && is_on_ridge_to_best(rank_));
    choose_sides(found[rank_]);
    return true;
  }

  BELLFIT_OUTLINED void place(const optimise::Problem& problem) const {
    const bool has_dip = dip_ < layout_.component_count && dip_ != kNone;
    const Mixture mixture = has_dip ? search_.spare_mixture(0) : search_.found()[rank_];
    if (layout_.covariates > 0) give_tied_peaks_their_own(mixture);
    bench_.fit.prepare(mixture);
    const Placement placement(problem);
    const double taken = has_dip ? mixture[dip_].share() : 0;
    for (int k = 0; k < layout_.component_count; ++k) {
      double share = mixture[k].share();
      model::Guess guess = guess_for(mixture[k], k);
      for (int slot = layout_.component_count; slot < mixture.spare() && k == curved_background(layout_);
           ++slot) {
        share += mixture[slot].share();
        for (int c = 0; c < layout_.columns; ++c)
          guess.centre[c] += (mean_of(slot, c) - guess.centre[c]) * mixture[slot].share() / share;
      }
      placement.put(k, guess, k == dip_ ? -taken : share * (1 + taken));
    }
    placement.finish();
    // Such a background may start so far off that the peaks would leave their places to make up for it.
    problem.progress.warms_up = curved_background(layout_) != kNone && peak_count(layout_) > 0;
  }

 private:
  /// Peaks whose tails are tied choose together, since starts on both sides would average to neither.
  BELLFIT_HD void choose_sides(Mixture mixture) {
    for (int k = 0; k < layout_.component_count; ++k) {
      leans_[k] = 0;
      if (may_lean(layout_, k)) leans_[first_with_tail_of(k)] += lean_of(mixture, k);
    }
    least_plain_ = kNone;
    for (int k = 0; k < layout_.component_count; ++k) {
      if (!may_lean(layout_, k) || first_with_tail_of(k) != k) continue;
      if (least_plain_ == kNone || std::abs(leans_[k]) < std::abs(leans_[least_plain_])) least_plain_ = k;
    }
  }

  BELLFIT_OUTLINED int first_with_tail_of(int component) const {
    const int own = side_variable(layout_, component);
    int first = 0;
    while (first < component && (own == kNone || side_variable(layout_, first) != own)) ++first;
    return first;
  }

  /// The search cannot follow a tie to covariates, and takes such a peak as free. It gets the rough peak that
  /// is nearest to where the user has started it.
  BELLFIT_OUTLINED void give_tied_peaks_their_own(Mixture mixture) const {
    bench_.threads.once([&] {
      for (int k = 0; k < layout_.component_count; ++k) {
        const model::Traits& traits = layout_.traits[k];
        const auto distance = [&](int slot) {
          return std::abs(survey_.unscaled(traits.tied_column, mixture[slot].centre(traits.tied_column)) -
                          traits.tied_start);
        };
        for (int other = 0; other < layout_.component_count && traits.tied_column != kNone; ++other) {
          const bool is_taken = other < k && layout_.traits[other].tied_column != kNone;
          if (is_taken || !is_peak(layout_.components[other]) || !(distance(other) < distance(k))) continue;
          for (int field = 0; field < Rough::size(layout_.columns); ++field)
            math::swap(mixture[k].fields[field], mixture[other].fields[field]);
        }
      }
    });
  }

  /// A rough mixture has no negative shares. So after the best, each peak that may have one is tried where
  /// the others expect too much.
  BELLFIT_OUTLINED bool next_dip() {
    constexpr int kCycles = 2;
    const Mixture mixture = search_.spare_mixture(0);
    while (dip_ < layout_.component_count && ++dip_ < layout_.component_count) {
      if (layout_.columns > 1 || layout_.errors || !may_dip(survey_.frame, dip_)) continue;
      mixture.assign(bench_.threads, search_.found()[0]);
      bench_.threads.once([&] { mixture[dip_].share() = 0; });
      bench_.fit.refine(mixture, kCycles, kRoughTolerance);
      if (std::isfinite(bench_.fit.score(mixture)) && bench_.bumps.find_dip(survey_, dip_, mixture[dip_]))
        return true;
    }
    return false;
  }

  /// Whether log L only rises from one of the mixtures found towards the best. EM is slow along such a ridge,
  /// and stops at many places on it.
  BELLFIT_OUTLINED bool is_on_ridge_to_best(int rank) const {
    bench_.trial.assign(bench_.threads, search_.found()[0]);
    bench_.threads.once([&] {
      unsigned taken = 0;
      for (int k = 0; k < bench_.layout.component_count; ++k) {
        const int match = search_.found().nearest_to(bench_.trial[k], k, search_.found()[rank], taken);
        taken |= 1U << match;
        bench_.trial[k].meet_halfway(search_.found()[rank][match]);
      }
    });
    return bench_.refine(bench_.trial, 1, kFineTolerance) > search_.found().merit(rank);
  }

  /// By how much a tail on a peak's high side explains the sketch better than one on its low side. If a tail
  /// is plain to see, the peak is left as the core beside it, with the events of both.
  BELLFIT_OUTLINED double lean_of(Mixture mixture, int slot) const {
    constexpr double kReach = 2;  // the tail's offset and width, in the peak's
    constexpr double kShare = 0.15;
    constexpr int kCycles = 2;
    double merits[2];
    for (int side = 0; side < 2; ++side) {
      const Mixture sided = search_.spare_mixture(side);
      const Rough tail = sided[sided.spare()];
      sided.assign(bench_.threads, mixture);
      bench_.threads.once([&] {
        tail.assign(sided[slot]);
        tail.centre(0) += (side == 0 ? -kReach : kReach) * tail.width(0);
        tail.widen(kReach);
        tail.share() *= kShare;
        sided[slot].share() *= 1 - kShare;
      });
      merits[side] = bench_.fit.refine(sided, kCycles, kRoughTolerance);
    }
    const Mixture better = search_.spare_mixture(merits[1] > merits[0] ? 1 : 0);
    const Rough tail = better[better.spare()];
    const double lean = std::copysign(merits[1] - merits[0], tail.centre(0) - better[slot].centre(0));
    if (!std::isfinite(lean)) return 0;
    constexpr double kMostInTail = 2;  // times the events of the core
    if (tail.variance(0) > better[slot].variance(0) && tail.share() < kMostInTail * better[slot].share()) {
      bench_.threads.once([&] {
        better[slot].share() += tail.share();
        tail.share() = 0;
      });
      mixture.assign(bench_.threads, better);
    }
    return lean;
  }

  BELLFIT_HD double mean_of(int slot, int c) const {
    return survey_.unscaled(c, bench_.fit.expected_mean(slot, c));
  }

  BELLFIT_HD model::Guess guess_for(Rough rough, int k) const {
    const bool is_peak = bench_.fit.kinds().is_peak(k);
    const bool is_drawn = bench_.fit.drawings().has(k);
    model::Guess guess = is_drawn ? bench_.fit.drawings().guess(survey_.frame, k) : model::Guess{};
    guess.leans_high = leans_[first_with_tail_of(k)] > 0;
    guess.tail = static_cast<model::Tail>(tail_);
    for (int a = 0; a < layout_.columns && !is_drawn; ++a) {
      guess.centre[a] = is_peak ? survey_.unscaled(a, rough.centre(a)) : mean_of(k, a);
      guess.mean_offset[a] = rough.is_in() ? mean_of(k, a) - guess.centre[a] : 0;
      guess.width[a] = std::hypot(rough.width(a) * survey_.spread[a], survey_.frame.typical_error(a));
      for (int b = 0; b < a; ++b)
        guess.rho[math::pair_index(a, b, layout_.columns)] = rough.correlation(a, b);
    }
    return guess;
  }

  const Search& search_;
  Workbench& bench_;
  const Survey& survey_;
  const Layout& layout_;
  double margin_;
  bool is_thorough_;
  int rank_ = -1;
  int dip_ = kNone;  ///< the peak that is being tried as one, or the number of components once all have been
  int tail_ = 0;     ///< the next model::Tail; a thorough search offers its best mixture with each
  double leans_[model::kMaxComponents] = {};
  int least_plain_ = kNone;  ///< the component whose tail is yet to be tried on its other side
};

}  // namespace bellfit::starts
