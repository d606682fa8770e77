#pragma once

// From the maximisations of a group to its result: the best start and its covariance.

#include "optimise/newton.hpp"

namespace bellfit::optimise {

BELLFIT_HD inline bool is_maximum(Status status) {
  return status == Status::kOk || status == Status::kAtLimit;
}

/// What the starts of a group are ranked by. A collapse can have any log L, and so comes last. Another
/// failure wins only where it is so much better that the best proper maximum would be a misleading answer.
BELLFIT_HD inline double merit_of(const Progress& progress, double unit) {
  constexpr double kMeritOfCollapse = -1e300;
  constexpr double kHandicapOfBound =
      1e-5;  // A few times the EDM's goal: it decides only between equal maxima.
  constexpr double kHandicapOfFailure = 5;
  if (!std::isfinite(progress.log_likelihood)) return -math::kInfinity;
  if (progress.has_collapsed()) return kMeritOfCollapse;
  const double handicap = progress.status == Status::kOk ? 0
                          : is_maximum(progress.status)  ? kHandicapOfBound
                                                         : kHandicapOfFailure;
  return progress.log_likelihood - (handicap + progress.handicap) * unit;
}

/// A wall still gives a little, which would pass for a tiny error of what it holds. This takes the covariance
/// C to its limit for a rigid one, C - C n n^T C / (n^T C n), where n is the formula's gradient.
BELLFIT_OUTLINED void make_walls_rigid(const Problem& problem) {
  constexpr double kLeastLeft = 1e-4;  // of a variance; with less, only the wall gave it
  const model::ParameterMap map = problem.map();
  const Matrix covariance = problem.hessian();
  const Vector response = problem.target();  // C n
  const Vector is_rigid = problem.step();
  problem.differentiate_formulas(problem.point(), /*with_derived=*/false);
  for (int f = 0; f < problem.structure.formulas(); ++f) {
    if (excess_of(problem, map.output(f), problem.point()) == 0) continue;
    const auto along_gradient = [&](const auto& entries) {
      double sum = 0;
      for (int j = 0; j < problem.variables; ++j)
        sum += entries[j] != 0 ? entries[j] * map.slope(map.output(f).parameter, j) : 0;
      return sum;
    };
    problem.each_variable([&](int j) { response[j] = along_gradient(covariance.column(j)); });
    const double variance = along_gradient(response);
    // A second wall in the same place finds nothing left but rounding.
    if (!(variance > kLeastLeft *
                         math::square(problem.progress.wall_width * rough_error(problem, map.output(f))) /
                         problem.unit))
      continue;
    problem.each_variable([&](int j) {
      is_rigid[j] = math::square(response[j]) / variance > (1 - kLeastLeft) * covariance(j, j) ? 1 : 0;
    });
    problem.each_variable([&](int j) {
      for (int i = 0; i < problem.variables; ++i)
        covariance(i, j) =
            is_rigid[i] + is_rigid[j] > 0 ? 0 : covariance(i, j) - response[i] * response[j] / variance;
    });
  }
}

/// Replaces `hessian` by the covariance of the variables. Those on a bound or dormant have none.
BELLFIT_OUTLINED void invert_hessian(const Problem& problem) {
  problem.each_variable(
      [&](int j) { problem.freedom()[j] = problem.is_on_bound(j) ? kPinned : problem.resting_freedom()[j]; });
  const NewtonSystem system(problem, 0);
  problem.progress.has_errors = problem.progress.has_errors && system.factorise();
  if (!problem.progress.has_errors) return;
  problem.each_variable([&](int j) {
    const math::Line column = problem.hessian().column(j);
    for (int i = 0; i < problem.variables; ++i) column[i] = i == j ? 1 : 0;
    system.solve(ProblemThreads(), column);
  });
  if (parameter_on_wall(problem) != kNone) make_walls_rigid(problem);
}

/// Sets `factor` to S + P by the variables; see `apply_sandwich`. A lead's includes what its companions'
/// scores do to the common variables.
BELLFIT_OUTLINED void pull_back_score_products(const Problem& problem) {
  const Structure& structure = problem.structure;
  const Matrix scratch = problem.evaluation().hessian;
  problem.frame.threads.each(structure.constraint_count, [&](int i) {
    const int p = problem.frame.layout.constraints[i].parameter;
    scratch(p, p) += 1 / math::square(problem.frame.constraint_deviation(i));
  });
  if (structure.formulas() > 0) problem.differentiate_formulas(problem.point(), /*with_derived=*/false);
  pull_back(problem, scratch, 1, problem.factor(),
            [&](int a, int b) { return problem.map().transformed_entry(scratch, a, b); });
  if (!problem.leads()) return;
  const Profile companions = problem.companions();
  const Layout& layout = problem.frame.layout;
  problem.frame.threads.each(companions.common, [&](int a) {
    for (int b = 0; b < companions.common; ++b)
      problem.factor()(layout.common_variable(b), layout.common_variable(a)) +=
          companions.score_products(b, a);
  });
}

/// Replaces the covariance C by C (S + P) C. S, the sum of w^2 s s^T by the parameters, is in the
/// evaluation's Hessian, and P is the constraints' Hessian.
BELLFIT_OUTLINED void apply_sandwich(const Problem& problem) {
  const Matrix scratch = problem.evaluation().hessian;
  pull_back_score_products(problem);
  const auto multiply = [&](Matrix a, Matrix b, Matrix product) {
    problem.each_variable([&](int j) {
      for (int i = 0; i < problem.variables; ++i) {
        double sum = 0;
        for (int k = 0; k < problem.variables; ++k) sum += a(i, k) * b(k, j);
        product(i, j) = sum;
      }
    });
  };
  multiply(problem.hessian(), problem.factor(), scratch);
  multiply(scratch, problem.hessian(), problem.factor());
  math::copy(problem.frame.threads, problem.factor().entries, math::square(problem.variables),
             problem.hessian().entries);
}

}  // namespace bellfit::optimise
