#pragma once

// The starting points that a search gives, best first.

#include "starts/placement.hpp"
#include "starts/search.hpp"

namespace bellfit::starts {

class Candidates {
 public:
  /// Mixtures that are further than `margin` from the best are left out. Unless it `is_thorough`, so are
  /// those that would climb to the best, and tails on the side that the events speak against.
  BELLFIT_HD Candidates(const Search& search, const Survey& survey, double margin, bool is_thorough)
      : search_(search),
        survey_(survey),
        layout_(survey.frame.layout),
        margin_(margin),
        is_thorough_(is_thorough) {}

  /// Moves on to the next. False if there is none.
  BELLFIT_OUTLINED bool next() {
    constexpr double kPlainLean = 1.5;  // in log L
    constexpr int kRanksWithBothSides = 2;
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
    } while (!is_thorough_ && rank_ > 0 && search_.is_on_ridge_to_best(rank_));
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
    guess.tail = static_cast<model::Tail>(tail_);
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
  bool is_thorough_;
  int rank_ = -1;
  int tail_ = 0;  ///< A thorough search gives its best mixture with each.
  double leans_[model::kMaxComponents] = {};
  int least_plain_ = kNone;  ///< the component whose tail is yet to be tried on its other side
};

}  // namespace bellfit::starts
