#include "select/cut.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

constexpr std::array<std::string_view, 6> kOperators = {"<=", ">=", "==", "!=", "<", ">"};

/// From here on, neighbouring whole numbers round to the same double.
constexpr double kLargestExact = 0x1p53;

/// The first operator in the expression, or an empty view at its end.
std::string_view find_operator(std::string_view expression) {
  for (; !expression.empty(); expression.remove_prefix(1)) {
    for (const std::string_view sign : kOperators) {
      if (expression.starts_with(sign)) return expression.substr(0, sign.size());
    }
  }
  return expression;
}

bool is_in_quotes(std::string_view text) {
  return text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
}

/// Holds any 64-bit identifier exactly.
long double precise_value(std::string_view text, double rounded) {
  text = without_padding(text);
  long double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? value : rounded;
}

}  // namespace

std::string_view column_in_cut(std::string_view expression) {
  return text::trim(expression.substr(0, find_operator(expression).data() - expression.data()));
}

Cut::Cut(std::string_view expression, const JoinedReader& reader, const ColumnNames& names,
         std::span<const std::size_t> key_columns, Request& request)
    : option_("--where " + text::excerpt(expression)), reader_(&reader) {
  const std::string_view sign = find_operator(expression);
  const std::string_view operand =
      text::trim(expression.substr(sign.data() + sign.size() - expression.data()));
  if (column_in_cut(expression).empty() || operand.empty() || operand.find_first_of("<>=") == 0) {
    throw InputError(fmt::format(
        "{}: expected a column, one of < <= > >= == !=, and then a number, a text or another column",
        option_));
  }
  if_less_ = sign[0] == '<' || sign == "!=";
  if_greater_ = sign[0] == '>' || sign == "!=";
  if_equal_ = sign.size() == 2 && sign != "!=";
  columns_ = {names.find(column_in_cut(expression))};
  read_operand(operand, names, request);
  na_is_text_ = !other_slot_ && (is_na(text_) || std::ranges::count(key_columns, columns_[0]) > 0) &&
                !text::to_number(text_);
  slot_ = slot_of(columns_.front(), number_ ? request.numbers : request.texts);
}

void Cut::read_operand(std::string_view operand, const ColumnNames& names, Request& request) {
  is_quoted_ = is_in_quotes(operand);
  text_ = is_quoted_ ? operand.substr(1, operand.size() - 2) : operand;
  if (is_quoted_) return;
  if (const auto number = text::to_number(operand)) {
    if (std::abs(*number) < kLargestExact && columns_[0] != kFileColumn) number_ = number;
  } else if (const auto other = operand.starts_with('@') ? names.find(operand) : names.try_find(operand)) {
    columns_.push_back(*other);
    other_slot_ = slot_of(*other, request.texts);
  } else if (!find_operator(operand).empty()) {
    throw InputError(
        fmt::format("{}: give each comparison its own --where, or put a text in quotes", option_));
  }
}

bool Cut::has_cells(const Piece& piece, std::size_t row) const {
  if (number_) return !std::isnan(piece.numbers[slot_][row]);
  const std::string_view cell = piece.texts[slot_][row];
  return (!is_missing(cell) || (na_is_text_ && is_na(cell))) &&
         !(other_slot_ && is_missing(piece.texts[*other_slot_][row]));
}

bool Cut::holds(const Piece& piece, std::size_t row, Comparisons& seen) const {
  if (number_) return accepts(piece.numbers[slot_][row] <=> *number_);
  const char decimal = reader_->file().layout().syntax.decimal;
  const std::string_view left = piece.texts[slot_][row];
  const std::string_view right = other_slot_ ? piece.texts[*other_slot_][row] : text_;
  const std::optional<double> a = cell_number(left, decimal);
  const std::optional<double> b = cell_number(right, other_slot_ ? decimal : '.');
  const bool matches_spelling = is_quoted_ && b && tests_equality();  // id=="007"
  if (matches_spelling || a.has_value() == b.has_value()) {
    seen.like_with_like = true;
    if (matches_spelling || !a || !b) return accepts(left <=> right);
    if (*a != *b || std::abs(*a) < kLargestExact) return accepts(*a <=> *b);
    return accepts(precise_value(left, *a) <=> precise_value(right, *b));
  }
  if (!tests_equality()) refuse_text_with_number();
  seen.text_with_number = true;
  return !if_equal_;
}

bool Cut::accepts(std::partial_ordering order) const {
  return std::is_lt(order) ? if_less_ : std::is_gt(order) ? if_greater_ : if_equal_;
}

void Cut::refuse_if_never_comparable(const Comparisons& seen) const {
  if (seen.text_with_number && !seen.like_with_like) refuse_text_with_number();
}

void Cut::refuse_text_with_number() const {
  const std::string advice =
      other_slot_
          ? fmt::format("{} is a column of {}; if you mean the text, put it in quotes", text::excerpt(text_),
                        reader_->label())
          : fmt::format("Compare a numeric column with a number, such as 1.5, or with another column. {}",
                        text::suggest(text_, reader_->names()));
  throw InputError(fmt::format("{} compares text with numbers. {}", option_, advice));
}

}  // namespace bellfit::table
