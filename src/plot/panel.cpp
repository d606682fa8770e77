#include "plot/panel.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "plot/numbers.hpp"

namespace bellfit::plot {
namespace {

constexpr double kTickLength = 5;
constexpr double kWidestLabel = 54;  // that leaves the title room in the left margin

double widest_label(const Ticks& ticks, const Font& font) {
  std::size_t longest = 0;
  for (const std::string& label : ticks.labels) longest = std::max(longest, text_length(label));
  return font.character_width() * longest;
}

/// As many ticks as fit with `spacing` pixels each, but at least two.
Ticks spaced_ticks(const Axis& axis, double length, double spacing) {
  double most = std::max(length / spacing, 2.0);
  if (axis.is_logarithmic) return logarithmic_ticks_for(axis.range, most);
  while (ticks_for(axis.range, most).places.size() < 2) most *= 1.2;
  return ticks_for(axis.range, most);
}

/// Only the name may be cut short, since the labels are wrong without their suffix.
std::string title_of(const Axis& axis, const Ticks& ticks, const Font& font, double room) {
  const double characters = room / font.character_width() - text_length(ticks.suffix);
  return shortened(axis.name, static_cast<std::size_t>(std::max(characters, 16.0))) + ticks.suffix;
}

}  // namespace

double Axis::fraction_of(double value) const {
  constexpr double kFarBelow = -10;
  if (!is_logarithmic) return plot::fraction_of(range, value);
  return value <= 0 ? kFarBelow
                    : plot::fraction_of({std::log(range.lo), std::log(range.hi)}, std::log(value));
}

Panel::Panel(Svg& svg, Frame frame, Axis x, Axis y)
    : svg_(svg), frame_(frame), horizontal_(std::move(x)), vertical_(std::move(y)) {
  horizontal_.range = drawable(horizontal_.range);
  if (!vertical_.is_logarithmic) vertical_.range = drawable(vertical_.range);
}

void Panel::turn_sideways() {
  std::swap(horizontal_, vertical_);
  sideways_ = true;
}

Point Panel::pixel(Point point) const {
  if (sideways_) std::swap(point.x, point.y);
  return {frame_.left + frame_.width * horizontal_.fraction_of(point.x),
          frame_.bottom() - frame_.height * vertical_.fraction_of(point.y)};
}

Frame Panel::pixels(Interval x, Interval y) const {
  const Point from = pixel({x.lo, y.lo});
  const Point to = pixel({x.hi, y.hi});
  return {from.x, to.y, to.x - from.x, from.y - to.y};
}

void Panel::curve(std::span<const Point> points, const Pen& pen) {
  std::vector<Point> kept;
  for (const Point& point : points) {
    const Point next = pixel(point);
    const bool near = !kept.empty() && std::hypot(next.x - kept.back().x, next.y - kept.back().y) < 1.5;
    if (!near || &point == &points.back()) kept.push_back(next);
  }
  svg_.stroke(Path().line(kept), pen);
}

void Panel::level(double y, const Pen& pen) {
  const Interval along = (sideways_ ? vertical_ : horizontal_).range;
  svg_.stroke(Path().line(pixel({along.lo, y}), pixel({along.hi, y})), pen);
}

void Panel::draw_axes() {
  const double font_size = std::max(frame_.width, frame_.height) < 320 ? 12 : 15;
  svg_.stroke(Path().box(frame_), {});
  draw_horizontal_axis(horizontal_, font_size);
  draw_vertical_axis(vertical_, font_size);
}

void Panel::draw_horizontal_axis(const Axis& axis, double font_size) {
  const Font font{font_size, Anchor::kMiddle};
  const double label_width = widest_label(spaced_ticks(axis, frame_.width, 50), font);
  const Ticks ticks = spaced_ticks(axis, frame_.width, std::max(3 * font_size, label_width + font_size));
  Path marks;
  for (std::size_t tick = 0; tick < ticks.places.size(); ++tick) {
    const double x = frame_.left + frame_.width * axis.fraction_of(ticks.places[tick]);
    marks.line({x, frame_.bottom()}, {x, frame_.bottom() + kTickLength});
    if (!axis.name.empty())
      svg_.text({x, frame_.bottom() + kTickLength + font_size + 1}, ticks.labels[tick], font);
  }
  svg_.stroke(marks, {});
  if (axis.name.empty()) return;
  const Font title_font{font_size + 1, Anchor::kMiddle};
  svg_.text({frame_.left + frame_.width / 2, frame_.bottom() + 3 * font_size},
            title_of(axis, ticks, title_font, frame_.width + 30), title_font);
}

void Panel::draw_vertical_axis(const Axis& axis, double font_size) {
  Font font{font_size, Anchor::kEnd};
  const Ticks ticks = spaced_ticks(axis, frame_.height, frame_.height < 200 ? 22 : 40);
  font.size *= std::min(1.0, kWidestLabel / widest_label(ticks, font));
  Path marks;
  for (std::size_t tick = 0; tick < ticks.places.size(); ++tick) {
    const double y = frame_.bottom() - frame_.height * axis.fraction_of(ticks.places[tick]);
    marks.line({frame_.left - kTickLength, y}, {frame_.left, y});
    if (!axis.name.empty())
      svg_.text({frame_.left - kTickLength - 3, y + 0.35 * font.size}, ticks.labels[tick], font);
  }
  svg_.stroke(marks, {});
  if (axis.name.empty()) return;
  // Titles line up from panel to panel unless a label is unusually long.
  const double distance = std::max(widest_label(ticks, font), 4.5 * font.character_width()) + 15;
  const Font title_font{font_size + 1, Anchor::kMiddle, kInk, /*bold=*/false, /*upwards=*/true};
  svg_.text({frame_.left - distance, frame_.top + frame_.height / 2},
            title_of(axis, ticks, title_font, frame_.height + 40), title_font);
}

}  // namespace bellfit::plot
