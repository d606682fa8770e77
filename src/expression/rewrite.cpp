#include "expression/rewrite.hpp"

#include <algorithm>
#include <climits>

#include "expression/derive.hpp"

namespace bellfit::expression {
namespace {

using Operands = std::array<Node, 3>;

/// Calls `make(node, its entry, the copies of its operands)` for each node, operands first.
template <class Make>
std::vector<Node> copy_each(const Graph& from, std::span<const Node> roots,
                            const std::function<bool(Node)>& is_leaf, const Make& make) {
  std::unordered_map<Node, Node> copies;
  for (const Node node : from.needed_by(roots, is_leaf)) {
    const Graph::Entry entry = from[node];  // a copy, since the graph may grow
    Operands operands{};
    if (!is_leaf(node))
      std::ranges::transform(entry.used(), operands.begin(),
                             [&](Node operand) { return copies.at(operand); });
    copies[node] = make(node, entry, operands);
  }
  std::vector<Node> results(roots.size());
  std::ranges::transform(roots, results.begin(), [&](Node root) { return copies.at(root); });
  return results;
}

Symbol whole_power(Symbol base, int exponent) {
  if (exponent < 0) return whole_power(1 / base, -exponent);
  if (exponent == 0) return base.constant(1);
  const Symbol root = whole_power(base, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * base;
}

Symbol quick_power(Symbol base, Symbol exponent) {
  constexpr double kLargestWhole = 32;
  const auto constant = base.graph().constant_of(exponent.node());
  if (constant && std::abs(*constant) <= kLargestWhole && *constant == std::floor(*constant))
    return whole_power(base, static_cast<int>(*constant));
  const Symbol sign = choose(base < 0, base.constant(-1).then(Operation::kPower, exponent), 1);
  return exp(scaled(exponent, log(abs(base)))) * sign;
}

Symbol settled(Operation operation, Symbol a, Symbol b, Symbol c) {
  if (operation == Operation::kFrozen) return a;
  if (operation == Operation::kPower) return quick_power(a, b);
  if (operation == Operation::kDivide && !a.graph().constant_of(a.node())) return a * (1 / b);
  if (operation == Operation::kSelect && b.node() == c.node()) return b;
  const int count = operand_count(operation);
  return count == 1 ? a.then(operation) : count == 2 ? a.then(operation, b) : a.then(operation, b, c);
}

}  // namespace

std::vector<Node> substitute(Graph& graph, std::span<const Node> roots,
                             const std::map<Node, Node>& replacements) {
  const auto is_replaced = [&](Node node) { return replacements.contains(node); };
  return copy_each(
      graph, roots, is_replaced, [&](Node node, const Graph::Entry& entry, const Operands& operands) {
        if (is_replaced(node)) return replacements.at(node);
        return entry.used().empty() ? node
                                    : graph.apply(entry.operation, operands[0], operands[1], operands[2]);
      });
}

Symbol substitute(Symbol root, const std::map<Node, Node>& replacements) {
  return {root.graph(), substitute(root.graph(), std::array{root.node()}, replacements).front()};
}

std::vector<Node> settle(const Graph& from, std::span<const Node> roots, Graph& to) {
  const auto is_change = [&](Node node) { return from[node].operation == Operation::kChange; };
  return copy_each(
      from, roots, is_change, [&](Node node, const Graph::Entry& entry, const Operands& operands) {
        if (is_change(node) || entry.operation == Operation::kConstant) return to.constant(entry.constant);
        if (entry.operation == Operation::kInput) return to.input(entry.operands[0]);
        return settled(entry.operation, {to, operands[0]}, {to, operands[1]}, {to, operands[2]}).node();
      });
}

Symbol derivative(Symbol function, int input) {
  return {function.graph(), derive(function.graph(), std::array{function.node()}, input).front()};
}

bool uses_input(Symbol expression, const std::function<bool(int input)>& is_wanted) {
  return std::ranges::any_of(expression.graph().inputs_of(std::array{expression.node()}), is_wanted);
}

Symbol as_one_function(Symbol argument, const std::function<Symbol(Symbol)>& function) {
  constexpr int kOwnInput = INT_MAX;
  const Symbol variable(argument.graph(), argument.graph().input(kOwnInput));
  const auto here = [&](Symbol own) { return frozen(substitute(own, {{variable.node(), argument.node()}})); };
  const Symbol value = function(variable);
  const Symbol slope = derivative(value, kOwnInput);
  const Symbol step = change(argument);
  return here(value) + scaled(step, here(slope) + scaled(step, here(derivative(slope, kOwnInput)) / 2));
}

}  // namespace bellfit::expression
