#pragma once

// A group's starting points. Each follows a recipe: some peak shapes go to the most significant peaks, and
// the others either share the events by k-means or lie one inside the other; the backgrounds take what is
// left.

#include "optimise/problem.hpp"
#include "starts/clusters.hpp"
#include "starts/lone_peak.hpp"
#include "starts/peaks.hpp"

namespace bellfit::starts {

using model::Component;
using model::kNone;
using model::Layout;
using model::Role;
using optimise::Problem;

BELLFIT_HD inline bool is_peak(const Component& component) {
  bool result = false;
  model::Shapes::visit(component.shape, [&](auto shape) { result = shape.kIsPeak; });
  return result;
}

BELLFIT_HD inline int peak_count(const Layout& layout) {
  int count = 0;
  for (int k = 0; k < layout.component_count; ++k) count += is_peak(layout.components[k]) ? 1 : 0;
  return count;
}

inline bool starts_need_histogram(const Layout& layout) {
  return layout.columns == 1 && layout.component_count > 1 && peak_count(layout) > 0;
}

/// Whether most of the work is on the events themselves, and so can be shared among threads.
inline bool starts_visit_events(const Layout& layout) {
  return peak_count(layout) > 1 ||
         (peak_count(layout) == 1 && layout.component_count > 1 && layout.columns > 1);
}

inline int default_starts(const Layout& layout) {
  constexpr int kForBackgrounds = 3;
  constexpr int kForOnePeak = 6;
  constexpr int kForEachFurtherPeak = 12;
  constexpr int kMost = 32;
  const int peaks = peak_count(layout);
  if (layout.component_count == 1) return layout.errors && peaks == 1 ? 2 : 1;
  if (peaks == 0) return kForBackgrounds;
  return peaks == 1 ? kForOnePeak : math::min(kForEachFurtherPeak * (peaks - 1), kMost);
}

struct Recipe {
  /// Starts come in rounds that each try every kind of recipe once.
  static constexpr int kKinds = 4;

  int peaks = 0;        ///< how many peak shapes go to peaks
  int passed_over = 0;  ///< how many better peaks the last of them leaves
  bool nested = false;  ///< what the others do

  BELLFIT_HD static Recipe of(int start, int shapes, bool has_background) {
    if (shapes <= 1) {
      if (!has_background || start == 2) return {0, 0, true};
      return {shapes, start < 2 ? start : start - 1, true};
    }
    const int round = start / kKinds;
    const int some = round % (shapes - 1);
    switch (start % kKinds) {
      case 0:
        return has_background ? Recipe{shapes, round} : Recipe{};
      case 1:
        return {1 + some, round / (shapes - 1) / 2, true};
      case 2:
        return {0, 0, round % 4 == 1};
      default:
        return {shapes - 1 - some, round / (shapes - 1), false};
    }
  }
};

class Starter {
 public:
  BELLFIT_HD Starter(const Problem& problem, const Survey& survey, int start, std::uint64_t seed)
      : problem_(problem),
        survey_(survey),
        layout_(problem.frame.layout),
        start_(start),
        random_(seed, math::Purpose::kStart, 0, start) {
    // The order turns from round to round, so that shapes which differ each get each part.
    for (int i = 0; i < layout_.component_count; ++i) {
      const int k = (i + start / Recipe::kKinds) % layout_.component_count;
      if (is_peak(layout_.components[k])) shapes_[shape_count_++] = k;
    }
  }

  /// Sets the trial. With `may_suffice`, the first start also says whether it does.
  BELLFIT_OUTLINED void place(bool may_suffice) {
    const int backgrounds = layout_.component_count - shape_count_;
    const Recipe recipe = Recipe::of(start_, shape_count_, backgrounds > 0);
    for (int c = 0; c < layout_.columns; ++c) rest_offset_[c] = survey_.frame.events.mean(c) - origin(c);
    const int placed = place_on_peaks(recipe, may_suffice);
    const double share = backgrounds > 0 ? kShareOfPeaks * rest_ : rest_;
    if (recipe.nested || shape_count_ - placed <= 1) {
      place_nested(placed, share);
    } else {
      place_on_clusters(placed, share);
    }
    place_backgrounds(backgrounds);
    obey_options();
  }

 private:
  /// Of the events that are left: what peak shapes without a peak take beside a background, and the most for
  /// one peak.
  static constexpr double kShareOfPeaks = 0.75;
  static constexpr double kLargestShare = 0.85;
  static constexpr double kLeastEventsOfPeak = 3;
  static constexpr int kMostPassedOver = 15;

  BELLFIT_HD double origin(int c) const { return survey_.frame.events.origin(c); }

