#pragma once

// Fits a rough mixture to a sketch by EM. Where the window cuts a component, its fields move by the
// difference between the moments of its events and those that it expects inside.

#include "math/decay.hpp"
#include "starts/drawings.hpp"
#include "starts/restrictions.hpp"
#include "starts/rough_passes.hpp"

namespace bellfit::starts {

class RoughFit {
 public:
  BELLFIT_HD RoughFit(const Layout& layout, const Sketch& sketch, bool has_stand_ins, Arena& arena)
      : layout_(layout),
        sketch_(sketch),
        kinds_(layout),
        restrictions_(layout, arena),
        drawings_(layout, sketch, arena),
        columns_(layout.columns),
        slots_(layout.component_count + 1 + (has_stand_ins ? kStandIns : 0)),
        densities_(arena.take(slots_ * sketch.pitch)),
        total_(arena.take(sketch.pitch)),
        weight_over_total_(arena.take(sketch.pitch)),
        constants_(arena.take(slots_ * constant_count())),
        moments_(take_mixtures(arena, 1)),
        steps_(take_mixtures(arena, 3)) {}

  BELLFIT_HD Mixture take_mixtures(Arena& arena, int count) const {
    return {arena.take(count * slots_ * Rough::size(columns_)), columns_, slots_};
  }
  /// Room for twice the sketch's pitch, until the first fit.
  BELLFIT_HD double* scratch() const { return densities_; }
  BELLFIT_HD void begin(const Survey& survey) {
    survey_ = &survey;
    threads_ = survey.frame.threads;
    restrictions_.begin(survey, sketch_);
    drawings_.begin(survey, scratch());
  }
  BELLFIT_HD const Kinds& kinds() const { return kinds_; }
  /// Which of them a slot is, or kNone.
  BELLFIT_INLINE int stand_in(int slot) const {
    return slot >= layout_.component_count && slot + 1 < slots_ ? slot - layout_.component_count : kNone;
  }
  BELLFIT_HD const Restrictions& restrictions() const { return restrictions_; }
  BELLFIT_HD const Drawings& drawings() const { return drawings_; }

  /// Normalises the components, which gives their `expected_mean`.
  BELLFIT_HD void prepare(Mixture mixture) const {
    threads_.each(slots_, [&](int k) {
      if (mixture[k].is_in())
        kinds_.is_peak(k) ? prepare_peak(mixture[k], k) : prepare_background(mixture[k], k);
    });
  }
  /// The extended log L, or -inf if the mixture is none; any number if it is not wanted. What follows then
  /// describes this mixture.
  BELLFIT_OUTLINED double score(Mixture mixture, bool is_wanted = true) const {
    threads_.keep_pace();
    prepare(mixture);
    unsigned slots = 0;
    double shares = 0;
    for (int k = 0; k < slots_; ++k) {
      if (!mixture[k].is_in()) continue;
      if (!std::isfinite(level(k))) return -math::kInfinity;
      slots |= 1U << k;
      shares += mixture[k].share();
      with_form(sketch_, [&]<int D, bool Errors>() {
        kinds_.is_peak(k) ? render_peak<D, Errors>(threads_, sketch_, mixture[k], precision(k), level(k),
                                                   kinds_.has_background(), row(k))
                          : render_background<D>(threads_, sketch_, mixture[k], level(k), row(k));
      });
      if (drawings_.has(k)) threads_.each(sketch_.count, [&](int i) { row(k)[i] *= drawings_.row(k)[i]; });
    }
    const double sum =
        is_wanted ? sum_densities<true>(threads_, sketch_, densities_, slots, total_, weight_over_total_)
                  : sum_densities<false>(threads_, sketch_, densities_, slots, total_, weight_over_total_);
    return std::isfinite(sum) ? sum - shares * sketch_.events : -math::kInfinity;
  }
  BELLFIT_INLINE const double* total() const { return total_; }
  /// The events of a point that are that component's.
  BELLFIT_INLINE double events_of(int slot, std::int64_t i) const {
    return row(slot)[i] * weight_over_total_[i];
  }
  /// Of the events that the component expects in the window.
  BELLFIT_INLINE double& expected_mean(int slot, int c) const { return constants(slot)[1 + c]; }

