#pragma once

// The one map from the variables to the parameters, with its first and second derivatives. A parameter is
// fixed, a copy of a variable, or a formula of others. Ties, --covariance, nested sums and --derive all come
// down to it.

#include "expression/instruction.hpp"
#include "model/layout.hpp"

namespace bellfit::model {

/// Calls `function(parameter)` for each of a variable's parameters.
template <class Function>
BELLFIT_INLINE void each_copy(const Structure& structure, int variable, const Function& function) {
  if (structure.variables[variable].copies == 1) return function(structure.variables[variable].parameter);
  for (int p = 0; p < structure.parameter_count; ++p) {
    if (structure.parameters[p].variable == variable) function(p);
  }
}

/// A variable's weight in the sum of the fractions, which must stay 1.
BELLFIT_INLINE double fraction_copies(const Structure& structure, int variable) {
  const Variable& own = structure.variables[variable];
  return structure.balances_fractions && structure.parameters[own.parameter].role == Role::kAmplitude
             ? own.copies
             : 0;
}

/// What a derived quantity may know of the group. The tape's inputs are the parameters, and then these.
struct GroupFacts {
  static constexpr int kEventsInput = kMaxParameters;
  static constexpr int lo_input(int column) { return kEventsInput + 1 + 2 * column; }
  static constexpr int hi_input(int column) { return lo_input(column) + 1; }

  double events = math::kNaN;
  Interval extent[kMaxColumns];  ///< the window, with open ends closed at the outermost events

  BELLFIT_HD double input(int number) const {
    if (number == kEventsInput) return events;
    const int column = (number - lo_input(0)) / 2;
    return number == lo_input(column) ? extent[column].lo : extent[column].hi;
  }
};

/// Its registers hold the results of the last run.
class ParameterMap {
 public:
  /// `structure` equals the layout's. There are Program::register_count registers.
  BELLFIT_INLINE ParameterMap(const Structure& structure, const Layout& layout, math::Vector registers)
      : structure_(structure), layout_(layout), registers_(registers) {}

  /// Reads only the parameters that are no formulas. Only Program::kDerived needs the facts.
  BELLFIT_INLINE void run(Program::Stage stage, math::Vector parameters,
                          const GroupFacts* facts = nullptr) const {
    run_tape(layout_, stage, parameters, facts, registers_);
  }
  /// Sets the parameters that are formulas from the others.
  BELLFIT_INLINE void apply(math::Vector parameters) const {
    if (structure_.formulas() == 0) return;
    run(Program::kValues, parameters);
    for (int f = 0; f < structure_.formulas(); ++f)
      parameters[output(f).parameter] = registers_[output(f).place];
  }

  /// The derived quantities follow the structure's formulas.
  BELLFIT_INLINE const FormulaOutput& output(int formula) const {
    return layout_[layout_.program.outputs][formula];
  }
  BELLFIT_INLINE double value(int formula) const { return registers_[output(formula).place]; }

  /// Calls `function(parameter, slope)` for each parameter whose formula depends on the variable.
  template <class Function>
  BELLFIT_INLINE void each_slope(int variable, const Function& function) const {
    if (structure_.formulas() == 0) return;
    each_of(layout_.program.slopes, layout_.program.first_slope, variable,
            [&](const FormulaDerivative& slope) {
              if (slope.parameter < structure_.parameter_count)
                function(slope.parameter, registers_[slope.place]);
            });
  }
  /// Of a formula or a derived quantity.
  BELLFIT_HD double slope(int parameter, int variable) const {
    return find(layout_.program.slopes, layout_.program.first_slope, parameter, variable, kNone);
  }
  BELLFIT_HD double curvature(int parameter, int a, int b) const {
    return find(layout_.program.curvatures, layout_.program.first_curvature, parameter, math::max(a, b),
                math::min(a, b));
  }

  // The chain rule, from derivatives by the parameters to derivatives by the variables. A term whose factor
  // is 0 is left out, since the slope beside it may be infinite or NaN where it has no meaning.

  BELLFIT_INLINE double gradient_entry(math::Vector gradient, int variable) const {
    double sum = 0;
    each_copy(structure_, variable, [&](int p) { sum += gradient[p]; });
    each_slope(variable, [&](int p, double slope) { sum += gradient[p] != 0 ? slope * gradient[p] : 0; });
    return sum;
  }
  /// An entry of J^T M J, for the map's Jacobian J.
  BELLFIT_INLINE double transformed_entry(math::Matrix matrix, int a, int b) const {
    double sum = -0.0;
    each_copy(structure_, a, [&](int p) {
      each_copy(structure_, b, [&](int q) { sum += matrix(p, q); });
      each_slope(b, [&](int q, double slope) { sum += matrix(p, q) != 0 ? slope * matrix(p, q) : 0; });
    });
    each_slope(a, [&](int p, double slope) {
      const double row = gradient_entry(matrix.row(p), b);
      sum += row != 0 ? slope * row : 0;
    });
    return sum;
  }
  BELLFIT_INLINE double hessian_entry(math::Vector gradient, math::Matrix hessian, int a, int b) const {
    double sum = transformed_entry(hessian, a, b);
    if (structure_.formulas() == 0) return sum;
    each_of(layout_.program.curvatures, layout_.program.first_curvature, math::max(a, b),
            [&](const FormulaDerivative& own) {
              if (own.other == math::min(a, b) && own.parameter < structure_.parameter_count &&
                  gradient[own.parameter] != 0)
                sum += gradient[own.parameter] * registers_[own.place];
            });
    return sum;
  }

 private:
  BELLFIT_OUTLINED static void run_tape(const Layout& layout, Program::Stage stage, math::Vector parameters,
                                        const GroupFacts* facts, math::Vector registers) {
    const auto input = [&](int number) {
      return number < kMaxParameters ? parameters[number] : facts->input(number);
    };
    expression::run(layout[layout.program.code], layout.program.stage_ends[stage], input, registers);
  }

  template <class Function>
  BELLFIT_INLINE void each_of(Table<FormulaDerivative> list, Table<int> firsts, int variable,
                              const Function& function) const {
    const int end = layout_[firsts][variable + 1];
    for (int i = layout_[firsts][variable]; i < end; ++i) function(layout_[list][i]);
  }
  BELLFIT_HD double find(Table<FormulaDerivative> list, Table<int> firsts, int parameter, int variable,
                         int other) const {
    double found = 0;
    each_of(list, firsts, variable, [&](const FormulaDerivative& own) {
      if (own.parameter == parameter && own.other == other) found = registers_[own.place];
    });
    return found;
  }

  const Structure& structure_;
  const Layout& layout_;
  math::Vector registers_;
};

/// A map with registers of its own, for host code.
class HostMap : public ParameterMap {
 public:
  explicit HostMap(const Layout& layout)
      : HostMap(layout, std::vector<double>(layout.program.register_count)) {}
  HostMap(const HostMap&) = delete;
  HostMap& operator=(const HostMap&) = delete;

 private:
  HostMap(const Layout& layout, std::vector<double> memory)
      : ParameterMap(layout, layout, math::Vector(memory.data())), memory_(std::move(memory)) {}

  std::vector<double> memory_;
};

}  // namespace bellfit::model
