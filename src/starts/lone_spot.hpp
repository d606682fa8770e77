#pragma once

// A first look at bins that hold one peak on an even background, such as a camera's image of a molecule.

#include "starts/survey.hpp"

namespace bellfit::starts {

BELLFIT_HD inline bool is_lone_spot(const Layout& layout) {
  constexpr int kMostColumns = 3;
  if (!layout.is_binned() || layout.weighting != Weighting::kCounts || layout.columns > kMostColumns ||
      layout.window.has_gaps || layout.component_count != 2 || peak_count(layout) != 1 ||
      curved_background(layout) != kNone)
    return false;
  const int peak = is_peak(layout.components[0]) ? 0 : 1;
  for (int c = 0; c < layout.columns; ++c) {
    if (layout.traits[peak].locations[c] == kNone) return false;
  }
  return layout.components[1 - peak].size == 0;
}

/// For so many columns.
template <int D>
class LoneSpot {
 public:
  BELLFIT_INLINE explicit LoneSpot(const Survey& survey)
      : survey_(survey), bins_(survey.sample.limited_to(kMostBins)) {
    find_levels();
    find_core();
    look_around();
  }

  BELLFIT_INLINE double share() const {
    return math::clamp(signal_ / survey_.frame.events.weight(), kLeastShare, 1 - kLeastShare);
  }
  BELLFIT_INLINE model::Guess guess() const {
    model::Guess found{};
    for (int c = 0; c < D; ++c) {
      found.centre[c] = centre_[c];
      found.width[c] = width_[c];
    }
    return found;
  }

  /// A search would be wasted on a strong peak that is all there is: beyond its flanks no bin stands out by
  /// more than chance allows, or by more than a small part of its height. It must be narrow, so that the
  /// background was seen beside it.
  BELLFIT_INLINE bool is_plain() const {
    constexpr double kStrong = 6;  // sigmas
    constexpr double kWidthsInWindow = 4;
    for (int c = 0; c < D; ++c) {
      if (!(kWidthsInWindow * width_[c] < survey_.frame.length(c))) return false;
    }
    return bins_.count == bins_.rows && !has_rival_ &&
           core_signal_ > kStrong * std::sqrt(core_signal_ + background_ * core_volume_);
  }

 private:
  static constexpr int kMostBins = 4096;
  static constexpr double kLeastShare = 0.01;
  static constexpr double kCut = 0.25;  ///< The core is what lies above this part of the height.

  struct Sums {
    double total = 0;
    double first[D] = {};
    double second[D] = {};

    BELLFIT_INLINE void add(double weight, const double (&offsets)[D]) {
      total += weight;
      for (int c = 0; c < D; ++c) {
        first[c] += weight * offsets[c];
        second[c] += weight * offsets[c] * offsets[c];
      }
    }
  };

  BELLFIT_INLINE double volume(int i) const {
    double product = 1;
    for (int c = 0; c < D; ++c) product *= bins_.side(i, c).hi - bins_.side(i, c).lo;
    return product;
  }
  BELLFIT_INLINE bool is_masked(int i) const {
    return bins_.covariates[model::bins::variance(D)][bins_.row(i)] < 0;
  }

  /// The background is the density of the bins below the mean. The peak's flanks among them make up for the
  /// upward fluctuations that they lack.
  BELLFIT_INLINE void find_levels() {
    double whole = 1;
    for (int c = 0; c < D; ++c) whole *= survey_.frame.length(c);
    const double mean = survey_.frame.events.weight() / whole;
    double low_events = 0;
    double low_volume = whole;
    double top_events = 0;
    double top_volume = 1;
    for (int i = 0; i < bins_.count; ++i) {
      const double events = bins_.weight(i);
      const double own = volume(i);
      const bool is_low = events <= mean * own && !is_masked(i);
      low_events += is_low ? events * bins_.row_step : 0;
      low_volume -= is_low ? 0 : own * bins_.row_step;
      if (!(events * top_volume > top_events * own)) continue;
      top_events = events;
      top_volume = own;
    }
    background_ = low_volume > 0 ? math::min(low_events / low_volume, mean) : 0;
    height_ = top_events / top_volume - background_;
    signal_ = (mean - background_) * whole;
  }