  /// Takes up to so many cycles of three steps of EM, the last from an extrapolation of the first two
  /// (SQUAREM, by Varadhan and Roland), until one gains less than `tolerance`. Returns about the score.
  BELLFIT_OUTLINED double refine(Mixture mixture, int cycles, double tolerance) const {
    constexpr double kGrowth = 3;
    restrictions_.impose(mixture);
    double longest = kGrowth;
    double reached = -math::kInfinity;
    for (int cycle = 0; cycle < cycles; ++cycle) {
      steps_.assign(threads_, mixture);
      const double before = reached;
      if (!std::isfinite(improve(mixture, /*wants_score=*/false))) return -math::kInfinity;
      (steps_ + 1).assign(threads_, mixture);
      reached = improve(mixture);
      if (!std::isfinite(reached)) return reached;
      const double length = extrapolate(mixture, longest);
      const double leap = improve(steps_ + 2);
      const bool is_better = leap >= reached;
      longest =
          is_better ? (length < longest ? longest : kGrowth * longest) : math::max(length / kGrowth, 1.0);
      if (!is_better) continue;
      mixture.assign(threads_, steps_ + 2);
      reached = leap;
      if (reached - before < tolerance) break;
    }
    return reached;
  }

  /// One step of EM. Returns the score before it.
  BELLFIT_OUTLINED double improve(Mixture mixture, bool wants_score = true) const {
    const double before = score(mixture, wants_score);
    if (!std::isfinite(before)) return before;
    for (int k = 0; k < slots_; ++k) {
      if (!mixture[k].is_in()) continue;
      with_form(sketch_, [&]<int D, bool Errors>() {
        kinds_.is_peak(k) ? sum_moments<D, Errors>(threads_, sketch_, mixture[k], row(k), weight_over_total_,
                                                   moments_[k].fields)
                          : sum_places<D>(threads_, sketch_, row(k), weight_over_total_, moments_[k].fields);
      });
    }
    threads_.each(slots_, [&](int k) { update(mixture[k], k); });
    restrictions_.impose(mixture);
    return before;
  }

  /// The narrowest that a peak may become.
  BELLFIT_HD double least_width(int c) const {
    constexpr double kOfErrors = 0.1;
    return sketch_.has_errors ? math::max(kOfErrors * error(c), kOfErrors * sketch_.spacing[c])
                              : sketch_.spacing[c] / 2;
  }

 private:
  // A slot's constants: its level, its expected means, their variances, and a peak's precision.
  BELLFIT_INLINE int constant_count() const { return 1 + 2 * columns_ + math::triangle(columns_); }
  BELLFIT_INLINE double* constants(int slot) const {
    return constants_ + std::int64_t{slot} * constant_count();
  }
  BELLFIT_INLINE double& level(int slot) const { return *constants(slot); }
  /// As a share of the variance without a window.
  BELLFIT_INLINE double& kept_variance(int slot, int c) const { return constants(slot)[1 + columns_ + c]; }
  BELLFIT_INLINE double* precision(int slot) const {
    return constants(slot) + 1 + std::int64_t{2} * columns_;
  }
  BELLFIT_INLINE double* row(int slot) const { return densities_ + std::int64_t{slot} * sketch_.pitch; }
  BELLFIT_HD double error(int c) const {
    return survey_->frame.typical_error(c) * survey_->inverse_spread[c];
  }

  template <class Function>
  BELLFIT_INLINE void each_segment(int c, const Function& function) const {
    for (int i = 0; i < layout_.segments[c].count; ++i)
      function(survey_->scaled(c, layout_.segments[c].of[i]));
  }

  /// Replaces a matrix by its inverse, and returns the inverse of its determinant.
  BELLFIT_HD double invert(double* matrix) const {
    double determinant = 1;
    for (int pivot = 0; pivot < columns_;
         ++pivot) {  // Each sweep leaves minus the inverse of one more column.
      const double inverse = 1 / matrix[math::lower(pivot, pivot)];
      determinant *= inverse > 0 ? inverse : math::kNaN;
      for (int a = 0; a < columns_; ++a) {
        for (int b = 0; b <= a && a != pivot; ++b) {
          if (b != pivot)
            matrix[math::lower(a, b)] -=
                matrix[math::symmetric(a, pivot)] * matrix[math::symmetric(b, pivot)] * inverse;
        }
      }
      for (int a = 0; a < columns_; ++a) matrix[math::symmetric(a, pivot)] *= inverse;
      matrix[math::lower(pivot, pivot)] = -inverse;
    }
    for (int entry = 0; entry < math::triangle(columns_); ++entry) matrix[entry] *= -1;
    return determinant;
  }

