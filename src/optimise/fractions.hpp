#pragma once

// Fractions must sum to 1. In a step, one of them, the pivot, takes up the others' changes and so leaves the
// system of equations.

#include "optimise/problem.hpp"

namespace bellfit::optimise {

class Pivot {
 public:
  /// It is the largest fraction that is kMoving, if there is one; not on a bound, if that can be helped.
  BELLFIT_INLINE Pivot(const Problem& problem, math::Fields<int> freedom) : structure_(problem.structure) {
    double largest = 0;
    bool is_on_bound = true;
    each_fraction([&](int j) {
      const bool is_better =
          !exists() || (problem.is_on_bound(j) == is_on_bound ? problem.value(j) > largest : is_on_bound);
      if (freedom[j] != kMoving || !is_better) return;
      variable_ = j;
      largest = problem.value(j);
      is_on_bound = problem.is_on_bound(j);
      inverse_copies_ = 1 / fraction_copies(structure_, j);
    });
  }

  BELLFIT_INLINE bool exists() const { return variable_ != kNone; }
  BELLFIT_INLINE bool is(int variable) const { return variable == variable_; }
  /// How much the pivot falls when this variable rises by 1.
  BELLFIT_INLINE double share(int variable) const {
    const double copies = fraction_copies(structure_, variable);
    return copies == 0 ? 0 : copies * inverse_copies_;
  }
  /// The pivot's entry, or 0. For a known structure this looks at all fractions', since registers cannot be
  /// indexed.
  template <class Entries>
  BELLFIT_INLINE double entry_of(const Entries& by_variable) const {
    if (!math::kInlinesAll) return exists() ? by_variable[variable_] : 0;
    double found = 0;
    each_fraction([&](int j) {
      const double entry = by_variable[j];
      found = is(j) ? entry : found;
    });
    return found;
  }
  /// A variable's entry of a gradient, once the pivot moves with it.
  BELLFIT_INLINE double slope_along(int variable, Vector gradient) const {
    return gradient[variable] - (share(variable) == 0 ? 0 : share(variable) * entry_of(gradient));
  }

 private:
  template <class Function>
  BELLFIT_INLINE void each_fraction(const Function& function) const {
    if (!structure_.balances_fractions) return;
    BELLFIT_UNROLL_IF_KNOWN
    for (int k = 0; k < structure_.term_count; ++k) {
      if (amplitude_variable(structure_, k) != kNone) function(amplitude_variable(structure_, k));
    }
  }

  const Structure& structure_;
  int variable_ = kNone;
  double inverse_copies_ = 0;
};

/// The free fractions inside their bounds share what the trial's sum is missing in proportion; those on a
/// bound leave it only if they must. False if nothing was missing.
BELLFIT_INLINE bool share_missing_fraction(const Problem& problem) {
  constexpr double kRounding = 5e-16;
  constexpr double kShareOfZero = 1e-50;  // of a fraction of 0 that may be negative
  constexpr double kShareOnBound = 1e-200;
  const Structure& structure = problem.structure;
  const auto fraction = [&](int k) -> double& { return problem.trial()[structure.terms[k]]; };
  double missing = 1;
  for (int k = 0; k < structure.term_count; ++k) missing -= fraction(k);
  if (std::abs(missing) < kRounding) return false;
  const auto share = [&](int k) {
    const int variable = amplitude_variable(structure, k);
    if (variable == kNone || problem.is_held(variable)) return 0.0;
    const auto [lo, hi] = problem.limits(variable);
    if (fraction(k) > lo && fraction(k) < hi) return math::max(std::abs(fraction(k)), kShareOfZero);
    return (missing > 0 ? fraction(k) < hi : fraction(k) > lo) ? kShareOnBound : 0;
  };
  double shares = 0;
  BELLFIT_UNROLL_IF_KNOWN
  for (int k = 0; k < structure.term_count; ++k) shares += share(k);
  BELLFIT_UNROLL_IF_KNOWN
  for (int k = 0; k < structure.term_count; ++k) {
    if (share(k) != 0)
      fraction(k) = problem.within_limits(amplitude_variable(structure, k),
                                          fraction(k) + missing * (share(k) / shares));
  }
  return true;
}

/// Makes the trial's fractions sum to 1.
BELLFIT_INLINE void balance_fractions(const Problem& problem) {
  if (!problem.structure.balances_fractions) return;
  problem.frame.threads.once([&] {
    for (int round = 0; round <= problem.structure.term_count && share_missing_fraction(problem);) ++round;
  });
}

/// False if the fractions that may not move leave the others no way to make 1.
BELLFIT_INLINE bool has_balanced_fractions(const Problem& problem) {
  constexpr double kRounding = 1e-12;
  double sum = 0;
  for (int k = 0; k < problem.structure.term_count; ++k) sum += problem.trial()[problem.structure.terms[k]];
  return !problem.structure.balances_fractions || !(std::abs(sum - 1) > kRounding);
}

/// Makes a whole set of a trial whose variables have been set.
BELLFIT_INLINE void complete_trial(const Problem& problem) {
  balance_fractions(problem);
  problem.apply_formulas();
}

}  // namespace bellfit::optimise
