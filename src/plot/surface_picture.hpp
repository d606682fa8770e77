#pragma once

#include "plot/legend.hpp"
#include "plot/surface.hpp"

namespace bellfit::plot {

/// Draws a curve with its interval, or a map with its contours, and next to it a close-up if they are small
/// on the grid. Adds to the legend, and returns the bottom right corner.
Point draw_surface(Svg& svg, Legend& legend, const Surface& surface);

}  // namespace bellfit::plot