  /// The window cuts each column as if there were no correlations.
  BELLFIT_OUTLINED void prepare_peak(Rough peak, int slot) const {
    constexpr double kFar = 5;  // sigmas
    constexpr double kDensityAtMean = 0.3989422804014327;
    constexpr double kLeastMass = 1e-4;
    constexpr double kLeastKept = 1e-3;
    for (int entry = 0; entry < math::triangle(columns_); ++entry)
      precision(slot)[entry] = (&peak.variance(0))[entry];
    const double determinant = invert(precision(slot));
    double height = peak.share() * (sketch_.has_errors ? 1 + 0 * determinant : std::sqrt(determinant));
    for (int c = 0; c < columns_; ++c) {
      const double sigma = std::sqrt(peak.variance(c) + math::square(error(c)));
      double mass = 0, first = 0, second = 0;
      const auto add_end = [&](double end, double sign) {
        const double z = (end - peak.centre(c)) / sigma;
        mass += sign * (z < -kFar ? 1 : z > kFar ? 0 : math::upper_tail(z));
        if (std::abs(z) > kFar) return;
        const double density = sign * kDensityAtMean * math::fast_exp2(-z * z * (math::kLog2E / 2));
        first += density;
        second += z * density;
      };
      each_segment(c, [&](Interval part) {
        add_end(part.lo, 1);
        add_end(part.hi, -1);
      });
      const double inverse = 1 / math::max(mass, kLeastMass);
      height *= kDensityAtMean * inverse;
      const double own_part = peak.variance(c) / (sigma * sigma);  // The errors make the rest of a shift.
      expected_mean(slot, c) = peak.centre(c) + own_part * sigma * first * inverse;
      kept_variance(slot, c) =
          math::max(1 + own_part * (second - first * first * inverse) * inverse, kLeastKept);
    }
    level(slot) = height > 0 && height < math::kInfinity ? math::fast_log(height) * math::kLog2E : math::kNaN;
  }

  BELLFIT_OUTLINED void prepare_background(Rough background, int slot) const {
    double log_height = std::log(background.share());
    for (int c = 0; c < columns_; ++c) {
      const double slope = background.slope(c);
      const Interval extent = sketch_.extent[c];
      const double top = slope > 0 ? extent.hi : extent.lo;
      double mass = 0, first = 0;
      each_segment(c, [&](Interval part) {
        const double lo = math::max(part.lo, extent.lo);
        const double length = math::min(part.hi, extent.hi) - lo;
        if (!(length > 0)) return;
        const math::Decay decay{std::abs(slope) * length};
        const double high = slope > 0 ? lo + length : lo;
        const double own = (high == top ? 1 : std::exp(slope * (high - top))) *
                           (decay.rate > 0 ? length * decay.fall() / decay.rate : length);
        mass += own;
        first += own * (high + (slope > 0 ? -length : length) * decay.mean());
      });
      log_height -= std::log(mass) + slope * top;
      expected_mean(slot, c) = first / mass;
    }
    level(slot) = log_height * math::kLog2E;
  }

  BELLFIT_OUTLINED void update(Rough rough, int slot) const {
    constexpr double kLeastEvents = 1e-3;  // With these it stays in the mixture, and may grow again.
    if (!rough.is_in()) return;
    const Rough sums = moments_[slot];
    rough.share() = math::max(sums.share(), kLeastEvents) / sketch_.events;
    if (!(sums.share() > kLeastEvents)) return;
    const double inverse = 1 / sums.share();
    for (int field = 1; field < (kinds_.is_peak(slot) ? Rough::size(columns_) : 1 + columns_); ++field)
      sums.fields[field] *= inverse;
    if (kinds_.is_peak(slot)) return update_peak(rough, slot, sums);
    for (int c = 0; c < columns_ && kinds_.has_slope(slot); ++c)
      rough.slope(c) += slope_for(c, sums.centre(c)) - slope_for(c, expected_mean(slot, c));
  }

