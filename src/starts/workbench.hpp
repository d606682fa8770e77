#pragma once

// What the parts of one search share.

#include "starts/bumps.hpp"
#include "starts/effort.hpp"
#include "starts/peaks.hpp"

namespace bellfit::starts {

// In log L: the gains at which a short fit and a whole one stop.
inline constexpr double kRoughTolerance = 0.3;
inline constexpr double kFineTolerance = 0.02;

struct Workbench {
  const Layout& layout;
  Effort effort;
  Sketch sketch;
  RoughFit fit;
  Bumps bumps;
  Peaks peaks;
  Mixture trial;  ///< for any part's use until it returns
  const Survey* survey = nullptr;
  ProblemThreads threads;

  BELLFIT_HD Workbench(const Layout& layout, Effort effort, std::int64_t rows, Arena& arena)
      : layout(layout),
        effort(effort),
        sketch(layout, effort.points(layout, rows), arena),
        fit(layout, sketch,
            effort.is_thorough && peak_count(layout) > 0 && curved_background(layout) != kNone, arena),
        bumps(sketch, fit, arena),
        peaks(layout),
        trial(fit.take_mixtures(arena, 1)) {}
  Workbench(const Workbench&) = delete;

  BELLFIT_HD void begin(const Survey& group) {
    survey = &group;
    threads = group.frame.threads;
    Sketcher(group, sketch, fit.scratch()).draw(effort.most_events_in_cell(layout));
    fit.begin(group);
    peaks.begin(group);
  }

  /// Fits a mixture for up to so many cycles, and returns its merit.
  BELLFIT_OUTLINED double refine(Mixture mixture, int cycles, double tolerance) const {
    return merit_of(mixture, fit.refine(mixture, cycles, tolerance));
  }

  /// A peak covers the bulk. Backgrounds are level in the first two rounds and then slope either way; several
  /// start with slopes that differ, or they would stay alike.
  BELLFIT_OUTLINED void clear(Rough rough, int slot, int round) const {
    int backgrounds_before = 0;
    for (int k = 0; k < slot; ++k) backgrounds_before += fit.kinds().is_peak(k) ? 0 : 1;
    const int backgrounds = layout.component_count - peaks.count();
    constexpr double kShareOfStandIn = 0.15;
    constexpr double kSteep = 4;
    const int stand_in = fit.stand_in(slot);
    const double slope = !fit.kinds().has_slope(slot) ? 0
                         : stand_in != kNone          ? (stand_in == kSteepSlope ? kSteep : 1 / kSteep)
                         : backgrounds > 1 ? math::square((backgrounds_before + round) % (backgrounds + 1))
                         : round < 2       ? 0
                         : round % 2 == 0  ? 1
                                           : -1;
    rough.share() = stand_in != kNone ? kShareOfStandIn : fit.kinds().is_peak(slot) ? 0 : 1.0 / backgrounds;
    for (int a = 0; a < layout.columns; ++a) {
      const bool falls = sketch.extent[a].lo + sketch.extent[a].hi > 0;
      rough.centre(a) = fit.kinds().is_peak(slot) ? sketch.median[a] : falls ? -slope : slope;
      if (stand_in == kLowHump || stand_in == kHighHump)
        rough.centre(a) += sketch.bulk[a] * (stand_in == kLowHump ? -0.5 : 0.5);
      for (int b = 0; b <= a; ++b) rough.covariance(a, b) = a == b ? math::square(sketch.bulk[a]) : 0;
    }
  }

 private:
  /// A peak on a few events may gain much by chance, and on too few it is no maximum.
  BELLFIT_HD double merit_of(Mixture mixture, double score) const {
    constexpr double kHandicapOfTooFew = 1e6;
    constexpr double kEventsPerVariable = 3;
    constexpr double kHandicapPerEvent = 0.5;
    for (int i = 0; i < peaks.count() && !layout.errors && layout.component_count > 1; ++i) {
      const int variables = layout.components[peaks[i]].free_size;
      const double events = mixture[peaks[i]].share() * sketch.events * sketch.events_per_weight;
      if (!mixture[peaks[i]].is_in() || variables == 0) continue;
      score -= events < variables + 0.5
                   ? kHandicapOfTooFew
                   : kHandicapPerEvent * math::max(kEventsPerVariable * variables - events, 0.0);
    }
    return score;
  }
};

}  // namespace bellfit::starts
