#pragma once

#include "plot/fitted_groups.hpp"

namespace bellfit::plot {

/// The table of --curves for these rows of the fits: one row for each bin of each column.
void write_curves(const FittedGroups& groups, engine::Range rows, const PlotOptions& options, int threads,
                  Sink& sink);

}  // namespace bellfit::plot
