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
std::string colour_of(int shade, Shades shades) {
  using Colour = std::array<double, 3>;
  constexpr Colour kPale{0xe9, 0xed, 0xf3};
  constexpr Colour kSlate{0x3d, 0x4c, 0x66};
  constexpr Colour kDeficit{0x10, 0x55, 0xb0};
  constexpr Colour kExcess{0xc8, 0x30, 0x18};
  const double place = shade / (kShades - 1.0);
  const Colour& dark = shades == Shades::kPlain ? kSlate : place < 0.5 ? kDeficit : kExcess;
  const double depth = shades == Shades::kPlain ? place : std::abs(2 * place - 1);
  const auto channel = [&](int i) { return std::lround(std::lerp(kPale[i], dark[i], depth)); };
  return fmt::format("#{:02x}{:02x}{:02x}", channel(0), channel(1), channel(2));
}

}  // namespace

// One path for each shade, and one box for each run of equal cells, keep the file small.
void shade(Svg& svg, Frame frame, int columns, int rows, const std::function<double(int, int)>& darkness,
           Shades shades) {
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
  for (int index = 0; index < kShades; ++index) svg.fill(paths[index], colour_of(index, shades));
}

void draw_shade_key(Svg& svg, Frame frame, std::string_view title, std::string_view palest,
                    std::string_view darkest, Shades shades) {
  shade(
      svg, frame, kShades, 1, [](int column, int) { return (column + 0.5) / kShades; }, shades);
  svg.text({frame.left, frame.top - 6}, title, {12});
  svg.text({frame.left, frame.bottom() + 14}, palest, {12});
  svg.text({frame.right(), frame.bottom() + 14}, darkest, {12, Anchor::kEnd});
}

}  // namespace bellfit::plot
