#include "model/formulas/analysis.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "expression/rewrite.hpp"

namespace bellfit::model {
namespace {

using expression::Node;
using expression::Operation;

/// A node, with its operands as symbols.
struct Step {
  Symbol self, a, b, c;
  Operation operation;

  explicit Step(Symbol own)
      : self(own),
        a(operand(0)),
        b(operand(1)),
        c(operand(2)),
        operation(own.graph()[own.node()].operation) {}
  std::optional<double> constant() const { return self.graph().constant_of(self.node()); }

 private:
  Symbol operand(std::size_t place) const {
    const std::span used = self.graph()[self.node()].used();
    return place < used.size() ? Symbol(self.graph(), used[place]) : self;
  }
};

/// `rule(step, of)` for each node of a formula, operands first. `of(operand)` is what it gave for that.
template <class Value, class Rule>
std::unordered_map<Node, Value> for_each_step(Symbol formula, const Rule& rule) {
  std::unordered_map<Node, Value> values;
  const auto of = [&](Symbol operand) { return values.at(operand.node()); };
  for (const Node node : formula.graph().needed_by(std::array{formula.node()}))
    values.emplace(node, rule(Step({formula.graph(), node}), of));
  return values;
}

/// Anything that is no polynomial has this degree too.
constexpr int kHighDegree = 3;
using Degrees = std::unordered_map<Node, int>;

Degrees degrees_in(Symbol formula, std::span<const Symbol> columns) {
  return for_each_step<int>(formula, [&](const Step& step, const auto& of) {
    if (expression::operand_count(step.operation) == 0)
      return static_cast<int>(std::ranges::count(columns, step.self.node(), &Symbol::node));
    const int a = of(step.a);
    const int b = expression::operand_count(step.operation) > 1 ? of(step.b) : 0;
    if (step.operation == Operation::kNegate || step.operation == Operation::kAdd ||
        step.operation == Operation::kSubtract)
      return std::max(a, b);
    if (step.operation == Operation::kMultiply || step.operation == Operation::kScale)
      return std::min(a + b, kHighDegree);
    if (step.operation == Operation::kDivide && b == 0) return a;
    return a + b + (expression::operand_count(step.operation) > 2 ? of(step.c) : 0) > 0 ? kHighDegree : 0;
  });
}

/// With a negative base, only a whole exponent gives a number.
Density raised(const Density& base, Symbol exponent) {
  const auto constant = exponent.graph().constant_of(exponent.node());
  if (constant && *constant == std::floor(*constant))
    return {scaled(exponent, base.exponent), base.factor.then(Operation::kPower, exponent)};
  return {scaled(exponent, base.exponent + log(abs(base.factor))),
          choose(base.factor < 0, exponent.constant(-1).then(Operation::kPower, frozen(exponent)), 1)};
}

/// `is_positive(node)` is the condition for a node that is the same all over the window, or a column.
template <class Condition>
std::unordered_map<Node, Symbol> sign_conditions(Symbol formula, const Degrees& degrees,
                                                 const Condition& is_positive) {
  return for_each_step<Symbol>(formula, [&](const Step& step, const auto& of) {
    const bool is_square = step.operation == Operation::kMultiply && step.a.node() == step.b.node();
    if (is_square) return formula.constant(1);
    if (degrees.at(step.self.node()) == 0 || step.operation == Operation::kInput)
      return is_positive(step.self);
    using enum Operation;
    switch (step.operation) {
      case kAdd:
      case kMultiply:
      case kDivide:
      case kMin:
        return of(step.a) && of(step.b);
      case kMax:
        return of(step.a) || of(step.b);
      case kSelect:
        return of(step.b) && of(step.c);
      case kPower:
        return of(step.a);
      case kExp:
      case kAbs:
      case kSqrt:
      case kCosh:
      case kErfc:
      case kHypot:
      case kLess:
      case kLessOrEqual:
      case kEqual:
      case kAnd:
      case kOr:
      case kNot:
        return formula.constant(1);
      default:
        return formula.constant(0);
    }
  });
}

/// A narrow peak or edge lies where the argument of a steep function is small. So each difference within such
/// an argument is a place to look.
class LandmarkFinder {
 public:
  LandmarkFinder(Symbol formula, std::span<const Symbol> columns)
      : graph_(formula.graph()),
        columns_(columns),
        degrees_(degrees_in(formula, columns)),
        keeps_sign_(sign_conditions(formula, degrees_, [](Symbol leaf) {
          const Step step(leaf);
          const bool is_square = step.operation == Operation::kMultiply && step.a.node() == step.b.node();
          return leaf.constant(is_square || step.constant().value_or(-1) >= 0 ? 1 : 0);
        })) {
    std::vector<Node> arguments;
    for (const Node node : graph_.needed_by(std::array{formula.node()})) {
      if (degrees_.at(node) > 0) look_at(Step({graph_, node}), arguments);
    }
    for (const Node node : graph_.needed_by(arguments)) {
      if (degrees_.at(node) > 0) look_within(Step({graph_, node}));
    }
  }