  BELLFIT_HD Peak find_peak(int k, const PeakList& found) {
    // Balls also see a cluster that outliers have squeezed into one bin.
    const bool by_histogram =
        survey_.has_histogram() &&
        (layout_.window.count > 0 || start_ % (2 * Recipe::kKinds) != Recipe::kKinds - 1);
    if (by_histogram) return find_peak_in_histogram(survey_, k, found);
    // The field as a whole is a peak too, so most starts look only for something narrower.
    const bool has_field = shape_count_ > 1 && start_ > 0;
    // In spreads. The balls double in size, and these lie just above 1/8 and 1/2.
    constexpr double kAnyRadius = 2;
    constexpr double kSmallRadius = 0.13;
    constexpr double kMiddleRadius = 0.51;
    const double most_radius = !has_field                         ? kAnyRadius
                               : start_ / Recipe::kKinds % 2 == 0 ? kSmallRadius
                                                                  : kMiddleRadius;
    return find_peak_by_balls(survey_, k, most_radius * (layout_.columns > 2 ? layout_.columns / 2.0 : 1),
                              found, random_);
  }

  BELLFIT_HD bool is_lone_peak() const {
    return survey_.has_histogram() && shape_count_ == 1 && layout_.component_count == 2 &&
           !layout_.window.has_gaps;
  }

  /// Further starts would be wasted on a strong peak that has no rival and explains the histogram, since any
  /// much higher maximum would have to explain it better. A wide one can stand in for a part of the
  /// background.
  BELLFIT_HD bool is_plain(const Peak& peak, const LonePeak& rough, const PeakList& found) const {
    constexpr double kStrong = 6;            // sigmas
    constexpr double kLargestMisfit = 0.02;  // as a share of the chi-square that the peak explains
    return peak.significance > kStrong && rough.is_narrow() &&
           rough.misfit(survey_.frame.event_weight()) < kLargestMisfit * math::square(peak.significance) &&
           peak.significance > 2 * find_peak_in_histogram(survey_, shapes_[0], found).significance;
  }

  BELLFIT_HD void put(int k, const model::Guess& guess, double share) {
    const Component& component = layout_.components[k];
    problem_.frame.threads.once([&] {
      model::Shapes::visit(component.shape, [&](auto shape) {
        shape.start(survey_.frame, guess, problem_.trial() + component.first);
      });
      problem_.trial()[component.amplitude()] =
          share * (layout_.extended ? survey_.frame.events.weight() : 1);
    });
    rest_ -= share;
    for (int c = 0; c < layout_.columns; ++c) rest_offset_[c] -= share * (guess.centre[c] - origin(c));
  }

  /// Returns how many shapes found a peak.
  BELLFIT_HD int place_on_peaks(const Recipe& recipe, bool may_suffice) {
    PeakList found;
    const double one_event = survey_.frame.event_weight() / survey_.frame.events.weight();
    for (int placed = 0; placed < recipe.peaks; ++placed) {
      Peak peak;
      for (int tries = placed + 1 == recipe.peaks ? math::min(recipe.passed_over, kMostPassedOver) : 0;
           tries >= 0; --tries) {
        peak = find_peak(shapes_[placed], found);
        found.add(survey_, peak);
      }
      if (peak.radius == 0) return placed;
      model::Guess guess{};
      for (int c = 0; c < layout_.columns; ++c) {
        guess.centre[c] = peak.centre[c];
        guess.width[c] = peak.radius * survey_.spread[c] / std::sqrt(layout_.columns + 1.0);
      }
      double share = math::min(math::max(peak.share, kLeastEventsOfPeak * one_event), kLargestShare * rest_);
      constexpr double kWorthPolishing = 3;  // sigmas
      if (start_ == 0 && is_lone_peak() && peak.significance > kWorthPolishing) {
        const bool has_slope = layout_.components[1 - shapes_[0]].size > 0;
        LonePeak rough(survey_, has_slope, guess.centre[0], guess.width[0], share);
        if (rough.polish()) {
          guess.centre[0] = rough.mean();
          guess.width[0] = rough.sigma();
          share = rough.share();
        }
        problem_.progress.suffices = may_suffice && is_plain(peak, rough, found);
      }
      put(shapes_[placed], guess, share);
    }
    return recipe.peaks;
  }

  /// The events' own moments.
  BELLFIT_HD model::Guess whole() const {
    constexpr double kCollinear = 1 - 1e-11;
    const model::Summary events = survey_.frame.events;
    model::Guess guess;
    for (int a = 0; a < layout_.columns; ++a) {
      guess.centre[a] = math::clamp(events.mean(a), events.lo(a), events.hi(a));
      guess.width[a] = survey_.spread[a];
      for (int b = 0; b < a; ++b) {
        const double rho = events.covariance(a, b) / survey_.spread[a] / survey_.spread[b];
        guess.rho[math::pair_index(a, b, layout_.columns)] = std::abs(rho) < kCollinear ? rho : 0;
      }
    }
    return guess;
  }

