#include <algorithm>
#include <cmath>
#include <numeric>

#include "plot/binning.hpp"
#include "plot/fit_plot.hpp"
#include "plot/pull_plot.hpp"
#include "plot/samples.hpp"
#include "plot/scan_plot.hpp"
#include "plot/surface.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

bool contains(const std::string& svg, const std::string& part) { return svg.find(part) != std::string::npos; }
bool shows(const std::string& svg, const std::string& text) { return contains(svg, ">" + text + "</text>"); }

void check_finite(const std::string& svg) {
  CHECK(svg.ends_with("</svg>\n"));
  CHECK_FALSE(contains(svg, "nan"));
  CHECK_FALSE(contains(svg, "inf"));
}

plot::FittedGroup group_of(const Sample& sample, const std::string& title = "") {
  const std::vector<double> values = fitted_gaussian(sample);
  return {title, model_for(sample), sample.view(), Status::kOk, values, std::vector(values.size(), 0.25), {}};
}

std::string plot_of(const plot::FittedGroup& group) {
  return plot::fit_plot(column_names(group.events.values.size()), group, {});
}

/// log L of independent unit normals about `centre`, at every point of the grid.
std::vector<double> paraboloid(const std::vector<plot::GridAxis>& axes, double centre) {
  std::vector<double> values{0};
  for (const plot::GridAxis& axis : axes) {
    std::vector<double> longer;
    for (const double value : values) {
      for (int point = 0; point < axis.count; ++point) {
        longer.push_back(
            value -
            math::square(std::lerp(axis.ends.lo, axis.ends.hi, point / (axis.count - 1.0)) - centre) / 2);
      }
    }
    values = longer;
  }
  return values;
}

std::string scan_of(const std::vector<plot::GridAxis>& axes, const std::vector<double>& values) {
  plot::ScanPlot scan(axes, "");
  scan.add(0, values);
  return scan.svg();
}

