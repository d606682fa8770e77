#include "select/region.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

std::size_t column_of_range(std::string_view option, const Selection::Range& given,
                            std::span<const std::string> observed) {
  const std::string context = describe_range(option, given);
  if (!(given.range.lo < given.range.hi))
    throw InputError(fmt::format("{}: the range is empty; LO must be below HI", context));
  return text::find_name(given.column, observed, "observed column", context);
}

}  // namespace

std::string describe_range(std::string_view option, const Selection::Range& range) {
  const auto end = [](double value) { return std::isinf(value) ? "" : fmt::format("{}", value); };
  return fmt::format("{} {}={}:{}", option, text::printable(range.column), end(range.range.lo),
                     end(range.range.hi));
}

Region::Region(std::span<const Selection::Range> windows, std::span<const Selection::Range> exclude,
               std::span<const std::string> observed)
    : window(observed.size()) {
  for (const Selection::Range& given : windows) {
    Interval& own = window[column_of_range("--window", given, observed)];
    own = {std::max(own.lo, given.range.lo), std::min(own.hi, given.range.hi)};
    if (own.lo >= own.hi) {
      throw InputError(
          fmt::format("{}: it has nothing in common with the column's other --window. For sidebands, give "
                      "one window and cut out the middle with --exclude",
                      describe_range("--window", given)));
    }
  }
  for (const Selection::Range& given : exclude)
    excluded.push_back({observed[column_of_range("--exclude", given, observed)], given.range});
}

}  // namespace bellfit::table
