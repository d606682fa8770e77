#pragma once

// New expressions from old ones.

#include <functional>
#include <map>

#include "expression/graph.hpp"

namespace bellfit::expression {

/// The roots with some of their nodes replaced, in the same graph.
std::vector<Node> substitute(Graph& graph, std::span<const Node> roots,
                             const std::map<Node, Node>& replacements);
Symbol substitute(Symbol root, const std::map<Node, Node>& replacements);

/// Copies the roots to another graph, in the form that is quickest to compute and is not to be differentiated
/// again: Taylor series are reduced to their values, powers to products or exponentials, and quotients to
/// products with a reciprocal, which others may share.
std::vector<Node> settle(const Graph& from, std::span<const Node> roots, Graph& to);

/// Joins each kScale that only one sum uses to that sum, unless no varying input reaches it.
std::vector<Node> fuse_products(Graph& graph, std::span<const Node> roots,
                                const std::function<bool(int input)>& varies);

Symbol derivative(Symbol function, int input);
bool uses_input(Symbol expression, const std::function<bool(int input)>& is_wanted);

/// `function(argument)`, with its first two derivatives taken only once, by the argument. For a long
/// function, that is much shorter than the chain rule through each step for each variable.
Symbol as_one_function(Symbol argument, const std::function<Symbol(Symbol)>& function);

}  // namespace bellfit::expression
