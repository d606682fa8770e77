#pragma once

// The programs of a model of formulas, with memory of their own, for host code.

#include <memory>
#include <span>
#include <vector>

#include "model/formulas/factor_table.hpp"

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

/// The values of a factor with a template, in the range of the inputs' box.
class HostTable {
 public:
  HostTable(const Layout& layout, const FactorPrograms& factor, FormulaInputs inputs)
      : range_(inputs.box[factor.columns[0]]),
        memory_(FactorTable::size(factor, {})),
        table_(layout, factor, {}, inputs.parameters, memory_.data()) {
    std::vector<double> scratch(FactorTable::scratch_size(factor, Order::kValue));
    fault_ = table_.make(inputs, {}, scratch.data());
  }

  const FactorTable& table() const { return table_; }
  Fault::Kind fault() const { return fault_; }
  /// NaN after a fault.
  double log_mass() const {
    return fault_ != Fault::kUnknown
               ? math::kNaN
               : table_.level() + std::log(std::max(table_.mass_in_region(range_, 0)[0], 0.0));
  }

 private:
  Interval range_;
  std::vector<double> memory_;
  FactorTable table_;
  Fault::Kind fault_;
};

}  // namespace bellfit::model
