#pragma once

// The numerical integrals of one set, or of one of its events.

#include "engine/ops/formula_pass.hpp"
#include "model/formulas/integrator.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

enum class IntegralsOf { kSet, kEvent };

BELLFIT_INLINE bool is_integrated(const model::Layout& layout, const model::FactorPrograms& factor,
                                  IntegralsOf owner) {
  return !factor.is_closed && (layout.is_binned() || factor.is_per_event == (owner == IntegralsOf::kEvent));
}

/// An event's begins with their results.
inline int integral_scratch(const model::Layout& layout, IntegralsOf owner, Order order) {
  const model::DensityPrograms& programs = model::densities_of(layout);
  int most = 0;
  for (const model::FactorPrograms& factor : std::span(layout[programs.factors], programs.factor_count)) {
    if (is_integrated(layout, factor, owner))
      most = math::max(most, model::Integrator::scratch_size(factor.integral, order));
  }
  return most + programs.event_result_count;
}

/// A failed one is NaN, and its cause is noted in the constants.
BELLFIT_OUTLINED_ON_LANES void take_integrals(const model::Layout& layout, IntegralsOf owner, Order order,
                                              model::Kinks kinks, model::FormulaInputs& inputs,
                                              double* scratch) {
  const model::DensityPrograms& programs = model::densities_of(layout);
  inputs.event_results = scratch;
  if (layout.is_binned()) kinks = model::Kinks::kExact;  // A bin's mass has none.
  for (int f = 0; f < programs.factor_count; ++f) {
    const model::FactorPrograms& factor = layout[programs.factors][f];
    if (!is_integrated(layout, factor, owner)) continue;
    const int of_row = layout.is_binned() ? factor.first_bin_result : factor.first_result;
    const math::Vector results = owner == IntegralsOf::kSet
                                     ? inputs.constants + (factor.first_result - model::input::kField)
                                     : math::Vector(scratch) + (of_row - model::input::kEventResult);
    const model::Fault::Kind kind = model::Integrator(layout, factor.integral, order, factor.is_users, inputs,
                                                      scratch + programs.event_result_count)
                                        .integrate(kinks, results);
    // A library shape fails in other ways only if its parameters are out of range.
    if (kind == model::Fault::kUnknown || (!factor.is_users && kind != model::Fault::kNoIntegral)) continue;
    model::lanes::once([&] {
      keep_largest(&inputs.constants[model::kFault], model::Fault{kind, factor.component}.packed());
    });
  }
}

/// Makes it the inputs' event, and takes its integrals.
BELLFIT_ON_LANES void turn_to_event(const FormulaPass& pass, std::int64_t event, Order order,
                                    model::FormulaInputs& inputs, double* scratch) {
  for (int number = model::input::kErrorCovariance; number < model::input::kWeight; ++number) {
    if (const double* column = pass.column(number))
      inputs.event[number - model::input::kValue] = column[event];
  }
  for (int c = 0; c < pass.groups.layout->columns && pass.groups.layout->is_binned(); ++c)
    inputs.box[c] = pass.events.bin(c, event);
  take_integrals(*pass.groups.layout, IntegralsOf::kEvent, order, pass.kinks, inputs, scratch);
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
