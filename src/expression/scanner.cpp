#include "expression/scanner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::expression {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0;
}
bool continues_name(char c) { return is_letter(c) || is_digit(c) || c == '.'; }
bool continues_character(char c) { return (c & 0xc0) == 0x80; }  // in UTF-8

}  // namespace

std::size_t Scanner::position() {
  return position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
}

bool Scanner::take(std::string_view sign) {
  if (!rest().starts_with(sign)) return false;
  position_ += sign.size();
  return true;
}

std::optional<std::string_view> Scanner::take_number() {
  const std::string_view text = rest();
  if (text.empty() || !(is_digit(text[0]) || text[0] == '.')) return std::nullopt;
  double unused = 0;
  const std::size_t size = std::from_chars(text.data(), text.data() + text.size(), unused).ptr - text.data();
  position_ += size;
  return size > 0 ? std::optional(text.substr(0, size)) : std::nullopt;
}

std::optional<std::string_view> Scanner::take_name() {
  const std::string_view text = rest();
  if (text.empty() || !(is_letter(text[0]) || text[0] == '@')) return take_between('`');
  const std::size_t size = std::find_if_not(text.begin() + 1, text.end(), continues_name) - text.begin();
  position_ += size;
  return text.substr(0, size);
}

std::optional<std::string_view> Scanner::take_key() {
  if (!text_.substr(position_).starts_with('[')) return std::nullopt;
  const std::size_t first = position_++;
  std::optional<std::string_view> key = take_text();
  if (!key) {
    const std::string_view bare = rest().substr(0, rest().find(']'));
    position_ += bare.size();
    key = text::trim(bare);
  }
  if (!take("]")) fail(first, "this [ is never closed");
  return key;
}

std::optional<std::string_view> Scanner::take_text() {
  const auto text = take_between('"');
  return text ? text : take_between('\'');
}

std::optional<std::string_view> Scanner::take_between(char quote) {
  const std::string_view text = rest();
  if (!text.starts_with(quote)) return std::nullopt;
  const std::size_t end = text.find(quote, 1);
  if (end == std::string_view::npos) fail(position_, fmt::format("this {} is never closed", quote));
  position_ += end + 1;
  return text.substr(1, end - 1);
}

std::string Scanner::describe(std::size_t position, std::string_view cause) const {
  constexpr std::size_t kShownEachSide = 60;
  std::size_t first = position - std::min(position, kShownEachSide);
  while (first < position && continues_character(text_[first])) ++first;
  std::size_t end = std::min(position + kShownEachSide, text_.size());
  while (end > position && end < text_.size() && continues_character(text_[end])) --end;
  const std::string before =
      (first > 0 ? "..." : "") + text::printable(text_.substr(first, position - first));
  const std::size_t indent = before.size() - std::ranges::count_if(before, continues_character);
  return fmt::format("{}: {}\n  {}{}{}\n  {}^", text::printable(option_), text::printable(cause), before,
                     text::printable(text_.substr(position, end - position)), end < text_.size() ? "..." : "",
                     std::string(indent, ' '));
}

void Scanner::fail(std::size_t position, std::string_view cause) const {
  throw ExpressionError(describe(position, cause));
}

std::string_view find_comparison(std::string_view text) {
  for (; !text.empty(); text.remove_prefix(1)) {
    for (const std::string_view sign : {"<=", ">=", "==", "!=", "<", ">"}) {
      if (text.starts_with(sign)) return text.substr(0, sign.size());
    }
  }
  return text;
}

std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> words;
  Scanner scanner(text, "");
  try {
    while (!scanner.rest().empty()) {
      if (const auto name = scanner.take_name()) {
        if (!scanner.take_key() && !scanner.take("(") && std::ranges::count(words, *name) == 0)
          words.emplace_back(*name);
      } else if (!scanner.take_number()) {
        scanner.move_to(scanner.position() + 1);
      }
    }
  } catch (const ExpressionError&) {
    return words;  // The parser will report it.
  }
  return words;
}

std::vector<std::string> names_in(std::string_view text) {
  const std::string_view left = text::trim(text.substr(0, find_comparison(text).data() - text.data()));
  std::vector<std::string> names{std::string(left)};
  if (left.size() < text.size() && text.find_first_of("(&|?`") == std::string_view::npos) return names;
  Scanner scanner(text, "");
  try {
    while (!scanner.rest().empty()) {
      if (scanner.take("==") || scanner.take("!=")) {
        scanner.take_name();
      } else if (const auto name = scanner.take_name()) {
        if (!scanner.take("(") && std::ranges::count(names, *name) == 0) names.emplace_back(*name);
      } else if (!scanner.take_number() && !scanner.take_text()) {
        scanner.move_to(scanner.position() + 1);
      }
    }
  } catch (const ExpressionError&) {
    return names;  // An open quote may be part of bare text. If not, the parser will report it.
  }
  return names;
}

}  // namespace bellfit::expression
