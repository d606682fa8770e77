#pragma once

#include "model/component_order.hpp"
#include "optimise/problem.hpp"

namespace bellfit::optimise {

BELLFIT_HD inline model::ComponentOrder order_of(const Problem& problem) {
  constexpr double kLeastWidth = 0.01;  // of the measurement errors
  return {problem.frame.layout, problem.point(),
          [&](int c) { return kLeastWidth * problem.frame.typical_error(c); }};
}

/// A finished fit as it is reported. It takes one thread, and the covariance in the Hessian's place. It puts
/// the components that no option tells apart in order, in the problem itself, and only then computes the
/// derived quantities.
///
/// `p` is a parameter or a derived quantity.
class Report {
 public:
  BELLFIT_HD explicit Report(const Problem& problem)
      : problem_(problem), structure_(problem.structure), map_(problem.map()) {
    const model::ComponentOrder order = order_of(problem);
    if (!order.is_unchanged()) put_in_order(order);
    if (problem.frame.layout.has_program()) run_formulas();
  }

  /// A formula is NaN if it needs a value that is meaningless.
  BELLFIT_HD double value(int p) const {
    constexpr double kNearlyOne = 0.999;
    if (const int f = formula_of(p); f != kNone) {
      const double value = p < structure_.parameter_count ? problem_.trial()[p] : map_.value(f);
      return std::isnan(value) ? value
                               : math::clamp(value, map_.output(f).limits.lo, map_.output(f).limits.hi);
    }
    // Two columns of lower rank have a correlation of exactly 1, which the barrier only approaches.
    const double value = problem_.point()[p];
    return is_low_rank(p) && structure_.columns == 2 && std::abs(value) > kNearlyOne
               ? std::copysign(1.0, value)
               : value;
  }

  /// Whether it is a variable's, and a bound has left it without effect.
  BELLFIT_HD bool is_meaningless(int p) const {
    const int j = p < structure_.parameter_count ? structure_.parameters[p].variable : kNone;
    return j != kNone && problem_.resting_freedom()[j] == kDormant;
  }

  /// NaN if it has none.
  BELLFIT_HD double error(int p) const {
    const int f = formula_of(p);
    if (f == kNone) return std::sqrt(covariance(p, p));
    const Interval limits = map_.output(f).limits;
    const double variance =
        problem_.progress.has_errors && value(p) > limits.lo && value(p) < limits.hi ? propagated(p, p) : 0;
    return variance > 0 && !is_stationary(p, std::sqrt(variance)) ? std::sqrt(variance) : math::kNaN;
  }

  /// Of two parameters that are no formulas. NaN unless both have errors.
  BELLFIT_HD double covariance(int p, int q) const {
    if (!has_error(p) || !has_error(q)) return math::kNaN;
    return problem_.hessian()(structure_.parameters[p].variable, structure_.parameters[q].variable);
  }

 private:
  BELLFIT_HD int formula_of(int p) const { return problem_.frame.layout.formula_of(p); }

  BELLFIT_HD bool is_low_rank(int p) const {
    const model::Parameter& parameter = structure_.parameters[p];
    return parameter.role == Role::kCorrelation && parameter.variable != kNone &&
           (problem_.progress.low_rank >> parameter.component & 1U) != 0;
  }

  BELLFIT_HD bool has_error(int p) const {
    const int j = structure_.parameters[p].variable;
    return problem_.progress.has_errors && j != kNone && !is_low_rank(p) && problem_.hessian()(j, j) > 0;
  }

  /// Whether a formula bends far more within its variables' errors than it slopes, as a square does near 0.
  /// Its linear error would then pass for a precise measurement.
  BELLFIT_HD bool is_stationary(int p, double linear_error) const {
    constexpr double kDominant = 10;
    double bend = 0;
    for (int a = 0; a < problem_.variables; ++a) {
      for (int b = 0; b < problem_.variables; ++b)
        bend += problem_.hessian()(a, b) != 0 ? map_.curvature(p, a, b) * problem_.hessian()(a, b) / 2 : 0;
    }
    return std::abs(bend) > kDominant * linear_error;
  }

  /// Calls `function(variable, slope)` for each variable with an error that moves it.
  template <class Function>
  BELLFIT_HD void each_cause_of(int p, const Function& function) const {
    if (formula_of(p) == kNone) return function(structure_.parameters[p].variable, 1.0);
    for (int j = 0; j < problem_.variables; ++j) {
      const double slope = problem_.hessian()(j, j) != 0 ? map_.slope(p, j) : 0;
      if (slope != 0) function(j, slope);
    }
  }

  /// The covariance, from the map's last run. Neither may be fixed.
  BELLFIT_OUTLINED double propagated(int p, int q) const {
    constexpr double kRounding = 1e-14;
    double sum = 0;
    double size = 0;
    each_cause_of(p, [&](int a, double first) {
      each_cause_of(q, [&](int b, double second) {
        sum += first * problem_.hessian()(a, b) * second;
        size += std::abs(first * problem_.hessian()(a, b) * second);
      });
    });
    return std::abs(sum) < kRounding * size ? 0 : sum;
  }

  /// A variable may trade places with a formula: a nested sum's last share.
  BELLFIT_OUTLINED void put_in_order(const model::ComponentOrder& order) const {
    const Problem& problem = problem_;
    Progress& progress = problem.progress;
    const auto source = [&](int j) { return order.source(problem.place_of(j)); };
    if (structure_.formulas() > 0) problem.differentiate_formulas(problem.point(), /*with_derived=*/false);
    for (int a = 0; a < problem.variables; ++a) {
      const int own = structure_.parameters[source(a)].variable;
      problem.freedom()[a] = problem.resting_freedom()[own != kNone ? own : a];
      for (int b = 0; b < problem.variables; ++b) problem.factor()(a, b) = propagated(source(a), source(b));
    }
    const Reason reason = progress.reason;
    for (int p = 0; p < structure_.parameter_count; ++p) {
      problem.trial()[p] = problem.point()[order.source(p)];
      if (order.source(p) == reason.parameter) progress.reason.parameter = static_cast<std::int16_t>(p);
    }
    const unsigned low_rank = progress.low_rank;
    progress.low_rank = 0;
    for (int k = 0; k < structure_.component_count; ++k)
      progress.low_rank |= (low_rank >> order.source_component(k) & 1U) << k;
    problem.copy_parameters(problem.trial(), problem.point());
    math::copy({}, problem.freedom(), problem.variables, problem.resting_freedom());
    math::copy({}, problem.factor().entries, math::square(problem.variables), problem.hessian().entries);
  }

  /// Leaves the formulas in the trial as `eval` would compute them from the reported values.
  BELLFIT_OUTLINED void run_formulas() const {
    const Vector set = problem_.trial();
    for (int p = 0; p < structure_.parameter_count; ++p) {
      set[p] = formula_of(p) != kNone ? 0 : is_meaningless(p) ? math::kNaN : value(p);
    }
    map_.apply(set);
    model::settle_vanished_amplitudes(structure_, set);
    problem_.differentiate_formulas(set, /*with_derived=*/true);
  }

  const Problem& problem_;
  const Structure& structure_;
  model::ParameterMap map_;
};

}  // namespace bellfit::optimise
