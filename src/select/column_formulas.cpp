#include "select/column_formulas.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

/// Whether a constant that is written so could also be meant as text: a date, or any word that is tested for.
bool could_be_text(std::string_view spelling, expression::Comparison order) {
  return order.tests_equality() || spelling.find_first_not_of("0123456789-/") == std::string_view::npos;
}

}  // namespace

ColumnFormulas::ColumnFormulas(const Selection& selection, const ColumnNames& names, Quantities& quantities)
    : names_(names), quantities_(quantities) {
  for (const std::string& key : selection.group_by) key_columns_.push_back(names.find(key));
  std::size_t column = names.source().names().size();
  for (const auto& [name, text] : selection.define) {
    const Node value = graph_.apply(expression::Operation::kFinite, parse(text, "--define " + name));
    quantities.define(column++, quantities.add_formula(graph_, value));
  }
}

Quantity ColumnFormulas::parse_cut(std::string_view text) {
  const Node test = parse(text, "--where");
  return quantities_.required(quantities_.add_formula(graph_, test));
}

ColumnFormulas::Node ColumnFormulas::parse(std::string_view text, const std::string& option) {
  parsing_ = text::printable(option) + ' ' + text::excerpt(text);
  return expression::parse(text, option, *this, graph_);
}

std::optional<ColumnFormulas::Node> ColumnFormulas::find(std::string_view name) {
  // A column PI, as for an X-ray detector's pulse invariant, must not hide the constant.
  if (name == "pi" &&
      std::ranges::count(names_.headers(), name) + std::ranges::count(names_.observed_names(), name) == 0)
    return std::nullopt;
  auto column = names_.try_find(name);
  if (column && !quantities_.is_available(*column)) {
    column = names_.source().try_find(name);
    if (!column)
      throw InputError(
          fmt::format("{} is not defined yet; a --define may use only earlier ones", text::excerpt(name)));
  }
  if (!column) return std::nullopt;
  const Node node = graph_.input(quantities_.of_column(*column));
  column_of_[node] = *column;
  return node;
}

std::optional<std::size_t> ColumnFormulas::column_in(const Operand& operand) const {
  return operand.node && is_column(*operand.node) ? std::optional(column_of_.at(*operand.node))
                                                  : std::nullopt;
}

std::optional<ColumnFormulas::Node> ColumnFormulas::compare(expression::Comparison order, const Operand& left,
                                                            const Operand& right) {
  const auto first = column_in(left);
  const auto second = column_in(right);
  if (first && second) return compare_columns(order, *first, *second);
  if (first) return compare_with_text(order, *first, right);
  return second ? compare_with_text(order.mirrored(), *second, left) : std::nullopt;
}

std::optional<ColumnFormulas::Node> ColumnFormulas::compare_columns(expression::Comparison order,
                                                                    std::size_t left, std::size_t right) {
  if (names_.definition_of(left) || names_.definition_of(right) ||
      (quantities_.is_numeric(left) && quantities_.is_numeric(right)))
    return std::nullopt;
  TextComparison test{.order = order, .is_with_itself = left == right, .option = parsing_};
  test.refusal = fmt::format(
      "{} compares text with numbers. {} is a column of {}; if you mean the text, put it in quotes", parsing_,
      text::excerpt(right == kFileColumn ? "@file" : names_.headers()[right]),
      text::printable(names_.source().label()));
  return graph_.input(quantities_.add_comparison(std::move(test), left, right));
}

std::optional<ColumnFormulas::Node> ColumnFormulas::compare_with_text(expression::Comparison order,
                                                                      std::size_t column,
                                                                      const Operand& other) {
  if (!other.text) return std::nullopt;
  const std::string& spelling = *other.text;
  if (!other.complaint.empty() && (names_.definition_of(column) || spelling.starts_with('@')))
    throw ExpressionError(other.complaint);
  const auto plain = text::to_number(spelling);
  const bool is_number =
      other.node && (plain ? std::abs(*plain) < kLargestExact : !could_be_text(spelling, order));
  if (names_.definition_of(column) || (is_number && column != kFileColumn)) return std::nullopt;

  TextComparison test{order, spelling,
                      other.node ? graph_.constant_of(*other.node) : cell_number(spelling, '.'),
                      other.is_quoted};
  test.option = parsing_;
  test.na_is_text = (is_na(spelling) || std::ranges::count(key_columns_, column) > 0) && !plain;
  test.refusal = fmt::format(
      "{} compares text with numbers. Compare a numeric column with a number, such as 1.5, or with another "
      "column.{}",
      parsing_, other.complaint.empty() ? "" : "\n" + other.complaint);
  return graph_.input(quantities_.add_comparison(std::move(test), column, std::nullopt));
}

std::optional<ColumnFormulas::Node> ColumnFormulas::test_missing(Node node) {
  if (!is_column(node) || names_.definition_of(column_of_[node])) return std::nullopt;
  return graph_.input(quantities_.add_missing_test(column_of_[node]));
}

}  // namespace bellfit::table
