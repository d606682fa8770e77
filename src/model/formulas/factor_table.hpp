#pragma once

// A factor's density and its masses in bins, with their derivatives, from a table that is made once for a
// set.
//
// A template T is a sum of steps and bends at its knots e. With K1, K2 and K3 the integrals of a kernel,
//
//     density at x = sum of  step K1(x - e) + bend K2(x - e)
//     mass below x = sum of  step K2(x - e) + bend K3(x - e)
//
// exactly, with no grid and no wrap-around. A NodeTable has those integrals less their jumps J at its split
// c. These act as a point there, which adds J1 T(x - c) + J2 T'(x - c) to the density, and J1, J2 and J3
// times the integral of T, T and T' to the mass. A shift is such a point too, and so is what a joint of the
// kernel sweeps over as it moves.

#include "model/formulas/node_table.hpp"

namespace bellfit::model {

/// What a table is made for.
struct TableUse {
  Order order = Order::kValue;
  std::int64_t most_bins = 0;  ///< of any group, for which its memory has room
};

class FactorTable {
 public:
  /// A group's bins, as far as a table may profit from knowing them.
  struct Bins {
    std::int64_t count = 0;
    double width = 0;  ///< of one
  };

  BELLFIT_INLINE static int column_count(const TablePrograms& programs, Order order) {
    const int n = programs.variable_count;
    return 1 + (order == Order::kValue ? 0 : n) + (order == Order::kHessian ? math::triangle(n) : 0);
  }
  BELLFIT_INLINE static std::int64_t size(const FactorPrograms& factor, TableUse use) {
    const Sizes sizes(factor, use);
    return factor.has_table() ? sizes.nodes + sizes.points + sizes.lattice : 0;
  }
  BELLFIT_HD static int scratch_size(const FactorPrograms& factor, Order order) {
    return math::max(Integrator::scratch_size(factor.integral, order), factor.table.points.register_count);
  }

  BELLFIT_ON_LANES FactorTable(const Layout& layout, const FactorPrograms& factor, TableUse use,
                               math::Vector parameters, double* memory)
      : layout_(layout),
        factor_(factor),
        order_(use.order),
        sizes_(factor, use),
        facts_(factor.table.of == TableOf::kKernel
                   ? layout[factor.table.curves][static_cast<int>(parameters[factor.table.curve_parameter])]
                   : CurveFacts()),
        curve_(layout[facts_.knots], facts_.knot_count),
        nodes_(densities_of(layout).rule, sizes_.columns, sizes_.depth, memory),
        points_(memory + sizes_.nodes),
        lattice_(*reinterpret_cast<Lattice*>(points_ + sizes_.points)) {}

  /// For the range of the inputs' box, which it changes. A table of bins that fails is merely empty.
  BELLFIT_OUTLINED_ON_LANES Fault::Kind make(FormulaInputs& inputs, Bins bins, double* scratch) const {
    Interval& range = inputs.box[factor_.columns[0]];
    const double window_lo = range.lo;
    if (has_template()) range = {range.lo - curve_.range().hi, range.hi - curve_.range().lo};
    nodes_.clear();
    const Fault::Kind fault = factor_.integral.axis_count > 0 ? tabulate(inputs, scratch) : Fault::kUnknown;
    if (has_template()) {
      write_points(inputs, scratch);
      write_lattice(window_lo, bins);
    }
    return fault;
  }

  BELLFIT_ON_LANES double level() const { return nodes_.level(); }
  BELLFIT_ON_LANES int column_count() const { return column_count(factor_.table, order_); }

  /// These give a block of the value and its derivatives, from `first` on.
  BELLFIT_LEAF_ON_LANES Block density(double x, int first) const {
    if (!has_template()) return nodes_.covers(x) ? nodes_.read(0, spot_of(x), first) : Block();
    Block sums = sum_over_knots(1, x, first);
    for (int point = 0; point <= factor_.table.point_count; ++point) {
      const TemplateCurve::Point at = factor_.integral.axis_count > 0 ? curve_.at(x - place_of(point))
                                                                      : curve_.of_event(x - place_of(point));
      sums.add(curve_.value(at), moment(point, 0) + first);
      sums.add(curve_.slope(at), moment(point, 1) + first);
    }
    return sums;
  }
  /// What a bin's mass takes from one of its edges.
  struct Edge {
    double place = math::kNaN;
    NodeTable::Spot spot{};
    Block sums{};
  };
  /// `last` spares a bin the work on the edge that it shares with the one before. For a table of bins, the
  /// value is NaN if the table is not good enough for that bin.
  BELLFIT_LEAF_ON_LANES Block mass(Interval bin, int first, Edge& last) const {
    constexpr double kTolerance = 1e-9;
    Block sums;
    NodeTable::Spot lo{};
    for (int end = 0; end < 2; ++end) {
      if (end == 1 || last.place != bin.lo) move_edge(end == 0 ? bin.lo : bin.hi, first, last);
      sums.add(end == 0 ? -1 : 1, last.sums);
      lo = end == 0 ? last.spot : lo;
    }
    if (has_template()) {
      add_points(bin, first, sums);
    } else if (nodes_.side_of(bin.lo) != nodes_.side_of(bin.hi)) {
      sums.add(1, nodes_.jump(1, first));
    }
    if (factor_.has_formula() && first == 0 && !(nodes_.doubt(lo, last.spot) < kTolerance * sums[0]))
      sums.add(math::kNaN, sums);
    return sums;
  }

