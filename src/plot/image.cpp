#include "plot/image.hpp"

#include <algorithm>

#include "plot/numbers.hpp"
#include "plot/projection.hpp"
#include "plot/shading.hpp"

namespace bellfit::plot {
namespace {

constexpr int kMostCells = 128;  // along an axis, which keeps the file small
constexpr double kStrongestResidual = 4;

/// Equal bins get a cell each. Others are sampled.
int cell_count(std::span<const double> edges) {
  const double width = (edges.back() - edges.front()) / static_cast<double>(edges.size() - 1);
  const auto is_uneven = [&](double lo, double hi) { return std::abs(hi - lo - width) > 0.01 * width; };
  return std::ranges::adjacent_find(edges, is_uneven) != edges.end()
             ? kMostCells
             : std::min(static_cast<int>(edges.size()) - 1, kMostCells);
}

double area_of(const inference::Box& box) { return (box[0].hi - box[0].lo) * (box[1].hi - box[1].lo); }

}  // namespace

Image::Image(const inference::Expectation& fit, const inference::Histogram& histogram)
    : ranges_{fit.window()[0], fit.window()[1]},
      counts_{cell_count(histogram.edges(0)), cell_count(histogram.edges(1))} {
  const auto centre = [&](int column, int cell) {
    return std::lerp(ranges_[column].lo, ranges_[column].hi, (cell + 0.5) / counts_[column]);
  };
  std::vector<std::optional<Cell>> known(histogram.bins().size());
  for (int j = 0; j < counts_[1]; ++j) {
    for (int i = 0; i < counts_[0]; ++i) {
      const std::size_t place = histogram.find(centre(0, i), centre(1, j));
      const inference::Histogram::Bin& bin = histogram.bins()[place];
      if (!known[place]) {
        const double scale = area_of(histogram.bins().front().box) / area_of(bin.box);
        const double content = bin.is_masked ? math::kNaN : bin.content;
        const double expected = fit.events_in(bin.box);
        known[place] = {
            content * scale, expected * scale,
            residual_of(content, bin.variance, expected, fit.layout().weighting == Weighting::kWeights)};
      }
      fullest_ = std::fmax(fullest_, cells_.emplace_back(*known[place]).data);
    }
  }
}

void Image::draw(Svg& svg, Frame frame, Layer layer, const std::string& x_name,
                 const std::string& y_name) const {
  Panel(svg, frame, {ranges_[0], x_name}, {ranges_[1], y_name}).draw([&] {
    if (layer == kResiduals) return draw_residuals(svg, frame);
    // The root shows a background beside a bright peak.
    shade(svg, frame, counts_[0], counts_[1], [&](int column, int row) {
      const Cell& cell = cells_[row * counts_[0] + column];
      return std::sqrt(std::max(layer == kData ? cell.data : cell.model, 0.0) / fullest_);
    });
  });
}

void Image::draw_residuals(Svg& svg, Frame frame) const {
  shade(
      svg, frame, counts_[0], counts_[1],
      [&](int column, int row) {
        return (cells_[row * counts_[0] + column].residual / kStrongestResidual + 1) / 2;
      },
      Shades::kSigned);
}

void Image::draw_key(Svg& svg, Frame frame, Layer layer) const {
  if (layer == kResiduals)
    return draw_shade_key(svg, frame, "Residual (σ)", number_text(-kStrongestResidual),
                          number_text(kStrongestResidual), Shades::kSigned);
  draw_shade_key(svg, frame, layer == kData ? "Data (root scale)" : "Model", "0", number_text(fullest_));
}

}  // namespace bellfit::plot
