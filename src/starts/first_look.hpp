#pragma once

// A start from one look at the events, for the models in which that often does: a single component, a peak on
// a background in one column or on an even one in bins, and clusters with no background. It costs a small
// part of a search.

#include "starts/clusters.hpp"
#include "starts/lone_peak.hpp"
#include "starts/lone_spot.hpp"
#include "starts/placement.hpp"

namespace bellfit::starts {

BELLFIT_HD inline bool is_lone_peak(const Layout& layout) {
  return !layout.is_binned() && layout.columns == 1 && layout.component_count == 2 &&
         peak_count(layout) == 1 && !layout.window.has_gaps && !has_drawn(layout);
}
BELLFIT_HD inline bool is_only_clusters(const Layout& layout) {
  return layout.component_count > 1 && peak_count(layout) == layout.component_count;
}
BELLFIT_HD inline bool is_started_in_full(const Layout& layout) {
  for (int j = 0; j < layout.free_count(); ++j) {
    if (!is_started(layout, j) || layout.starts[j].column != kNone) return false;
  }
  return true;
}

class FirstLook {
 public:
  /// A peak with measurement errors may have a maximum at each scale of them, and so gets this many starts.
  static constexpr int kStartsWithErrors = 3;

  /// Only a lone peak needs the histogram.
  BELLFIT_HD FirstLook(const optimise::Problem& problem, const Survey& survey, Cumulative histogram)
      : survey_(survey), layout_(problem.frame.layout), placement_(problem), histogram_(histogram) {}

  /// Sets the trial, and if it `judges`, says whether a search would be wasted.
  BELLFIT_OUTLINED bool place(bool judges) const {
    bool suffices = false;
    if (histogram_.first != nullptr) {
      suffices = place_lone_peak(judges);
    } else if (is_lone_spot(layout_) && !is_started_in_full(layout_)) {
      suffices = layout_.columns == 1   ? place_spot<1>()
                 : layout_.columns == 2 ? place_spot<2>()
                                        : place_spot<3>();
    } else if (is_only_clusters(layout_) && !is_started_in_full(layout_)) {
      place_clusters();
    } else {
      place_whole();
    }
    placement_.finish();
    return suffices;
  }

  /// Start 1 is as narrow as the errors of the precise events, at their mean, and start 2 lies between that
  /// and the first. False if it would be no different from one before.
  BELLFIT_OUTLINED bool place_narrower(int start) const {
    constexpr int kEvents = 256;
    constexpr double kNarrower = 5;
    const Sample sample = survey_.sample.limited_to(kEvents);
    model::Guess guess = whole();
    bool is_new = start == 1;
    for (int c = 0; c < layout_.columns; ++c) {
      const double error = survey_.frame.typical_error(c);
      const double narrowest = math::min(guess.width[c] / kNarrower, error > 0 ? 2 * error : math::kInfinity);
      is_new |= guess.width[c] > math::square(kNarrower) * narrowest;
      guess.width[c] = start == 1 ? narrowest : std::sqrt(narrowest * guess.width[c]);
      double weights = 0, shift = 0;
      for (int i = 0; i < sample.count; ++i) {
        const double weight = sample.weight(i) / (math::square(guess.width[c]) +
                                                  sample.covariance[math::lower(c, c)][sample.row(i)]);
        weights += weight;
        shift += weight * (sample.x(i, c) - guess.centre[c]);
      }
      if (weights > 0) guess.centre[c] += shift / weights;
    }
    placement_.put(0, guess, 1);
    placement_.finish();
    return is_new;
  }

 private:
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

  BELLFIT_HD void place_whole() const {
    const model::Guess guess = whole();
    for (int k = 0; k < layout_.component_count; ++k) placement_.put(k, guess, 1.0 / layout_.component_count);
  }

