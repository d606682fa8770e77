#pragma once

// The one expression language. docs/expressions.md describes it.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expression/graph.hpp"

namespace bellfit::expression {

/// Which orders of two values make a comparison true.
struct Comparison {
  bool if_less = false;
  bool if_equal = false;
  bool if_greater = false;

  bool tests_equality() const { return if_less == if_greater; }
  Comparison mirrored() const { return {if_greater, if_equal, if_less}; }
};

/// One side of a comparison, with what it was written as.
struct Operand {
  std::optional<Node> node{};         ///< none if it can only be text
  std::optional<std::string> text{};  ///< between quotes, or the spelling of a constant or of bare text
  bool is_quoted = false;
  std::string complaint{};  ///< for bare text, the error of reading it as an expression
};

/// What the names in an expression mean. An InputError from any of these gets a mark at its place.
class Scope {
 public:
  virtual ~Scope() = default;

  virtual std::optional<Node> find(std::string_view name) = 0;
  /// The cause, with the nearest known names.
  virtual std::string describe_unknown(std::string_view name) const = 0;

  /// Whether the node is a table's column. A whole side of a comparison may then name it without backticks,
  /// and the other side may be text, even without quotes.
  virtual bool is_column(Node /*node*/) const { return false; }
  /// A comparison or a test for a missing cell that needs more than the numbers, or else nothing.
  virtual std::optional<Node> compare(Comparison, const Operand& /*left*/, const Operand& /*right*/) {
    return std::nullopt;
  }
  virtual std::optional<Node> test_missing(Node /*node*/) { return std::nullopt; }

  /// If the scope has a function of its own by that name, how many of its first arguments are names.
  virtual std::optional<int> names_taken_by(std::string_view /*function*/) const { return std::nullopt; }
  virtual Node call(std::span<const std::string> /*names*/, std::span<const Node> /*numbers*/) { return 0; }
};

inline constexpr std::size_t kMostBytes = 64 << 10;
inline constexpr int kMostLevels = 200;

/// Adds the expression to the graph. Throws ExpressionError, whose message `option` starts.
Node parse(std::string_view text, std::string_view option, Scope& scope, Graph& graph);

}  // namespace bellfit::expression
