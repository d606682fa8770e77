#include "plot/legend.hpp"

#include <algorithm>

namespace bellfit::plot {
namespace {

constexpr Font kFont{14};
constexpr double kKeyWidth = 36;
constexpr double kWidestText = 340;

double width_of(const std::string& text) {
  return std::min(kFont.character_width() * text_length(text), kWidestText);
}

}  // namespace

void Legend::heading(std::string text) {
  if (!text.empty()) rows_.push_back({Kind::kHeading, std::move(text), {}, {}});
}
void Legend::line(const Pen& pen, std::string text) {
  rows_.push_back({Kind::kLine, std::move(text), {}, pen});
}
void Legend::marker(const Pen& pen, std::string text) {
  rows_.push_back({Kind::kMarker, std::move(text), {}, pen});
}
void Legend::value(std::string name, std::string value) {
  rows_.push_back({Kind::kValue, std::move(name), std::move(value), {}});
}
void Legend::note(std::string text) { rows_.push_back({Kind::kNote, std::move(text), {}, {}}); }
void Legend::gap() { rows_.push_back({Kind::kGap, {}, {}, {}}); }

double Legend::name_width() const {
  double width = 0;
  for (const Row& row : rows_) {
    if (row.kind == Kind::kValue) width = std::max(width, width_of(row.text) + 16);
  }
  return width;
}

double Legend::width() const {
  const double names = name_width();
  double width = 0;
  for (const Row& row : rows_) {
    width = std::max(width, row.kind == Kind::kValue  ? names + width_of(row.value)
                            : row.kind == Kind::kNote ? width_of(row.text)
                                                      : kKeyWidth + width_of(row.text));
  }
  return width;
}

double Legend::height() const {
  double height = 0;
  for (const Row& row : rows_) height += row.height();
  return height;
}

void Legend::draw(Svg& svg, Point top_left) const {
  Point baseline{top_left.x, top_left.y + kFont.size};
  for (const Row& row : rows_) {
    draw_row(svg, row, baseline);
    baseline.y += row.height();
  }
}

void Legend::draw_row(Svg& svg, const Row& row, Point baseline) const {
  const auto [x, y] = baseline;
  const double middle = y - 0.35 * kFont.size;
  Font font = kFont;
  font.bold = row.kind == Kind::kHeading;
  if (row.kind == Kind::kNote) font.colour = kGrey;
  if (row.kind == Kind::kLine) svg.stroke(Path().line({x, middle}, {x + kKeyWidth - 9, middle}), row.pen);
  if (row.kind == Kind::kMarker) svg.stroke(Path().dot({x + (kKeyWidth - 9) / 2, middle}), row.pen);
  if (row.kind == Kind::kValue) svg.text({x + name_width(), y}, row.value, font);
  const bool has_key = row.kind == Kind::kLine || row.kind == Kind::kMarker;
  svg.text({has_key ? x + kKeyWidth : x, y}, row.text, font, kWidestText);
}

std::string with_legend(Svg& svg, Point corner, const Legend& legend) {
  legend.draw(svg, {corner.x + kPageMargin, kPageMargin});
  return svg.document(corner.x + legend.width() + 1.5 * kPageMargin,
                      std::max(corner.y, legend.height() + 2 * kPageMargin));
}

}  // namespace bellfit::plot
