#pragma once

#include <functional>

#include "plot/svg.hpp"

namespace bellfit::plot {

/// From pale to dark; or from blue through pale to red.
enum class Shades { kPlain, kSigned };

/// Paints a frame as equal cells, counted from its bottom left. `darkness(column, row)` runs from 0 to 1, and
/// NaN leaves a cell white.
void shade(Svg& svg, Frame frame, int columns, int rows, const std::function<double(int, int)>& darkness,
           Shades shades = Shades::kPlain);

/// The key to those shades, with a text at each end.
void draw_shade_key(Svg& svg, Frame frame, std::string_view title, std::string_view palest,
                    std::string_view darkest, Shades shades = Shades::kPlain);

}  // namespace bellfit::plot
