#include "inference/checks/equal_bins.hpp"

#include <algorithm>
#include <numeric>

#include "inference/checks/rounded_values.hpp"

namespace bellfit::inference {
namespace {

/// Cuts a box across one column into parts that expect about equally many events.
class Cutter {
 public:
  Cutter(const Expectation& expectation, const Box& box, int column, int parts)
      : expectation_(expectation),
        box_(box),
        column_(column),
        total_(expectation.events_in(box)),
        each_(total_ / parts) {}

  std::vector<double> cuts(std::span<const double> rounded) const {
    if (!(each_ > 0)) return {};
    const Interval extent = expectation_.extent()[column_];
    std::vector<double> quantiles;
    find_quantiles(knot_at(extent.lo), knot_at(extent.hi), quantiles);

    std::vector<double> cuts;
    double before = 0;
    for (const double quantile : quantiles) {
      const Knot cut = knot_at(between_values(quantile, rounded));
      if (std::min(cut.below - before, total_ - cut.below) < kLeastPart * each_) continue;
      cuts.push_back(cut.place);
      before = cut.below;
    }
    return cuts;
  }

 private:
  static constexpr double kLeastPart = 0.6;

  struct Knot {
    double place;
    double below;  // the events expected there
  };

  Knot knot_at(double place) const {
    Box part = box_;
    part[column_].hi = place;
    return {place, expectation_.events_in(part)};
  }

  /// Halves a stretch until it holds less than one part, and then interpolates: parts need not be quite
  /// equal.
  void find_quantiles(Knot lo, Knot hi, std::vector<double>& quantiles) const {
    const double next = (std::floor(lo.below / each_) + 1) * each_;
    if (!(next <= hi.below)) return;
    const double middle = std::midpoint(lo.place, hi.place);
    if (hi.below - lo.below < each_ || middle == lo.place || middle == hi.place) {
      quantiles.push_back(std::lerp(lo.place, hi.place, (next - lo.below) / (hi.below - lo.below)));
      return;
    }
    const Knot knot = knot_at(middle);
    find_quantiles(lo, knot, quantiles);
    find_quantiles(knot, hi, quantiles);
  }

  const Expectation& expectation_;
  Box box_;
  int column_;
  double total_;
  double each_;
};

Box part_of(Box box, int column, std::span<const double> cuts, std::size_t part) {
  if (part > 0) box[column].lo = cuts[part - 1];
  if (part < cuts.size()) box[column].hi = cuts[part];
  return box;
}

}  // namespace

EqualBins::EqualBins(const Expectation& expectation, const GroupView& events, int wanted) {
  const auto rounded = [&](int column) {
    return rounded_values(events.values[column], expectation.layout().weighting);
  };
  const bool two_columns = events.values.size() > 1;
  const int slab_count = two_columns ? static_cast<int>(std::lround(std::sqrt(wanted))) : wanted;
  cuts_ = Cutter(expectation, expectation.window(), 0, slab_count).cuts(rounded(0));

  const std::vector<double> rounded_second = two_columns ? rounded(1) : std::vector<double>();
  for (std::size_t index = 0; index <= cuts_.size(); ++index) {
    const Box box = part_of(expectation.window(), 0, cuts_, index);
    Slab& slab = slabs_.emplace_back(Slab{boxes_.size(), {}});
    if (two_columns) slab.cuts = Cutter(expectation, box, 1, wanted / slab_count).cuts(rounded_second);
    for (std::size_t part = 0; part <= slab.cuts.size(); ++part)
      boxes_.push_back(part_of(box, 1, slab.cuts, part));
  }
}

std::size_t EqualBins::bin_of(const GroupView& events, std::size_t event) const {
  const Slab& slab = slabs_[cuts_up_to(cuts_, events.values.front()[event])];
  return slab.first_bin + cuts_up_to(slab.cuts, events.values.back()[event]);
}

}  // namespace bellfit::inference
