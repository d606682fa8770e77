#pragma once

#include "inference/checks/expectation.hpp"

namespace bellfit::plot {

/// Bins along the part of a column that a plot shows.
struct Binning {
  Interval range;
  int count = 1;
  std::vector<double> edges{};  ///< of a histogram; or none, for equal bins

  /// To which the contents are scaled: the median.
  double width() const;
  /// `bins` from the lower end.
  double place(double bins) const;
  bool holds(double value) const { return range.lo <= value && value <= range.hi; }
  /// For a value that it holds.
  int bin_of(double value) const;
};

/// A histogram's own bins, with neighbours merged if there are more than `most`.
Binning binning_of(std::span<const double> edges, int most);

/// Up to about `most` bins that resolve the narrowest peak, over the window, or where it is open over all
/// events but far outliers. Rounded data get a whole number of their steps in each bin.
Binning choose_binning(const inference::Expectation& fit, const inference::GroupView& events, int column,
                       int most);

}  // namespace bellfit::plot
