#pragma once

#include "inference/checks/expectation.hpp"

namespace bellfit::plot {

/// Bins along the part of a column that a plot shows.
struct Binning {
  /// In bins. A value that is written as an edge is in the bin above, however the two have been rounded.
  static constexpr double kOnEdge = 1e-9;

  Interval range;
  int count = 1;
  std::vector<double> edges{};  ///< of a histogram; or none, for equal bins

  /// To which the contents are scaled: the median.
  double width() const;
  /// `bins` from the lower end.
  double place(double bins) const;
  /// The lower one of that bin, without the rounding of `place` at the upper end.
  double edge(int bin) const {
    return edges.empty() ? std::lerp(range.lo, range.hi, 1.0 * bin / count) : edges[bin];
  }
  bool holds(double value) const { return range.lo <= value && value <= range.hi; }
  /// For a value that it holds.
  int bin_of(double value) const;
};

/// A histogram's own bins, with neighbours merged if there are more than `most`.
Binning binning_of(std::span<const double> edges, int most);

/// The window, or where it is open all events but far outliers.
Interval shown_range(const inference::Expectation& fit, const inference::GroupView& events, int column);

/// Up to about `most` bins over that range, which resolve the narrowest peak. Rounded data get a whole number
/// of their steps in each bin.
Binning choose_binning(const inference::Expectation& fit, const inference::GroupView& events, int column,
                       int most);

}  // namespace bellfit::plot
