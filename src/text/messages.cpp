#include "text/messages.hpp"

#include <fmt/format.h>

namespace bellfit::text {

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

std::string key_text(std::span<const std::string> names, std::span<const TextColumn> keys,
                     std::int64_t group) {
  std::string text;
  for (std::size_t key = 0; key < names.size(); ++key) {
    if (key > 0) text += ", ";
    const std::string stem = names[key].substr(0, names[key].rfind('_'));
    if (names[key] == stem + "_lo" && key + 1 < names.size() && names[key + 1] == stem + "_hi") {
      text += fmt::format("{} ≤ {} < {}", keys[key][group], stem, keys[key + 1][group]);
      ++key;
    } else {
      text += fmt::format("{} = {}", names[key], keys[key][group]);
    }
  }
  return text;
}

}  // namespace bellfit::text
