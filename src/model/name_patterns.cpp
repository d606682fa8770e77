#include "model/name_patterns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {
namespace {

/// On a mismatch, the last `*` takes one more letter. No earlier one need ever be tried again.
bool matches(std::string_view pattern, std::string_view name, bool in_any_case) {
  std::size_t next = 0;
  std::size_t after_star = std::string_view::npos;
  for (std::size_t at = 0, taken = 0; at < name.size();) {
    const std::string_view letter = pattern.substr(next, 1);
    if (letter == "*") {
      after_star = ++next;
      taken = at;
    } else if (in_any_case ? text::equal_ignoring_case(letter, name.substr(at, 1))
                           : letter == name.substr(at, 1)) {
      ++next;
      ++at;
    } else if (after_star != std::string_view::npos) {
      next = after_star;
      at = ++taken;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', next) == std::string_view::npos;
}

}  // namespace

bool is_pattern(std::string_view name, const Model& model) {
  return name.find('*') != std::string_view::npos && !text::try_find_name(name, model.known_names);
}

std::vector<int> parameters_matching(std::string_view name, const Model& model, std::string_view context) {
  if (!is_pattern(name, model)) {
    const auto parameter = model.find_known(name, context);
    return parameter ? std::vector{*parameter} : std::vector<int>();
  }
  const bool in_any_case =
      std::ranges::none_of(model.known_names, [&](const auto& own) { return matches(name, own, false); });
  const bool names_amplitudes = name.ends_with("yield") || name.ends_with("fraction");
  std::vector<int> found;
  for (const int p : model.visible) {
    if (!model.is_guest(p) && matches(name, model.parameter_names[p], in_any_case) &&
        (names_amplitudes || model.layout->parameters[p].role != Role::kAmplitude))
      found.push_back(p);
  }
  const bool is_largest = model.visible.size() == model.known_names.size();
  if (found.empty() && is_largest) {
    throw InputError(
        fmt::format("{}: no parameter matches '{}'; a yield or a fraction needs a name that ends so. {}",
                    context, name, text::suggest("", model.known_names)));
  }
  return found;
}

}  // namespace bellfit::model
