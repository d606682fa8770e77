#pragma once

#include <string>
#include <vector>

#include "inference/checks/expectation.hpp"
#include "plot/binning.hpp"
#include "plot/panel.hpp"

namespace bellfit::plot {

inline constexpr Pen kModelPen{kBlue, 2.4};
Pen component_pen(int component);

/// A bin's distance from the model in standard deviations, or NaN.
double residual_of(double content, double variance, double expected, bool is_weighted);

/// The histogram of one column, with what the model and each of its components expect.
class Projection {
 public:
  Projection(const inference::Expectation& fit, const inference::GroupView& events, int column, Binning bins);

  Interval range() const { return bins_.range; }
  const Binning& bins() const { return bins_; }
  /// These are by bin, and not scaled to a common width. What is expected in a masked bin is NaN.
  std::span<const double> counts() const { return counts_; }
  std::span<const double> variances() const { return variances_; }
  std::span<const double> expected() const { return expected_; }
  std::span<const double> expected_of(int term) const { return expected_of_terms_[term]; }

  /// For the panel of `draw`.
  Axis count_axis(bool named, bool is_logarithmic) const;
  void draw(Panel panel) const;
  /// Each bin's distance from the model in standard deviations.
  void draw_residuals(Svg& svg, Frame frame, const std::string& column_name) const;

 private:
  void add_curves(const inference::Expectation& fit, int column);
  int bin_of(double value) const;
  void draw_counts(Panel& panel) const;
  double logarithmic_floor(double top) const;
  double residual(int bin) const;
  /// From its content to that of a bin of the usual width.
  double scale_of(int bin) const;

  Binning bins_;
  double unit_;
  bool weighted_;
  std::vector<double> counts_;
  std::vector<double> variances_;
  std::vector<double> expected_;
  std::vector<std::vector<double>> expected_of_terms_;
  std::vector<Point> model_;                    ///< in events per bin; NaN if the fit gave no model
  std::vector<std::vector<Point>> components_;  ///< the same
};

}  // namespace bellfit::plot
