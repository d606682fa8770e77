#include "table/cells.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "table/escape.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

std::string_view unquoted(std::string_view cell, std::string& scratch) {
  const std::string_view inside = cell.substr(1, cell.size() - 2);
  if (inside.find('"') == std::string_view::npos) return inside;
  scratch.clear();
  for (std::size_t i = 0; i < inside.size(); i += inside[i] == '"' ? 2 : 1) scratch += inside[i];
  return scratch;
}

std::size_t take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  text.remove_prefix(count);
  return count;
}

bool take(std::string_view& text, char one, char other) {
  if (text.empty() || (text[0] != one && text[0] != other)) return false;
  text.remove_prefix(1);
  return true;
}

std::optional<double> point_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) return std::nullopt;
  if (error == std::errc()) return std::isfinite(value) ? std::optional(value) : std::nullopt;
  // from_chars takes 1e-400 for an error, but it is a finite number that rounds to 0.
  long double wide = 1;
  std::from_chars(text.data(), end, wide);
  return std::abs(wide) < 1 ? std::optional(static_cast<double>(wide)) : std::nullopt;
}

}  // namespace

std::string_view cell_text(std::string_view cell, const Syntax& syntax, std::string& scratch) {
  std::string_view text = without_padding(cell);
  if (text.starts_with('"')) text = unquoted(text, scratch);
  if (text.starts_with('\'') && !syntax.raw_text && needs_formula_guard(text)) text.remove_prefix(1);
  return text;
}

bool is_missing(std::string_view text) {
  static constexpr std::array<std::string_view, 5> kMarkers = {"NA", "N/A", "NaN", "null", "--"};
  text = without_padding(text);
  if (text.empty()) return true;
  if (text.size() > 4 || is_digit(text.back())) return false;
  return std::ranges::any_of(kMarkers, [&](auto marker) { return text::equal_ignoring_case(text, marker); });
}

bool spells_number(std::string_view text, char decimal) {
  take(text, '+', '-');
  std::size_t digits = take_digits(text);
  if (take(text, decimal, decimal)) digits += take_digits(text);
  if (digits > 0 && take(text, 'e', 'E')) {
    take(text, '+', '-');
    digits = take_digits(text);
  }
  return digits > 0 && text.empty();
}

std::optional<double> cell_number(std::string_view text, char decimal) {
  text = without_padding(text);
  if (decimal == '.') return point_number(text);
  if (!spells_number(text, decimal)) return std::nullopt;
  thread_local std::string with_point;
  with_point = text;
  std::ranges::replace(with_point, decimal, '.');
  return point_number(with_point);
}

bool could_be_thousands(std::string_view text, char mark) {
  take(text, '+', '-');
  if (text.starts_with('0')) return false;
  const std::size_t leading = take_digits(text);
  return leading >= 1 && leading <= 3 && take(text, mark, mark) && take_digits(text) == 3 && text.empty();
}

}  // namespace bellfit::table
