#include "plot/limit_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "math/normal.hpp"
#include "plot/legend.hpp"
#include "plot/numbers.hpp"
#include "plot/panel.hpp"

namespace bellfit::plot {
namespace {

constexpr Pen kInnerBand{"#2fb344", 12};
constexpr Pen kOuterBand{"#ffd43b", 12};
constexpr Pen kObservedPen{kInk, 2};
constexpr Pen kExpectedPen{kInk, 1.5, /*dashed=*/true};
constexpr Pen kGlobalPen{kBlue, 1.5};

class LimitPlot {
 public:
  LimitPlot(const Results& rows, const LimitPlotOptions& options)
      : rows_(rows), options_(options), places_(numbers(options.axis)), svg_(options.picture.title) {}

  std::string svg() {
    constexpr double kWidth = 640;
    constexpr double kLimitsHeight = 320;
    constexpr double kPValuesHeight = 180;
    constexpr double kGap = 16;
    const Frame upper{Panel::kLeftMargin, kPageMargin, kWidth, kLimitsHeight};
    const Frame lower{upper.left, upper.bottom() + kGap, kWidth, kPValuesHeight};
    const auto [lo, hi] = std::ranges::minmax(places_);
    draw_limits(upper, {lo, hi});
    draw_p_values(lower, {lo, hi});
    return with_legend(svg_, {lower.right(), lower.bottom() + Panel::kBottomMargin}, legend());
  }

 private:
  std::span<const double> numbers(std::string_view column) const {
    return rows_.numbers(column).first(options_.points);
  }

  std::vector<Point> points_of(std::string_view column) const {
    std::vector<Point> points(places_.size());
    std::ranges::transform(places_, numbers(column), points.begin(), [](double x, double y) {
      return Point{x, y};
    });
    return points;
  }

  /// A row that lacks an end leaves a gap.
  void draw_band(Panel& panel, std::string_view lower_column, std::string_view upper_column, const Pen& pen) {
    const std::vector<Point> lower = points_of(lower_column);
    const std::vector<Point> upper = points_of(upper_column);
    Path band;
    for (std::size_t first = 0, end = 0; first < lower.size(); first = ++end) {
      std::vector<Point> outline;
      for (; end < lower.size() && std::isfinite(lower[end].y + upper[end].y); ++end)
        outline.push_back(panel.pixel(lower[end]));
      for (std::size_t row = end; row-- > first;) outline.push_back(panel.pixel(upper[row]));
      band.line(outline);
    }
    svg_.fill(band, pen.colour, Edges::kSmooth);
  }

  void draw_limits(Frame frame, Interval along) {
    Interval reach{math::kInfinity, 0};
    for (const std::string_view column : {"limit", "expected_m2", "expected_p2"}) {
      for (const double limit : numbers(column)) {
        if (std::isfinite(limit)) reach = {std::min(reach.lo, limit), std::max(reach.hi, limit)};
      }
    }
    const bool is_logarithmic = options_.picture.log_y && reach.hi > 0;
    Panel panel(
        svg_, frame, {along, ""},
        {is_logarithmic ? Interval{reach.lo / 1.5, 1.5 * reach.hi} : Interval{0, 1.1 * reach.hi},
         fmt::format("{:g}% upper limit on {}", 100 * options_.level, options_.strength), is_logarithmic});
    panel.draw([&] {
      draw_band(panel, "expected_m2", "expected_p2", kOuterBand);
      draw_band(panel, "expected_m1", "expected_p1", kInnerBand);
      panel.curve(points_of("expected"), kExpectedPen);
      panel.curve(points_of("limit"), kObservedPen);
    });
  }

  void draw_p_values(Frame frame, Interval along) {
    constexpr double kRoomBelow = 0.3;
    constexpr double kMostLines = 6;
    double lowest = math::upper_tail(2);
    for (const double p : numbers("p_local")) lowest = p > 0 ? std::min(lowest, p) : lowest;
    const Interval range{std::max(kRoomBelow * lowest, std::numeric_limits<double>::min()), 1};
    Panel panel(svg_, frame,
                {along, options_.picture.x_label.empty() ? options_.axis : options_.picture.x_label},
                {range, "p-value", /*is_logarithmic=*/true});
    const double step = round_step(std::max(std::sqrt(-2 * std::log(range.lo)) / kMostLines, 1.0));
    panel.draw([&] {
      for (int line = 1; math::upper_tail(line * step) > range.lo; ++line) {
        const double p = math::upper_tail(line * step);
        panel.level(p, {kRed, 1, /*dashed=*/true});
        svg_.text({frame.right() - 6, panel.pixel({along.hi, p}).y - 3}, fmt::format("{:g}σ", line * step),
                  {12, Anchor::kEnd, kRed});
      }
      if (options_.toys > 0) panel.curve(points_of("p_global"), kGlobalPen);
      panel.curve(points_of("p_local"), kObservedPen);
    });
  }

  Legend legend() const {
    Legend legend;
    legend.heading(options_.key);
    legend.line(kObservedPen, "observed");
    legend.line(kExpectedPen, "expected");
    legend.line(kInnerBand, "±1σ");
    legend.line(kOuterBand, "±2σ");
    if (options_.toys > 0) legend.line(kGlobalPen, "global p-value");
    legend.note(options_.toys > 0 ? fmt::format("CLs from {} toys", options_.toys) : "asymptotic CLs");
    const std::span<const double> significances = numbers("significance");
    const auto row = std::ranges::max_element(significances, {},
                                              [](double z) { return std::isnan(z) ? -math::kInfinity : z; }) -
                     significances.begin();
    if (!(significances[row] > 0)) return legend;
    legend.gap();
    legend.heading("largest excess");
    legend.value(options_.axis, number_text(places_[row], 6));
    legend.value("significance", value_text(significances[row], 0.1));
    for (const std::string name : {"p_local", "p_global"}) {
      if (name == "p_global" && options_.toys == 0) continue;
      const bool is_bound = rows_.texts("reason")[row].find(name) != std::string_view::npos;
      legend.value(name, (is_bound ? "< " : "") + number_text(numbers(name)[row], 2));
    }
    return legend;
  }

  const Results& rows_;
  const LimitPlotOptions& options_;
  std::span<const double> places_;
  Svg svg_;
};

}  // namespace

std::size_t plotted_axis(std::span<const bellfit::GridAxis> axes) {
  const auto has_length = [](const bellfit::GridAxis& axis) { return axis.count > 1; };
  if (std::ranges::count_if(axes, has_length) != 1)
    throw InputError(
        "--plot draws the limits against one parameter; give exactly one --grid with several points");
  return std::ranges::find_if(axes, has_length) - axes.begin();
}

std::string limit_plot(const Results& rows, const LimitPlotOptions& options) {
  if (rows.rows() > 0) return LimitPlot(rows, options).svg();
  Svg svg;
  Legend legend;
  legend.note("There is no group to draw.");
  return with_legend(svg, {}, legend);
}

}  // namespace bellfit::plot
