#pragma once

#include "model/formulas/program_writer.hpp"

namespace bellfit::model {

/// With its derivatives by these parameters. The component's parameters begin with `first`.
Integral write_integral(const Integrand& integrand, std::span<const int> variables, int first,
                        TableWriter& tables);

/// Its mass, with those derivatives, from the inputs that hold its results.
Density mass_from_results(expression::Graph& graph, std::span<const int> variables, int first_result);
int result_count_of_integral(std::span<const int> variables);

}  // namespace bellfit::model