  /// What a Gaussian has above the cut has this part of its variance, in one to three columns.
  BELLFIT_INLINE void find_core() {
    constexpr double kPartOfVariance = D == 1 ? 0.46 : D == 2 ? 0.40 : 0.35;
    Sums core;
    for (int i = 0; i < bins_.count; ++i) {
      const double own = volume(i);
      const double above = bins_.weight(i) - (background_ + kCut * height_) * own;
      if (!(above > 0)) continue;
      core_volume_ += own;
      double offsets[D];
      for (int c = 0; c < D; ++c) {
        offsets[c] = bins_.x(i, c) - survey_.frame.events.origin(c);
        blur_[c] = math::square(bins_.side(i, c).hi - bins_.side(i, c).lo) / 12;
      }
      core.add(above, offsets);
    }
    core_signal_ = core.total + kCut * height_ * core_volume_;
    for (int c = 0; c < D; ++c) {
      const double offset = core.total > 0 ? core.first[c] / core.total : 0;
      centre_[c] = survey_.frame.events.origin(c) + offset;
      // A core of one bin must not give a width of 0.
      width_[c] =
          core.total > 0
              ? std::sqrt((core.second[c] / core.total - offset * offset + blur_[c] / 2) / kPartOfVariance)
              : survey_.spread[c];
      inverse_width_[c] = 1 / width_[c];
    }
  }

  /// With the core known, the bins beyond its flanks give a better background, and those within better
  /// moments.
  BELLFIT_INLINE void look_around() {
    constexpr double kChance = 4;  // sigmas
    constexpr double kFlank = 3;   // widths
    constexpr double kShareWithin = D == 1 ? 0.997 : D == 2 ? 0.989 : 0.971;
    constexpr double kVarianceWithin = D == 1 ? 0.973 : D == 2 ? 0.949 : 0.918;
    constexpr double kLeastBeyond = 0.1;  // of the volume
    Sums events, volumes;
    double beyond[2] = {};  // events and volume
    for (int i = 0; i < bins_.count; ++i) {
      double offsets[D];
      double distance2 = 0;
      for (int c = 0; c < D; ++c)
        distance2 += math::square((offsets[c] = bins_.x(i, c) - centre_[c]) * inverse_width_[c]);
      const double own = is_masked(i) ? 0 : volume(i);
      const double excess = bins_.weight(i) - background_ * own;
      has_rival_ |= distance2 > kFlank * kFlank && excess > kCut * height_ * own &&
                    excess * excess > kChance * kChance * (background_ * own + 1);
      beyond[0] += distance2 > kFlank * kFlank ? bins_.weight(i) : 0;
      beyond[1] += distance2 > kFlank * kFlank ? own : 0;
      if (distance2 > kFlank * kFlank) continue;
      events.add(bins_.weight(i), offsets);
      volumes.add(own, offsets);
    }
    const double ratio = volumes.total / beyond[1];
    const double signal = (events.total - ratio * beyond[0]) / (kShareWithin - ratio * (1 - kShareWithin));
    const double background = math::max(beyond[0] - (1 - kShareWithin) * signal, 0.0) / beyond[1];
    if (!(kLeastBeyond * ratio < 1 && signal > 0)) return;
    signal_ = signal * bins_.row_step;
    for (int c = 0; c < D; ++c) {
      const double offset = (events.first[c] - background * volumes.first[c]) / (kShareWithin * signal);
      const double variance =
          ((events.second[c] - background * volumes.second[c]) / (kShareWithin * signal) - offset * offset) /
              kVarianceWithin -
          blur_[c];
      // A weak peak's moments are mostly noise.
      constexpr double kMostChange = 2;  // of the variance, either way
      if (!(kMostChange * variance > math::square(width_[c]) &&
            variance < kMostChange * math::square(width_[c]) && std::abs(offset) < width_[c] / 2))
        continue;
      centre_[c] += offset;
      width_[c] = std::sqrt(variance);
    }
  }

  const Survey& survey_;
  Sample bins_;
  double background_ = 0;  ///< these two are densities
  double height_ = 0;
  double signal_ = 0;
  double core_signal_ = 0;
  double core_volume_ = 0;
  double centre_[D] = {};
  double width_[D] = {};
  double inverse_width_[D] = {};
  double blur_[D] = {};  ///< the variance within a bin of the core
  bool has_rival_ = false;
};

}  // namespace bellfit::starts
