#include "select/windows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {

std::vector<Interval> parse_windows(std::span<const std::string> windows,
                                    std::span<const std::string> names) {
  std::vector<Interval> result(names.size());
  for (const std::string& option : windows) {
    const std::string context = "--window " + text::printable(option);
    const text::Assignment parts = text::parse_assignment(option, "COLUMN=LO:HI", context);
    Interval& window = result[text::find_name(parts.name, names, "observed column", context)];
    const Interval given = text::parse_interval(parts.value, context);
    window = {std::max(window.lo, given.lo), std::min(window.hi, given.hi)};
    if (window.lo >= window.hi) {
      throw InputError(fmt::format("{}: it has nothing in common with the column's other --window", context));
    }
  }
  return result;
}

}  // namespace bellfit::table
