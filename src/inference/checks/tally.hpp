#pragma once

// The cells of the test of a fit's goodness.

#include <vector>

#include "inference/checks/expectation.hpp"

namespace bellfit::inference {

/// What the events put into the cells of the test. A cell is one box or several.
struct Tally {
  std::vector<Box> boxes{};
  std::vector<std::size_t> cell_of_box{};
  std::vector<double> observed{};
  std::vector<double> squares{};  ///< of the weights
  double slope = 1;               ///< of a cell's squares on its content
};

/// It has no cells if the events are too few.
Tally tally_of(const Expectation& fit, const GroupView& events);

}  // namespace bellfit::inference
