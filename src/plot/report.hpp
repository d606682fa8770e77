#pragma once

#include "plot/fitted_groups.hpp"

namespace bellfit::plot {

/// The page of --report. Its markup and scripts are in the folder `report`.
std::string report_page(const FittedGroups& groups, const PlotOptions& options, int threads);

}  // namespace bellfit::plot
