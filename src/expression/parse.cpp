#include "expression/parse.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "expression/scanner.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::expression {
namespace {

struct Function {
  std::string_view name;
  Operation operation;
};

// clang-format off
constexpr Function kFunctions[] = {
    {"abs", Operation::kAbs}, {"sqrt", Operation::kSqrt}, {"exp", Operation::kExp}, {"log", Operation::kLog},
    {"log10", Operation::kLog10}, {"sin", Operation::kSin}, {"cos", Operation::kCos}, {"tan", Operation::kTan},
    {"asin", Operation::kAsin}, {"acos", Operation::kAcos}, {"atan", Operation::kAtan}, {"atan2", Operation::kAtan2},
    {"sinh", Operation::kSinh}, {"cosh", Operation::kCosh}, {"tanh", Operation::kTanh}, {"asinh", Operation::kAsinh},
    {"erf", Operation::kErf}, {"erfc", Operation::kErfc}, {"min", Operation::kMin}, {"max", Operation::kMax},
    {"hypot", Operation::kHypot}, {"pow", Operation::kPower}, {"floor", Operation::kFloor},
    {"missing", Operation::kIsMissing}};
// clang-format on

/// A header that is longer needs backticks. The bound keeps the search for a comparison's sign short.
constexpr std::size_t kLongestBareName = 256;

bool takes_any_count(Operation operation) {
  return operation == Operation::kMin || operation == Operation::kMax || operation == Operation::kHypot;
}

Comparison comparison_of(std::string_view sign) {
  if (sign == "!=") return {true, false, true};
  return {sign[0] == '<', sign.size() == 2, sign[0] == '>'};
}

/// What was probably meant by text that cannot follow a whole expression.
std::string_view advice_on(std::string_view rest) {
  if (!find_comparison(rest.substr(0, 2)).empty()) return "join two comparisons with &&, as in 1<x && x<2";
  if (rest.starts_with('=')) return "to compare, write ==";
  if (rest.starts_with('&') || rest.starts_with("and")) return "to require both, write &&";
  if (rest.starts_with('|') || rest.starts_with("or")) return "to require either, write ||";
  if (rest.starts_with(')')) return "this bracket was never opened";
  return "expected an operator, such as *, or the end. A name that is no plain word goes in backticks";
}

/// Recursive descent, with a function for each level of precedence from the loosest on.
class Parser {
 public:
  Parser(std::string_view text, std::string_view option, Scope& scope, Graph& graph)
      : scanner_(text, option), scope_(scope), graph_(graph) {}

  Node parse_all() {
    if (scanner_.rest().size() > kMostBytes)
      scanner_.fail(0, fmt::format("an expression has at most {} kB", kMostBytes >> 10));
    const Node node = number(conditional());
    if (!scanner_.rest().empty()) scanner_.fail(scanner_.position(), advice_on(scanner_.rest()));
    return node;
  }

 private:
  struct Value : Operand {
    std::size_t position = 0;
  };
  /// What the enclosing constructs wait for. Those signs end bare text.
  struct Nesting {
    int levels = 0;
    bool in_brackets = false;
    bool in_call = false;
    bool awaits_colon = false;
  };

  Value value_of(Node node, std::size_t position) const { return {{node}, position}; }
  Node number(const Value& value) const {
    if (!value.node)
      scanner_.fail(value.position, "text can only be compared with a column, as in kind==\"muon\"");
    return *value.node;
  }
  Value combine(Operation operation, const Value& a, const Value& b) {
    return value_of(graph_.apply(operation, number(a), number(b)), a.position);
  }
  void expect(std::string_view sign, std::string_view cause) {
    if (!scanner_.take(sign)) scanner_.fail(scanner_.position(), cause);
  }

  /// Calls the scope, and marks the place of what it throws.
  template <class Call>
  auto ask(std::size_t position, const Call& call) const {
    try {
      return call();
    } catch (const ExpressionError&) {
      throw;
    } catch (const InputError& error) {
      scanner_.fail(position, error.what());
    }
  }

  /// Parses one level deeper, with that flag of the nesting set, if any.
  Value nested(Value (Parser::*rule)(), bool Nesting::*flag = nullptr) {
    const Nesting outer = nesting_;
    if (++nesting_.levels > kMostLevels) {
      is_too_deep_ = true;
      scanner_.fail(scanner_.position(), fmt::format("an expression is at most {} levels deep", kMostLevels));
    }
    if (flag != nullptr) nesting_.*flag = true;
    Value value = (this->*rule)();
    nesting_ = outer;
    return value;
  }

