#pragma once

// The work on the sets of a model of formulas; see model/formulas/density_programs.hpp.

#include "engine/ops/passes.hpp"
#include "model/formulas/factor_table.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

class GeneratedPasses;

struct FormulaPass : Pass {
  static constexpr bool kRunsTapes = true;
  model::Kinks kinks;
  /// Tables take so much memory that a pass may have to work on a part of the problems at a time.
  Range part{0, problems.count};
  std::int64_t most_bins = 0;
  double* tables = nullptr;
  std::int64_t table_size = 0;  ///< of all of one problem's
  /// The scratch memory of each slice, at the end of those, if only the rare bin that no table serves needs
  /// it.
  int spare_size = 0;

  BELLFIT_INLINE const model::PassProgram& program(const model::Layout& layout) const {
    const model::DensityPrograms& programs = model::densities_of(layout);
    return memberships.probabilities != nullptr ? programs.memberships
                                                : programs.passes[static_cast<int>(order)];
  }
  BELLFIT_HD model::FormulaInputs inputs(std::int64_t problem) const {
    model::FormulaInputs own;
    own.parameters = parameters(problem);
    own.constants = constants(problem);
    own.facts = groups.frame(problems.group(problem)).facts();
    return own;
  }
  /// Calls `function(factor, its table)` for each factor that has one.
  template <class Function>
  BELLFIT_ON_LANES void each_table(std::int64_t problem, const Function& function) const {
    const model::Layout& layout = *groups.layout;
    const model::DensityPrograms& programs = model::densities_of(layout);
    double* memory = tables + (problem - part.first) * table_size;
    for (int f = 0; f < programs.factor_count && programs.has_tables; ++f) {
      const model::FactorPrograms& factor = layout[programs.factors][f];
      if (!factor.has_table()) continue;
      function(factor, model::FactorTable(layout, factor, {order, most_bins}, parameters(problem), memory));
      memory += model::FactorTable::size(factor, {order, most_bins});
    }
  }
  /// As Columns::shift, for the column of an input.
  BELLFIT_INLINE std::int64_t shift(int number, std::int64_t start) const {
    return number < model::input::kCovariate + model::bins::variance(groups.layout->columns)
               ? events.shift(start)
               : 0;
  }
};

/// Completes the sets' constants, or finds that they are no model.
void complete_formula_sets(Context& context, const FormulaPass& pass, GeneratedPasses& generated);
/// See FormulaPass::spare_size.
int spare_scratch(const model::Layout& layout, Order order);
/// As `sum_tiles`.
void sum_formula_tiles(Context& context, const FormulaPass& pass, const TilePlan& plan, const Sums& sums,
                       const std::int64_t* wanted);

}  // namespace bellfit::engine::BELLFIT_SYSTEM
