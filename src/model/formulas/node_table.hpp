#pragma once

// A function of one column and its first few integrals, each with its derivatives by the parameters, at the
// nodes of an integral's panels. Between the nodes it is their polynomial.
//
// The integrals run from each end towards a split in the middle of the mass. So they fall to 0 on both sides,
// and their differences keep their digits in either tail.

#include "model/formulas/integrator.hpp"

namespace bellfit::model {

/// Consecutive columns of a table, of which the first is the value and the others are its derivatives.
struct Block {
  static constexpr int kSize = 8;
  double of[kSize] = {};

  BELLFIT_INLINE void add(double weight, const double* columns) {
    BELLFIT_EACH_LANE
    for (int i = 0; i < kSize; ++i) of[i] += weight * columns[i];
  }
  BELLFIT_INLINE void copy_to(double* columns) const {
    for (int i = 0; i < kSize; ++i) columns[i] = of[i];
  }
};

class NodeTable {
 public:
  static constexpr int kMostPanels = 56;
  enum Side { kBelow, kAbove };

  /// `columns` are whole blocks, and `depth` is the number of times that it is integrated.
  BELLFIT_INLINE static std::int64_t size(int columns, int depth) {
    return kHeadSize + std::int64_t{kMostPanels} * (depth + 1) * kNodes * columns;
  }
  BELLFIT_INLINE NodeTable(const QuadratureRule& rule, int columns, int depth, double* memory)
      : rule_(rule),
        columns_(columns),
        depth_(depth),
        head_(*reinterpret_cast<Head*>(memory)),
        nodes_(memory + kHeadSize) {}

  BELLFIT_ON_LANES void clear() const {
    lanes::once([&] {
      head_.count = head_.split = 0;
      head_.level = head_.floor = head_.split_place = head_.centre = head_.scale = 0;
      head_.reach = {0, 0};
    });
  }

  /// From an integrator whose outermost axis has its panels. Those at either end that hold less than `floor`
  /// of the mass are left out. False if there are too many.
  BELLFIT_ON_LANES bool fill(Integrator& integrator, const Panels& panels, double floor) const {
    clear();
    if (panels.count() > kMostPanels) return false;
    lanes::once([&] { describe(panels, floor); });
    for (int panel = 0; panel < head_.count; ++panel) {
      double* const first = row(panel, 0, 0);
      for (int i = 0; i < columns_; ++i) lanes::fill(first + std::int64_t{i} * kNodes, 0);
    }
    integrator.write_nodes(
        head_.count, [&](int panel) { return head_.panels[panel].source; },
        [&](int panel, int node) { return row(panel, 0, node); });
    integrate();
    return true;
  }

  BELLFIT_INLINE bool is_empty() const { return head_.count == 0; }
  /// All values are relative to exp(level).
  BELLFIT_INLINE double level() const { return head_.level; }
  /// Outside it, all is 0.
  BELLFIT_INLINE Interval reach() const { return head_.reach; }
  BELLFIT_INLINE double split() const { return head_.split_place; }
  BELLFIT_INLINE Side side_of(double x) const {
    return head_.split == head_.count || (head_.split > 0 && x < split()) ? kBelow : kAbove;
  }
  /// Whether it is within the reach, but for rounding.
  BELLFIT_INLINE bool covers(double x) const {
    constexpr double kRounding = 1e-12;
    const double slack = kRounding * (std::abs(x) + std::abs(head_.centre) + head_.scale);
    return x >= head_.reach.lo - slack && x <= head_.reach.hi + slack;
  }

  /// By how much an integral is lower above the split than below it.
  BELLFIT_INLINE double jump(int integrals, int column) const {
    return (head_.split > 0 ? row(head_.split - 1, integrals, kNodes - 1)[column] : 0) -
           (head_.split < head_.count ? row(head_.split, integrals, 0)[column] : 0);
  }

  /// A place, as the table sees it from one side of the split.
  struct Spot {
    int panel;   ///< kNone if that side has none
    double way;  ///< through it, from 0 to 1
  };
  BELLFIT_INLINE Spot spot(double x, Side side) const {
    int panel = side == kBelow ? 0 : head_.split;
    const int end = side == kBelow ? head_.split : head_.count;
    if (panel == end) return {kNone, 0};
    const double w = variable_at(x);
    while (panel + 1 < end && head_.panels[panel + 1].range.lo <= w) ++panel;
    const Interval range = head_.panels[panel].range;
    return {panel, math::clamp((w - range.lo) / (range.hi - range.lo), 0.0, 1.0)};
  }

  /// Adds a block of the function, or of an integral of it, times a weight.
  BELLFIT_INLINE void add(double weight, int integrals, Spot spot, int first_column, Block& sums) const {
    constexpr double kOnNode = 1e-100;
    if (spot.panel == kNone) return;
    const double* columns = row(spot.panel, integrals, 0) + first_column;
    Block own;
    double total = 0;
    for (int node = 0; node < kNodes; ++node, columns += columns_) {
      const double distance = spot.way - rule_.places[node];
      const double share = rule_.barycentric_weights[node] / (distance != 0 ? distance : kOnNode);
      own.add(share, columns);
      total += share;
    }
    sums.add(weight / total / (integrals == 0 ? step_at(variable_at(spot)) : 1), own.of);
  }

  /// About the error of the difference of the first integral between two places.
  BELLFIT_INLINE double doubt(Spot lo, Spot hi) const {
    constexpr double kRounding = 1e-15;
    constexpr double kLongestWay = 1.0 / 16;  // Beyond it, the errors of a polynomial cancel.
    const double way = lo.panel == hi.panel ? math::min(hi.way - lo.way, kLongestWay) : kLongestWay;
    const auto at = [&](Spot own) {
      if (own.panel == kNone) return 0.0;
      return head_.panels[own.panel].doubt * way +
             kRounding * (std::abs(row(own.panel, 1, 0)[0]) + std::abs(row(own.panel, 1, kNodes - 1)[0]));
    };
    return at(lo) + at(hi) + head_.floor;
  }

