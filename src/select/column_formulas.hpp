#pragma once

#include <span>

#include "select/quantities.hpp"

namespace bellfit::table {

/// Reads the expressions of --define and --where, in which each name is a column.
class ColumnFormulas : private expression::Scope {
 public:
  /// Adds the defined columns to `quantities`.
  ColumnFormulas(const Selection& selection, const ColumnNames& names, Quantities& quantities);

  /// Not 0 where a row passes.
  Quantity parse_cut(std::string_view text);

 private:
  using Node = expression::Node;
  using Operand = expression::Operand;

  std::optional<Node> find(std::string_view name) override;
  std::string describe_unknown(std::string_view name) const override { return names_.describe_absent(name); }
  bool is_column(Node node) const override { return column_of_.contains(node); }
  std::optional<Node> compare(expression::Comparison order, const Operand& left,
                              const Operand& right) override;
  std::optional<Node> test_missing(Node node) override;

  Node parse(std::string_view text, const std::string& option);
  std::optional<std::size_t> column_in(const Operand& operand) const;
  std::optional<Node> compare_with_text(expression::Comparison order, std::size_t column,
                                        const Operand& other);
  std::optional<Node> compare_columns(expression::Comparison order, std::size_t left, std::size_t right);

  const ColumnNames& names_;
  Quantities& quantities_;
  std::vector<std::size_t> key_columns_;
  expression::Graph graph_;
  std::map<Node, std::size_t> column_of_;
  std::string parsing_;  ///< the option and its text, for messages
};

}  // namespace bellfit::table