  /// Of all the fitted region within a range.
  BELLFIT_ON_LANES Block mass_in_region(Interval range, int first) const {
    if (!has_template()) return nodes_.jump(1, first);
    Block sums;
    const Segments& segments = layout_.segments[factor_.columns[0]];
    for (int i = 0; i < segments.count; ++i) {
      const Interval part{math::max(range.lo, segments.of[i].lo), math::min(range.hi, segments.of[i].hi)};
      Edge last;
      if (part.lo < part.hi) sums.add(1, mass(part, first, last));
    }
    return sums;
  }
  BELLFIT_ON_LANES bool is_empty() const { return !has_template() && nodes_.is_empty(); }

  BELLFIT_ON_LANES const TemplateCurve& curve() const { return curve_; }
  /// By about how much the template is moved.
  BELLFIT_ON_LANES double offset() const {
    return place_of(nodes_.is_empty() ? factor_.table.point_count : 0);
  }

 private:
  /// Where the bins' edges and the knots lie on one lattice, so do their distances, and the kernel's
  /// integrals are needed at only a few of them. There is an entry beyond each end, and beyond the split for
  /// each side, for rounding.
  struct Lattice {
    double window_lo;
    double pitch;  ///< 0 if there is none
    std::int64_t ticks_in_knots_pitch;
    std::int64_t first;  ///< the tick of the first entry
    std::int64_t count;
  };
  static constexpr int kEntriesPerBinOrKnot = 4;
  static constexpr int kOverlap = 2;
  static_assert(sizeof(Lattice) <= sizeof(Block));

  struct Sizes {
    int columns;
    int depth;
    std::int64_t nodes, points, lattice;

    BELLFIT_INLINE Sizes(const FactorPrograms& factor, TableUse use) {
      const TablePrograms& table = factor.table;
      const bool has_kernel = table.of == TableOf::kKernel && factor.integral.axis_count > 0;
      columns =
          static_cast<int>(math::divide_up(column_count(table, use.order), Block::kSize)) * Block::kSize;
      depth = table.of != TableOf::kKernel ? 1 : table.has_bends ? 3 : 2;
      nodes = NodeTable::size(factor.integral.axis_count > 0 ? columns : 0, depth);
      points = std::int64_t{table.point_count + 1} * (Block::kSize + TablePrograms::kMomentCount * columns);
      lattice = Block::kSize + (has_kernel && use.most_bins > 0
                                    ? most_entries(use.most_bins, table.most_knots) * (depth - 1) * columns
                                    : 0);
    }
  };
  BELLFIT_INLINE static std::int64_t most_entries(std::int64_t bins, int knots) {
    constexpr std::int64_t kMostBins = 8192;
    return kEntriesPerBinOrKnot * (math::min(bins, kMostBins) + knots);
  }

  BELLFIT_INLINE bool has_template() const { return factor_.table.of == TableOf::kKernel; }
  BELLFIT_INLINE NodeTable::Spot spot_of(double x) const { return nodes_.spot(x, nodes_.side_of(x)); }
  /// Point 0 is the split.
  BELLFIT_INLINE double& place_of(std::int64_t point) const {
    return points_[point * (Block::kSize + TablePrograms::kMomentCount * sizes_.columns)];
  }
  BELLFIT_INLINE double* moment(int point, std::int64_t which) const {
    return &place_of(point) + Block::kSize + which * sizes_.columns;
  }
  BELLFIT_INLINE double* entry(std::int64_t number) const {
    return points_ + sizes_.points + Block::kSize + number * (sizes_.depth - 1) * sizes_.columns;
  }

