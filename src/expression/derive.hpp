#pragma once

#include "expression/graph.hpp"

namespace bellfit::expression {

/// The derivative of each root by one input. One sweep visits each node once and adds a few, so the graph
/// grows in proportion to the expression. At a kink or a step it is the derivative of the side that is taken.
std::vector<Node> derive(Graph& graph, std::span<const Node> roots, int input);

}  // namespace bellfit::expression
