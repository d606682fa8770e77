#pragma once

// Where the pieces of an integral end: at the ends of its segments, at its joints, and wherever it may have a
// narrow feature.

#include "model/formulas/quadrature_limits.hpp"
#include "model/formulas/row_machine.hpp"

namespace bellfit::model {

class Breaks {
 public:
  static constexpr int kMost = 160;
  static constexpr int kScratch = 2 * kMost;

  BELLFIT_ON_LANES explicit Breaks(double* scratch) : places_(scratch), joints_(scratch + kMost) {}

  /// `work` is further scratch memory, for the axis's programs one after the other.
  BELLFIT_OUTLINED_ON_LANES void find(const Layout& layout, const IntegralAxis& axis,
                                      const FormulaInputs& inputs, double* work) {
    const ScalarResults landmarks(layout, axis.landmarks, math::Vector(work));
    lanes::once([&] { landmarks.compute(inputs); });
    centre_ = landmarks[IntegralAxis::kCentre];
    scale_ = landmarks[IntegralAxis::kScale];
    count_ = 0;
    for (int segment = 0; segment < axis.segment_count; ++segment)
      add_segment({landmarks[IntegralAxis::kSegments + 2 * segment],
                   landmarks[IntegralAxis::kSegments + 2 * segment + 1]});
    const int first = IntegralAxis::kSegments + 2 * axis.segment_count;
    const int* joint = layout[axis.joints];
    for (int known = first; known < landmarks.size(); ++known) insert(landmarks[known], *joint++);
    if (axis.curves.result_count == 0 || count_ == 0) return;
    lanes::once([] {});  // All have read the landmarks before the curves overwrite them.
    const RowMachine curves(layout, axis.curves, inputs, work);
    for (int curve = 0; curve < axis.curves.result_count; ++curve) insert_roots(curves, curve, *joint++);
  }

  BELLFIT_ON_LANES int count() const { return count_; }
  BELLFIT_ON_LANES double place(int i) const { return places_[i]; }
  /// The number of the joint that moves a break, or less than 0.
  BELLFIT_ON_LANES int joint(int i) const { return static_cast<int>(joints_[i]); }
  BELLFIT_ON_LANES bool begins_piece(int i) const { return joint(i) != kSegmentEnd; }
  BELLFIT_ON_LANES void hold_still(int i) const {
    lanes::once([&] { joints_[i] = kNone; });
  }
  BELLFIT_ON_LANES double length() const { return places_[count_ - 1] - places_[0]; }
  /// How far from a break it is certain which side one is on.
  BELLFIT_ON_LANES double blur(double at) const { return quadrature::kRounding * (std::abs(at) + length()); }
  BELLFIT_ON_LANES double centre() const { return centre_; }
  BELLFIT_ON_LANES double scale() const { return scale_; }

 private:
  static constexpr int kSegmentBegin = -2;
  static constexpr int kSegmentEnd = -3;
  static constexpr int kCells = lanes::kCount - 1;

  BELLFIT_ON_LANES void add_segment(Interval segment) {
    if (!(segment.lo < segment.hi)) return;
    lanes::once([&] {
      set(count_, segment.lo, kSegmentBegin);
      set(count_ + 1, segment.hi, kSegmentEnd);
    });
    count_ += 2;
  }
  BELLFIT_ON_LANES void set(int i, double at, double number) const {
    places_[i] = at;
    joints_[i] = number;
  }

  /// Breaks that only rounding tells apart become one. If there are too many, the panels must find the rest.
  BELLFIT_OUTLINED_ON_LANES void insert(double at, int number) {
    if (count_ == 0 || !std::isfinite(at)) return;
    const double close = quadrature::kApart * blur(at);
    int i = 0;
    while (i < count_ && places_[i] < at - close) ++i;
    if (i < count_ && places_[i] <= at + close) {
      if (joint(i) == kNone && number != kNone) lanes::once([&] { set(i, at, number); });
      return;
    }
    if (i == count_ || joint(i) == kSegmentBegin || count_ == kMost) return;
    lanes::once([&] {
      for (int later = count_; later > i; --later) set(later, places_[later - 1], joints_[later - 1]);
      set(i, at, number);
    });
    ++count_;
  }

  /// The first cell from `first` on in which the curve changes its sign, or kCells and more.
  BELLFIT_ON_LANES static int find_change(const RowMachine& curves, int curve, Interval range, int first) {
    lanes::each([&](int lane) { curves.row(0)[lane] = knot(range, lane); });
    curves.run();
    const double* value = curves.result(curve);
    return lanes::find([&](int lane) {
      return lane >= first && lane < kCells &&
             ((value[lane] < 0 && value[lane + 1] >= 0) || (value[lane] >= 0 && value[lane + 1] < 0));
    });
  }
  BELLFIT_ON_LANES static double knot(Interval range, int number) {
    return number == kCells ? range.hi : range.lo + (range.hi - range.lo) * number / kCells;
  }
  BELLFIT_ON_LANES static Interval cell_of(Interval range, int cell) {
    return {knot(range, cell), knot(range, cell + 1)};
  }

  BELLFIT_ON_LANES static double root_in(const RowMachine& curves, int curve, Interval range) {
    constexpr int kRounds = 10;  // 31^10 cells reach the last bit.
    for (int round = 0; round < kRounds; ++round) {
      const int cell = find_change(curves, curve, range, 0);
      if (cell < kCells) range = cell_of(range, cell);
    }
    return (range.lo + range.hi) / 2;
  }

  BELLFIT_OUTLINED_ON_LANES void insert_roots(const RowMachine& curves, int curve, int number) {
    constexpr int kBlocks = 16;
    const double from = places_[0];
    const double step = length() / kBlocks;
    for (int block = 0; block < kBlocks; ++block) {
      const Interval range{from + block * step, from + (block + 1) * step};
      for (int cell = 0; (cell = find_change(curves, curve, range, cell)) < kCells; ++cell)
        insert(root_in(curves, curve, cell_of(range, cell)), number);
    }
  }

  double* places_;
  double* joints_;
  int count_ = 0;
  double centre_ = 0;
  double scale_ = 0;
};

}  // namespace bellfit::model
