#pragma once

// The panels of one axis of an integral, with what each holds and how uncertain that is.

#include "model/formulas/breaks.hpp"
#include "model/formulas/quadrature_limits.hpp"

namespace bellfit::model {

/// An integrand at the nodes of a panel, as factor * exp(exponent).
struct NodeValues {
  const double* exponent;
  const double* factor;
};

class Panels {
 public:
  static constexpr int kMost = 320;
  enum Field { kLo, kHi, kPiece, kMass, kDoubt, kIsRough, kFields };
  static constexpr int kScratch = Breaks::kScratch + kFields * kMost + lanes::kCount;

  BELLFIT_ON_LANES Panels(const QuadratureRule& rule, double* scratch)
      : breaks(scratch),
        rule_(rule),
        fields_(scratch + Breaks::kScratch),
        values_(fields_ + std::int64_t{kFields} * kMost) {}

  Breaks breaks;

  /// One for each piece.
  BELLFIT_ON_LANES void begin() {
    count_ = 0;
    level_ = -math::kInfinity;
    for (int i = 0; i < breaks.count(); ++i) {
      if (breaks.begins_piece(i)) add({breaks.place(i), breaks.place(i + 1)}, i);
    }
  }
  BELLFIT_ON_LANES void drop_all() {
    count_ = 0;
    level_ = -math::kInfinity;
  }
  BELLFIT_ON_LANES int count() const { return count_; }
  BELLFIT_ON_LANES Interval range(int panel) const { return {at(kLo, panel), at(kHi, panel)}; }
  /// The break at which its piece begins.
  BELLFIT_ON_LANES int piece(int panel) const { return static_cast<int>(at(kPiece, panel)); }
  BELLFIT_ON_LANES double weight(int panel, int node) const {
    return (at(kHi, panel) - at(kLo, panel)) * rule_.weights[node];
  }
  /// The outermost nodes keep a little inside, since on a break the density may be the other side's, or
  /// infinite.
  BELLFIT_ON_LANES Interval inside(Interval own) const {
    const double most = quadrature::kMostInset * (own.hi - own.lo);
    return {own.lo + math::min(breaks.blur(own.lo), most), own.hi - math::min(breaks.blur(own.hi), most)};
  }
  /// Gives the places of a panel's nodes.
  BELLFIT_ON_LANES auto nodes(int panel) const {
    return [own = range(panel), inner = inside(range(panel)), places = rule_.places](int node) {
      return math::clamp(own.lo + (own.hi - own.lo) * places[node], inner.lo, inner.hi);
    };
  }

  /// All masses are relative to exp(level).
  BELLFIT_ON_LANES double level() const { return level_; }
  BELLFIT_ON_LANES static double relative(double exponent, double level) {
    const double power = math::fast_exp2(math::min(exponent - level, quadrature::kHighest) * math::kLog2E);
    return exponent - level > -quadrature::kDeepest ? power : 0;
  }
  BELLFIT_ON_LANES double relative(NodeValues values, int node) const {
    const double power = relative(values.exponent[node], level_);
    return power != 0 ? power * values.factor[node] : 0;
  }

  BELLFIT_LEAF_ON_LANES void record(int panel, NodeValues values) {
    raise_level(lanes::largest(
        [&](int node) { return values.factor[node] != 0 ? values.exponent[node] : -math::kInfinity; }));
    lanes::each([&](int node) { values_[node] = relative(values, node); });
    const auto sum = [&](const double* weights) {
      return (at(kHi, panel) - at(kLo, panel)) *
             lanes::sum([&](int node) { return weights[node] * values_[node]; });
    };
    const double mass = sum(rule_.weights);
    const double doubt = std::abs(sum(rule_.checks[0])) + std::abs(sum(rule_.checks[1]));
    lanes::once([&] {
      at(kMass, panel) = mass;
      at(kDoubt, panel) = doubt;
    });
  }
  /// After `record`: says whether the panel's error is too large beside its smallest value.
  BELLFIT_LEAF_ON_LANES void judge(int panel, double tolerance) {
    const double least = -lanes::largest([&](int node) {
      return node == 0 || node == lanes::kCount - 1 ? -math::kInfinity : -std::abs(values_[node]);
    });
    lanes::once([&] {
      at(kIsRough, panel) = at(kDoubt, panel) > tolerance * least * (at(kHi, panel) - at(kLo, panel)) ? 1 : 0;
    });
  }
  /// The one with most mass among those so judged, if that is above the floor; or kNone.
  BELLFIT_ON_LANES int roughest(double floor) const {
    int found = kNone;
    for (int panel = 0; panel < count_; ++panel) {
      if (at(kIsRough, panel) == 0 || !(std::abs(at(kMass, panel)) > floor)) continue;
      floor = std::abs(at(kMass, panel));
      found = panel;
    }
    return found;
  }
  BELLFIT_ON_LANES double of(Field field, int panel) const { return at(field, panel); }
  BELLFIT_ON_LANES double total(Field field) const {
    double sum = 0;
    for (int panel = 0; panel < count_; ++panel) sum += at(field, panel);
    return sum;
  }
  BELLFIT_ON_LANES int most_doubtful() const {
    int worst = 0;
    for (int panel = 1; panel < count_; ++panel)
      worst = at(kDoubt, panel) > at(kDoubt, worst) ? panel : worst;
    return worst;
  }
  /// The upper half becomes the last panel. It fails if there is no room, or the nodes would run together.
  BELLFIT_ON_LANES bool halve(int panel) {
    constexpr double kNarrowest = 4e-12;
    const Interval own = range(panel);
    const double middle = (own.lo + own.hi) / 2;
    if (count_ == kMost || own.hi - own.lo < kNarrowest * std::abs(middle)) return false;
    add({middle, own.hi}, piece(panel));
    lanes::once([&] { at(kHi, panel) = middle; });
    return true;
  }

 private:
  BELLFIT_ON_LANES double& at(Field field, int panel) const { return fields_[panel * kFields + field]; }

  BELLFIT_ON_LANES void add(Interval own, int first_break) {
    lanes::once([&] {
      at(kLo, count_) = own.lo;
      at(kHi, count_) = own.hi;
      at(kPiece, count_) = first_break;
      at(kMass, count_) = at(kDoubt, count_) = 0;
    });
    ++count_;
  }

  BELLFIT_ON_LANES void raise_level(double exponent) {
    if (!(exponent > level_ + quadrature::kHeadroom)) return;
    const double factor = relative(level_, exponent);
    lanes::once([&] {
      for (int panel = 0; panel < count_; ++panel) {
        at(kMass, panel) *= factor;
        at(kDoubt, panel) *= factor;
      }
    });
    level_ = exponent;
  }

  const QuadratureRule& rule_;
  double* fields_;
  double* values_;
  int count_ = 0;
  double level_ = 0;
};

}  // namespace bellfit::model
