#include "select/text_comparison.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"

namespace bellfit::table {
namespace {

/// Holds any 64-bit identifier exactly.
long double precise_value(std::string_view text, double rounded) {
  text = without_padding(text);
  long double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? value : rounded;
}

}  // namespace

double TextComparison::apply(std::string_view cell, std::optional<std::string_view> other, Spelling spelling,
                             Seen& seen) const {
  if (spelling.is_missing(cell) && !(na_is_text && spelling.is_na(cell))) return math::kNaN;
  if (other && spelling.is_missing(*other)) return math::kNaN;
  const std::string_view right = other.value_or(text);
  const std::optional<double> a = cell_number(cell, spelling.decimal);
  const std::optional<double> b = other ? cell_number(*other, spelling.decimal) : number;
  // id=="007" asks for a spelling, and so does kind==pi or day<2020-01-05 where the cell is no number.
  const bool matches_spelling =
      b && (is_quoted ? order.tests_equality() : !other && !a && !cell_number(text, '.'));
  if (!matches_spelling && a.has_value() != b.has_value()) {
    if (!order.tests_equality()) throw ExpressionError(refusal);
    seen.text_with_number = true;
    return order.if_equal ? 0 : 1;
  }
  seen.like_with_like = true;
  seen.equal = seen.equal || cell == right;
  if (matches_spelling || !a || !b) return accepts(cell <=> right);
  if (*a != *b || std::abs(*a) < kLargestExact) return accepts(*a <=> *b);
  return accepts(precise_value(cell, *a) <=> precise_value(right, *b));
}

bool TextComparison::accepts(std::partial_ordering found) const {
  return std::is_lt(found) ? order.if_less : std::is_gt(found) ? order.if_greater : order.if_equal;
}

void TextComparison::check(const Seen& seen, const Observer& observer) const {
  if (seen.text_with_number && !seen.like_with_like) throw ExpressionError(refusal);
  if (is_with_itself)
    observer.note(option + " compares a column with itself; if you mean the text, put it in quotes");
  if (seen.like_with_like && !seen.equal && order.tests_equality() && !text.empty() && !number)
    observer.note(
        fmt::format("{}: no cell that it meets is {}; the case counts", option, text::excerpt(text)));
}

}  // namespace bellfit::table
