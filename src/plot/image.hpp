#pragma once

#include <span>
#include <string>
#include <vector>

#include "inference/checks/histogram.hpp"
#include "plot/panel.hpp"

namespace bellfit::plot {

/// A histogram in two columns, with what the model expects there. Masked bins stay white.
class Image {
 public:
  enum Layer { kData, kModel, kResiduals };

  Image(const inference::Expectation& fit, const inference::Histogram& histogram);

  /// An axis without a name has no text.
  void draw(Svg& svg, Frame frame, Layer layer, const std::string& x_name, const std::string& y_name) const;
  void draw_key(Svg& svg, Frame frame, Layer layer) const;

 private:
  struct Cell {
    double data, model, residual;
  };

  void draw_residuals(Svg& svg, Frame frame) const;

  Interval ranges_[2];
  int counts_[2];
  std::vector<Cell> cells_;  ///< row by row; the contents are those of a bin of the first one's area
  double fullest_ = 0;
};

}  // namespace bellfit::plot
