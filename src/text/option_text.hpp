#pragma once

// The small grammar that options share: numbers, NAME=VALUE, LO:HI, and hints for misspelt names.
// `context` is what the user typed, such as "--window x=1:2"; every InputError starts with it.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bellfit/events.hpp"

namespace bellfit::text {

std::string_view trim(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

/// The trimmed pieces between separators; always at least one.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The finite number that the whole text spells, if it does.
std::optional<double> to_number(std::string_view text);
/// "inf" with either sign, as results spell it.
std::optional<double> to_infinity(std::string_view text);
double parse_number(std::string_view text, std::string_view context);

struct Assignment {
  std::string_view name;
  std::string_view value;
};
/// Splits at the last '='. `form` shows the user what was expected, such as "NAME=LO:HI".
Assignment parse_assignment(std::string_view text, std::string_view form, std::string_view context);

/// Splits at the first '=' outside backticks, since an expression may hold more.
Assignment parse_formula(std::string_view text, std::string_view context);

/// "LO:HI" with LO below HI; an empty end is open.
Interval parse_interval(std::string_view text, std::string_view context);

/// The few names that `wanted` could be a misspelling of, the nearest first.
std::vector<std::string_view> near_names(std::string_view wanted, std::span<const std::string> names);
/// A sentence that offers those, or lists the first few if none is near.
std::string suggest(std::string_view wanted, std::span<const std::string> names);

/// The position of `wanted`, matched whatever its case unless that is ambiguous.
std::optional<std::size_t> try_find_name(std::string_view wanted, std::span<const std::string> names);
/// The same, and an absent name is an error. `kind` is a word such as "parameter".
std::size_t find_name(std::string_view wanted, std::span<const std::string> names, std::string_view kind,
                      std::string_view context);

}  // namespace bellfit::text