  BELLFIT_ON_LANES Fault::Kind tabulate(FormulaInputs& inputs, double* scratch) const {
    // A formula keeps its accuracy in every bin. A convolution need only stay positive and smooth out there.
    constexpr int kPanelsForTails = 40;
    const TailAccuracy tails = factor_.has_formula() ? TailAccuracy{1e-9, 1e-18, kPanelsForTails}
                                                     : TailAccuracy{1e-4, 1e-15, kPanelsForTails};
    Integrator integrator(layout_, factor_.integral, order_, factor_.is_users, inputs, scratch);
    const int last = factor_.integral.axis_count - 1;
    if (!(last == 0 ? integrator.adapt<0>(tails) : integrator.adapt<1>(tails))) return integrator.fault();
    return nodes_.fill(integrator, integrator.panels(last), tails.floor) ? integrator.fault()
                                                                         : Fault::kNoIntegral;
  }

  BELLFIT_ON_LANES void write_points(FormulaInputs& inputs, double* scratch) const {
    const TablePrograms& table = factor_.table;
    const int stride = column_count(table, Order::kHessian);
    const ScalarResults results(layout_, table.points, math::Vector(scratch));
    inputs.outer[input::kPlace] = level();
    lanes::once([&] { results.compute(inputs); });
    lanes::each([&](int lane) {
      for (int point = 0; point <= table.point_count; ++point) {
        const int first = (point - 1) * (TablePrograms::kMoments + TablePrograms::kMomentCount * stride);
        if (lane == 0) place_of(point) = point == 0 ? nodes_.split() : results[first + TablePrograms::kPlace];
        for (int i = lane; i < TablePrograms::kMomentCount * sizes_.columns; i += lanes::kCount) {
          const int which = i / sizes_.columns;
          const int column = i % sizes_.columns;
          moment(point, which)[column] =
              column >= column_count() ? 0
              : point > 0              ? results[first + TablePrograms::kMoments + which * stride + column]
              : which < sizes_.depth
                  ? nodes_.jump(which + 1, column - column % Block::kSize)[column % Block::kSize]
                  : 0;
        }
      }
    });
  }

  BELLFIT_INLINE static bool is_whole(double ticks) {
    constexpr double kOffLattice = 1e-9;
    return std::abs(ticks - std::floor(ticks + 0.5)) < kOffLattice;
  }

  BELLFIT_LEAF_ON_LANES void write_lattice(double window_lo, Bins bins) const {
    constexpr int kFinest = 20;
    Lattice found{window_lo, 0, 1, 0, 0};
    const double origin = window_lo - curve_.range().lo;
    for (int parts = kFinest; parts > 0 && facts_.pitch > 0 && bins.count > 0 && !nodes_.is_empty();
         --parts) {
      if (is_whole(bins.width * parts / facts_.pitch)) found = {window_lo, facts_.pitch / parts, parts, 0, 0};
    }
    const auto tick_below = [&](double place) { return std::floor((place - origin) / found.pitch); };
    const double count = found.pitch > 0
                             ? tick_below(nodes_.reach().hi) - tick_below(nodes_.reach().lo) + 3 + kOverlap
                             : math::kInfinity;
    found.pitch = count <= static_cast<double>(most_entries(bins.count, facts_.knot_count)) ? found.pitch : 0;
    if (found.pitch > 0) {
      found.first = static_cast<std::int64_t>(tick_below(nodes_.reach().lo)) - 1;
      found.count = static_cast<std::int64_t>(count);
    }
    lanes::each([&](int lane) {
      if (lane == 0) lattice_ = found;
      for (std::int64_t number = lane; number < found.count; number += lanes::kCount) {
        const bool is_below =
            static_cast<double>(found.first + number) < tick_below(nodes_.split()) + kOverlap;
        const std::int64_t tick = found.first + number - (is_below ? 0 : kOverlap);
        const NodeTable::Spot spot = nodes_.spot(origin + static_cast<double>(tick) * found.pitch,
                                                 is_below ? NodeTable::kBelow : NodeTable::kAbove);
        for (int i = 0; i < (sizes_.depth - 1) * sizes_.columns; i += Block::kSize) {
          nodes_.read(2 + i / sizes_.columns, spot, i % sizes_.columns).copy_to(entry(number) + i);
        }
      }
    });
  }

