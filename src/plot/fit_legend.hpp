#pragma once

#include "plot/fit_plot.hpp"
#include "plot/legend.hpp"

namespace bellfit::plot {

/// What the dots and lines stand for.
void add_keys(Legend& legend, const model::Model& model);

/// The fitted values, and the verdicts.
void add_results(Legend& legend, const FittedGroup& group);

/// The number of events, then the status unless it is ok, then the p-value if it is known.
std::string caption_of(const FittedGroup& group);

}  // namespace bellfit::plot
