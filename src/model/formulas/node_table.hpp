#pragma once

// A function of one column and its first few integrals, each with its derivatives by the parameters, at the
// nodes of an integral's panels. Between the nodes it is their polynomial.
//
// The integrals run from each end towards a split in the middle of the mass. So they fall to 0 on both sides,
// and their differences keep their digits in either tail.

#include "model/formulas/block.hpp"
#include "model/formulas/integrator.hpp"

namespace bellfit::model {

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
  BELLFIT_INLINE Block jump(int integrals, int first_column) const {
    Block change;
    if (head_.split > 0) change.add(1, row(head_.split - 1, integrals, kNodes - 1) + first_column);
    if (head_.split < head_.count) change.add(-1, row(head_.split, integrals, 0) + first_column);
    return change;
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

  /// A block of the function, or of an integral of it.
  BELLFIT_INLINE Block read(int integrals, Spot spot, int first_column) const {
    constexpr double kOnNode = 1e-100;
    Block result;
    if (spot.panel == kNone) return result;
    double shares[kNodes];
    BELLFIT_EACH_EVENT
    for (int node = 0; node < kNodes; ++node) {
      const double distance = spot.way - rule_.places[node];
      shares[node] = rule_.barycentric_weights[node] / (distance != 0 ? distance : kOnNode);
    }
    const Block part =
        Block::weighted_sum<kNodes / Block::kSize>([](int) { return 1.0; }, shares, Block::kSize);
    const double total =
        ((part[0] + part[1]) + (part[2] + part[3])) + ((part[4] + part[5]) + (part[6] + part[7]));
    const Block own = Block::weighted_sum<kNodes>([&](int node) { return shares[node]; },
                                                  row(spot.panel, integrals, 0) + first_column, columns_);
    result.add(
        1 / (total *
             (integrals == 0 && head_.scale != 0 ? slope_of_stretch(head_.scale, variable_at(spot)) : 1)),
        own);
    return result;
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
  static constexpr int kHalf = kNodes / 2;

  struct Panel {
    Interval range;
    double doubt;
    int source;  ///< among the integrator's
  };
  struct Head {
    double terms[kNodes][Block::kSize];  ///< these three are scratch memory
    double parts[kNodes][Block::kSize];
    double steps[kNodes];
    int count;
    int split;  ///< the first panel above it
    double split_place;
    Interval reach;
    double centre, scale;  ///< see IntegralAxis
    double level;
    double floor;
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
  BELLFIT_INLINE static double slope_of_stretch(double scale, double w) {
    const double growth = math::fast_exp2(w * math::kLog2E);
    return scale / 2 * (growth + 1 / growth);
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
      for (int integrals = 1; integrals <= depth_; ++integrals) {
        const double* const outer_end = is_outermost ? nullptr
                                        : is_below   ? row(panel - 1, integrals, kNodes - 1)
                                                     : row(panel + 1, integrals, 0);
        for (int first = 0; first < columns_; first += Block::kSize)
          integrate_block(panel, integrals, first, is_below, outer_end);
      }
    }
  }
  /// Above the split, the nodes are counted from the upper end. Half of the lanes take the even part of the
  /// function and half the odd, which together give the integrals from both ends.
  BELLFIT_ON_LANES void integrate_block(int panel, int integrals, int first, bool is_below,
                                        const double* outer_end) const {
    const double length = (head_.panels[panel].range.hi - head_.panels[panel].range.lo) * (is_below ? 1 : -1);
    const auto node_of = [&](int lane) { return is_below ? lane : kNodes - 1 - lane; };
    // The function itself has the slope of the stretch in it.
    double* const steps = head_.steps;
    lanes::fill(steps, length);
    if (integrals > 1 && head_.scale != 0) {
      const double from = is_below ? head_.panels[panel].range.lo : head_.panels[panel].range.hi;
      lanes::each([=, scale = head_.scale, places = rule_.places](int lane) {
        steps[lane] *= slope_of_stretch(scale, from + length * places[lane]);
      });
    }
    lanes::each([&](int lane) {
      const int near = lane % kHalf;
      const int far = kNodes - 1 - near;
      Block term;
      term.add(steps[near], row(panel, integrals - 1, node_of(near)) + first);
      term.add(lane < kHalf ? steps[far] : -steps[far], row(panel, integrals - 1, node_of(far)) + first);
      term.copy_to(head_.terms[lane]);
    });
    lanes::each([&](int lane) {
      const int first_term = lane / kHalf * kHalf;
      Block::weighted_sum<kHalf>([&](int k) { return rule_.partial_weights[first_term + k][lane % kHalf]; },
                                 head_.terms[first_term], Block::kSize)
          .copy_to(head_.parts[lane]);
    });
    const Block whole =
        Block::weighted_sum<kHalf>([&](int k) { return rule_.weights[k]; }, head_.terms[0], Block::kSize);
    lanes::each([&](int lane) {
      const int near = lane < kHalf ? lane : kNodes - 1 - lane;
      Block sums = lane < kHalf ? Block() : whole;
      sums.add(lane < kHalf ? 1 : -1, head_.parts[near]);
      sums.add(1, head_.parts[kHalf + near]);
      if (outer_end != nullptr) sums.add(1, outer_end + first);
      sums.copy_to(row(panel, integrals, node_of(lane)) + first);
    });
  }

  const QuadratureRule& rule_;
  int columns_;
  int depth_;
  Head& head_;
  double* nodes_;
};

}  // namespace bellfit::model
