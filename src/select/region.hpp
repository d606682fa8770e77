#pragma once

#include <span>
#include <string>
#include <vector>

#include "bellfit/selection.hpp"

namespace bellfit::table {

/// Where events may lie.
struct Region {
  /// The ranges name observed columns. Several windows for one column all apply.
  Region(std::span<const Selection::Range> windows, std::span<const Selection::Range> exclude,
         std::span<const std::string> observed);

  std::vector<Interval> window;  ///< one for each observed column
  std::vector<Gap> excluded;
};

/// As in "--window x=1:2".
std::string describe_range(std::string_view option, const Selection::Range& range);

}  // namespace bellfit::table
