#include "text/option_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>

#include "bellfit/errors.hpp"

namespace bellfit::text {
namespace {

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

std::string lowered(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(trim(text.substr(0, end)));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(trim(text));
  return pieces;
}

std::optional<double> to_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<double> to_infinity(std::string_view text) {
  text = trim(text);
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (!equal_ignoring_case(text, "inf") && !equal_ignoring_case(text, "infinity")) return std::nullopt;
  return sign * std::numeric_limits<double>::infinity();
}

double parse_number(std::string_view text, std::string_view context) {
  if (const auto value = to_number(text)) return *value;
  throw InputError(fmt::format("{}: '{}' is not a finite number", context, text));
}

Assignment parse_assignment(std::string_view text, std::string_view form, std::string_view context) {
  const std::size_t sign = text.rfind('=');
  if (sign == std::string_view::npos || trim(text.substr(0, sign)).empty()) {
    throw InputError(fmt::format("{}: expected {}", context, form));
  }
  return {trim(text.substr(0, sign)), trim(text.substr(sign + 1))};
}

Assignment parse_formula(std::string_view text, std::string_view context) {
  text = trim(text);
  const bool is_quoted = text.starts_with('`');
  const std::size_t sign = text.find('=', is_quoted ? text.find('`', 1) : 0);
  std::string_view name = trim(text.substr(0, sign));
  if (sign == std::string_view::npos || name.empty() || (is_quoted && !name.ends_with('`')))
    throw InputError(fmt::format("{}: expected NAME=EXPRESSION", context));
  if (is_quoted) name = name.substr(1, name.size() - 2);
  return {name, trim(text.substr(sign + 1))};
}

Interval parse_interval(std::string_view text, std::string_view context) {
  const auto ends = split(text, ':');
  if (ends.size() != 2) throw InputError(fmt::format("{}: expected LO:HI; an end may be empty", context));
  Interval interval;
  if (!ends[0].empty()) interval.lo = parse_number(ends[0], context);
  if (!ends[1].empty()) interval.hi = parse_number(ends[1], context);
  if (interval.lo >= interval.hi) {
    throw InputError(fmt::format("{}: the range is empty; LO must be below HI", context));
  }
  return interval;
}

std::vector<std::string_view> near_names(std::string_view wanted, std::span<const std::string> names) {
  constexpr std::size_t kMostOffered = 5;
  constexpr std::size_t kLongestCompared = 100;
  const std::string target = lowered(wanted.substr(0, kLongestCompared));
  std::vector<std::pair<std::size_t, std::string_view>> near;
  for (const std::string& name : names) {
    const std::string candidate = lowered(std::string_view(name).substr(0, kLongestCompared));
    const std::size_t distance = edit_distance(target, candidate);
    const bool contained = !target.empty() && candidate.find(target) != std::string::npos;
    if (contained || (!target.empty() && 3 * distance <= target.size() + 1))
      near.emplace_back(distance, name);
  }
  std::ranges::stable_sort(near, {}, [](const auto& entry) { return entry.first; });
  std::vector<std::string_view> offered;
  for (std::size_t i = 0; i < std::min(near.size(), kMostOffered); ++i) offered.push_back(near[i].second);
  return offered;
}

std::string suggest(std::string_view wanted, std::span<const std::string> names) {
  constexpr std::size_t kMostListed = 20;
  const std::vector<std::string_view> near = near_names(wanted, names);
  if (!near.empty()) return fmt::format("Did you mean '{}'?", fmt::join(near, "' or '"));
  return fmt::format("There are: '{}'{}", fmt::join(names.first(std::min(names.size(), kMostListed)), "', '"),
                     names.size() > kMostListed ? ", ..." : "");
}

std::optional<std::size_t> try_find_name(std::string_view wanted, std::span<const std::string> names) {
  const auto matches = [&](const std::string& name) { return equal_ignoring_case(name, wanted); };
  auto found = std::ranges::find(names, wanted);
  if (found == names.end() && std::ranges::count_if(names, matches) == 1) {
    found = std::ranges::find_if(names, matches);
  }
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

std::size_t find_name(std::string_view wanted, std::span<const std::string> names, std::string_view kind,
                      std::string_view context) {
  if (const auto found = try_find_name(wanted, names)) return *found;
  throw InputError(fmt::format("{}: there is no {} '{}'. {}", context, kind, wanted, suggest(wanted, names)));
}

}  // namespace bellfit::text
