#pragma once

// The programs of a model of formulas, with memory of their own, for host code.

#include <memory>
#include <span>
#include <vector>

#include "model/formulas/integrator.hpp"

namespace bellfit::model {

/// None in a model of compiled shapes.
inline std::span<const FactorPrograms> factors_of(const Layout& layout) {
  if (!layout.has_formula_shapes()) return {};
  return {layout[densities_of(layout).factors], static_cast<std::size_t>(densities_of(layout).factor_count)};
}

inline std::vector<double> results_of(const Layout& layout, const ScalarProgram& program,
                                      const FormulaInputs& inputs) {
  std::vector<double> registers(program.register_count);
  const ScalarResults results(layout, program, math::Vector(registers.data()));
  results.compute(inputs);
  std::vector<double> values(results.size());
  for (int i = 0; i < results.size(); ++i) values[i] = results[i];
  return values;
}

class HostIntegrator : public Integrator {
 public:
  HostIntegrator(const Layout& layout, const FactorPrograms& factor, FormulaInputs& inputs,
                 bool refuses_negative = false)
      : HostIntegrator(layout, factor, inputs, refuses_negative,
                       Column(scratch_size(factor.integral, Order::kValue))) {}

  /// NaN after a fault.
  double log_mass(Kinks kinks = Kinks::kExact) {
    results_.resize(Integral::kDerivatives);
    integrate(kinks, math::Vector(results_.data()));
    return results_[Integral::kLevel] + std::log(results_[Integral::kMass]);
  }

 private:
  using Column = std::vector<double>;

  HostIntegrator(const Layout& layout, const FactorPrograms& factor, FormulaInputs& inputs,
                 bool refuses_negative, Column scratch)
      : Integrator(layout, factor.integral, Order::kValue, refuses_negative, inputs, scratch.data()),
        scratch_(std::move(scratch)) {}

  Column scratch_;
  Column results_;
};

}  // namespace bellfit::model