TEST_CASE("a fit's plot names its columns and values, and stays small") {
  std::mt19937_64 random(1);
  for (const int columns : {1, 2, 4}) {
    const Sample sample = normal_sample(random, 200'000, columns, 0.5);
    plot::FittedGroup group = group_of(sample);
    group.goodness = {30.26, 28, 0.351};
    const std::string svg = plot_of(group);
    check_finite(svg);
    for (const std::string& name : column_names(columns)) CHECK(shows(svg, name));
    for (const char* text : {"sigma_x", "1.00 ± 0.25", "200000", "30.3 / 28", "0.35"})
      CHECK(shows(svg, text));
    CHECK(svg.size() < 200'000);
  }
}

TEST_CASE("a failed fit still shows its events") {
  for (const Sample& sample : {Sample{{{}}}, Sample{{{3}}}, Sample{{{2, 2, 2}, {1e300, -1e300, 0}}}}) {
    plot::FittedGroup group = group_of(sample);
    group.status = Status::kSingular;
    std::ranges::fill(group.values, math::kNaN);
    const std::string svg = plot_of(group);
    check_finite(svg);
    CHECK(shows(svg, "singular"));
  }
}

TEST_CASE("a far outlier is counted, and does not squeeze the histogram") {
  std::mt19937_64 random(1);
  Sample sample = normal_sample(random, 300);
  sample.values[0][0] = 1e6;
  CHECK(shows(plot_of(group_of(sample)), "1 row beyond the axes"));
}

TEST_CASE("a long name is cut short, but not the offset of its axis") {
  std::mt19937_64 random(1);
  Sample sample = normal_sample(random, 300);
  for (double& value : sample.values[0]) value += 1e9;
  const plot::FittedGroup group = group_of(sample);
  CHECK(contains(plot::fit_plot(std::vector{std::string(300, 'k')}, group, {}), "k… − 1000000000<"));
}

TEST_CASE("bins of whole numbers have their edges between them") {
  std::mt19937_64 random(1);
  Sample sample = normal_sample(random, 1000);
  for (double& value : sample.values[0]) value = std::round(9 * value);
  const plot::FittedGroup group = group_of(sample);
  const plot::Binning bins =
      plot::choose_binning({*group.model.layout, group.events, group.values}, group.events, 0, 100);
  CHECK(bins.width() == std::round(bins.width()));
  CHECK(bins.range.lo - std::floor(bins.range.lo) == 0.5);
}

TEST_CASE("groups stand side by side, with their keys as text") {
  std::mt19937_64 random(1);
  const Sample sample = normal_sample(random, 50, 2);
  std::vector groups(plot::kMostGroups, group_of(sample, "<b>&\x01\xff"));
  groups.back().title = "é" + std::string(500, 'k');
  const std::string svg = plot::side_by_side(column_names(2), groups, 40, "group", {});
  check_finite(svg);
  CHECK(shows(svg, "&lt;b&gt;&amp;\\x01\\xff"));
  CHECK(contains(svg, "k…<"));
  CHECK(shows(svg, "the first 12 of 40 groups"));
  CHECK(shows(plot::side_by_side(column_names(2), {}, 0, "group", {}), "0 groups"));
}

TEST_CASE("a scan's curve gives the interval of a parabola, on any grid") {
  for (const plot::GridAxis& axis :
       {plot::GridAxis{"a", {-3, 9}, 9}, {"a", {9, -3}, 9}, {"a", {-3, 9}, 300'001}}) {
    const std::string svg = scan_of({axis}, paraboloid({axis}, 3));
    check_finite(svg);
    for (const char* text : {"3.0", "2.0", "4.0"}) CHECK(shows(svg, text));
    CHECK(svg.size() < 30'000);
  }
  const plot::GridAxis coarse{"a", {-3, 9}, 5};
  CHECK(shows(scan_of({coarse}, paraboloid({coarse}, 3)), "the grid is too coarse for this maximum"));
  const plot::GridAxis short_axis{"a", {2.5, 6}, 8};
  CHECK(shows(scan_of({short_axis}, paraboloid({short_axis}, 3)), "beyond the grid"));
  CHECK(shows(scan_of({short_axis}, std::vector(8, -math::kInfinity)), "No point of the grid is a model."));
}

TEST_CASE("a scan's map is maximised over further axes, whatever the chunks") {
  const std::vector<plot::GridAxis> axes{{"a", {-2, 4}, 25}, {"b", {-4, 4}, 17}, {"c", {0, 3}, 4}};
  const std::vector<double> values = paraboloid(axes, 1);
  plot::ScanPlot backwards(axes, "");
  for (std::int64_t end = std::ssize(values); end > 0; end -= 7) {
    const std::int64_t first = std::max<std::int64_t>(end - 7, 0);
    backwards.add(first, std::span(values).subspan(first, end - first));
  }
  const std::string svg = backwards.svg();
  CHECK(svg == scan_of(axes, values));
  CHECK(shows(svg, "maximised over c"));

  const std::vector two(axes.begin(), axes.end() - 1);
  const auto drawing = [](const std::string& text) {
    const std::size_t begin = text.find("<clipPath");
    return text.substr(begin, text.find("</g>") - begin);
  };
  CHECK(drawing(svg) == drawing(scan_of(two, paraboloid(two, 1))));
}

TEST_CASE("the contour of a cone is a circle") {
  std::vector<double> places(21);
  std::iota(places.begin(), places.end(), -10);
  plot::Surface surface{{{"a", places}, {"b", places}}, {}};
  for (const double a : places) {
    for (const double b : places) surface.sigmas.push_back(std::hypot(a - 1, b + 2));
  }
  const std::vector<plot::Point> ends = surface.contour(5.5);
  double length = 0;
  for (std::size_t end = 0; end < ends.size(); end += 2) {
    CHECK(std::hypot(ends[end].x - 1, ends[end].y + 2) == Near{5.5, 0.03});
    length += std::hypot(ends[end].x - ends[end + 1].x, ends[end].y - ends[end + 1].y);
  }
  CHECK(length == relative(2 * math::kPi * 5.5, 0.01));
}

TEST_CASE("pulls are summed over chunks, and a parameter without any is left out") {
  plot::PullPlot pulls({"free", "fixed"});
  pulls.add(0, std::vector{-1.0, math::kNaN, 1.0});
  pulls.add(0, std::vector{3.0});
  pulls.add(1, std::vector{math::kNaN});
  const std::string svg = pulls.svg();
  check_finite(svg);
  CHECK(shows(svg, "mean 1.0 ± 1.2, width 2.0 ± 1.0"));
  CHECK_FALSE(shows(svg, "fixed"));
  check_finite(plot::PullPlot({"none"}).svg());
}

}  // namespace
}  // namespace bellfit::test
