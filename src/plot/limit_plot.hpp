#pragma once

#include <string>

#include "bellfit/options.hpp"
#include "bellfit/results.hpp"

namespace bellfit::plot {

struct LimitPlotOptions {
  std::string axis;      ///< the column that the limits are drawn against
  std::string strength;  ///< what they are limits on
  std::string key;
  std::int64_t points;  ///< of the grid, and so of the rows that are drawn
  double level;
  std::int64_t toys;
  PlotOptions picture;
};

/// The place of the one axis that has several points. Throws InputError if there is none or more.
std::size_t plotted_axis(std::span<const bellfit::GridAxis> axes);

/// The observed limit over its expected bands, and the local p-value, from one group's rows of a search.
std::string limit_plot(const Results& rows, const LimitPlotOptions& options);

}  // namespace bellfit::plot
