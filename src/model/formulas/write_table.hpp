#pragma once

#include "model/formulas/factor_formulas.hpp"
#include "model/formulas/program_writer.hpp"

namespace bellfit::model {

/// For a factor that has no closed integral. Its table has the derivatives by these parameters. Throws
/// InputError if it needs one, and cannot have it.
TablePrograms write_table(const FactorFormulas& factor, std::span<const int> variables, bool is_binned,
                          TableWriter& tables);

}  // namespace bellfit::model
