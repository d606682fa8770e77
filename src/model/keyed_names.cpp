#include "model/keyed_names.hpp"

#include <fmt/format.h>

#include "bellfit/errors.hpp"
#include "expression/scanner.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {
namespace {

std::string_view without_marks(std::string_view text, std::string_view marks) {
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && marks.find(text.front()) != marks.npos;
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

std::optional<KeyedName> split_keyed(std::string_view text) {
  const std::size_t open = text.rfind('[');
  if (!text.ends_with(']') || open == 0 || open == std::string_view::npos) return std::nullopt;
  return KeyedName{without_marks(text::trim(text.substr(0, open)), "`"),
                   without_marks(text::trim(text.substr(open + 1, text.size() - open - 2)), "'\"")};
}

std::string keyed(std::string_view name, std::string_view key) { return fmt::format("{}[{}]", name, key); }

std::vector<NameInText> names_in_text(std::string_view text) {
  std::vector<NameInText> names;
  expression::Scanner scanner(text, "");
  try {
    while (!scanner.rest().empty()) {
      const std::size_t first = scanner.position();
      if (const auto name = scanner.take_name()) {
        const auto key = scanner.take_key();
        const std::string_view spelling = text::trim(text.substr(first, scanner.position() - first));
        names.push_back({spelling, *name, key, scanner.rest().starts_with('(')});
      } else if (!scanner.take_number()) {
        scanner.move_to(first + 1);
      }
    }
  } catch (const ExpressionError&) {
    return names;
  }
  return names;
}

std::string describe_keyed_without_samples(std::string_view spelling) {
  return fmt::format(
      "{} would be one sample's copy, but there are no samples. Groups are fitted apart and cannot be tied; "
      "to fit "
      "them together, use --split-by in place of --group-by",
      spelling);
}

}  // namespace bellfit::model
