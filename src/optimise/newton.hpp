#pragma once

// The damped Newton step under the bounds and under the fractions' fixed sum.

#include "optimise/charts.hpp"
#include "optimise/valley.hpp"

namespace bellfit::optimise {

/// The largest moving fraction, which takes up the others' changes and so leaves the system; or kNone.
BELLFIT_HD inline int choose_pivot(const Problem& problem, math::Fields<int> freedom) {
  int pivot = kNone;
  for (int j = 0; j < problem.variables; ++j) {
    if (freedom[j] != kMoving || fraction_copies(problem.layout, j) == 0) continue;
    const bool is_better = pivot == kNone || (problem.is_on_bound(j) == problem.is_on_bound(pivot)
                                                  ? problem.value(j) > problem.value(pivot)
                                                  : !problem.is_on_bound(j));
    if (is_better) pivot = j;
  }
  return pivot;
}

/// How much the pivot falls when variable j rises by 1.
BELLFIT_HD inline double pivot_share(const Problem& problem, int j, int pivot) {
  const double copies = pivot == kNone ? 0 : fraction_copies(problem.layout, j);
  return copies == 0 ? 0 : copies / fraction_copies(problem.layout, pivot);
}

BELLFIT_HD inline double slope_along(const Problem& problem, int j, int pivot) {
  return problem.gradient[j] -
         (pivot == kNone ? 0 : pivot_share(problem, j, pivot) * problem.gradient[pivot]);
}

/// Pins the held variable, and those that the gradient presses against a bound.
BELLFIT_HD inline void pin_resting_variables(const Problem& problem) {
  if (problem.progress.held != kNone) problem.resting_freedom[problem.progress.held] = kPinned;
  const int pivot = choose_pivot(problem, problem.resting_freedom);
  for (int j = 0; j < problem.variables; ++j) {
    if (problem.resting_freedom[j] != kMoving || j == pivot || !problem.is_on_bound(j)) continue;
    if (problem.parameter_of(j).role == Role::kWidth && problem.value(j) == 0 && problem.gradient[j] == 0 &&
        problem.hessian(j, j) < 0) {
      // Without a correlation log L is even in sigma, so its slope at 0 vanishes even where it rises. Lend it
      // one.
      problem.gradient[j] = -0.3 * problem.hessian(j, j) * problem.scale[j];
    }
    const double inwards = problem.value(j) <= problem.layout.variables[j].lo ? 1 : -1;
    if (inwards * slope_along(problem, j, pivot) <= 0) problem.resting_freedom[j] = kPinned;
  }
}

/// The damped Hessian of the variables whose `freedom` is kMoving, without the pivot, as L D L^T.
class NewtonSystem {
 public:
  BELLFIT_HD NewtonSystem(const Problem& problem, double damping)
      : problem_(problem), damping_(damping), pivot_(choose_pivot(problem, problem.freedom)) {
    for (int j = 0; j < problem.variables; ++j) {
      if (problem.freedom[j] == kMoving && j != pivot_) problem.order[size_++] = j;
      problem.pivot_shares[j] = pivot_share(problem, j, pivot_);
    }
  }

  /// False unless the matrix is positive definite, by a margin that does not depend on the columns' units:
  /// each pivot must stand out of its row's rounding, and must mean an error of less than 1e5 scales.
  BELLFIT_OUTLINED bool factorise() const {
    const Matrix factor = problem_.factor;
    double least = math::kInfinity;
    for (int row = 0; row < size_; ++row) {
      const int j = problem_.order[row];
      const double diagonal = reduced(j, j);
      double pivot = diagonal;
      for (int column = 0; column < row; ++column) {
        double rest = reduced(j, problem_.order[column]);
        for (int k = 0; k < column; ++k) rest -= factor(k, row) * factor(column, k);
        factor(column, row) = rest;  // L D, kept above the diagonal
        factor(row, column) = rest * factor(column, column);
        pivot -= rest * factor(row, column);
      }
      if (!(pivot > 1e-12 * std::abs(diagonal) + 1e-10 * problem_.unit / math::square(problem_.scale[j])))
        return false;
      factor(row, row) = 1 / pivot;
      least = math::min(least, pivot * math::square(problem_.scale[j]));
    }
    problem_.progress.least_information = least;
    return true;
  }

