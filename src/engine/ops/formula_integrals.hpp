#pragma once

// The numerical integrals of one set, or of one of its events.

#include "engine/ops/formula_pass.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

enum class IntegralsOf { kSet, kEvent };

/// Whether it may be, since a table spares most.
BELLFIT_INLINE bool is_integrated(const model::Layout& layout, const model::FactorPrograms& factor,
                                  IntegralsOf owner) {
  return !factor.is_closed && factor.has_formula() &&
         (layout.is_binned() || factor.is_per_event == (owner == IntegralsOf::kEvent));
}

/// An event's begins with their results.
inline int integral_scratch(const model::Layout& layout, IntegralsOf owner, Order order) {
  const model::DensityPrograms& programs = model::densities_of(layout);
  int most = 0;
  for (const model::FactorPrograms& factor : std::span(layout[programs.factors], programs.factor_count)) {
    if (is_integrated(layout, factor, owner) || (owner == IntegralsOf::kSet && factor.has_table()))
      most = math::max(most, model::FactorTable::scratch_size(factor, order));
  }
  return most + programs.event_result_count;
}

/// A library shape fails in other ways only if its parameters are out of range.
BELLFIT_ON_LANES void note_fault(const model::FactorPrograms& factor, model::Fault::Kind kind,
                                 math::Vector constants) {
  if (kind == model::Fault::kUnknown || (!factor.is_users && kind != model::Fault::kNoIntegral)) return;
  model::lanes::once([&] {
    keep_largest(&constants[model::kFault], model::Fault{kind, factor.component}.packed());
  });
}

/// The number of the input that holds the first result of a row's integral.
BELLFIT_INLINE int first_row_result(const model::Layout& layout, const model::FactorPrograms& factor) {
  return layout.is_binned() ? factor.first_bin_result : factor.first_result;
}

/// A failed one is NaN, and its cause is noted in the constants.
BELLFIT_OUTLINED_ON_LANES void take_integral(const model::Layout& layout, const model::FactorPrograms& factor,
                                             IntegralsOf owner, Order order, model::Kinks kinks,
                                             model::FormulaInputs& inputs, double* scratch) {
  inputs.event_results = scratch;
  if (layout.is_binned()) kinks = model::Kinks::kExact;  // A bin's mass has none.
  const math::Vector results =
      owner == IntegralsOf::kSet
          ? inputs.constants + (factor.first_result - model::input::kField)
          : math::Vector(scratch) + (first_row_result(layout, factor) - model::input::kEventResult);
  model::Integrator integrator(layout, factor.integral, order, factor.is_users, inputs,
                               scratch + model::densities_of(layout).event_result_count);
  note_fault(factor, integrator.integrate(kinks, results), inputs.constants);
}

/// Makes it the inputs' event. Its group begins at `start`.
BELLFIT_ON_LANES void turn_to_event(const FormulaPass& pass, std::int64_t event, std::int64_t start,
                                    model::FormulaInputs& inputs) {
  for (int number = model::input::kErrorCovariance; number < model::input::kWeight; ++number) {
    if (const double* column = pass.column(number))
      inputs.event[number - model::input::kValue] = column[event - pass.shift(number, start)];
  }
  for (int c = 0; c < pass.groups.layout->columns && pass.groups.layout->is_binned(); ++c)
    inputs.box[c] = pass.events.bin(c, event, start);
}

/// Calls `function(factor)` for each that is integrated for its owner.
template <class Function>
BELLFIT_ON_LANES void each_integrated(const model::Layout& layout, IntegralsOf owner,
                                      const Function& function) {
  const model::DensityPrograms& programs = model::densities_of(layout);
  for (int f = 0; f < programs.factor_count; ++f) {
    if (is_integrated(layout, layout[programs.factors][f], owner)) function(layout[programs.factors][f]);
  }
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
