#pragma once

// Keeping free correlations valid. With errors, the maximum is often an intrinsic covariance of lower rank: a
// curved boundary, det R = 0, that bounds on single variables cannot describe. It is approached from inside,
// by adding barrier * log det R to log L and letting the barrier fall to nothing.

#include "optimise/problem.hpp"

namespace bellfit::optimise {

/// A Gaussian's correlation matrix.
class Correlations {
 public:
  BELLFIT_HD static int count(const Layout& layout) { return math::triangle(layout.columns - 1); }
  BELLFIT_HD static int first(const Layout& layout, int k) {
    return layout.components[k].first + 2 * layout.columns;
  }
  BELLFIT_HD static bool are_free(const Layout& layout, int k) {
    for (int pair = 0; pair < count(layout) && layout.components[k].shape == model::kGaussShape; ++pair) {
      if (layout.parameters[first(layout, k) + pair].variable != kNone) return true;
    }
    return false;
  }

  BELLFIT_HD Correlations(const Layout& layout, int k, Vector parameters) : columns_(layout.columns) {
    double rho[math::kMaxTriangle];
    for (int pair = 0; pair < count(layout); ++pair) rho[pair] = parameters[first(layout, k) + pair];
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
    const int column = most_collinear();
    return determinant_ == 0 || inverse(column, column) > 2e6;
  }

 private:
  int columns_;
  double determinant_ = 0;
  double inverse_factor_[math::kMaxTriangle];
};

BELLFIT_HD inline bool needs_barrier(const Layout& layout) {
  for (int k = 0; k < layout.component_count && layout.errors; ++k) {
    if (Correlations::are_free(layout, k)) return true;
  }
  return false;
}

/// Adds the barrier's derivatives to the trial's evaluation, and returns its value. With P the inverse of R,
/// log det R has the gradient 2 P_ab and the Hessian -2 (P_ac P_bd + P_ad P_bc).
BELLFIT_OUTLINED double add_barrier(const Problem& problem) {
  const Layout& layout = problem.layout;
  const double barrier = problem.progress.barrier * problem.unit;
  double sum = 0;
  for (int k = 0; k < layout.component_count; ++k) {
    if (!Correlations::are_free(layout, k)) continue;
    const Correlations matrix(layout, k, problem.trial);
    if (matrix.determinant() == 0) return -math::kInfinity;
    sum += barrier * std::log(matrix.determinant());
    const int first = Correlations::first(layout, k);
    for (int p = first; p < first + Correlations::count(layout); ++p) {
      const int a = layout.parameters[p].column;
      const int b = layout.parameters[p].other_column;
      problem.evaluation.gradient[p] += 2 * barrier * matrix.inverse(a, b);
      for (int q = first; q < first + Correlations::count(layout); ++q) {
        const int c = layout.parameters[q].column;
        const int d = layout.parameters[q].other_column;
        problem.evaluation.hessian(p, q) -=
            2 * barrier *
            (matrix.inverse(a, c) * matrix.inverse(b, d) + matrix.inverse(a, d) * matrix.inverse(b, c));
      }
    }
  }
  return sum;
}

/// Whether the trial keeps a fair part of the point's distance from that boundary.
BELLFIT_OUTLINED bool keeps_correlations_valid(const Problem& problem) {
  const Layout& layout = problem.layout;
  for (int k = 0; k < layout.component_count; ++k) {
    if (!Correlations::are_free(layout, k)) continue;
    const double before = Correlations(layout, k, problem.point).determinant();
    if (Correlations(layout, k, problem.trial).determinant() < 0.005 * before) return false;
  }
  return true;
}

/// Marks the components whose determinant has fallen with the barrier, and so is bound for 0.
BELLFIT_OUTLINED void mark_low_rank(const Problem& problem) {
  for (int k = 0; k < problem.layout.component_count; ++k) {
    if (!Correlations::are_free(problem.layout, k)) continue;
    const Correlations matrix(problem.layout, k, problem.point);
    if (matrix.determinant() < 0.2 * problem.last_determinant[k] || matrix.is_degenerate())
      problem.progress.low_rank |= 1U << k;
  }
}

/// Lowers the barrier after a maximum under it has been reached. False if it is low enough already.
BELLFIT_OUTLINED bool lower_barrier(const Problem& problem) {
  Progress& progress = problem.progress;
  const bool is_search = progress.search.direction != 0;
  if (progress.barrier < (is_search ? 2e-5 : 2e-9)) return false;
  // These marks outlast the last fall, which is worth less than the EDM's goal and need not be followed.
  progress.low_rank = 0;
  mark_low_rank(problem);
  double smallest = 1;
  for (int k = 0; k < problem.layout.component_count; ++k) {
    if (!Correlations::are_free(problem.layout, k)) continue;
    problem.last_determinant[k] = Correlations(problem.layout, k, problem.point).determinant();
    smallest = math::min(smallest, problem.last_determinant[k]);
  }
  progress.barrier = smallest > 0.5 && !is_search ? 1e-9 : progress.barrier / 100;
  return true;
}

/// Moves a starting point's free correlations until each matrix is positive definite: towards 0, or where
/// fixed ones forbid that, towards what those imply.
BELLFIT_OUTLINED void repair_correlations(const Problem& problem) {
  const Layout& layout = problem.layout;
  const auto is_valid = [&] {
    for (int k = 0; k < layout.component_count; ++k) {
      if (Correlations::are_free(layout, k) && Correlations(layout, k, problem.trial).determinant() == 0)
        return false;
    }
    return true;
  };
  double pull = 1e-4;
  for (int attempt = 0; attempt < 24 && !is_valid(); ++attempt, pull = math::min(4 * pull, 0.5)) {
    for (int j = 0; j < problem.variables; ++j) {
      const model::Parameter& parameter = problem.parameter_of(j);
      double& value = problem.target[j] = problem.trial[layout.variables[j].parameter];
      if (parameter.role != Role::kCorrelation || j == problem.progress.held) continue;
      const Vector rho = problem.trial + Correlations::first(layout, parameter.component);
      double implied = 0;
      for (int c = 0; c < layout.columns && attempt >= 12; ++c) {
        if (c == parameter.column || c == parameter.other_column) continue;
        const double product = rho[math::pair_index(parameter.column, c, layout.columns)] *
                               rho[math::pair_index(parameter.other_column, c, layout.columns)];
        if (std::abs(product) > std::abs(implied)) implied = product;
      }
      value = math::clamp(value + pull * (implied - value), layout.variables[j].lo, layout.variables[j].hi);
    }
    problem.set_trial();
  }
}

}  // namespace bellfit::optimise