  Value conditional() {
    Value test = either();
    if (!scanner_.take("?")) return test;
    const Node yes = number(nested(&Parser::conditional, &Nesting::awaits_colon));
    expect(":", "expected the : of test ? a : b");
    const Node no = number(nested(&Parser::conditional));
    return value_of(graph_.apply(Operation::kSelect, number(test), yes, no), test.position);
  }

  Value either() {
    Value value = both();
    while (scanner_.take("||")) value = combine(Operation::kOr, value, both());
    return value;
  }

  Value both() {
    Value value = comparison();
    while (scanner_.take("&&")) value = combine(Operation::kAnd, value, comparison());
    return value;
  }

  Value comparison() {
    const std::optional<Value> column = bare_column();
    Value left = column ? *column : sum();
    const std::size_t position = scanner_.position();
    const std::string_view sign = find_comparison(scanner_.rest().substr(0, 2));
    if (sign.empty() || !scanner_.take(sign)) return left;
    const Value right = left.node && scope_.is_column(*left.node) ? compared_with_column() : sum();
    const Comparison order = comparison_of(sign);
    const auto own = ask(position, [&] { return scope_.compare(order, left, right); });
    return value_of(own ? *own : compare_numbers(order, number(left), number(right)), left.position);
  }

  Node compare_numbers(Comparison order, Node left, Node right) {
    if (order.tests_equality()) {
      const Node equal = graph_.apply(Operation::kEqual, left, right);
      return order.if_equal ? equal : graph_.apply(Operation::kNot, equal);
    }
    if (order.if_greater) std::swap(left, right);
    return graph_.apply(order.if_equal ? Operation::kLessOrEqual : Operation::kLess, left, right);
  }

  std::optional<Value> column_named(std::string_view name, std::size_t position) {
    const auto node = name.empty() ? std::nullopt : ask(position, [&] { return scope_.find(name); });
    return node && scope_.is_column(*node) ? std::optional(value_of(*node, position)) : std::nullopt;
  }

  /// All that stands before a comparison's sign, if it is a column's name, such as `x [nm]` or `p-z`.
  std::optional<Value> bare_column() {
    const std::size_t position = scanner_.position();
    const std::string_view ahead = scanner_.rest().substr(0, kLongestBareName);
    const std::string_view sign = find_comparison(ahead);
    const std::size_t size = sign.data() - ahead.data();
    auto column = sign.empty() ? std::nullopt : column_named(text::trim(ahead.substr(0, size)), position);
    if (column) scanner_.move_to(position + size);
    return column;
  }

  /// The text up to the sign that ends the present comparison.
  std::string_view rest_of_comparison() {
    const std::string_view rest = scanner_.rest();
    const std::size_t last_colon = rest.rfind(':');
    int depth = 0;
    for (std::size_t i = 0; i < rest.size(); ++i) {
      const char c = rest[i];
      const bool is_end = rest.substr(i, 2) == "&&" || rest.substr(i, 2) == "||" ||
                          (c == '?' && last_colon != std::string_view::npos && last_colon > i) ||
                          (c == ':' && nesting_.awaits_colon) || (c == ',' && nesting_.in_call) ||
                          (c == ')' && (nesting_.in_brackets || nesting_.in_call));
      if (is_end && depth == 0) return text::trim(rest.substr(0, i));
      depth += c == '(' ? 1 : c == ')' && depth > 0 ? -1 : 0;
    }
    return text::trim(rest);
  }

  /// A number, another column, an expression, or failing those bare text, as in `kind==stand alone`.
  Value compared_with_column() {
    const std::size_t position = scanner_.position();
    const std::string_view whole = rest_of_comparison();
    const bool may_be_bare =
        !whole.empty() && whole.find_first_of("\"'`=") != 0 && find_comparison(whole).empty();
    if (!may_be_bare) return sum();
    std::optional<Value> value = text::to_number(whole) ? std::nullopt : column_named(whole, position);
    if (!value) value = expression_or_text(position, position + whole.size());
    if (!value->node || graph_.constant_of(*value->node)) value->text = whole;
    scanner_.move_to(position + whole.size());
    return *value;
  }

  Value expression_or_text(std::size_t position, std::size_t end) {
    const Nesting outer = nesting_;
    try {
      const Node node = number(sum());
      if (scanner_.position() < end) scanner_.fail(scanner_.position(), advice_on(scanner_.rest()));
      return value_of(node, position);
    } catch (const ExpressionError& error) {
      if (is_too_deep_) throw;
      nesting_ = outer;
      return {{.complaint = error.what()}, position};
    }
  }

  Value sum() {
    for (Value value = product();;) {
      const bool adds = scanner_.take("+");
      if (!adds && !scanner_.take("-")) return value;
      value = combine(adds ? Operation::kAdd : Operation::kSubtract, value, product());
    }
  }

