#pragma once

#include <span>
#include <string>
#include <vector>

#include "bellfit/events.hpp"

namespace bellfit::table {

/// One interval for each name, from options of the form "x=LO:HI". Several for one name all apply.
std::vector<Interval> parse_windows(std::span<const std::string> windows, std::span<const std::string> names);

}  // namespace bellfit::table
