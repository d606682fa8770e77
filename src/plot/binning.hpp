#pragma once

#include "inference/checks/expectation.hpp"

namespace bellfit::plot {

/// Equal bins along the part of a column that a plot shows.
struct Binning {
  Interval range;
  int count = 1;

  double width() const { return (range.hi - range.lo) / count; }
  /// `bins` from the lower end.
  double place(double bins) const { return range.lo + bins * width(); }
  bool holds(double value) const { return range.lo <= value && value <= range.hi; }
  /// For a value that it holds.
  int bin_of(double value) const {
    return math::min(static_cast<int>((value - range.lo) / width()), count - 1);
  }
};

/// Up to about `most` bins that resolve the narrowest peak, over the window, or where it is open over all
/// events but far outliers. Rounded data get a whole number of their steps in each bin.
Binning choose_binning(const inference::Expectation& fit, const inference::GroupView& events, int column,
                       int most);

}  // namespace bellfit::plot