  Landmarks found;

 private:
  void look_at(const Step& step, std::vector<Node>& steep_arguments) {
    using enum Operation;
    switch (step.operation) {
      case kLess:
      case kLessOrEqual:
      case kMin:
      case kMax:
        return add(found.joints, step.b.is(0) ? step.a : step.a.is(0) ? step.b : step.a - step.b);
      case kAbs:
        return add(found.joints, step.a);
      case kFloor:
        return add(found.joints, (step.a * math::kPi).then(kSin));
      case kPower:
      case kHypot:
        steep_arguments.push_back(step.a.node());
        [[fallthrough]];
      case kDivide:
        return steep_arguments.push_back(step.b.node());
      case kExp:
      case kErf:
      case kErfc:
      case kTanh:
      case kAtan:
      case kCosh:
      case kLog:
      case kSqrt:
        return steep_arguments.push_back(step.a.node());
      default:
        return;
    }
  }

  void look_within(const Step& step) {
    if (step.operation == Operation::kInput) add(found.places, step.self);
    if (step.operation == Operation::kLog) add(found.places, step.a - 1);
    const bool is_sum = step.operation == Operation::kAdd || step.operation == Operation::kSubtract;
    if (!is_sum || keeps_sign_.at(step.self.node()).is(1)) return;
    add(found.places, step.self);
    if (degrees_.at(step.self.node()) != 2) return;
    for (const Symbol column : columns_) {  // A parabola that has been multiplied out is least at its vertex.
      const Symbol slope = expression::derivative(step.self, graph_[column.node()].operands[0]);
      if (depends_on(slope, column)) add(found.places, slope);
    }
  }

  /// Without the factors that cannot make it vanish.
  void add(Symbols& list, Symbol function) {
    const auto is_level = [&](Symbol own) {
      return degrees_.contains(own.node()) && degrees_.at(own.node()) == 0;
    };
    const Step step(function);
    const bool is_product = step.operation == Operation::kMultiply;
    if (step.operation == Operation::kNegate ||
        ((is_product || step.operation == Operation::kDivide) && is_level(step.b)))
      return add(list, step.a);
    if (is_product && is_level(step.a)) return add(list, step.b);
    if (seen_.insert(function.node()).second) list.push_back(function);
  }

  expression::Graph& graph_;
  std::span<const Symbol> columns_;
  Degrees degrees_;
  std::unordered_map<Node, Symbol> keeps_sign_;
  std::set<Node> seen_;
};

}  // namespace

Density as_density(Symbol formula) {
  const auto rule = [](const Step& step, const auto& of) -> Density {
    const Symbol zero = step.self.constant(0);
    if (step.constant().value_or(-1) >= 0) return {log(step.self)};
    switch (step.operation) {
      case Operation::kExp:
        return {step.a};
      case Operation::kNegate:
        return {of(step.a).exponent, -of(step.a).factor};
      case Operation::kMultiply:
        return {of(step.a).exponent + of(step.b).exponent, of(step.a).factor * of(step.b).factor};
      case Operation::kDivide:
        return {of(step.a).exponent - of(step.b).exponent, of(step.a).factor / of(step.b).factor};
      case Operation::kSqrt:
        return raised(of(step.a), zero.constant(0.5));
      case Operation::kPower:
        return raised(of(step.a), step.b);
      case Operation::kSelect: {
        const auto [yes, no] = std::pair(of(step.b), of(step.c));
        return {choose(step.a, yes.exponent, no.exponent),
                yes.factor.node() == no.factor.node() ? yes.factor : choose(step.a, yes.factor, no.factor)};
      }
      default:
        return {zero, step.self};
    }
  };
  return for_each_step<Density>(formula, rule).at(formula.node());
}

Landmarks landmarks_of(Symbol formula, std::span<const Symbol> columns) {
  return LandmarkFinder(formula, columns).found;
}

Symbol is_surely_positive(Symbol formula, const Site& site) {
  const auto is_positive = [&](Symbol leaf) {
    const auto column = std::ranges::find(site.columns, leaf.node(), &Symbol::node);
    return (column == site.columns.end() ? leaf : site.extents[column - site.columns.begin()].lo) >= 0;
  };
  return sign_conditions(formula, degrees_in(formula, site.columns), is_positive).at(formula.node());
}

std::optional<Symbol> straight_root(Symbol function, Symbol input) {
  expression::Graph& graph = function.graph();
  if (degrees_in(function, {&input, 1}).at(function.node()) != 1) return std::nullopt;
  const Symbol at_zero = expression::substitute(function, {{input.node(), graph.constant(0)}});
  return -at_zero / expression::derivative(function, graph[input.node()].operands[0]);
}

bool depends_on(Symbol expression, Symbol input) {
  const int number = input.graph()[input.node()].operands[0];
  return uses_input(expression, [&](int own) { return own == number; });
}

}  // namespace bellfit::model
