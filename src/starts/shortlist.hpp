#pragma once

#include "starts/rough_fit.hpp"

namespace bellfit::starts {

/// The best few mixtures that differ from each other, best first.
class Shortlist {
 public:
  static constexpr int kMost = 10;

  BELLFIT_HD Shortlist(const Layout& layout, const RoughFit& fit, Arena& arena)
      : layout_(layout), kinds_(layout), mixtures_(fit.take_mixtures(arena, kMost)) {}

  BELLFIT_HD void clear(int room) {
    room_ = math::min(room, int{kMost});
    count_ = 0;
  }
  BELLFIT_HD int count() const { return count_; }
  BELLFIT_HD Mixture operator[](int rank) const { return mixtures_ + entries_[rank].place; }
  BELLFIT_HD double merit(int rank) const { return rank < count_ ? entries_[rank].merit : -math::kInfinity; }

  /// Of the first that is like this one, or else `count()`.
  BELLFIT_OUTLINED int rank_of(ProblemThreads threads, Mixture mixture) const {
    int rank = 0;
    while (rank < count_ && !are_alike(threads, mixture, (*this)[rank])) ++rank;
    return rank;
  }

  BELLFIT_OUTLINED void offer(ProblemThreads threads, Mixture mixture, double merit) {
    if (!(merit > this->merit(room_ - 1))) return;
    int rank = rank_of(threads, mixture);
    if (rank == count_ && count_ < room_) entries_[count_++] = {-math::kInfinity, rank};
    rank = math::min(rank, count_ - 1);
    if (merit <= entries_[rank].merit) return;
    (*this)[rank].assign(threads, mixture);
    entries_[rank].merit = merit;
    for (; rank > 0 && merit > entries_[rank - 1].merit; --rank)
      math::swap(entries_[rank], entries_[rank - 1]);
  }

  /// The slot of `others` that is most like `rough`, among those that could take its own and have no bit in
  /// `taken`.
  BELLFIT_HD int nearest_to(Rough rough, int slot, Mixture others, unsigned taken) const {
    int nearest = slot;
    double least = math::kInfinity;
    for (int k = 0; k < layout_.component_count; ++k) {
      if (!are_exchangeable(layout_, slot, k) || (taken >> k & 1U) != 0) continue;
      const double ratio = rough.variance(0) / others[k].variance(0);
      const double distance = rough.distance2(others[k]) + ratio + 1 / ratio;
      if (distance < least) nearest = k;
      least = math::min(distance, least);
    }
    return nearest;
  }

 private:
  /// Two mixtures are alike if they would climb to the same maximum, as far as can be told.
  BELLFIT_HD bool are_alike(ProblemThreads threads, Mixture first, Mixture second) const {
    int differs = 0;
    threads.each(layout_.component_count, [&](int k) {
      differs |= has_match(first[k], k, second) && has_match(second[k], k, first) ? 0 : 1;
    });
    return threads.largest(differs) == 0;
  }
  BELLFIT_HD bool has_match(Rough rough, int slot, Mixture others) const {
    if (!kinds_.is_peak(slot)) return !kinds_.has_slope(slot) || are_alike_slopes(rough, others[slot]);
    for (int k = 0; k < layout_.component_count && rough.is_in(); ++k) {
      if (are_exchangeable(layout_, slot, k) && others[k].is_in() && are_alike_peaks(rough, others[k]))
        return true;
    }
    return !rough.is_in();
  }
  BELLFIT_HD bool are_alike_slopes(Rough a, Rough b) const {
    for (int c = 0; c < layout_.columns; ++c) {
      if (std::abs(a.slope(c) - b.slope(c)) > 1 + math::min(std::abs(a.slope(c)), std::abs(b.slope(c))))
        return false;
    }
    return true;
  }
  BELLFIT_HD bool are_alike_peaks(Rough a, Rough b) const {
    constexpr double kSameWidth = 1.4;
    constexpr double kSamePlace = 0.2;  // in Rough::distance2, for each column
    for (int c = 0; c < layout_.columns; ++c) {
      if (math::max(a.variance(c), b.variance(c)) >
          math::square(kSameWidth) * math::min(a.variance(c), b.variance(c)))
        return false;
      for (int other = 0; other < c; ++other) {
        const double one = a.correlation(c, other);
        const double two = b.correlation(c, other);
        if (math::square(one - two) > (1 - one * one) * (1 - two * two) / 2) return false;
      }
    }
    return a.distance2(b) < kSamePlace * layout_.columns;
  }

  struct Entry {
    double merit;
    int place;
  };

  const Layout& layout_;
  Kinds kinds_;
  Mixture mixtures_;
  Entry entries_[kMost] = {};
  int room_ = 0;
  int count_ = 0;
};

}  // namespace bellfit::starts
