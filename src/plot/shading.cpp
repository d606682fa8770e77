#include "plot/shading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace bellfit::plot {
namespace {

constexpr int kShades = 16;
constexpr int kWhite = -1;

int shade_of(double darkness) {
  return std::isnan(darkness) ? kWhite : static_cast<int>(std::clamp(darkness * kShades, 0.0, kShades - 1.0));
}

/// Slate, which leaves the colours to the lines on top of it.
std::string colour_of(int shade) {
  const auto channel = [&](double pale, double dark) {
    return std::lround(std::lerp(pale, dark, shade / (kShades - 1.0)));
  };
  return fmt::format("#{:02x}{:02x}{:02x}", channel(0xe9, 0x3d), channel(0xed, 0x4c), channel(0xf3, 0x66));
}

}  // namespace

// One path for each shade, and one box for each run of equal cells, keep the file small.
void shade(Svg& svg, Frame frame, int columns, int rows, const std::function<double(int, int)>& darkness) {
  const double width = frame.width / columns;
  const double height = frame.height / rows;
  std::array<Path, kShades> paths;
  for (int row = 0; row < rows; ++row) {
    for (int start = 0, end = 1; start < columns; start = end++) {
      const int current = shade_of(darkness(start, row));
      while (end < columns && shade_of(darkness(end, row)) == current) ++end;
      if (current == kWhite) continue;
      paths[current].box(
          {frame.left + start * width, frame.bottom() - (row + 1) * height, (end - start) * width, height});
    }
  }
  for (int index = 0; index < kShades; ++index) svg.fill(paths[index], colour_of(index));
}

void draw_shade_key(Svg& svg, Frame frame, std::string_view title, std::string_view palest,
                    std::string_view darkest) {
  shade(svg, frame, kShades, 1, [](int column, int) { return (column + 0.5) / kShades; });
  svg.text({frame.left, frame.top - 6}, title, {12});
  svg.text({frame.left, frame.bottom() + 14}, palest, {12});
  svg.text({frame.right(), frame.bottom() + 14}, darkest, {12, Anchor::kEnd});
}

}  // namespace bellfit::plot
