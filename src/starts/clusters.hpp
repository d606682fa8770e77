#pragma once

#include "starts/lumps.hpp"
#include "starts/survey.hpp"

namespace bellfit::starts {

/// k-means on a sample, with a cluster for each component.
class Clusters {
 public:
  static constexpr int kMostEvents = 2048;

  BELLFIT_HD explicit Clusters(const Survey& survey)
      : survey_(survey),
        threads_(survey.frame.threads),
        sample_(survey.sample.limited_to(kMostEvents)),
        columns_(survey.frame.columns()) {
    for (int c = 0; c < columns_; ++c) inverse_width_[c] = survey.inverse_spread[c];
  }

  /// Splits the lumpiest cluster until there are enough. Distances are measured in the clusters' own widths.
  /// In those of the whole, a column that parts many clusters would count for less than one that is only
  /// noise.
  BELLFIT_OUTLINED void split(int count) {
    constexpr int kRoundsAtEnd = 10;
    constexpr int kRoundsBetween = 4;
    constexpr double kNarrowest = 0.01;  // of the events' spread
    constexpr double kSettled = 0.05;    // the centres' largest move, in widths
    while (count_ < count) {
      split_lumpiest();
      keep_new_centre();
      for (int rounds = count_ == count ? kRoundsAtEnd
                        : count_ > 1    ? kRoundsBetween
                                        : 0;
           rounds > 0; --rounds) {
        const Round round = recentre();
        for (int c = 0; c < columns_; ++c)
          inverse_width_[c] = 1 / math::max(std::sqrt(round.variance[c]), kNarrowest * survey_.spread[c]);
        if (!(round.largest_move > kSettled)) break;
      }
    }
  }

  /// A cluster's moments; returns its share of the events.
  BELLFIT_OUTLINED double describe(int cluster, model::Guess& guess) const {
    double scatter[math::kMaxTriangle] = {};
    double weight = 0;
    double total = 0;
    const double* centre = centres_[cluster];
    threads_.each(sample_.count, [&](int i) {
      total += sample_.weight(i);
      if (nearest(i).cluster != cluster) return;
      weight += sample_.weight(i);
      for (int a = 0; a < columns_; ++a) {
        const double weighted = sample_.weight(i) * (sample_.x(i, a) - centre[a]);
        for (int b = 0; b <= a; ++b) scatter[math::lower(a, b)] += weighted * (sample_.x(i, b) - centre[b]);
      }
    });
    // One imagined event keeps a tiny cluster from starting out collapsed.
    constexpr double kImaginedOffset = 0.2;  // of the events' spread
    const double imagined = survey_.frame.event_weight();
    weight = threads_.sum(weight) + imagined;
    for (int a = 0; a < columns_; ++a) {
      guess.centre[a] = centre[a];
      guess.width[a] = std::sqrt((threads_.sum(scatter[math::lower(a, a)]) +
                                  imagined * math::square(kImaginedOffset * survey_.spread[a])) /
                                 weight);
      for (int b = 0; b < a; ++b) {
        guess.rho[math::pair_index(a, b, columns_)] =
            threads_.sum(scatter[math::lower(a, b)]) / weight / guess.width[a] / guess.width[b];
      }
    }
    return weight / (threads_.sum(total) + count_ * imagined);
  }

 private:
  struct Nearest {
    int cluster = 0;
    double distance2 = math::kInfinity;
  };
  BELLFIT_HD Nearest nearest(int event) const {
    Nearest best;
    for (int cluster = 0; cluster < count_; ++cluster) {
      const double distance2 = sample_.distance2(event, centres_[cluster], inverse_width_, columns_);
      if (distance2 < best.distance2) best = {cluster, distance2};
    }
    return best;
  }

  BELLFIT_HD void keep_new_centre() {
    survey_.move_to_allowed(count_, centres_[count_]);
    ++count_;
  }

  /// Finds a new centre, which for the first is the events' mean.
  BELLFIT_HD void split_lumpiest() {
    Lumps::Split best;
    int parent = 0;
    int column = 0;
    for (int c = 0; c < columns_ && count_ > 0; ++c) {
      Lumps lumps[model::kMaxComponents];
      for (int cluster = 0; cluster < count_; ++cluster) lumps[cluster] = {};
      threads_.each(sample_.count, [&](int i) {
        const int cluster = count_ == 1 ? 0 : nearest(i).cluster;
        lumps[cluster].add((sample_.x(i, c) - centres_[cluster][c]) * inverse_width_[c], sample_.weight(i));
      });
      for (int cluster = 0; cluster < count_; ++cluster) {
        lumps[cluster].add_up(threads_);
        const Lumps::Split split = lumps[cluster].split();
        if (!(split.gain > best.gain)) continue;
        best = split;
        parent = cluster;
        column = c;
      }
    }
    for (int c = 0; c < columns_; ++c)
      centres_[count_][c] = count_ == 0 ? survey_.frame.events.mean(c) : centres_[parent][c];
    centres_[count_][column] += best.high / inverse_width_[column];
    centres_[parent][column] += best.low / inverse_width_[column];
  }

  struct Round {
    double largest_move = 0;            ///< of a centre in a column, in widths
    double variance[kMaxColumns] = {};  ///< within the clusters
  };
  /// One round of Lloyd's algorithm.
  BELLFIT_OUTLINED Round recentre() {
    double sums[model::kMaxComponents][kMaxColumns + 1];
    double scatter[kMaxColumns] = {};
    for (int cluster = 0; cluster < count_; ++cluster) {
      for (int c = 0; c <= columns_; ++c) sums[cluster][c] = 0;
    }
    threads_.each(sample_.count, [&](int i) {
      const int cluster = nearest(i).cluster;
      for (int c = 0; c < columns_; ++c) {
        const double offset = sample_.x(i, c) - centres_[cluster][c];
        sums[cluster][c] += sample_.weight(i) * offset;
        scatter[c] += sample_.weight(i) * offset * offset;
      }
      sums[cluster][columns_] += sample_.weight(i);
    });
    Round round;
    for (int c = 0; c < columns_; ++c) round.variance[c] = threads_.sum(scatter[c]);
    double total = 0;
    for (int cluster = 0; cluster < count_; ++cluster) {
      const double weight = threads_.sum(sums[cluster][columns_]);
      total += weight;
      for (int c = 0; c < columns_ && weight > 0; ++c) {
        const double shift = threads_.sum(sums[cluster][c]) / weight;
        centres_[cluster][c] += shift;
        round.variance[c] -= shift * shift * weight;
        round.largest_move = math::max(std::abs(shift) * inverse_width_[c], round.largest_move);
      }
      survey_.move_to_allowed(cluster, centres_[cluster]);
    }
    for (int c = 0; c < columns_; ++c) round.variance[c] /= total;
    return round;
  }

  const Survey& survey_;
  math::ProblemThreads threads_;
  Sample sample_;
  int columns_;
  int count_ = 0;
  double inverse_width_[kMaxColumns];
  double centres_[model::kMaxComponents][kMaxColumns];
};

}  // namespace bellfit::starts
