#include "table/escape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "table/cells.hpp"

namespace bellfit::table {

std::string printable(std::string_view text) {
  const std::string literal = fmt::format("{:?}", text);
  std::string result;
  for (std::size_t i = 1; i + 1 < literal.size(); ++i) {  // it need not stand between quotes
    if (literal[i] == '\\' && (literal[i + 1] == '\\' || literal[i + 1] == '"')) ++i;
    result += literal[i];
  }
  return result;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  return fmt::format("'{}{}'", printable(text.substr(0, kLongest)), text.size() > kLongest ? "..." : "");
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool needs_formula_guard(std::string_view text) {
  while (!text.empty() && (text[0] == '\'' || text[0] == ' ')) text.remove_prefix(1);
  if (text.empty()) return false;
  if (text[0] == '+' || text[0] == '-') return text.size() > 1 && !spells_number(text, '.') && text != "-inf";
  return text[0] == '=' || text[0] == '@' || text[0] == '\t' || text[0] == '\r';
}

void append_json_string(std::string& out, std::string_view text) {
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out +=
        nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
  }
}

}  // namespace bellfit::table
