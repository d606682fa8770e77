#pragma once

#include "inference/checks/expectation.hpp"
#include "plot/binning.hpp"
#include "plot/panel.hpp"

namespace bellfit::plot {

struct BinnedColumn {
  int column = 0;
  Binning bins;
};

/// Draws the events in two columns, as dots if they are few and otherwise as cells on a logarithmic scale,
/// under each Gaussian's ellipses at 1 and 2 sigma. Returns the fullest cell's number of events, or 0 for
/// dots.
double draw_density(Panel panel, const inference::Expectation& fit, const inference::GroupView& events,
                    const BinnedColumn& x, const BinnedColumn& y);

}  // namespace bellfit::plot