  BELLFIT_HD double slope_for(int c, double mean) const {
    const double length = sketch_.extent[c].hi - sketch_.extent[c].lo;
    const double place = (mean - sketch_.extent[c].lo) / length;
    return (place < 0.5 ? -math::Decay::rate_for(place) : math::Decay::rate_for(1 - place)) / length;
  }

  /// A peak stays near enough to the window, and narrow enough, to be told from a background.
  BELLFIT_HD void update_peak(Rough peak, int slot, Rough means) const {
    constexpr double kFurthestOutside = 2;  // sigmas
    constexpr double kLeastUnexplained = 1e-10;
    constexpr double kNarrowestHump = 0.4;  // of the events' bulk
    for (int a = 0; a < columns_; ++a) {
      for (int b = 0; b <= a; ++b)
        peak.covariance(a, b) = means.covariance(a, b) - means.centre(a) * means.centre(b);
      peak.variance(a) = math::max(peak.variance(a), 0.0) * (1 + kLeastUnexplained) +
                         math::square(least_width(a)) * kLeastUnexplained;
    }
    for (int c = 0; c < columns_; ++c) {
      const Interval extent = sketch_.extent[c];
      const double variance = peak.variance(c) / kept_variance(slot, c);
      const double width = math::min(std::sqrt(variance), extent.hi - extent.lo);
      peak.set_width(c, width);
      const double least = stand_in(slot) != kNone ? kNarrowestHump * sketch_.bulk[c] : least_width(c);
      peak.variance(c) = math::square(math::max(width, least));
      peak.centre(c) =
          math::clamp(2 * peak.centre(c) + means.centre(c) - expected_mean(slot, c),
                      extent.lo - kFurthestOutside * width, extent.hi + kFurthestOutside * width);
    }
  }

  /// Sets the third of `steps_` from the first two and the mixture, which follows them. Returns the length.
  BELLFIT_OUTLINED double extrapolate(Mixture mixture, double longest) const {
    constexpr double kLeastKept = 0.25;  // of a share or a variance
    double speed = 0, bend = 0;
    threads_.each(slots_, [&](int k) {
      const Rough last = mixture[k];
      const auto add = [&](const double& field, double information) {
        const std::int64_t i = &field - mixture.fields;
        const double first_step = (steps_ + 1).fields[i] - steps_.fields[i];
        speed += last.share() * information * math::square(first_step);
        bend += last.share() * information * math::square(field - (steps_ + 1).fields[i] - first_step);
      };
      if (!last.is_in()) return;
      add(last.share(), 1 / math::square(last.share()));
      for (int c = 0; c < columns_; ++c) {
        add(last.centre(c), 1 / (kinds_.is_peak(k) ? last.variance(c) : 1 + math::square(last.slope(c))));
        if (kinds_.is_peak(k)) add(last.variance(c), 0.5 / math::square(last.variance(c)));
      }
    });
    const double length = math::clamp(std::sqrt(threads_.sum(speed) / threads_.sum(bend)), 1.0, longest);
    const Mixture leap = steps_ + 2;
    threads_.each(mixture.size(), [&](int i) {
      const double first_step = (steps_ + 1).fields[i] - steps_.fields[i];
      const double change = mixture.fields[i] - (steps_ + 1).fields[i] - first_step;
      leap.fields[i] = steps_.fields[i] + length * (2 * first_step + length * change);
    });
    threads_.each(slots_, [&](int k) {
      if (!mixture[k].is_in()) return leap[k].assign(mixture[k]);
      leap[k].share() = math::max(leap[k].share(), kLeastKept * mixture[k].share());
      for (int c = 0; c < columns_; ++c)
        leap[k].variance(c) = math::max(leap[k].variance(c), kLeastKept * mixture[k].variance(c));
    });
    return length;
  }

  const Layout& layout_;
  const Sketch& sketch_;
  const Survey* survey_ = nullptr;
  ProblemThreads threads_;
  Kinds kinds_;
  Restrictions restrictions_;
  Drawings drawings_;
  int columns_;
  int slots_;
  double* densities_;  ///< [slot][point]
  double* total_;
  double* weight_over_total_;
  double* constants_;
  Mixture moments_;  ///< each component's sums, in the places of its fields
  Mixture steps_;
};

}  // namespace bellfit::starts
