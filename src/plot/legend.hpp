#pragma once

#include <string>
#include <vector>

#include "plot/svg.hpp"

namespace bellfit::plot {

/// The column of text beside a plot: what its lines mean, and the numbers.
class Legend {
 public:
  void heading(std::string text);
  void line(const Pen& pen, std::string text);
  void marker(const Pen& pen, std::string text);
  void value(std::string name, std::string value);
  void note(std::string text);
  void gap();

  double width() const;
  double height() const;
  void draw(Svg& svg, Point top_left) const;

 private:
  enum class Kind { kHeading, kLine, kMarker, kValue, kNote, kGap };
  struct Row {
    Kind kind;
    std::string text;
    std::string value;
    Pen pen;

    double height() const { return kind == Kind::kGap ? 10 : 21; }
  };

  double name_width() const;
  void draw_row(Svg& svg, const Row& row, Point baseline) const;

  std::vector<Row> rows_;
};

/// The whole document: the plots, which end at `corner`, and the legend to their right.
std::string with_legend(Svg& svg, Point corner, const Legend& legend);

/// Above and to the right of the plots.
inline constexpr double kPageMargin = 24;

}  // namespace bellfit::plot
