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

bool is_square(const Step& step) {
  return step.operation == Operation::kMultiply && step.a.node() == step.b.node();
}

/// A condition under which a step is not negative, from those of its operands.
template <class Conditions>
Symbol sign_condition(const Step& step, const Conditions& of) {
  using enum Operation;
  switch (step.operation) {
    case kAdd:
    case kMultiply:
    case kDivide:
    case kMin:
      return is_square(step) ? step.self.constant(1) : of(step.a) && of(step.b);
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
      return step.self.constant(1);
    default:
      return step.self.constant(0);
  }
}

/// The conditions under which the parts of a formula are nowhere negative in a box.
class SignProver {
 public:
  SignProver(std::span<const Symbol> columns, const Degrees& degrees, std::vector<SymbolRange> box)
      : columns_(columns), degrees_(degrees), box_(std::move(box)) {}

  Symbol of(Symbol part) {
    if (const auto found = known_.find(part.node()); found != known_.end()) return found->second;
    return known_.emplace(part.node(), prove(Step(part))).first->second;
  }

 private:
  Symbol prove(const Step& step) {
    if (is_square(step)) return step.self.constant(1);
    if (degrees_.at(step.self.node()) <= 1) return at_corners(step.self, 0);
    if (const auto condition = step.operation == Operation::kSelect ? on_either_side(step) : std::nullopt)
      return *condition;
    return sign_condition(step, [&](Symbol operand) { return of(operand); });
  }

  /// A plane is least at one of them.
  Symbol at_corners(Symbol plane, std::size_t column) const {
    if (column == columns_.size()) return plane >= 0;
    const auto at = [&](Symbol end) {
      return at_corners(expression::substitute(plane, {{columns_[column].node(), end.node()}}), column + 1);
    };
    return depends_on(plane, columns_[column]) ? at(box_[column].lo) && at(box_[column].hi)
                                               : at_corners(plane, column + 1);
  }

  /// Where a choice changes at one place in a column, each branch matters only on its own side.
  std::optional<Symbol> on_either_side(const Step& choice) const {
    const Step test(choice.a);
    if (test.operation != Operation::kLess && test.operation != Operation::kLessOrEqual) return std::nullopt;
    const Symbol lead = test.b - test.a;
    const auto is_used = [&](Symbol column) { return depends_on(lead, column); };
    if (std::ranges::count_if(columns_, is_used) != 1) return std::nullopt;
    const auto x = std::ranges::find_if(columns_, is_used);
    const auto root = straight_root(lead, *x);
    if (!root) return std::nullopt;
    const Symbol slope = expression::derivative(lead, x->graph()[x->node()].operands[0]);
    const auto within = [&](Symbol branch, Symbol is_above) {
      std::vector<SymbolRange> box = box_;
      SymbolRange& side = box[x - columns_.begin()];
      side = {choose(is_above, max(side.lo, *root), side.lo), choose(is_above, side.hi, min(side.hi, *root))};
      return side.hi < side.lo || SignProver(columns_, degrees_, box).of(branch);
    };
    return abs(slope) > 0 && within(choice.b, slope > 0) && within(choice.c, slope < 0);
  }

  std::span<const Symbol> columns_;
  const Degrees& degrees_;
  std::vector<SymbolRange> box_;
  std::unordered_map<Node, Symbol> known_;
};

/// A narrow peak or edge lies where the argument of a steep function is small. So each difference within such
/// an argument is a place to look.
class LandmarkFinder {
 public:
  LandmarkFinder(Symbol formula, std::span<const Symbol> columns)
      : graph_(formula.graph()),
        columns_(columns),
        degrees_(degrees_in(formula, columns)),
        keeps_sign_(for_each_step<Symbol>(formula, [&](const Step& step, const auto& of) {
          if (degrees_.at(step.self.node()) > 0) return sign_condition(step, of);
          return formula.constant(is_square(step) || step.constant().value_or(-1) >= 0 ? 1 : 0);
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
  return SignProver(site.columns, degrees_in(formula, site.columns), site.extents).of(formula);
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
