#pragma once

#include "optimise/starts/lumps.hpp"
#include "optimise/starts/survey.hpp"

namespace bellfit::optimise {

/// k-means on a sample, with a cluster for each of some components.
class Clusters {
 public:
  /// With `random`, the centres are seeded by k-means++. Without, the lumpiest cluster is split until there
  /// are enough, and distances are measured in the clusters' own widths. In the widths of the whole, a column
  /// that parts many clusters would count for less than one that is only noise.
  BELLFIT_OUTLINED Clusters(const Survey& survey, const int* components, int count, math::Random* random)
      : survey_(survey),
        sample_(survey.sample.limited_to(2048)),
        columns_(survey.frame.columns()),
        components_(components),
        adapts_(random == nullptr) {
    for (int c = 0; c < columns_; ++c) inverse_width_[c] = survey.inverse_spread[c];
    while (count_ < count) {
      if (adapts_) {
        split_lumpiest();
      } else {
        seed(centres_[count_], *random);
      }
      survey.move_to_allowed(components[count_], centres_[count_]);
      ++count_;
      const int rounds = count_ == count ? 10 : adapts_ && count_ > 1 ? 4 : 0;
      for (int round = 0; round < rounds && recentre(); ++round) {
      }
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
      double distance2 = 0;
      for (int c = 0; c < columns_; ++c)
        distance2 += math::square((sample_.x(event, c) - centres_[cluster][c]) * inverse_width_[c]);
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

  /// Adds a centre, which for the first is the events' mean.
  BELLFIT_HD void split_lumpiest() {
    Lumps::Split best;
    int parent = 0;
    int column = 0;
    for (int c = 0; c < columns_ && count_ > 0; ++c) {
      Lumps lumps[model::kMaxComponents];
      for (int i = 0; i < sample_.count; ++i) {
        const int cluster = count_ == 1 ? 0 : nearest(i).cluster;
        lumps[cluster].add((sample_.x(i, c) - centres_[cluster][c]) * inverse_width_[c], sample_.weight(i));
      }
      for (int cluster = 0; cluster < count_; ++cluster) {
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

  /// One round of Lloyd's algorithm; says whether any centre moved much.
  BELLFIT_HD bool recentre() {
    double sums[model::kMaxComponents][kMaxColumns + 1];
    double scatter[kMaxColumns] = {};
    double total = 0;
    for (int cluster = 0; cluster < count_; ++cluster) {
      for (int c = 0; c <= columns_; ++c) sums[cluster][c] = 0;
    }
    for (int i = 0; i < sample_.count; ++i) {
      const int cluster = nearest(i).cluster;
      for (int c = 0; c < columns_; ++c) {
        const double offset = sample_.x(i, c) - centres_[cluster][c];
        sums[cluster][c] += sample_.weight(i) * offset;
        scatter[c] += sample_.weight(i) * offset * offset;
      }
      sums[cluster][columns_] += sample_.weight(i);
      total += sample_.weight(i);
    }
    bool moved = false;
    for (int cluster = 0; cluster < count_; ++cluster) {
      for (int c = 0; c < columns_ && sums[cluster][columns_] > 0; ++c) {
        const double shift = sums[cluster][c] / sums[cluster][columns_];
        centres_[cluster][c] += shift;
        scatter[c] -= shift * sums[cluster][c];
        moved |= std::abs(shift) * inverse_width_[c] > (adapts_ ? 0.05 : 0.02);
      }
      survey_.move_to_allowed(components_[cluster], centres_[cluster]);
    }
    for (int c = 0; c < columns_ && adapts_; ++c)
      inverse_width_[c] = 1 / math::max(std::sqrt(scatter[c] / total), 0.01 * survey_.spread[c]);
    return moved;
  }

  const Survey& survey_;
  Sample sample_;
  int columns_;
  const int* components_;
  bool adapts_;
  int count_ = 0;
  double centres_[model::kMaxComponents][kMaxColumns];
  double inverse_width_[kMaxColumns];
};

}  // namespace bellfit::optimise
