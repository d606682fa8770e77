#pragma once

#include "optimise/fractions.hpp"

namespace bellfit::optimise {

/// The damped Hessian of the variables whose `freedom` is kMoving, without the pivot, as L D L^T. The
/// workspace's `factor` has L D below its diagonal, 1 / D on it and L^T above, so that neighbouring threads
/// always read along a row. The other variables keep their places, with zeros.
///
/// `AnyProblem` is Problem or a SmallProblem.
template <class AnyProblem>
class NewtonSystem {
 public:
  BELLFIT_INLINE NewtonSystem(const AnyProblem& problem, double damping)
      : problem_(problem), damping_(damping), pivot_(problem, problem.freedom()) {}

  BELLFIT_INLINE const Pivot& pivot() const { return pivot_; }

  /// False unless the matrix is positive definite, by a margin that does not depend on the columns' units:
  /// each entry of D must stand out of its row's rounding, and must mean an error of less than 1e5 scales.
  BELLFIT_INLINE bool factorise() const {
    constexpr double kRounding = 1e-12;
    constexpr double kLeastInformation = 1e-10;
    const Matrix factor = problem_.factor();
    const auto threads = problem_.threads();
    assemble();
    double least = math::kInfinity;
    BELLFIT_UNROLL_ON_GPU
    for (int column = 0; column < size(); ++column) {
      const bool is_used = takes_part(column);
      const double diagonal = factor(column, column);
      threads.each(column, size(), [&](int row) {
        const double rest = remainder(row, column);
        factor(row, column) = is_used && takes_part(row) ? rest : 0;
      });
      const double scale2 = math::square(problem_.scale()[column]);
      const double rest = factor(column, column);
      if (is_used &&
          !((rest - kRounding * std::abs(diagonal)) * scale2 > kLeastInformation * problem_.unit)) {
        problem_.progress.flattest = problem_.place_of(column);
        return false;
      }
      least = is_used ? math::min(least, rest * scale2) : least;
      const double inverse = is_used ? 1 / rest : 0;
      threads.assign(column, size(), factor.row(column),
                     [&](int row) { return row == column ? inverse : factor(row, column) * inverse; });
    }
    problem_.progress.least_information = least;
    return true;
  }

  /// Replaces a force on each variable by the move that it causes, which is 0 for those that do not move.
  template <class Threads>
  BELLFIT_INLINE void solve(Threads threads, math::Line x) const {
    const Matrix factor = problem_.factor();
    if (pivot_.exists()) {
      const double pivot_force = pivots_entry(x);
      threads.each(0, size(), [&](int j) { x[j] -= pivot_.share(j) * pivot_force; });
    }
    threads.each(0, size(), [&](int j) { x[j] = takes_part(j) ? x[j] : 0; });
    BELLFIT_UNROLL_ON_GPU
    for (int k = 0; k < size(); ++k) {
      const double force = x[k];
      if (force != 0) threads.assign(k + 1, size(), x, [&](int j) { return x[j] - factor(k, j) * force; });
    }
    double pivot_move = 0;
    BELLFIT_UNROLL_ON_GPU
    for (int k = size() - 1; k >= 0; --k) {
      const double move = x[k] * factor(k, k);
      if (pivot_.exists()) pivot_move -= pivot_.share(k) * move;
      threads.assign(0, k, x, [&](int j) { return x[j] - factor(k, j) * move; });
    }
    threads.each(0, size(), [&](int j) {
      x[j] = takes_part(j) ? x[j] * factor(j, j) : pivot_.is(j) ? pivot_move : 0;
    });
  }

  /// Sets `target` to the move from `step` to the damped quadratic model's maximum.
  BELLFIT_INLINE void aim(bool from_zero) const {
    const Vector force = problem_.target();
    problem_.each_variable([&](int i) { force[i] = problem_.gradient()[i]; });
    if (!from_zero) {
      BELLFIT_UNROLL_ON_GPU
      for (int j = 0; j < size(); ++j) {
        const double step = problem_.step()[j];
        if (step != 0) problem_.each_variable([&](int i) { force[i] -= damped(j, i) * step; });
      }
    }
    solve(problem_.threads(), {force});
  }

 private:
  BELLFIT_INLINE int size() const { return problem_.variables; }
  BELLFIT_INLINE bool takes_part(int j) const { return problem_.freedom()[j] == kMoving && !pivot_.is(j); }
  BELLFIT_INLINE double damped(int i, int j) const {
    return i == j ? problem_.hessian()(i, j) + damping_ * problem_.metric()[i] : problem_.hessian()(i, j);
  }
  /// As Pivot::entry_of, for entries that may be in registers, which cannot be indexed.
  BELLFIT_INLINE double pivots_entry(math::Line entries) const {
    double sum = 0;
    BELLFIT_UNROLL_ON_GPU
    for (int j = 0; j < size(); ++j) {
      const double entry = entries[j];
      sum += pivot_.is(j) ? entry : 0;
    }
    return sum;
  }

  /// Puts the matrix on and above the diagonal of `factor`.
  BELLFIT_INLINE void assemble() const {
    const Matrix factor = problem_.factor();
    BELLFIT_UNROLL_ON_GPU
    for (int i = 0; i < size(); ++i)
      problem_.threads().assign(i, size(), factor.row(i), [&](int j) { return damped(i, j); });
    if (pivot_.exists()) substitute_pivot();
  }
  BELLFIT_INLINE void substitute_pivot() const {
    const Vector shares = problem_.pivot_shares();
    const Vector row = problem_.pivot_row();
    problem_.each_variable([&](int j) {
      shares[j] = pivot_.share(j);
      row[j] = pivot_.entry_of(problem_.hessian().column(j)) +
               (pivot_.is(j) ? damping_ * problem_.metric()[j] : 0);
    });
    const double diagonal = pivots_entry({row});
    BELLFIT_UNROLL_ON_GPU
    for (int i = 0; i < size(); ++i) {
      problem_.threads().each(i, size(), [&](int j) {
        double& entry = problem_.factor()(i, j);
        if (shares[i] != 0 || shares[j] != 0)
          entry = entry - shares[i] * row[j] - shares[j] * (row[i] - shares[i] * diagonal);
      });
    }
  }
  /// An entry of L D, from the columns before it.
  BELLFIT_INLINE double remainder(int row, int column) const {
    const Matrix factor = problem_.factor();
    double rest = factor(column, row);
    BELLFIT_UNROLL_ON_GPU
    for (int k = 0; k < column; ++k) rest -= factor(column, k) * factor(k, row);
    return rest;
  }

  const AnyProblem& problem_;
  double damping_;
  Pivot pivot_;
};

}  // namespace bellfit::optimise
