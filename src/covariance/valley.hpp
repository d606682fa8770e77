#pragma once

// Where three or more columns are nearly collinear, log L depends steeply on s, the variance of one of them
// given the others. A straight step along a level of s leaves it at second order, which would limit steps to
// the root of s. So the step is bent to follow it.
//
// With P the inverse of the correlation matrix, c that column and v = P_c / P_cc, a change E takes s to
//
//   s + v^T E v - w^T (P - P_cc v v^T) w + O(E^3),   w = E v.
//
// The last term is given back along the gradient of s, v_a v_b, by the correlations that may move.

#include "covariance/correlations.hpp"

namespace bellfit::covariance {

class Valley {
 public:
  BELLFIT_HD Valley(const Problem& problem, int k)
      : problem_(problem),
        structure_(problem.structure),
        matrix_(structure_, k, problem.point()),
        first_(Correlations::first(structure_, k)),
        end_(first_ + Correlations::count(structure_)) {}

  /// The trial is `share` of the planned step.
  BELLFIT_OUTLINED void bend_trial(double share) {
    if (matrix_.determinant() == 0 || !find_direction()) return;
    double norm = 0;
    double steepest = 0;
    double longest = 0;
    for (int p = first_; p < end_; ++p) {
      norm += 2 * math::square(slope(p));
      steepest = math::max(steepest, std::abs(slope(p)));
      longest = math::max(longest, std::abs(change(p)));
    }
    const double length = loss(share) / norm;
    if (!(std::abs(length) * steepest < longest / 2)) return;
    for (int p = first_; p < end_; ++p) {
      if (slope(p) == 0) continue;
      problem_.trial()[p] =
          problem_.within_limits(structure_.parameters[p].variable, problem_.trial()[p] + length * slope(p));
    }
  }

 private:
  /// False if no column is near the others' span.
  BELLFIT_HD bool find_direction() {
    const int column = matrix_.most_collinear();
    precision_ = matrix_.inverse(column, column);
    for (int c = 0; c < structure_.columns; ++c) direction_[c] = matrix_.inverse(c, column) / precision_;
    constexpr double kLeastInflation = 50;
    return precision_ > kLeastInflation;
  }

  BELLFIT_HD double change(int p) const { return problem_.trial()[p] - problem_.point()[p]; }

  BELLFIT_HD double slope(int p) const {
    const model::Parameter& parameter = structure_.parameters[p];
    const int j = parameter.variable;
    const bool may_move =
        j != kNone && problem_.freedom()[j] == optimise::kMoving && structure_.variables[j].copies == 1;
    return may_move ? direction_[parameter.column] * direction_[parameter.other_column] : 0;
  }

  /// With what the charts' own curvature takes from s.
  BELLFIT_HD double loss(double share) const {
    double sum = 0;
    double w[kMaxColumns] = {};
    for (int p = first_; p < end_; ++p) {
      const model::Parameter& parameter = structure_.parameters[p];
      w[parameter.column] += change(p) * direction_[parameter.other_column];
      w[parameter.other_column] += change(p) * direction_[parameter.column];
      const double planned =
          parameter.variable == kNone ? change(p) : share * problem_.step()[parameter.variable];
      sum += 2 * direction_[parameter.column] * direction_[parameter.other_column] * (planned - change(p));
    }
    for (int a = 0; a < structure_.columns; ++a) {
      for (int b = 0; b < structure_.columns; ++b)
        sum += w[a] * (matrix_.inverse(a, b) - precision_ * direction_[a] * direction_[b]) * w[b];
    }
    return sum;
  }

  /// A copy, since a pointer kept beside arrays would force the problem into memory, even where its known
  /// structure makes this code dead.
  Problem problem_;
  const Structure& structure_;
  Correlations matrix_;
  int first_, end_;  ///< the correlations among the parameters
  double precision_ = 0;
  double direction_[kMaxColumns] = {};
};

BELLFIT_HD inline void follow_valleys(const Problem& problem, double share) {
  problem.frame.threads.each(problem.structure.component_count, [&](int k) {
    if (Correlations::are_free(problem.structure, k)) Valley(problem, k).bend_trial(share);
  });
}

}  // namespace bellfit::covariance