  BELLFIT_HD void place_clusters() const {
    Clusters clusters(survey_);
    clusters.split(layout_.component_count);
    for (int k = 0; k < layout_.component_count; ++k) {
      model::Guess guess;
      const double share = clusters.describe(k, guess);
      placement_.put(k, guess, share);
    }
  }

  template <int D>
  BELLFIT_OUTLINED bool place_spot() const {
    const int peak = is_peak(layout_.components[0]) ? 0 : 1;
    const LoneSpot<D> spot(survey_);
    const model::Guess guess = spot.guess();
    placement_.put(peak, guess, spot.share());
    placement_.put(1 - peak, guess, 1 - spot.share());
    for (int c = 0; c < D; ++c) {
      const Interval allowed = survey_.allowed(peak, c);
      if (guess.centre[c] + guess.width[c] < allowed.lo || guess.centre[c] - guess.width[c] > allowed.hi)
        return false;
    }
    return spot.is_plain();
  }

  BELLFIT_HD bool place_lone_peak(bool judges) const {
    constexpr double kShareInRun = 0.75;  // of the peak that a run is best at finding
    constexpr double kLargestShare = 0.85;
    constexpr double kLeastEvents = 3;
    constexpr double kWorthPolishing = 3;  // sigmas
    const int peak = is_peak(layout_.components[0]) ? 0 : 1;
    const Run run = find(peak, {});
    if (run.radius == 0) {
      place_whole();
      return false;
    }
    model::Guess guess{{run.centre}, {run.radius / std::sqrt(2.0)}, {}};
    const double weight = math::max(run.weight / kShareInRun, kLeastEvents * survey_.frame.event_weight());
    double share = math::min(weight / survey_.frame.events.weight(), kLargestShare);
    bool suffices = false;
    if (run.significance > kWorthPolishing) {
      LonePeak rough(survey_, histogram_, layout_.components[1 - peak].size > 0, guess.centre[0],
                     guess.width[0], share);
      if (rough.polish()) {
        guess.centre[0] = rough.mean();
        guess.width[0] = rough.sigma();
        share = rough.share();
      }
      suffices = judges && is_plain(peak, run, rough);
    }
    placement_.put(peak, guess, share);
    place_background(1 - peak, guess.centre[0], share);
    return suffices;
  }

  BELLFIT_HD Run find(int peak, Run known) const {
    return find_run(Binning::of(survey_.frame, survey_.sample.rows), histogram_, survey_.frame.event_weight(),
                    survey_.allowed(peak, 0), known);
  }

  /// A search would be wasted on a strong peak that has no rival and explains the histogram, since any much
  /// higher maximum would have to explain it better. A wide one can stand in for a part of the background.
  BELLFIT_HD bool is_plain(int peak, const Run& run, const LonePeak& rough) const {
    constexpr double kStrong = 6;            // sigmas
    constexpr double kLargestMisfit = 0.02;  // as a share of the chi-square that the peak explains
    constexpr double kLeadOverRival = 2;     // in significance
    return run.significance > kStrong && rough.is_narrow() &&
           rough.misfit(survey_.frame.event_weight()) < kLargestMisfit * math::square(run.significance) &&
           run.significance > kLeadOverRival * find(peak, run).significance;
  }

  /// Starts the background at the mean of the events outside the peak, but not right at an end.
  BELLFIT_HD void place_background(int k, double peak_centre, double peak_share) const {
    constexpr double kMargin = 0.25;  // of the way from an end to the mean of all events
    const Interval extent = survey_.frame.extent(0);
    const double mean = survey_.frame.events.mean(0);
    model::Guess guess{};
    guess.centre[0] =
        math::clamp(mean + (mean - peak_centre) * peak_share / (1 - peak_share),
                    extent.lo + (mean - extent.lo) * kMargin, extent.hi - (extent.hi - mean) * kMargin);
    placement_.put(k, guess, 1 - peak_share);
  }

  const Survey& survey_;
  const Layout& layout_;
  Placement placement_;
  Cumulative histogram_;
};

}  // namespace bellfit::starts
