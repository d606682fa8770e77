#include "plot/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "text/messages.hpp"

namespace bellfit::plot {
namespace {

/// Tenths of a pixel keep the file small, and viewers fail on coordinates that are far off the page.
double pixel(double coordinate) { return std::round(std::clamp(coordinate, -1e5, 1e5) * 10) / 10 + 0.0; }

bool is_finite(Point point) { return std::isfinite(point.x) && std::isfinite(point.y); }

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

std::string escaped(std::string_view printable) {
  // The last two are well-formed UTF-8, but XML forbids them.
  constexpr std::pair<std::string_view, std::string_view> kEscapes[] = {{"&", "&amp;"},
                                                                        {"<", "&lt;"},
                                                                        {">", "&gt;"},
                                                                        {"\xef\xbf\xbe", "&#xfffd;"},
                                                                        {"\xef\xbf\xbf", "&#xfffd;"}};
  std::string result;
  while (!printable.empty()) {
    const auto* escape =
        std::ranges::find_if(kEscapes, [&](const auto& pair) { return printable.starts_with(pair.first); });
    const bool plain = escape == std::end(kEscapes);
    result += plain ? printable.substr(0, 1) : escape->second;
    printable.remove_prefix(plain ? 1 : escape->first.size());
  }
  return result;
}

}  // namespace

Path& Path::line(std::span<const Point> points) {
  bool joined = false;
  for (const Point& point : points) {
    if (is_finite(point)) data_ += fmt::format("{}{} {}", joined ? 'L' : 'M', pixel(point.x), pixel(point.y));
    joined = is_finite(point);
  }
  return *this;
}

Path& Path::line(Point from, Point to) { return line(std::array{from, to}); }

Path& Path::box(Frame frame) {
  const Point start{frame.left, frame.top};
  const Point end{frame.right(), frame.bottom()};
  if (is_finite(start) && is_finite(end)) {
    data_ += fmt::format("M{0} {1}H{2}V{3}H{0}z", pixel(start.x), pixel(start.y), pixel(end.x), pixel(end.y));
  }
  return *this;
}

Path& Path::dot(Point centre) {
  if (is_finite(centre)) data_ += fmt::format("M{} {}h.01", pixel(centre.x), pixel(centre.y));
  return *this;
}

void Svg::stroke(const Path& path, const Pen& pen) {
  if (path.data().empty()) return;
  body_ += fmt::format(R"(<path fill="none" stroke="{}" stroke-width="{:g}"{} d="{}"/>)"
                       "\n",
                       pen.colour, pen.width, pen.dashed ? R"( stroke-dasharray="7 5")" : "", path.data());
}

void Svg::fill(const Path& path, std::string_view colour, Edges edges) {
  if (path.data().empty()) return;
  body_ += fmt::format(R"(<path fill="{}"{} d="{}"/>)"
                       "\n",
                       colour, edges == Edges::kCrisp ? R"( shape-rendering="crispEdges")" : "", path.data());
}

void Svg::text(Point place, std::string_view text, const Font& font, double room) {
  if (text.empty()) return;
  constexpr std::string_view kAnchors[] = {"start", "middle", "end"};
  const auto most = static_cast<std::size_t>(std::max(2.0, room / font.character_width()));
  body_ += fmt::format(R"(<text x="{}" y="{}" font-size="{:g}" text-anchor="{}" fill="{}")", pixel(place.x),
                       pixel(place.y), font.size, kAnchors[static_cast<int>(font.anchor)], font.colour);
  if (font.bold) body_ += R"( font-weight="bold")";
  if (font.upwards) body_ += fmt::format(" transform=\"rotate(-90 {} {})\"", pixel(place.x), pixel(place.y));
  body_ += fmt::format(">{}</text>\n", escaped(shortened(text, most)));
}

void Svg::begin_clip(Frame frame) {
  body_ +=
      fmt::format("<clipPath id=\"clip{0}\"><path d=\"{1}\"/></clipPath>\n<g clip-path=\"url(#clip{0})\">\n",
                  ++clip_count_, Path().box(frame).data());
}

void Svg::end_clip() { body_ += "</g>\n"; }

std::string Svg::document(double width, double height) const {
  if (!title_.empty()) {
    constexpr double kBand = 30;
    constexpr Font kFont{19, Anchor::kMiddle, kInk, /*bold=*/true};
    Svg page;
    page.text({width / 2, kBand}, title_, kFont, width);
    page.body_ += fmt::format("<g transform=\"translate(0 {})\">\n{}</g>\n", kBand, body_);
    return page.document(width, height + kBand);
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}"
 font-family="Helvetica, Arial, sans-serif" stroke-linecap="round" stroke-linejoin="round">
<rect width="{0}" height="{1}" fill="#fff"/>
{2}</svg>
)",
                     std::ceil(width), std::ceil(height), body_);
}

std::size_t text_length(std::string_view utf8) { return std::ranges::count_if(utf8, starts_character); }

std::string shortened(std::string_view text, std::size_t most) {
  std::string safe = text::printable(text);
  if (text_length(safe) <= most) return safe;
  std::size_t end = 0;
  for (std::size_t kept = 1; kept < most; ++kept) {
    for (++end; !starts_character(safe[end]);) ++end;
  }
  safe.resize(end);
  return safe + "…";
}

}  // namespace bellfit::plot