 private:
  static constexpr int kNodes = QuadratureRule::kNodes;

  struct Panel {
    Interval range;
    double doubt;
    int source;  ///< among the integrator's
  };
  struct Head {
    int count;
    int split;  ///< the first panel above it
    double split_place;
    Interval reach;
    double centre, scale;  ///< see IntegralAxis
    double level;
    double floor;
    double steps[kNodes];  ///< scratch memory
    Panel panels[kMostPanels];
  };
  static constexpr std::int64_t kHeadSize = (sizeof(Head) / sizeof(Block) + 1) * Block::kSize;

  BELLFIT_INLINE double* row(std::int64_t panel, int integrals, int node) const {
    return nodes_ + ((panel * (depth_ + 1) + integrals) * kNodes + node) * columns_;
  }

  BELLFIT_INLINE double variable_at(double x) const {
    constexpr double kFurthest = 1e150;
    if (head_.scale == 0) return x;
    const double z = math::min(std::abs(x - head_.centre) / head_.scale, kFurthest);
    return std::copysign(math::fast_log(z + std::sqrt(1 + z * z)), x - head_.centre);
  }
  BELLFIT_INLINE double variable_at(Spot spot) const {
    const Interval range = head_.panels[spot.panel].range;
    return range.lo + (range.hi - range.lo) * spot.way;
  }
  BELLFIT_INLINE double place_at(double w) const {
    const double growth = math::fast_exp2(head_.scale != 0 ? w * math::kLog2E : 0);
    return head_.scale != 0 ? head_.centre + head_.scale / 2 * (growth - 1 / growth) : w;
  }
  /// The slope of `place_at`.
  BELLFIT_INLINE double step_at(double w) const {
    const double growth = math::fast_exp2(head_.scale != 0 ? w * math::kLog2E : 0);
    return head_.scale != 0 ? head_.scale / 2 * (growth + 1 / growth) : 1;
  }

  /// Puts the panels in order, and chooses the split.
  BELLFIT_ON_LANES void describe(const Panels& panels, double floor) const {
    const auto mass_of = [&](int source) { return std::abs(panels.of(Panels::kMass, source)); };
    double total = 0;
    for (int source = 0; source < panels.count(); ++source) total += mass_of(source);
    Interval kept{math::kInfinity, -math::kInfinity};
    for (int source = 0; source < panels.count(); ++source) {
      if (mass_of(source) > floor * total)
        kept = {math::min(kept.lo, panels.range(source).lo), math::max(kept.hi, panels.range(source).hi)};
    }
    for (int source = 0; source < panels.count(); ++source) {
      const Interval range = panels.range(source);
      if (range.lo < kept.lo || range.hi > kept.hi) continue;
      int place = head_.count++;
      for (; place > 0 && head_.panels[place - 1].range.lo > range.lo; --place)
        head_.panels[place] = head_.panels[place - 1];
      head_.panels[place] = {range, panels.of(Panels::kDoubt, source), source};
    }
    if (head_.count == 0) return;
    for (double below = 0; head_.split < head_.count; ++head_.split) {
      const double mass = mass_of(head_.panels[head_.split].source);
      if (2 * below + mass > total) break;
      below += mass;
    }
    head_.centre = panels.breaks.centre();
    head_.scale = panels.breaks.scale();
    head_.level = panels.level();
    head_.floor = floor * total;
    head_.reach = {place_at(kept.lo), place_at(kept.hi)};
    head_.split_place =
        head_.split < head_.count ? place_at(head_.panels[head_.split].range.lo) : head_.reach.hi;
  }

  BELLFIT_LEAF_ON_LANES void integrate() const {
    for (int turn = 0; turn < head_.count; ++turn) {
      const bool is_below = turn < head_.split;
      const int panel = is_below ? turn : head_.count - 1 - (turn - head_.split);
      const bool is_outermost = turn == 0 || turn == head_.split;
      const double length =
          (head_.panels[panel].range.hi - head_.panels[panel].range.lo) * (is_below ? 1 : -1);
      for (int integrals = 1; integrals <= depth_; ++integrals) {
        // The function itself has the slope of the stretch in it.
        lanes::each([&](int node) {
          head_.steps[node] =
              length * (integrals > 1 ? step_at(variable_at(Spot{panel, rule_.places[node]})) : 1);
        });
        const double* const outer_end = is_outermost ? nullptr
                                        : is_below   ? row(panel - 1, integrals, kNodes - 1)
                                                     : row(panel + 1, integrals, 0);
        lanes::each([&](int node) { integrate_to(panel, integrals, node, is_below, outer_end); });
      }
    }
  }
  BELLFIT_INLINE void integrate_to(int panel, int integrals, int node, bool is_below,
                                   const double* outer_end) const {
    const int mirror = is_below ? 0 : kNodes - 1;  // An exclusive or with it counts from the other end.
    for (int first = 0; first < columns_; first += Block::kSize) {
      const double* columns = row(panel, integrals - 1, 0) + first;
      Block sums;
      for (int k = 0; k < kNodes; ++k, columns += columns_)
        sums.add(rule_.partial_weights[k ^ mirror][node ^ mirror] * head_.steps[k], columns);
      if (outer_end != nullptr) sums.add(1, outer_end + first);
      sums.copy_to(row(panel, integrals, node) + first);
    }
  }

  const QuadratureRule& rule_;
  int columns_;
  int depth_;
  Head& head_;
  double* nodes_;
};

}  // namespace bellfit::model
