#pragma once

#include "model/formulas/factor_formulas.hpp"
#include "model/formulas/program_writer.hpp"

namespace bellfit::model {

/// The integral of a factor in the part of its region that lies in the inputs' box, with its derivatives by
/// these parameters. The component's parameters begin with `first`.
Integral write_integral(const FactorFormulas& factor, std::span<const int> variables, int first,
                        TableWriter& tables);

/// The logarithm of its mass, with those derivatives, from the inputs that hold its results.
Symbol log_mass_from_results(expression::Graph& graph, std::span<const int> variables, int first_result);
int result_count_of_integral(std::span<const int> variables);

}  // namespace bellfit::model
