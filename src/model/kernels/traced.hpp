#pragma once

// A number that writes down what is done to it. The compiled shapes' own code runs on these, and so becomes
// an expression graph.

#include "expression/graph.hpp"
#include "math/elementary.hpp"

namespace bellfit::model {

/// Unlike a Symbol, it may be a constant that belongs to no graph yet, as code for doubles expects.
class Traced {
 public:
  Traced(double constant = 0) : constant_(constant) {}  // NOLINT(google-explicit-constructor)
  explicit Traced(expression::Symbol symbol) : graph_(&symbol.graph()), node_(symbol.node()) {}

  expression::Symbol in(expression::Graph& graph) const {
    return {graph, graph_ != nullptr ? node_ : graph.constant(constant_)};
  }
  __attribute__((noinline)) static Traced apply(expression::Operation operation, Traced a, Traced b = 0,
                                                Traced c = 0) {
    expression::Graph* const graph = a.graph_ != nullptr   ? a.graph_
                                     : b.graph_ != nullptr ? b.graph_
                                                           : c.graph_;
    if (graph == nullptr) return expression::apply_any(operation, a.constant_, b.constant_, c.constant_);
    const int count = operand_count(operation);
    return Traced({*graph, graph->apply(operation, a.in(*graph).node(), count > 1 ? b.in(*graph).node() : 0,
                                        count > 2 ? c.in(*graph).node() : 0)});
  }

  using enum expression::Operation;
  friend Traced operator-(Traced a) { return apply(kNegate, a); }
  friend Traced operator+(Traced a, Traced b) { return apply(kAdd, a, b); }
  friend Traced operator-(Traced a, Traced b) { return apply(kSubtract, a, b); }
  friend Traced operator*(Traced a, Traced b) { return apply(kMultiply, a, b); }
  friend Traced operator/(Traced a, Traced b) { return apply(kDivide, a, b); }
  friend Traced operator<(Traced a, Traced b) { return apply(kLess, a, b); }
  friend Traced operator>(Traced a, Traced b) { return b < a; }
  friend Traced operator>=(Traced a, Traced b) { return apply(kLessOrEqual, b, a); }
  Traced& operator+=(Traced other) { return *this = *this + other; }
  Traced& operator-=(Traced other) { return *this = *this - other; }
  Traced& operator*=(Traced other) { return *this = *this * other; }

 private:
  expression::Graph* graph_ = nullptr;
  expression::Node node_ = 0;
  double constant_ = 0;
};

}  // namespace bellfit::model

namespace bellfit::math {

template <>
struct Format<model::Traced> {
  static constexpr bool kDouble = true;
};
template <>
inline model::Traced choose(model::Traced test, model::Traced yes, model::Traced no) {
  return model::Traced::apply(expression::Operation::kSelect, test, yes, no);
}
template <>
inline model::Traced max(model::Traced a, model::Traced b) {
  return model::Traced::apply(expression::Operation::kMax, a, b);
}
template <>
inline model::Traced fast_log(model::Traced x) {
  return model::Traced::apply(expression::Operation::kLog, x);
}
template <>
inline model::Traced inverse_sqrt(model::Traced x) {
  return 1 / model::Traced::apply(expression::Operation::kSqrt, x);
}

}  // namespace bellfit::math