  BELLFIT_HD void place_nested(int first, double share) {
    constexpr double kNarrowest = 0.35;  // of the events' spread
    constexpr double kWidestOverNarrowest = 5;
    const int count = shape_count_ - first;
    for (int i = 0; i < count; ++i) {
      model::Guess guess = whole();
      // A lone Gaussian with errors may have a second maximum at a smaller width.
      const double stretch = count > 1 ? kNarrowest * std::pow(kWidestOverNarrowest, i / (count - 1.0))
                             : layout_.component_count == 1 ? 1.0 / (1 + 4 * start_)
                                                            : 1;
      for (int c = 0; c < layout_.columns; ++c) guess.width[c] *= stretch;
      put(shapes_[first + i], guess, share * 2 * (count - i) / (count * (count + 1)));
    }
  }

  BELLFIT_HD void place_on_clusters(int first, double share) {
    Clusters clusters(survey_, shapes_ + first);
    if (start_ == 0) {
      clusters.split(shape_count_ - first);
    } else {
      clusters.scatter(shape_count_ - first, random_);
    }
    for (int i = first; i < shape_count_; ++i) {
      model::Guess guess;
      const double own = clusters.describe(i - first, guess);
      put(shapes_[i], guess, share * own);
    }
  }

  /// Backgrounds get the mean that the peaks leave. Several are drawn apart, towards the near end and the
  /// middle.
  BELLFIT_HD void place_backgrounds(int count) {
    double centre[kMaxColumns];
    for (int c = 0; c < layout_.columns; ++c) {
      const Interval extent = survey_.frame.extent(c);
      const double mean = survey_.frame.events.mean(c);
      centre[c] = math::clamp(origin(c) + rest_offset_[c] / rest_, extent.lo + (mean - extent.lo) / 4,
                              extent.hi - (extent.hi - mean) / 4);
    }
    const double share = rest_ / math::max(count, 1);
    for (int k = 0, place = 0; k < layout_.component_count; ++k) {
      if (is_peak(layout_.components[k])) continue;
      const double stretch = count == 1 ? 1 : std::pow(2.0 + 2 * (start_ % 3), place++ / (count - 1.0) - 0.5);
      model::Guess guess{};
      for (int c = 0; c < layout_.columns; ++c) {
        const Interval extent = survey_.frame.extent(c);
        const double end = centre[c] - extent.lo < extent.hi - centre[c] ? extent.lo : extent.hi;
        guess.centre[c] = end + (centre[c] - end) * stretch;
      }
      put(k, guess, share);
    }
  }

  /// Of the components that an amplitude or a share stands for.
  BELLFIT_HD double amplitude_behind(int p) const {
    double sum = 0;
    for (int k = layout_.parameters[p].component; k < layout_.origins[p].end_component; ++k)
      sum += problem_.trial()[layout_.components[k].amplitude()];
    return sum;
  }

  /// A nested sum's amplitude and shares follow from those that its components were given.
  BELLFIT_HD double placed_value(int p) const {
    if (p < layout_.component_parameter_count) return problem_.trial()[p];
    const model::Parameter& parameter = layout_.parameters[p];
    if (parameter.role == Role::kShare) return amplitude_behind(p) / amplitude_behind(parameter.partner);
    if (parameter.role == Role::kAmplitude) return amplitude_behind(p);
    // A --parameter has a start of its own, unless an earlier fit had none for this group.
    return 1;
  }

  /// Tied parameters start at their mean, and all start inside their limits, since a bound can be a trap.
  BELLFIT_HD void obey_options() const {
    constexpr double kMargin = 0.05;  // of the range
    const model::Frame& frame = problem_.frame;
    frame.threads.each(layout_.component_parameter_count, layout_.parameter_count,
                       [&](int p) { problem_.trial()[p] = placed_value(p); });
    frame.threads.each(layout_.parameter_count, [&](int p) {
      if (layout_.parameters[p].is_fixed()) problem_.trial()[p] = layout_.fixed_value(frame.group, p);
    });
    problem_.each_variable([&](int j) {
      double value = 0;
      each_copy(layout_, j, [&](int p) { value += problem_.trial()[p] / layout_.variables[j].copies; });
      const auto [lo, hi] = layout_.limits[j];
      if (problem_.parameter_of(j).role == Role::kFactor && hi <= 0) value = -value;
      const double margin = std::isfinite(hi - lo) ? kMargin * (hi - lo) : 0;
      if (value < lo) value = lo + margin;
      if (value > hi) value = hi - margin;
      const double start = frame.value_of(layout_.starts[j]);
      problem_.try_value(j, std::isnan(start) ? value : start);
    });
  }

  const Problem& problem_;
  const Survey& survey_;
  const Layout& layout_;
  int start_;
  math::Random random_;
  int shapes_[model::kMaxComponents] = {};  ///< the components that are peaks
  int shape_count_ = 0;
  double rest_ = 1;                       ///< the share of the events that no component has yet
  double rest_offset_[kMaxColumns] = {};  ///< that share times their mean offset from the origin
};

}  // namespace bellfit::starts
