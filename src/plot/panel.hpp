#pragma once

#include <span>
#include <string>

#include "bellfit/events.hpp"
#include "plot/svg.hpp"

namespace bellfit::plot {

struct Axis {
  Interval range;
  std::string name;             ///< without one, the axis has ticks but no text, as where panels share it
  bool is_logarithmic = false;  ///< only for y, whose range is then above 0

  /// Where a value lies on it, from 0 to 1. What a logarithmic one cannot show lies far below.
  double fraction_of(double value) const;
};

/// A frame with two axes. Its functions take the axes' units.
class Panel {
 public:
  /// What an axis's text needs beside the frame.
  static constexpr double kLeftMargin = 84;
  static constexpr double kBottomMargin = 56;

  Panel(Svg& svg, Frame frame, Axis x, Axis y);

  /// Shows what `contents` draws, cut to the frame, and then the axes.
  template <class Function>
  void draw(const Function& contents) {
    svg_.begin_clip(frame_);
    contents();
    svg_.end_clip();
    draw_axes();
  }

  /// From now on, what is given as x runs upwards and y to the right.
  void turn_sideways();

  Svg& svg() { return svg_; }
  const Frame& frame() const { return frame_; }
  Point pixel(Point point) const;
  Frame pixels(Interval x, Interval y) const;

  /// Thins out points that are closer than a pixel.
  void curve(std::span<const Point> points, const Pen& pen);
  void level(double y, const Pen& pen);

 private:
  void draw_axes();
  void draw_horizontal_axis(const Axis& axis, double font_size);
  void draw_vertical_axis(const Axis& axis, double font_size);

  Svg& svg_;
  Frame frame_;
  Axis horizontal_;
  Axis vertical_;
  bool sideways_ = false;
};

/// Where a value lies in a range, from 0 to 1.
inline double fraction_of(Interval range, double value) { return (value - range.lo) / (range.hi - range.lo); }

}  // namespace bellfit::plot