  Value product() {
    for (Value value = signed_value();;) {
      if (scanner_.rest().starts_with("**")) scanner_.fail(scanner_.position(), "for a power, write ^");
      const bool multiplies = scanner_.take("*");
      if (!multiplies && !scanner_.take("/")) return value;
      value = combine(multiplies ? Operation::kMultiply : Operation::kDivide, value, signed_value());
    }
  }

  Value signed_value() {
    const std::size_t position = scanner_.position();
    const bool negates = scanner_.take("-");
    const bool inverts = !negates && scanner_.take("!");
    if (!negates && !inverts && !scanner_.take("+")) return power();
    const Node node = number(nested(&Parser::signed_value));
    return value_of(
        negates || inverts ? graph_.apply(negates ? Operation::kNegate : Operation::kNot, node) : node,
        position);
  }

  Value power() {
    Value base = primary();
    return scanner_.take("^") ? combine(Operation::kPower, base, nested(&Parser::signed_value)) : base;
  }

  Value primary() {
    const std::size_t position = scanner_.position();
    if (const auto digits = scanner_.take_number()) {
      const auto value = text::to_number(*digits);
      if (!value) scanner_.fail(position, "this number is out of the range of doubles");
      return {{graph_.constant(*value), std::string(*digits)}, position};
    }
    if (const auto text = scanner_.take_text())
      return {{.text = std::string(*text), .is_quoted = true}, position};
    if (const auto name = scanner_.take_name())
      return value_of(scanner_.take("(") ? call(*name, position) : look_up(*name, position), position);
    expect("(", "expected a number, a name or an opening bracket");
    Value inner = nested(&Parser::conditional, &Nesting::in_brackets);
    close_bracket();
    return inner;
  }

  void close_bracket() {
    expect(")", scanner_.rest().empty() ? "expected a closing bracket" : advice_on(scanner_.rest()));
  }

  Node look_up(std::string_view name, std::size_t position) {
    if (const auto node = ask(position, [&] { return scope_.find(name); })) return *node;
    if (name == "pi") return graph_.constant(math::kPi);
    scanner_.fail(position, scope_.describe_unknown(name));
  }

  std::vector<Node> arguments() {
    std::vector<Node> nodes;
    do {
      nodes.push_back(number(nested(&Parser::conditional, &Nesting::in_call)));
    } while (scanner_.take(","));
    close_bracket();
    return nodes;
  }

  Node call_scope(int name_count, std::size_t position) {
    std::vector<std::string> names;
    while (std::ssize(names) < name_count) {
      auto name = scanner_.take_name();
      if (!name) name = scanner_.take_text();
      if (!name) scanner_.fail(scanner_.position(), "expected a name");
      names.emplace_back(*name);
      expect(",", "expected a comma, and further arguments");
    }
    const std::vector<Node> numbers = arguments();
    return ask(position, [&] { return scope_.call(names, numbers); });
  }

  Node call(std::string_view name, std::size_t position) {
    if (const auto count = ask(position, [&] { return scope_.names_taken_by(name); }))
      return call_scope(*count, position);
    const Operation operation = function_named(name, position);
    const std::vector<Node> nodes = arguments();
    const int wanted = operand_count(operation);
    if (takes_any_count(operation) ? std::ssize(nodes) < wanted : std::ssize(nodes) != wanted) {
      scanner_.fail(position, fmt::format("{} takes {}{}, not {}", name, text::counted(wanted, "argument"),
                                          takes_any_count(operation) ? " or more" : "", nodes.size()));
    }
    if (const auto own = operation == Operation::kIsMissing ? scope_.test_missing(nodes[0]) : std::nullopt)
      return *own;
    Node result = wanted == 1 ? graph_.apply(operation, nodes[0]) : nodes[0];
    for (const Node next : std::span(nodes).subspan(1)) result = graph_.apply(operation, result, next);
    return result;
  }

  Operation function_named(std::string_view name, std::size_t position) const {
    std::vector<std::string> names;
    for (const Function& function : kFunctions) {
      if (function.name == name) return function.operation;
      names.emplace_back(function.name);
    }
    scanner_.fail(position, fmt::format("there is no function '{}'. {}", name, text::suggest(name, names)));
  }

  Scanner scanner_;
  Scope& scope_;
  Graph& graph_;
  Nesting nesting_;
  bool is_too_deep_ = false;
};

}  // namespace

Node parse(std::string_view text, std::string_view option, Scope& scope, Graph& graph) {
  return Parser(text, option, scope, graph).parse_all();
}

}  // namespace bellfit::expression
