#include "plot/pull_plot.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "math/normal.hpp"
#include "plot/binning.hpp"
#include "plot/legend.hpp"
#include "plot/numbers.hpp"
#include "plot/panel.hpp"

namespace bellfit::plot {
namespace {

constexpr Binning kBins{{-5, 5}, 100};
constexpr Pen kNormalPen{kRed, 2};
constexpr Point kSize{260, 190};
constexpr double kHeading = 36;

/// Few toys get wider bins.
std::vector<double> merged_bins(const PullPlot::Pulls& pulls) {
  const int merged = pulls.count < 1000 ? 5 : pulls.count < 30'000 ? 2 : 1;
  std::vector<double> bins(kBins.count / merged);
  for (int bin = 0; bin < kBins.count; ++bin) bins[bin / merged] += pulls.bins[bin];
  return bins;
}

std::string summary_of(const PullPlot::Pulls& pulls) {
  const double mean = pulls.sum / pulls.count;
  const double width = std::sqrt((pulls.sum_of_squares - mean * pulls.sum) / (pulls.count - 1));
  return fmt::format("mean {}, width {}", measurement_text(mean, width / std::sqrt(pulls.count)),
                     measurement_text(width, width / std::sqrt(2 * (pulls.count - 1))));
}

void draw_pulls(Svg& svg, Frame frame, const PullPlot::Pulls& pulls) {
  const std::vector<double> counts = merged_bins(pulls);
  const Binning bins{kBins.range, static_cast<int>(counts.size())};
  const auto normal_at = [&](double pull) {
    return pulls.count * bins.width() * std::exp(math::log_normal_density(pull));
  };
  const double highest = std::max(normal_at(0), *std::ranges::max_element(counts));
  svg.text({frame.left, frame.top - 24}, pulls.name, {14, Anchor::kStart, kInk, /*bold=*/true}, frame.width);
  svg.text({frame.left, frame.top - 7}, summary_of(pulls), {12, Anchor::kStart, kGrey},
           frame.width + Panel::kLeftMargin);

  std::vector<Point> normal;
  for (int edge = 0; edge <= kBins.count; ++edge)
    normal.push_back({kBins.place(edge), normal_at(kBins.place(edge))});
  Panel panel(svg, frame, {bins.range, "(fit − truth) / error"},
              {{0, 1.08 * highest}, "Toys / " + number_text(bins.width())});
  panel.draw([&] {
    Path bars;
    std::vector<Point> outline;
    for (int bin = 0; bin < bins.count; ++bin) {
      bars.box(panel.pixels({bins.place(bin), bins.place(bin + 1)}, {0, counts[bin]}));
      outline.push_back(panel.pixel({bins.place(bin), counts[bin]}));
      outline.push_back(panel.pixel({bins.place(bin + 1), counts[bin]}));
    }
    svg.fill(bars, kPaleBlue);
    svg.stroke(Path().line(outline), {kBlue, 1.2});
    panel.curve(normal, kNormalPen);
  });
}

}  // namespace

PullPlot::PullPlot(const std::vector<std::string>& parameter_names) {
  for (const std::string& name : parameter_names)
    parameters_.push_back({name, std::vector<double>(kBins.count)});
}

void PullPlot::add(int parameter, std::span<const double> pulls) {
  Pulls& all = parameters_[parameter];
  for (const double pull : pulls) {
    if (!std::isfinite(pull)) continue;
    all.count += 1;
    all.sum += pull;
    all.sum_of_squares += pull * pull;
    if (kBins.holds(pull)) all.bins[kBins.bin_of(pull)] += 1;
  }
}

std::string PullPlot::svg(const std::string& title) const {
  const auto shown = static_cast<int>(
      std::ranges::count_if(parameters_, [](const Pulls& pulls) { return pulls.count > 0; }));
  const int across = shown <= 3 ? std::max(shown, 1) : static_cast<int>(std::ceil(std::sqrt(shown)));
  const Point pitch{kSize.x + Panel::kLeftMargin, kSize.y + kHeading + Panel::kBottomMargin};
  Svg svg(title);
  int index = 0;
  double toys = 0;
  for (const Pulls& pulls : parameters_) {
    if (pulls.count == 0) continue;
    const int row = index / across;
    draw_pulls(svg,
               {Panel::kLeftMargin + index++ % across * pitch.x, kPageMargin + kHeading + row * pitch.y,
                kSize.x, kSize.y},
               pulls);
    toys = std::max(toys, pulls.count);
  }
  Legend legend;
  legend.line({kBlue, 1.2}, "pulls");
  legend.line(kNormalPen, "unit normal");
  legend.note(fmt::format("ok fits: {:.0f}", toys));
  return with_legend(svg, {across * pitch.x, kPageMargin + math::divide_up(shown, across) * pitch.y}, legend);
}

}  // namespace bellfit::plot
