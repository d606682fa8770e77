#pragma once

#include <string>

#include "bellfit/results.hpp"

namespace bellfit::plot {

struct LimitPlotOptions {
  std::string axis;      ///< the column that the limits are drawn against
  std::string strength;  ///< what they are limits on
  std::string title;
  double level;
  std::int64_t toys;
};

/// The observed limit over its expected bands, and the local p-value, from one group's rows of a search.
std::string limit_plot(const Results& rows, const LimitPlotOptions& options);

}  // namespace bellfit::plot
