#pragma once

#include "optimise/fractions.hpp"

namespace bellfit::optimise {

/// The damped Hessian of the variables whose `freedom` is kMoving, without the pivot, as L D L^T. The
/// workspace's `factor` has L D below its diagonal, 1 / D on it and L^T above, so that neighbouring threads
/// always read along a row. The other variables keep their places, with zeros.
class NewtonSystem {
 public:
  BELLFIT_INLINE NewtonSystem(const Problem& problem, double damping)
      : problem_(problem), size_(problem.variables), damping_(damping), pivot_(problem, problem.freedom()) {
    problem.each_variable([&](int j) {
      problem.pivot_shares()[j] = pivot_.share(j);
      problem.pivot_row()[j] =
          pivot_.entry_of(problem.hessian().column(j)) + (pivot_.is(j) ? damping * problem.metric()[j] : 0);
    });
    pivot_diagonal_ = pivot_.entry_of(problem.pivot_row());
  }

  BELLFIT_INLINE const Pivot& pivot() const { return pivot_; }

  /// False unless the matrix is positive definite, by a margin that does not depend on the columns' units:
  /// each entry of D must stand out of its row's rounding, and must mean an error of less than 1e5 scales.
  BELLFIT_OUTLINED bool factorise() const {
    constexpr double kRounding = 1e-12;
    constexpr double kLeastInformation = 1e-10;
    const Matrix factor = problem_.factor();
    const ProblemThreads threads = problem_.frame.threads;
    double least = math::kInfinity;
    BELLFIT_UNROLL_IF_KNOWN
    for (int column = 0; column < size_; ++column) {
      const bool is_used = takes_part(column);
      threads.each(column, size_, [&](int row) {
        factor(row, column) = is_used && takes_part(row) ? remainder(row, column) : 0;
      });
      double inverse = 0;
      if (is_used) {
        const double scale2 = math::square(problem_.scale()[column]);
        const double rest = factor(column, column);
        if (!((rest - kRounding * std::abs(reduced(column, column))) * scale2 >
              kLeastInformation * problem_.unit)) {
          problem_.progress.flattest = problem_.place_of(column);
          return false;
        }
        least = math::min(least, rest * scale2);
        inverse = 1 / rest;
      }
      threads.assign(column, size_, factor.row(column),
                     [&](int row) { return row == column ? inverse : factor(row, column) * inverse; });
    }
    problem_.progress.least_information = least;
    return true;
  }

  /// Replaces a force on each variable by the move that it causes, which is 0 for those that do not move.
  BELLFIT_OUTLINED void solve(ProblemThreads threads, math::Line x) const {
    const Matrix factor = problem_.factor();
    const double pivot_force = pivot_.entry_of(x);
    threads.each(size_, [&](int j) { x[j] = takes_part(j) ? x[j] - share(j) * pivot_force : 0; });
    BELLFIT_UNROLL_IF_KNOWN
    for (int k = 0; k < size_; ++k) {
      const double force = x[k];
      if (force != 0) threads.assign(k + 1, size_, x, [&](int j) { return x[j] - factor(k, j) * force; });
    }
    double pivot_move = 0;
    BELLFIT_UNROLL_IF_KNOWN
    for (int k = size_ - 1; k >= 0; --k) {
      const double move = x[k] * factor(k, k);
      pivot_move -= share(k) * move;
      threads.assign(0, k, x, [&](int j) { return x[j] - factor(k, j) * move; });
    }
    threads.each(size_, [&](int j) {
      x[j] = takes_part(j) ? x[j] * factor(j, j) : pivot_.is(j) ? pivot_move : 0;
    });
  }

  /// Sets `target` to the move from `step` to the damped quadratic model's maximum.
  BELLFIT_INLINE void aim(bool from_zero) const {
    problem_.each_variable([&](int i) {
      double force = problem_.gradient()[i];
      BELLFIT_UNROLL_IF_KNOWN
      for (int j = 0; j < size_; ++j) {
        if (from_zero) break;
        if (problem_.step()[j] != 0) force -= damped(j, i) * problem_.step()[j];
      }
      problem_.target()[i] = force;
    });
    solve(problem_.frame.threads, {problem_.target()});
  }

 private:
  BELLFIT_INLINE bool takes_part(int j) const { return problem_.freedom()[j] == kMoving && !pivot_.is(j); }
  BELLFIT_INLINE double share(int j) const { return problem_.pivot_shares()[j]; }
  BELLFIT_INLINE double damped(int i, int j) const {
    return i == j ? problem_.hessian()(i, j) + damping_ * problem_.metric()[i] : problem_.hessian()(i, j);
  }
  BELLFIT_INLINE double reduced(int i, int j) const {
    if (share(i) == 0 && share(j) == 0) return damped(i, j);
    return damped(i, j) - share(i) * problem_.pivot_row()[j] -
           share(j) * (problem_.pivot_row()[i] - share(i) * pivot_diagonal_);
  }
  /// An entry of L D, from the columns before it.
  BELLFIT_INLINE double remainder(int row, int column) const {
    const Matrix factor = problem_.factor();
    double rest = reduced(column, row);
    for (int k = 0; k < column; ++k) rest -= factor(column, k) * factor(k, row);
    return rest;
  }

  const Problem& problem_;
  int size_;
  double damping_;
  Pivot pivot_;
  double pivot_diagonal_ = 0;
};

}  // namespace bellfit::optimise