  /// Replaces a force on each variable by the move that it causes, which is 0 for those that do not move.
  BELLFIT_OUTLINED void solve(Vector by_variable) const {
    const auto entry = [&](int row) -> double& { return by_variable[problem_.order[row]]; };
    for (int row = 0; row < size_; ++row) {
      double rest = entry(row) - (pivot_ == kNone ? 0 : share(problem_.order[row]) * by_variable[pivot_]);
      for (int k = 0; k < row; ++k) rest -= problem_.factor(row, k) * entry(k);
      entry(row) = rest;
    }
    double pivot_move = 0;
    for (int row = size_ - 1; row >= 0; --row) {
      double rest = entry(row) * problem_.factor(row, row);
      for (int k = row + 1; k < size_; ++k) rest -= problem_.factor(k, row) * entry(k);
      entry(row) = rest;
      pivot_move -= share(problem_.order[row]) * rest;
    }
    for (int j = 0; j < problem_.variables; ++j) {
      if (problem_.freedom[j] != kMoving) by_variable[j] = 0;
    }
    if (pivot_ != kNone) by_variable[pivot_] = pivot_move;
  }

  /// Sets `target` to the move from `step` to the damped quadratic model's maximum.
  BELLFIT_HD void aim(bool from_zero) const {
    for (int i = 0; i < problem_.variables; ++i) {
      double force = problem_.gradient[i];
      for (int j = 0; j < problem_.variables && !from_zero; ++j) {
        if (problem_.step[j] != 0) force -= damped(i, j) * problem_.step[j];
      }
      problem_.target[i] = force;
    }
    solve(problem_.target);
  }

 private:
  BELLFIT_HD double share(int j) const { return problem_.pivot_shares[j]; }
  BELLFIT_HD double damped(int i, int j) const {
    return problem_.hessian(i, j) + (i == j ? damping_ * problem_.metric[i] : 0);
  }
  BELLFIT_HD double reduced(int i, int j) const {
    if (share(i) == 0 && share(j) == 0) return damped(i, j);
    return damped(i, j) - share(i) * damped(pivot_, j) -
           share(j) * (damped(i, pivot_) - share(i) * damped(pivot_, pivot_));
  }

  const Problem& problem_;
  double damping_;
  int pivot_;
  int size_ = 0;
};

/// Moves `step` by `target` as far as the bounds allow, and pins the variable that stopped it, if one did.
BELLFIT_HD inline bool advance_to_bound(const Problem& problem) {
  double share = 1;
  int blocker = kNone;
  const auto bound = [&](int j) {
    return problem.target[j] > 0 ? problem.highest_step[j] : problem.lowest_step[j];
  };
  for (int j = 0; j < problem.variables; ++j) {
    if (problem.target[j] == 0) continue;
    const double room = math::max((bound(j) - problem.step[j]) / problem.target[j], 0.0);
    if (room < share) {
      share = room;
      blocker = j;
    }
  }
  for (int j = 0; j < problem.variables; ++j) problem.step[j] += share * problem.target[j];
  if (blocker == kNone) return false;
  problem.step[blocker] = bound(blocker);
  problem.freedom[blocker] = kPinned;
  return true;
}

/// Plans `step`: towards the model's maximum, and again from each bound that it meets. With no damping, this
/// also finds the EDM. False if the damped Hessian is not definite.
BELLFIT_OUTLINED bool plan_step(const Problem& problem, double damping) {
  for (int j = 0; j < problem.variables; ++j) {
    problem.freedom[j] = problem.resting_freedom[j];
    problem.step[j] = 0;
  }
  for (bool first = true, blocked = true; blocked; first = false) {
    const NewtonSystem system(problem, damping);
    if (!system.factorise()) return false;
    system.aim(first);
    if (first && damping == 0) {
      problem.progress.edm = 0;
      for (int j = 0; j < problem.variables; ++j) {
        if (problem.target[j] != 0) problem.progress.edm += problem.gradient[j] * problem.target[j] / 2;
      }
    }
    blocked = advance_to_bound(problem);
  }
  double size = 0;
  for (int j = 0; j < problem.variables; ++j)
    size = math::max(size, std::abs(problem.step[j]) / problem.scale[j]);
  problem.progress.step_size = size;
  return true;
}

/// Sets the trial to the planned step, shortened if correlations need it, and predicts its gain.
BELLFIT_OUTLINED void take_step(const Problem& problem) {
  double share = 1;
  for (int attempt = 0; attempt < 60; ++attempt, share *= 0.7) {
    for (int j = 0; j < problem.variables; ++j) problem.target[j] = value_after(problem, j, share);
    problem.set_trial();
    if (problem.layout.columns < 3) break;
    follow_valleys(problem, share);
    if (keeps_correlations_valid(problem)) break;
  }
  balance_fractions(problem);
  double gain = 0;
  for (int i = 0; i < problem.variables; ++i) {
    if (problem.step[i] == 0) continue;
    double slope = problem.gradient[i];
    for (int j = 0; j < problem.variables; ++j) {
      if (problem.step[j] != 0) slope -= problem.hessian(i, j) * share * problem.step[j] / 2;
    }
    gain += slope * share * problem.step[i];
  }
  problem.progress.predicted = gain;
  problem.progress.step_size *= share;
}

}  // namespace bellfit::optimise
