#pragma once

// Keeping free correlations valid. With errors, the maximum is often an intrinsic covariance of lower rank: a
// curved boundary, det R = 0, that bounds on single variables cannot describe. It is approached from inside,
// by adding barrier * log det R to log L and letting the barrier fall to nothing.

#include "optimise/problem.hpp"

namespace bellfit::covariance {

using math::Matrix;
using math::Vector;
using model::kNone;
using model::Role;
using model::Structure;
using optimise::Problem;
using optimise::Progress;

/// In units of an event's weight: the first barrier, the last, and the last in a search for an interval's
/// end, which needs fewer digits.
inline constexpr double kFirstBarrier = 1e-3;
inline constexpr double kLastBarrier = 1e-9;
inline constexpr double kLastBarrierOfSearch = 1e-5;

/// A Gaussian's correlation matrix.
class Correlations {
 public:
  BELLFIT_HD static int count(const Structure& structure) { return math::triangle(structure.columns - 1); }
  BELLFIT_HD static int first(const Structure& structure, int k) {
    return structure.components[k].first + 2 * structure.columns;
  }
  BELLFIT_HD static bool are_free(const Structure& structure, int k) {
    return structure.components[k].shape == model::kGaussShape &&
           structure.parameters[width(structure, k, 0)].is_coupled;
  }
  BELLFIT_HD static int width(const Structure& structure, int k, int column) {
    return structure.components[k].first + structure.columns + column;
  }

  BELLFIT_HD Correlations(const Structure& structure, int k, Vector parameters)
      : columns_(structure.columns) {
    double rho[math::kMaxTriangle];
    for (int pair = 0; pair < count(structure); ++pair) rho[pair] = parameters[first(structure, k) + pair];
    if (!math::invert_correlation_factor(columns_, rho, inverse_factor_)) return;
    determinant_ = 1;
    for (int c = 0; c < columns_; ++c) determinant_ /= math::square(inverse_factor_[math::lower(c, c)]);
  }

  /// 0 unless the matrix is positive definite.
  BELLFIT_HD double determinant() const { return determinant_; }
  BELLFIT_HD double inverse(int a, int b) const { return math::gram_entry(columns_, inverse_factor_, a, b); }
  /// The column that the others predict best.
  BELLFIT_HD int most_collinear() const {
    int column = 0;
    for (int c = 1; c < columns_; ++c) column = inverse(c, c) > inverse(column, column) ? c : column;
    return column;
  }
  /// Whether the others leave so little of it that rounding spoils the Hessian, whose terms grow as the
  /// square of the inverse, and cancel.
  BELLFIT_HD bool is_degenerate() const {
    constexpr double kLargestInflation = 2e6;
    const int column = most_collinear();
    return determinant_ == 0 || inverse(column, column) > kLargestInflation;
  }

