#pragma once

// From formulas to the tapes in a layout's tables.

#include "model/catalogue.hpp"
#include "model/formulas/density_programs.hpp"
#include "model/table_writer.hpp"

namespace bellfit::model {

ScalarProgram write_scalar_program(const Symbols& results, TableWriter& tables);
/// The `varying` inputs get the first rows, whether or not the results use them.
RowProgram write_row_program(const Symbols& results, std::span<const int> varying, TableWriter& tables);

/// The two tapes of a pass. All that no event has a part in goes to the first, after `set_results`, and
/// reaches the second as the constants from `first_register` on.
void write_pass_programs(const Symbols& set_results, const Symbols& event_results, int first_register,
                         PassProgram& pass, TableWriter& tables);

/// The derivative of factor * exp(exponent) by a parameter, as a factor on the same exponential.
Symbol factor_of_slope(const Density& density, int parameter);

}  // namespace bellfit::model
