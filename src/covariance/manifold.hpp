#pragma once

#include "covariance/revival.hpp"
#include "covariance/valley.hpp"

namespace bellfit::covariance {

/// The geometry of Gaussians' covariance matrices, as the optimiser asks for it. A model without free
/// correlations is flat, and all of this does nothing.
struct Manifold {
  /// Mends a starting point whose matrices are not valid.
  BELLFIT_HD static void begin(const Problem& problem) {
    problem.progress.barrier = needs_barrier(problem.structure) ? kFirstBarrier : 0;
    math::fill(problem.frame.threads, problem.component_marks(), problem.structure.component_count, 0);
    if (problem.structure.columns > 1) repair_correlations(problem);
  }

  /// Whether `retract` may change the trial. With two columns, the correlation's own bounds suffice.
  BELLFIT_HD static bool is_curved(const Structure& structure) { return structure.columns > 2; }
  /// Bends a trial, which is `share` of the planned step, to follow the manifold. False if it must be
  /// shorter.
  BELLFIT_HD static bool retract(const Problem& problem, double share) {
    if (!is_curved(problem.structure)) return true;
    follow_valleys(problem, share);
    return keeps_correlations_valid(problem);
  }

  /// Adds the derivatives of what keeps the trial off the boundary to its evaluation, and returns the value.
  BELLFIT_HD static double add_barrier(const Problem& problem) {
    return problem.progress.barrier > 0 ? covariance::add_barrier(problem) : 0;
  }
  BELLFIT_HD static bool has_barrier(const Progress& progress) { return progress.barrier > 2 * kLastBarrier; }
  /// At a maximum, whether the fit is to go on nearer to the boundary.
  BELLFIT_HD static bool refine(const Problem& problem) { return lower_barrier(problem); }
  /// At the last point, marks what has reached the boundary.
  BELLFIT_HD static void conclude(const Problem& problem) {
    if (problem.progress.barrier > 0) mark_low_rank(problem);
  }

  /// Offers each component's narrowest direction, and blames one that has no width left.
  BELLFIT_HD static void look_for_collapse(const Problem& problem, optimise::Narrowness& narrowest) {
    constexpr double kLargestInflation = 1e11;
    constexpr double kTypicalWidth = 0.1;  // of a component, as a share of the events' spread
    const Structure& structure = problem.structure;
    for (int k = 0; k < structure.component_count && !problem.frame.has_measured_errors(); ++k) {
      if (!Correlations::are_free(structure, k)) continue;
      const Correlations matrix(structure, k, problem.point());
      for (int c = 0; c < structure.columns; ++c) {
        const int width = Correlations::width(structure, k, c);
        if (!(matrix.inverse(c, c) < kLargestInflation))
          problem.progress.blame(optimise::Cause::kCollapsed, width);
        narrowest.offer(kTypicalWidth / std::sqrt(matrix.inverse(c, c)), width);
      }
    }
  }

  /// A correlation of a component whose columns are all but collinear, or kNone.
  BELLFIT_HD static int degenerate_parameter(const Problem& problem) {
    const Structure& structure = problem.structure;
    for (int k = 0; k < structure.component_count && !problem.frame.has_measured_errors(); ++k) {
      if (Correlations::are_free(structure, k) && !problem.has_vanished(k) &&
          Correlations(structure, k, problem.point()).is_degenerate())
        return Correlations::first(structure, k);
    }
    return kNone;
  }

  /// A fit that has stopped may ask for one more evaluation, which tells a saddle from a maximum.
  BELLFIT_HD static void ask_for_probe(const Problem& problem) {
    if (problem.structure.errors) probe_vanished_widths(problem);
  }
  BELLFIT_HD static void take_probe(const Problem& problem, double log_likelihood) {
    revive_widths<Manifold>(problem, log_likelihood);
  }
};

}  // namespace bellfit::covariance
