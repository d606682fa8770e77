#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace bellfit::commands {

/// The columns of an input that are written out again, which are those that no new column replaces.
struct KeptColumns {
  std::vector<std::size_t> places;
  std::vector<std::string> names;

  KeptColumns(std::span<const std::string> input, std::span<const std::string> added) {
    for (std::size_t column = 0; column < input.size(); ++column) {
      if (std::ranges::count(added, input[column]) > 0) continue;
      places.push_back(column);
      names.push_back(input[column]);
    }
  }
};

}  // namespace bellfit::commands
