#pragma once

#include "optimise/starts/survey.hpp"

namespace bellfit::optimise {

/// k-means on a sample, seeded by k-means++, with a cluster for each of some components.
class Clusters {
 public:
  BELLFIT_OUTLINED Clusters(const Survey& survey, const int* components, int count, math::Random& random)
      : survey_(survey), sample_(survey.sample.limited_to(2048)), columns_(survey.frame.columns()) {
    for (; count_ < count; ++count_) {
      seed(centres_[count_], random);
      survey.move_to_allowed(components[count_], centres_[count_]);
    }
    for (int round = 0; round < 10 && recentre(components); ++round) {
    }
  }

  /// A cluster's moments; returns its share of the events.
  BELLFIT_OUTLINED double describe(int cluster, model::Guess& guess) const {
    double scatter[math::kMaxTriangle] = {};
    double weight = 0;
    double total = 0;
    const double* centre = centres_[cluster];
    for (int i = 0; i < sample_.count; ++i) {
      total += sample_.weight(i);
      if (nearest(i).cluster != cluster) continue;
      weight += sample_.weight(i);
      for (int a = 0; a < columns_; ++a) {
        const double weighted = sample_.weight(i) * (sample_.x(i, a) - centre[a]);
        for (int b = 0; b <= a; ++b) scatter[math::lower(a, b)] += weighted * (sample_.x(i, b) - centre[b]);
      }
    }
    // One imagined event keeps a tiny cluster from starting out collapsed.
    const double imagined = survey_.frame.event_weight();
    for (int a = 0; a < columns_; ++a) {
      guess.centre[a] = centre[a];
      guess.width[a] =
          std::sqrt((scatter[math::lower(a, a)] + imagined * math::square(0.2 * survey_.spread[a])) /
                    (weight + imagined));
      for (int b = 0; b < a; ++b) {
        guess.rho[math::pair_index(a, b, columns_)] =
            scatter[math::lower(a, b)] / (weight + imagined) / guess.width[a] / guess.width[b];
      }
    }
    return (weight + imagined) / (total + count_ * imagined);
  }

 private:
  struct Nearest {
    int cluster = 0;
    double distance2 = math::kInfinity;
  };
  BELLFIT_HD Nearest nearest(int event) const {
    Nearest best;
    for (int cluster = 0; cluster < count_; ++cluster) {
      const double distance2 = survey_.distance2(sample_, event, centres_[cluster]);
      if (distance2 < best.distance2) best = {cluster, distance2};
    }
    return best;
  }

  /// Draws an event by its squared distance from the centres so far. That is capped, or lone outliers would
  /// win.
  BELLFIT_HD void seed(double* centre, math::Random& random) const {
    const auto odds = [&](int i) {
      return sample_.weight(i) * math::min(nearest(i).distance2, 9.0 * columns_);
    };
    double total = 0;
    for (int i = 0; i < sample_.count; ++i) total += odds(i);
    double left = total * random.uniform();
    int chosen = 0;
    while (chosen + 1 < sample_.count && (left -= odds(chosen)) > 0) ++chosen;
    for (int c = 0; c < columns_; ++c) centre[c] = sample_.x(chosen, c);
  }

  /// One round of Lloyd's algorithm; says whether any centre moved much.
  BELLFIT_HD bool recentre(const int* components) {
    double sums[model::kMaxComponents][kMaxColumns + 1];
    for (int cluster = 0; cluster < count_; ++cluster) {
      for (int c = 0; c <= columns_; ++c) sums[cluster][c] = 0;
    }
    for (int i = 0; i < sample_.count; ++i) {
      const int cluster = nearest(i).cluster;
      for (int c = 0; c < columns_; ++c)
        sums[cluster][c] += sample_.weight(i) * (sample_.x(i, c) - centres_[cluster][c]);
      sums[cluster][columns_] += sample_.weight(i);
    }
    bool moved = false;
    for (int cluster = 0; cluster < count_; ++cluster) {
      for (int c = 0; c < columns_ && sums[cluster][columns_] > 0; ++c) {
        const double shift = sums[cluster][c] / sums[cluster][columns_];
        centres_[cluster][c] += shift;
        moved |= std::abs(shift) > 0.02 * survey_.spread[c];
      }
      survey_.move_to_allowed(components[cluster], centres_[cluster]);
    }
    return moved;
  }

  const Survey& survey_;
  Sample sample_;
  int columns_;
  int count_ = 0;
  double centres_[model::kMaxComponents][kMaxColumns];
};

}  // namespace bellfit::optimise
