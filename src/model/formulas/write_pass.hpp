#pragma once

// The rule for sums, from the components' densities to each event's terms. chain_rule.hpp derives it.

#include "model/formulas/program_writer.hpp"

namespace bellfit::model {

struct ComponentDensity {
  Density density;  ///< normalised; its exponent is NaN for an event whose covariates make it no model
  Symbol amplitude;
  Symbol is_absent;            ///< see model::is_absent
  std::vector<int> variables;  ///< the parameters of its shape that are not fixed
};

class SumRule {
 public:
  SumRule(const Layout& layout, std::span<const ComponentDensity> components);

  /// These give a pass's results for each event, and the pairs of them to sum.
  Symbols terms(Order order, std::vector<SummedPair>& pairs) const;
  Symbols memberships() const;
  /// Has the sign of the sum, and goes smoothly through 0 with it.
  Symbol lead() const;

 private:
  struct PairList;

  Symbol over_density(std::size_t k, Symbol factor, Symbol weight) const;
  Symbol bin_variance() const;
  void add_masked(Order order, PairList& list) const;

  const Layout& layout_;
  std::span<const ComponentDensity> components_;
  Symbol weight_;
  Symbol top_;        ///< the largest exponent, with its amplitude
  Symbols relative_;  ///< each component's exp(exponent - top)
  Symbol sum_;        ///< the density over exp(top)
};

}  // namespace bellfit::model
