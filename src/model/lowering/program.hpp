#pragma once

#include "expression/graph.hpp"
#include "model/table_writer.hpp"

namespace bellfit::model {

/// Differentiates the formulas twice by the layout's variables, and writes them as a tape. `nodes` has one
/// for each output, and their inputs are the variables' own parameters.
Program write_program(const Layout& layout, expression::Graph& graph, std::span<const expression::Node> nodes,
                      std::vector<FormulaOutput> outputs, TableWriter& tables);

}  // namespace bellfit::model
