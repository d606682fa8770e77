#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "expression/operations.hpp"

namespace bellfit::expression {

/// A place in a Graph. Operands always come before the node that uses them, so one sweep in either direction
/// does what would otherwise take recursion.
using Node = int;

/// Expressions over numbered inputs. Each distinct subexpression is stored once, so a formula that uses
/// another twice, or a derivative that repeats its function, adds only its own nodes.
class Graph {
 public:
  struct Entry {
    Operation operation = Operation::kConstant;
    std::array<Node, 3> operands{};  ///< for kInput, the first is the input's number
    double constant = 0;

    std::span<const Node> used() const { return std::span(operands).first(operand_count(operation)); }
  };

  // These throw InputError if the graph would become too large.
  Node constant(double value) { return intern({Operation::kConstant, {}, value}); }
  Node input(int number) { return intern({Operation::kInput, {number}, 0}); }
  /// Folds constants, and such identities as x * 1 that also hold for a missing x.
  Node apply(Operation operation, Node a, Node b = 0, Node c = 0);

  const Entry& operator[](Node node) const { return entries_[node]; }
  std::optional<double> constant_of(Node node) const;
  bool is(Node node, double value) const { return constant_of(node) == value; }

  /// The nodes that the roots depend on, and the roots, in order. The search does not go on to the operands
  /// of a node for which `is_leaf` holds.
  std::vector<Node> needed_by(std::span<const Node> roots,
                              const std::function<bool(Node)>& is_leaf = {}) const;
  /// The numbers of the inputs among them.
  std::vector<int> inputs_of(std::span<const Node> roots) const;

 private:
  /// Entries are equal if their bits are, which keeps 0 and -0 apart and lets NaN equal NaN.
  using Key = std::array<std::int64_t, 3>;
  struct Hash {
    std::size_t operator()(const Key& key) const;
  };

  std::optional<Node> simplify(Operation operation, Node a, Node b, Node c);
  Node intern(const Entry& entry);

  std::vector<Entry> entries_;
  std::unordered_map<Key, Node, Hash> places_;
};

/// A node and its graph, for writing formulas in C++ with the usual operators.
class Symbol {
 public:
  Symbol(Graph& graph, Node node) : graph_(&graph), node_(node) {}

  Graph& graph() const { return *graph_; }
  Node node() const { return node_; }
  bool is(double value) const { return graph_->is(node_, value); }
  Symbol constant(double value) const { return {*graph_, graph_->constant(value)}; }
  /// The operation with this as its first operand.
  template <class... Others>
  Symbol then(Operation operation, const Others&... others) const {
    return {*graph_, graph_->apply(operation, node_, node_of(others)...)};
  }

  friend Symbol operator-(Symbol a) { return a.then(Operation::kNegate); }
  friend Symbol operator+(Symbol a, const auto& b) { return a.then(Operation::kAdd, b); }
  friend Symbol operator-(Symbol a, const auto& b) { return a.then(Operation::kSubtract, b); }
  friend Symbol operator*(Symbol a, const auto& b) { return a.then(Operation::kMultiply, b); }
  friend Symbol operator/(Symbol a, const auto& b) { return a.then(Operation::kDivide, b); }
  friend Symbol operator<(Symbol a, const auto& b) { return a.then(Operation::kLess, b); }
  friend Symbol operator<=(Symbol a, const auto& b) { return a.then(Operation::kLessOrEqual, b); }
  friend Symbol operator>(Symbol a, const auto& b) { return a.like(b) < a; }
  friend Symbol operator>=(Symbol a, const auto& b) { return a.like(b) <= a; }
  friend Symbol operator&&(Symbol a, Symbol b) {
    return a.is(1) ? b : b.is(1) ? a : a.then(Operation::kAnd, b);
  }
  friend Symbol operator||(Symbol a, Symbol b) { return a.then(Operation::kOr, b); }
  friend Symbol operator+(double a, Symbol b) { return b + a; }
  friend Symbol operator*(double a, Symbol b) { return b * a; }
  friend Symbol operator-(double a, Symbol b) { return b.constant(a) - b; }
  friend Symbol operator/(double a, Symbol b) { return b.constant(a) / b; }
  friend Symbol exp(Symbol a) { return a.then(Operation::kExp); }
  friend Symbol log(Symbol a) { return a.then(Operation::kLog); }
  friend Symbol log1p(Symbol a) { return a.then(Operation::kLog1p); }
  friend Symbol abs(Symbol a) { return a.then(Operation::kAbs); }
  friend Symbol equal(Symbol a, const auto& b) { return a.then(Operation::kEqual, b); }
  friend Symbol frozen(Symbol a) { return a.then(Operation::kFrozen); }
  friend Symbol change(Symbol a) { return a.then(Operation::kChange); }
  friend Symbol sqrt(Symbol a) { return a.then(Operation::kSqrt); }
  friend Symbol min(Symbol a, const auto& b) { return a.then(Operation::kMin, b); }
  friend Symbol max(Symbol a, const auto& b) { return a.then(Operation::kMax, b); }
  friend Symbol scaled(Symbol a, const auto& b) { return a.then(Operation::kScale, b); }
  friend Symbol choose(Symbol test, const auto& yes, const auto& no) {
    return test.then(Operation::kSelect, yes, no);
  }

 private:
  Symbol like(const auto& other) const { return {*graph_, node_of(other)}; }
  static Node node_of(Symbol other) { return other.node_; }
  Node node_of(double value) const { return graph_->constant(value); }

  Graph* graph_;
  Node node_;
};

}  // namespace bellfit::expression
