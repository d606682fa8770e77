#include "expression/rewrite.hpp"

#include <algorithm>
#include <climits>

#include "expression/derive.hpp"
#include "expression/tape.hpp"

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

std::optional<Symbol> operand_if(Operation operation, Symbol symbol, int place = 0) {
  const Graph::Entry& entry = symbol.graph()[symbol.node()];
  return entry.operation == operation ? std::optional(Symbol(symbol.graph(), entry.operands[place]))
                                      : std::nullopt;
}

/// The chain rule leaves many factors of -1, and sums of a term with itself.
Symbol times_constant(Symbol value, double factor) {
  if (factor == -1) return -value;
  if (const auto negated = operand_if(Operation::kNegate, value)) return times_constant(*negated, -factor);
  const auto first = operand_if(Operation::kAdd, value);
  const auto second = operand_if(Operation::kAdd, value, 1);
  return first && second && first->node() == second->node() ? times_constant(*first, 2 * factor)
                                                            : value * factor;
}

std::optional<Symbol> with_signs_gathered(Operation operation, Symbol a, Symbol b) {
  const bool is_product = operation == Operation::kMultiply || operation == Operation::kScale;
  for (const auto& [one, other] : {std::pair(a, b), std::pair(b, a)}) {
    const auto constant = a.graph().constant_of(one.node());
    if (is_product && constant && *constant != 0 && std::isfinite(*constant))
      return times_constant(other, *constant);
    const auto negated = operand_if(Operation::kNegate, one);
    if (negated && operation == Operation::kAdd) return other - *negated;
  }
  const auto negated = operand_if(Operation::kNegate, b);
  return negated && operation == Operation::kSubtract ? std::optional(a + *negated) : std::nullopt;
}

Symbol settled(Operation operation, Symbol a, Symbol b, Symbol c) {
  if (const auto simpler = with_signs_gathered(operation, a, b)) return *simpler;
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

std::vector<Node> fuse_products(Graph& graph, std::span<const Node> roots,
                                const std::function<bool(int input)>& varies) {
  std::unordered_map<Node, int> uses;
  for (const Node node : graph.needed_by(roots)) {
    for (const Node operand : graph[node].used()) ++uses[operand];
  }
  for (const Node root : roots) ++uses[root];
  for (const Node invariant : invariants_of(graph, roots, varies)) ++uses[invariant];
  const auto is_leaf = [&](Node node) { return graph[node].used().empty(); };
  return copy_each(
      graph, roots, is_leaf, [&](Node node, const Graph::Entry& entry, const Operands& operands) {
        for (int place = 0; place < 2 && entry.operation == Operation::kAdd; ++place) {
          const Graph::Entry product = graph[operands[place]];
          if (product.operation == Operation::kScale && uses[entry.operands[place]] == 1)
            return graph.apply(Operation::kScaleAdd, product.operands[0], product.operands[1],
                               operands[1 - place]);
        }
        return is_leaf(node) ? node : graph.apply(entry.operation, operands[0], operands[1], operands[2]);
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
