#pragma once

// The starting points that a search gives, best first.

#include "starts/placement.hpp"
#include "starts/search.hpp"

namespace bellfit::starts {

class Candidates {
 public:
  /// Mixtures that are further than `margin` from the best are left out.
  BELLFIT_HD Candidates(const Search& search, const Survey& survey, double margin, bool tries_both_sides)
      : search_(search),
        survey_(survey),
        layout_(survey.frame.layout),
        margin_(margin),
        tries_both_sides_(tries_both_sides) {}

  /// Moves on to the next. False if there is none.
  BELLFIT_OUTLINED bool next() {
    constexpr double kPlainLean = 1.5;  // in log L
    constexpr int kRanksWithBothSides = 2;
    const bool is_doubtful =
        least_plain_ != kNone && (tries_both_sides_ || std::abs(leans_[least_plain_]) < kPlainLean);
    if (is_doubtful && rank_ < kRanksWithBothSides) {
      leans_[least_plain_] = leans_[least_plain_] > 0 ? -1 : 1;
      least_plain_ = kNone;
      return true;
    }
    const Shortlist& found = search_.found();
    if (++rank_ >= found.count() || found.merit(rank_) < found.merit(0) - margin_) return false;
    least_plain_ = kNone;
    for (int k = 0; k < layout_.component_count; ++k) {
      if (!may_lean(layout_, k)) continue;
      leans_[k] = search_.lean_of(found[rank_], k);
      if (least_plain_ == kNone || std::abs(leans_[k]) < std::abs(leans_[least_plain_])) least_plain_ = k;
    }
    return true;
  }

  BELLFIT_OUTLINED void place(const optimise::Problem& problem) const {
    const Mixture mixture = search_.found()[rank_];
    search_.fit().prepare(mixture);
    const Placement placement(problem);
    for (int k = 0; k < layout_.component_count; ++k)
      placement.put(k, guess_for(mixture[k], k), mixture[k].share());
    placement.finish();
  }

 private:
  BELLFIT_HD model::Guess guess_for(Rough rough, int k) const {
    const bool is_peak = search_.fit().kinds().is_peak(k);
    model::Guess guess{};
    guess.leans_high = leans_[k] > 0;
    for (int a = 0; a < layout_.columns; ++a) {
      guess.centre[a] = survey_.unscaled(a, is_peak ? rough.centre(a) : search_.fit().expected_mean(k, a));
      guess.width[a] = std::hypot(rough.width(a) * survey_.spread[a], survey_.frame.typical_error(a));
      for (int b = 0; b < a; ++b)
        guess.rho[math::pair_index(a, b, layout_.columns)] = rough.correlation(a, b);
    }
    return guess;
  }

  const Search& search_;
  const Survey& survey_;
  const Layout& layout_;
  double margin_;
  bool tries_both_sides_;
  int rank_ = -1;
  double leans_[model::kMaxComponents] = {};
  int least_plain_ = kNone;  ///< the component whose tail is yet to be tried on its other side
};

}  // namespace bellfit::starts
