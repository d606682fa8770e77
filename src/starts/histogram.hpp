#pragma once

// Finding a peak of any width in an even histogram: a run of bins is compared with those beside it, which
// cancels a sloping background.

#include "model/shape.hpp"

namespace bellfit::starts {

/// The bins of a group's histogram in one column, which sees all of its events.
struct Binning {
  static constexpr int kMostBins = 512;
  int bins;
  double lo;
  double width;

  BELLFIT_HD static int bins_for(std::int64_t rows) {
    constexpr double kBinsPerRoot = 2;  // of the number of events
    constexpr double kLeastBins = 12;
    return static_cast<int>(
        math::clamp(kBinsPerRoot * std::sqrt(static_cast<double>(rows)), kLeastBins, double{kMostBins}));
  }
  /// A few far outliers do not stretch it.
  BELLFIT_HD static Binning of(const model::Frame& frame, std::int64_t rows) {
    constexpr double kSpreadsOfReach = 8;
    const double reach = kSpreadsOfReach * frame.events.spread(0);
    const double lo = math::max(frame.extent(0).lo, frame.events.origin(0) - reach);
    const double hi = math::min(frame.extent(0).hi, frame.events.origin(0) + reach);
    return {bins_for(rows), lo, (hi - lo) / bins_for(rows)};
  }
};

/// A histogram's sum below each edge.
using Cumulative = math::Fields<const double>;

/// What a run of bins holds above those beside it.
struct Excess {
  double weight;
  double variance;

  BELLFIT_INLINE Excess(Cumulative below, int bins, int first, int width, double unit) {
    const int end = first + width;
    const int left_bins = math::min(width, first);
    const int right_bins = math::min(width, bins - end);
    const auto stretch = [&](int side) {
      return side == width ? 1 : width * math::fast_reciprocal<double>(side);
    };
    const double inner = below[end] - below[first];
    const double left = (below[first] - below[first - left_bins]) * stretch(left_bins);
    const double right = (below[end + right_bins] - below[end]) * stretch(right_bins);
    // The geometric mean is exact on an exponential, but too noisy for few events.
    constexpr double kEnoughEvents = 20;
    const double background =
        math::min(left, right) > kEnoughEvents * unit ? std::sqrt(left * right) : (left + right) / 2;
    const double noise =
        math::max(std::abs(background), unit) * (stretch(left_bins) + stretch(right_bins)) / 4;
    weight = inner - background;
    variance = unit * (std::abs(inner) + noise + unit);
  }
  BELLFIT_INLINE double signed_square() const { return weight * std::abs(weight); }
};

struct Run {
  double centre = 0;
  double radius = 0;  ///< 0 if nothing was found
  double weight = 0;  ///< above the background
  double significance = -math::kInfinity;

  BELLFIT_INLINE bool is_like(double other_centre, double other_radius) const {
    constexpr double kSamePlace = 1.2;  // of the larger radius
    constexpr double kSameSize = 4.5;
    const double larger = math::max(radius, other_radius);
    return std::abs(centre - other_centre) < kSamePlace * larger &&
           larger < kSameSize * math::min(radius, other_radius);
  }
};

/// The most significant run whose centre is allowed, and which is unlike `known`. `unit` is an event's
/// weight.
BELLFIT_OUTLINED Run find_run(Binning binning, Cumulative below, double unit, Interval allowed, Run known) {
  // Each width is larger than the last, and its runs are apart, by these parts of it.
  constexpr int kPartOfGrowth = 3;
  constexpr int kPartOfStride = 4;
  Run best;
  double best_square = -math::kInfinity, best_variance = 1;
  for (int width = 1; 3 * width <= 2 * binning.bins && binning.width > 0;
       width += 1 + width / kPartOfGrowth) {
    const double radius = width * binning.width / 2;
    const int stride = 1 + width / kPartOfStride;
    const double slack = stride * binning.width / 2;
    for (int first = 1; first + width < binning.bins; first += stride) {
      const Excess excess(below, binning.bins, first, width, unit);
      const double centre = binning.lo + first * binning.width + radius;
      if (!(excess.signed_square() * best_variance > best_square * excess.variance) ||
          centre < allowed.lo - slack || centre > allowed.hi + slack || known.is_like(centre, radius))
        continue;
      best_square = excess.signed_square();
      best_variance = excess.variance;
      best = {centre, radius, excess.weight};
    }
  }
  if (best.radius > 0) best.significance = best.weight / std::sqrt(best_variance);
  return best;
}

}  // namespace bellfit::starts