  /// The sum over the knots, in which a step goes with that many integrals of the kernel. The side of the
  /// split is decided as for its point, so that their jumps cancel whatever the rounding.
  BELLFIT_INLINE Block sum_over_knots(int integrals, double x, int first) const {
    Block sums;
    if (nodes_.is_empty()) return sums;
    const int begin = curve_.at(x - nodes_.reach().hi).passed;
    const int middle = curve_.at(x - nodes_.split()).passed;
    const int end = curve_.at(x - nodes_.reach().lo).passed;
    const double ticks =
        lattice_.pitch > 0 && integrals == 2 ? (x - lattice_.window_lo) / lattice_.pitch : 0.5;
    if (is_whole(ticks)) {
      const std::int64_t number = static_cast<std::int64_t>(std::floor(ticks + 0.5)) - lattice_.first;
      sums = sum_from_lattice(begin, middle, number + kOverlap, first);
      sums.add(1, sum_from_lattice(middle, end, number, first));
      return sums;
    }
    for (int j = begin; j < end; ++j) {
      const Knot& knot = curve_[j];
      const NodeTable::Spot spot =
          nodes_.spot(x - knot.place, j < middle ? NodeTable::kAbove : NodeTable::kBelow);
      for (int more = 0; more < 2; ++more) {
        const double change = more == 0 ? knot.step : knot.bend;
        if (change != 0) sums.add(change, nodes_.read(integrals + more, spot, first));
      }
    }
    return sums;
  }
  /// `number` is the entry for the template's first knot.
  BELLFIT_INLINE Block sum_from_lattice(int begin, int end, std::int64_t number, int first) const {
    const double* const origin = entry(number) + first;
    const std::int64_t pitch = entry(lattice_.ticks_in_knots_pitch) - entry(0);
    Block even, odd;  // As in Block::weighted_sum.
    const auto add_all = [&](double Knot::*change, const double* columns) BELLFIT_INLINE_IN_LEAF {
      int j = begin;
      for (; j + 1 < end; j += 2) {
        even.add(curve_[j].*change, columns - curve_[j].tick * pitch);
        odd.add(curve_[j + 1].*change, columns - curve_[j + 1].tick * pitch);
      }
      if (j < end) even.add(curve_[j].*change, columns - curve_[j].tick * pitch);
    };
    add_all(&Knot::step, origin);
    if (factor_.table.has_bends) add_all(&Knot::bend, origin + sizes_.columns);
    even.add(1, odd);
    return even;
  }

  BELLFIT_INLINE void move_edge(double x, int first, Edge& edge) const {
    edge.place = x;
    if (!has_template()) edge.spot = spot_of(x);
    edge.sums = has_template() ? sum_over_knots(2, x, first) : nodes_.read(1, edge.spot, first);
  }
  BELLFIT_INLINE void add_points(Interval bin, int first, Block& sums) const {
    for (int point = 0; point <= factor_.table.point_count; ++point) {
      const TemplateCurve::Point lo = curve_.at(bin.lo - place_of(point));
      const TemplateCurve::Point hi = curve_.at(bin.hi - place_of(point));
      sums.add(curve_.mass(lo, hi), moment(point, 0) + first);
      sums.add(curve_.value(hi) - curve_.value(lo), moment(point, 1) + first);
      sums.add(curve_.slope(hi) - curve_.slope(lo), moment(point, 2) + first);
    }
  }

  const Layout& layout_;
  const FactorPrograms& factor_;
  Order order_;
  Sizes sizes_;
  CurveFacts facts_;
  TemplateCurve curve_;
  NodeTable nodes_;
  double* points_;
  Lattice& lattice_;
};

/// Fills the rows of a tape's inputs that stand for an Integral's results, from `first_result` on.
/// `read(lane, first, last edge)` gives a block. A value that rounding has left below 0 becomes 0.
template <class Read>
BELLFIT_ON_LANES void load_results(const Layout& layout, const RowProgram& program, const RowMachine& machine,
                                   const FactorTable& table, int first_result, const Read& read) {
  const auto row_of = [&](int result) -> double* {
    for (int row = 0; row < program.varying_count; ++row) {
      if (layout[program.inputs][row] == first_result + result) return machine.row(row);
    }
    return nullptr;
  };
  if (double* const levels = row_of(Integral::kLevel)) lanes::fill(levels, table.level());
  const double* const values = row_of(Integral::kMass);
  for (int first = 0; first < table.column_count() && values != nullptr; first += Block::kSize) {
    double* rows[Block::kSize];
    for (int i = 0; i < Block::kSize; ++i)
      rows[i] = first + i < table.column_count() ? row_of(Integral::kMass + first + i) : nullptr;
    FactorTable::Edge last;
    lanes::each([&](int lane) {
      const Block block = read(lane, first, last);
      const bool is_zero = (first == 0 ? block[0] : values[lane]) <= 0;
      BELLFIT_UNROLL
      for (int i = 0; i < Block::kSize; ++i) {
        if (rows[i] != nullptr) rows[i][lane] = is_zero ? 0 : block[i];
      }
    });
  }
}

}  // namespace bellfit::model