 private:
  int columns_;
  double determinant_ = 0;
  double inverse_factor_[math::kMaxTriangle];
};

BELLFIT_HD inline bool needs_barrier(const Structure& structure) {
  for (int k = 0; k < structure.component_count && structure.errors; ++k) {
    if (Correlations::are_free(structure, k)) return true;
  }
  return false;
}

/// Adds the barrier's derivatives to the trial's evaluation, and returns its value. With P the inverse of R,
/// log det R has the gradient 2 P_ab and the Hessian -2 (P_ac P_bd + P_ad P_bc).
BELLFIT_OUTLINED double add_barrier(const Problem& problem) {
  const Structure& structure = problem.structure;
  const double barrier = problem.progress.barrier * problem.unit;
  double sum = 0;
  for (int k = 0; k < structure.component_count; ++k) {
    if (!Correlations::are_free(structure, k)) continue;
    const Correlations matrix(structure, k, problem.trial());
    if (matrix.determinant() == 0) return -math::kInfinity;
    sum += barrier * std::log(matrix.determinant());
    const int first = Correlations::first(structure, k);
    problem.frame.threads.each(first, first + Correlations::count(structure), [&](int p) {
      const int a = structure.parameters[p].column;
      const int b = structure.parameters[p].other_column;
      problem.evaluation().gradient[p] += 2 * barrier * matrix.inverse(a, b);
      for (int q = first; q < first + Correlations::count(structure); ++q) {
        const int c = structure.parameters[q].column;
        const int d = structure.parameters[q].other_column;
        problem.evaluation().hessian(p, q) -=
            2 * barrier *
            (matrix.inverse(a, c) * matrix.inverse(b, d) + matrix.inverse(a, d) * matrix.inverse(b, c));
      }
    });
  }
  return sum;
}

/// Whether the trial keeps a fair part of the point's distance from that boundary.
BELLFIT_OUTLINED bool keeps_correlations_valid(const Problem& problem) {
  constexpr double kKeptOfDeterminant = 0.005;
  const Structure& structure = problem.structure;
  for (int k = 0; k < structure.component_count; ++k) {
    if (!Correlations::are_free(structure, k)) continue;
    const double before = Correlations(structure, k, problem.point()).determinant();
    if (Correlations(structure, k, problem.trial()).determinant() < kKeptOfDeterminant * before) return false;
  }
  return true;
}

/// Marks the components whose determinant has fallen with the barrier, and so is bound for 0.
BELLFIT_OUTLINED void mark_low_rank(const Problem& problem) {
  constexpr double kFall = 0.2;  // since the last barrier, whose determinant is the component's mark
  for (int k = 0; k < problem.structure.component_count; ++k) {
    if (!Correlations::are_free(problem.structure, k)) continue;
    const Correlations matrix(problem.structure, k, problem.point());
    if (matrix.determinant() < kFall * problem.component_marks()[k] || matrix.is_degenerate())
      problem.progress.low_rank |= 1U << k;
  }
}

/// Lowers the barrier after a maximum under it has been reached. False if it is low enough already.
BELLFIT_OUTLINED bool lower_barrier(const Problem& problem) {
  constexpr double kLowering = 100;
  constexpr double kFarInside = 0.5;  // With such determinants, the barrier can go at once.
  Progress& progress = problem.progress;
  const bool is_search = progress.search.direction != 0;
  if (progress.barrier < 2 * (is_search ? kLastBarrierOfSearch : kLastBarrier)) return false;
  // These marks outlast the last fall, which is worth less than the EDM's goal and need not be followed.
  progress.low_rank = 0;
  mark_low_rank(problem);
  double smallest = 1;
  for (int k = 0; k < problem.structure.component_count; ++k) {
    if (!Correlations::are_free(problem.structure, k)) continue;
    const double determinant = Correlations(problem.structure, k, problem.point()).determinant();
    problem.frame.threads.once([&] { problem.component_marks()[k] = determinant; });
    smallest = math::min(smallest, determinant);
  }
  progress.barrier = smallest > kFarInside && !is_search ? kLastBarrier : progress.barrier / kLowering;
  return true;
}

/// The strongest that the trial's correlations of two columns with any third one imply.
BELLFIT_HD inline double implied_correlation(const Problem& problem, const model::Parameter& parameter) {
  const int columns = problem.structure.columns;
  const Vector rho = problem.trial() + Correlations::first(problem.structure, parameter.component);
  double implied = 0;
  for (int c = 0; c < columns; ++c) {
    if (c == parameter.column || c == parameter.other_column) continue;
    const double product = rho[math::pair_index(parameter.column, c, columns)] *
                           rho[math::pair_index(parameter.other_column, c, columns)];
    if (std::abs(product) > std::abs(implied)) implied = product;
  }
  return implied;
}

/// Moves a starting point's free correlations until each matrix is positive definite: towards 0, or where
/// fixed ones forbid that, towards what those imply.
BELLFIT_OUTLINED void repair_correlations(const Problem& problem) {
  const Structure& structure = problem.structure;
  const auto is_valid = [&] {
    for (int k = 0; k < structure.component_count; ++k) {
      if (Correlations::are_free(structure, k) &&
          Correlations(structure, k, problem.trial()).determinant() == 0)
        return false;
    }
    return true;
  };
  // The share of the way that one attempt goes starts small, and grows.
  constexpr double kFirstPull = 1e-4;
  constexpr double kGrowthOfPull = 4;
  constexpr double kMostPull = 0.5;
  constexpr int kAttemptsPerGoal = 12;
  double pull = kFirstPull;
  for (int attempt = 0; attempt < 2 * kAttemptsPerGoal && !is_valid();
       ++attempt, pull = math::min(kGrowthOfPull * pull, kMostPull)) {
    problem.each_variable([&](int j) {
      const model::Parameter& parameter = problem.parameter_of(j);
      double& value = problem.target()[j] = problem.trial()[structure.variables[j].parameter];
      if (parameter.role != Role::kCorrelation || problem.is_held(j)) return;
      const double goal = attempt < kAttemptsPerGoal ? 0 : implied_correlation(problem, parameter);
      value = problem.within_limits(j, value + pull * (goal - value));
    });
    problem.each_variable([&](int j) { problem.try_value(j, problem.target()[j]); });
    problem.apply_formulas();
  }
}

}  // namespace bellfit::covariance
