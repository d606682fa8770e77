#pragma once

// From the maximisations of a group to its result: the best start, its covariance, and the components' order.

#include "optimise/newton.hpp"

namespace bellfit::optimise {

BELLFIT_HD inline bool is_maximum(Status status) {
  return status == Status::kOk || status == Status::kAtLimit;
}

/// What the starts of a group are ranked by. A collapse can have any log L, and so comes last. Another
/// failure wins only where it is so much better that the best proper maximum would be a misleading answer.
BELLFIT_HD inline double merit_of(const Progress& progress, double unit) {
  if (!std::isfinite(progress.log_likelihood)) return -math::kInfinity;
  if (progress.collapsed) return -1e300;
  const double handicap = progress.status == Status::kOk ? 0 : is_maximum(progress.status) ? 1e-5 : 5;
  return progress.log_likelihood - handicap * unit;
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
    system.solve({}, column);
  });
}

/// Replaces the covariance C by C (S + P) C. S, the sum of w^2 s s^T by the parameters, is in the
/// evaluation's Hessian, and P is the constraints' Hessian.
BELLFIT_OUTLINED void apply_sandwich(const Problem& problem) {
  const Structure& structure = problem.structure;
  const Matrix scratch = problem.evaluation().hessian;
  problem.frame.threads.each(structure.constraint_count, [&](int i) {
    const model::Constraint& constraint = problem.frame.layout.constraints[i];
    scratch(constraint.parameter, constraint.parameter) += 1 / math::square(constraint.deviation);
  });
  fold(problem, scratch, 1, problem.factor());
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

/// A finished fit as it is reported, with the components that no option tells apart put in order.
class Report {
 public:
  BELLFIT_HD explicit Report(const Problem& problem) : problem_(problem), structure_(problem.structure) {
    for (int k = 0; k < structure_.component_count; ++k) source_[k] = k;
    for (int k = 0; k < structure_.component_count; ++k) {
      const int kind = problem_.frame.layout.identities[k].kind;
      for (int later = k + 1; later < structure_.component_count && kind != kNone; ++later) {
        if (problem_.frame.layout.identities[later].kind == kind && rank(source_[later]) < rank(source_[k])) {
          math::swap(source_[k], source_[later]);
        }
      }
    }
  }

  BELLFIT_HD double value(int p) const {
    const double value = problem_.point()[source(p)];
    // Two columns of lower rank have a correlation of exactly 1, which the barrier only approaches.
    return is_low_rank(p) && structure_.columns == 2 && std::abs(value) > 0.999 ? std::copysign(1.0, value)
                                                                                : value;
  }
  BELLFIT_HD bool is_meaningless(int p) const {
    const int j = structure_.parameters[source(p)].variable;
    return j != kNone && problem_.resting_freedom()[j] == kDormant;
  }
  /// NaN unless both parameters have errors.
  BELLFIT_HD double covariance(int p, int q) const {
    if (!has_error(p) || !has_error(q)) return math::kNaN;
    return problem_.hessian()(structure_.parameters[source(p)].variable,
                              structure_.parameters[source(q)].variable);
  }

 private:
  BELLFIT_HD int source(int p) const {
    const int k = structure_.parameters[p].component;
    return p - structure_.components[k].first + structure_.components[source_[k]].first;
  }
  BELLFIT_HD bool is_low_rank(int p) const {
    const model::Parameter& parameter = structure_.parameters[source(p)];
    return parameter.role == Role::kCorrelation && parameter.variable != kNone &&
           (problem_.progress.low_rank >> parameter.component & 1U) != 0;
  }
  BELLFIT_HD bool has_error(int p) const {
    const int j = structure_.parameters[source(p)].variable;
    return problem_.progress.has_errors && j != kNone && !is_low_rank(p) && problem_.hessian()(j, j) > 0;
  }

  /// Labelled Gaussians come narrowest first and others by their first mean; empty ones last.
  BELLFIT_HD double rank(int k) const {
    const Component& component = structure_.components[k];
    if (problem_.point()[component.amplitude()] == 0) return math::kInfinity;
    if (!problem_.frame.layout.identities[k].labelled) return problem_.point()[component.first];
    double log_volume = 0;
    for (int c = 0; c < structure_.columns; ++c) {
      log_volume += std::log(math::max(problem_.point()[problem_.width_parameter(k, c)],
                                       0.01 * problem_.frame.typical_error(c)));
    }
    return log_volume;
  }

  const Problem& problem_;
  const Structure& structure_;
  int source_[model::kMaxComponents];
};

}  // namespace bellfit::optimise
