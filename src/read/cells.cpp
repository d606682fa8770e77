#include "read/cells.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "text/messages.hpp"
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

bool take_word(std::string_view& text, std::string_view word) {
  if (!text::equal_ignoring_case(text.substr(0, word.size()), word)) return false;
  text.remove_prefix(word.size());
  return true;
}

/// As C libraries print it: nan, -nan(ind), NaNQ, or Microsoft's 1.#QNAN and -1.#IND00e+000.
bool spells_nan(std::string_view text) {
  take(text, '+', '-');
  if (take(text, '1', '1')) {
    const bool has_marker = take(text, '.', ',') &&
                            (take_word(text, "#QNAN") || take_word(text, "#SNAN") || take_word(text, "#IND"));
    return has_marker && text.find_first_not_of("0eE+") == std::string_view::npos;
  }
  if (take_word(text, "qnan") || take_word(text, "snan") || take_word(text, "nanq") ||
      take_word(text, "nans"))
    return text.empty();
  return take_word(text, "nan") && (text.empty() || (text.starts_with('(') && text.ends_with(')')));
}

}  // namespace

std::string_view cell_text(std::string_view cell, const Syntax& syntax, std::string& scratch) {
  std::string_view text = without_padding(cell);
  if (text.starts_with('"') && syntax.cell_ends.empty()) text = unquoted(text, scratch);
  if (text.starts_with('\'') && !syntax.raw_text && needs_formula_guard(text)) text.remove_prefix(1);
  return text;
}

bool is_missing(std::string_view text) {
  static constexpr std::array<std::string_view, 7> kMarkers = {"NA",   "N/A",      "null", "--",
                                                               "#N/A", "#N/A N/A", "<NA>"};
  text = without_padding(text);
  if (text.empty()) return true;
  // Keys come here by the million, and most end in a digit. Of the markers, only Microsoft's may.
  if (is_digit(text.back())) return text.back() == '0' && spells_nan(text);
  return spells_nan(text) ||
         std::ranges::any_of(kMarkers, [&](auto marker) { return text::equal_ignoring_case(text, marker); });
}

bool is_na(std::string_view text) { return text::equal_ignoring_case(without_padding(text), "NA"); }

void MissingSpellings::add(std::string_view text) {
  texts_.emplace_back(without_padding(text));
  if (const auto number = cell_number(text, '.')) numbers_.push_back(*number);
  if (const auto number = cell_number(text, ',')) comma_numbers_.push_back(*number);
}

bool MissingSpellings::has_number(double value, char decimal) const {
  return std::ranges::count(numbers_, value) > 0 ||
         (decimal == ',' && std::ranges::count(comma_numbers_, value) > 0);
}

bool MissingSpellings::has(std::string_view text, char decimal) const {
  text = without_padding(text);
  if (std::ranges::any_of(texts_, [&](const auto& own) { return text::equal_ignoring_case(text, own); }))
    return true;
  const auto number = numbers_.empty() && comma_numbers_.empty() ? std::nullopt : cell_number(text, decimal);
  return number && has_number(*number, decimal);
}

bool spells_number(std::string_view text, char decimal) {
  take(text, '+', '-');
  std::size_t digits = take_digits(text);
  const bool has_mark = take(text, decimal, decimal);
  if (has_mark) digits += take_digits(text);
  if (digits == 0 || text.empty()) return digits > 0;
  const bool is_fortran = take(text, 'd', 'D');
  if (!is_fortran && !take(text, 'e', 'E')) return false;
  const bool has_sign = take(text, '+', '-');
  // Fortran always writes a mark or a sign, and a name such as 12d4 has neither.
  return (!is_fortran || has_mark || has_sign) && take_digits(text) > 0 && text.empty();
}

std::optional<double> cell_number(std::string_view text, char decimal) {
  text = without_padding(text);
  if (const auto number = decimal == '.' ? point_number(text) : std::nullopt) return number;
  if (!spells_number(text, decimal)) return std::nullopt;
  thread_local std::string plain;
  plain = text;
  for (char& c : plain) c = c == decimal ? '.' : c == 'd' || c == 'D' ? 'e' : c;
  return point_number(plain);
}

bool needs_formula_guard(std::string_view text) {
  while (!text.empty() && (text[0] == '\'' || text[0] == ' ')) text.remove_prefix(1);
  if (text.empty()) return false;
  if (text[0] == '+' || text[0] == '-') return text.size() > 1 && !spells_number(text, '.') && text != "-inf";
  return text[0] == '=' || text[0] == '@' || text[0] == '\t' || text[0] == '\r';
}

bool could_be_thousands(std::string_view text, char mark) {
  take(text, '+', '-');
  if (text.starts_with('0')) return false;
  const std::size_t leading = take_digits(text);
  return leading >= 1 && leading <= 3 && take(text, mark, mark) && take_digits(text) == 3 && text.empty();
}

}  // namespace bellfit::table
