#pragma once

// An SVG document, in pixels from its top left corner. It uses only plain shapes and attributes, which slide
// programs and drawing programs import as they are.

#include <span>
#include <string>
#include <string_view>

namespace bellfit::plot {

inline constexpr std::string_view kInk = "#1c1f24";
inline constexpr std::string_view kGrey = "#6b7280";
inline constexpr std::string_view kBlue = "#1558b0";
inline constexpr std::string_view kRed = "#d1361f";
inline constexpr std::string_view kPaleBlue = "#d6e4f5";

struct Point {
  double x = 0;
  double y = 0;
};

struct Frame {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;

  double right() const { return left + width; }
  double bottom() const { return top + height; }
};

struct Pen {
  std::string_view colour = kInk;
  double width = 1;
  bool dashed = false;
};

enum class Anchor { kStart, kMiddle, kEnd };

/// Crisp ones fall on whole pixels, so that no seams show between boxes.
enum class Edges { kCrisp, kSmooth };

struct Font {
  double size = 15;
  Anchor anchor = Anchor::kStart;
  std::string_view colour = kInk;
  bool bold = false;
  bool upwards = false;

  /// Generous for the usual sans-serif faces; the viewer chooses the real one.
  double character_width() const { return (bold ? 0.66 : 0.6) * size; }
};

/// Many shapes that are painted alike.
class Path {
 public:
  /// A point that is not finite leaves a gap.
  Path& line(std::span<const Point> points);
  Path& line(Point from, Point to);
  Path& box(Frame frame);
  /// Stroked, it is a disc as wide as the pen.
  Path& dot(Point centre);

  const std::string& data() const { return data_; }

 private:
  std::string data_;
};

class Svg {
 public:
  /// A title stands above all that is drawn, and moves that down.
  explicit Svg(std::string title = "") : title_(std::move(title)) {}

  void stroke(const Path& path, const Pen& pen);
  void fill(const Path& path, std::string_view colour, Edges edges = Edges::kCrisp);
  /// `place` is on the baseline. Any bytes are safe, and a text that is wider than `room` is cut short.
  void text(Point place, std::string_view text, const Font& font, double room = 2000);

  /// What is drawn between these two shows only inside the frame.
  void begin_clip(Frame frame);
  void end_clip();

  std::string document(double width, double height) const;

 private:
  std::string title_;
  std::string body_;
  int clip_count_ = 0;
};

/// In characters.
std::size_t text_length(std::string_view utf8);
/// Printable, and at most so many characters long.
std::string shortened(std::string_view text, std::size_t most);

}  // namespace bellfit::plot
