#pragma once

// The integral of a factor that has no closed one, with its derivatives. The most doubtful panel is halved
// until the value is good, and the derivatives are then summed on those panels. In two columns, each node of
// the outer axis is a whole integral along the inner one.

#include "model/formulas/panels.hpp"
#include "model/mixture.hpp"

namespace bellfit::model {

/// A table is read in its tails too, so its panels must be good relative to their own values, as far as they
/// hold more than `floor` of the mass and there is room.
struct TailAccuracy {
  double tolerance = math::kInfinity;
  double floor = 0;
  int most_panels = 0;
};

class Integrator {
 public:
  BELLFIT_HD static int work_size(const Integral& integral, Order order) {
    int rows = integral.value.rows;
    for (int ends_move = 0; ends_move < 2 && order != Order::kValue; ++ends_move) {
      const RowProgram& derivatives = integral.derivatives(order, ends_move != 0);
      rows = math::max(rows, derivatives.rows + derivatives.result_count);
    }
    int registers = 0;
    for (int axis = 0; axis < integral.axis_count; ++axis) {
      rows = math::max(rows, integral.axes[axis].curves.rows);
      registers = math::max(registers, integral.axes[axis].landmarks.register_count);
    }
    return math::max(rows * lanes::kPitch, registers);
  }
  BELLFIT_HD static int scratch_size(const Integral& integral, Order order) {
    return work_size(integral, order) + integral.axis_count * kAxisScratch;
  }

  /// It changes `inputs.outer`. With `refuses_negative`, a negative value is a fault.
  BELLFIT_ON_LANES Integrator(const Layout& layout, const Integral& integral, Order order,
                              bool refuses_negative, FormulaInputs& inputs, double* scratch)
      : layout_(layout),
        integral_(integral),
        order_(order),
        refuses_negative_(refuses_negative),
        inputs_(inputs),
        work_(scratch),
        outer_values_(scratch + work_size(integral, order)),
        panels_{{densities_of(layout).rule, outer_values_ + kOuterValues},
                {densities_of(layout).rule,
                 outer_values_ + (integral.axis_count - 1) * std::int64_t{kAxisScratch} + kOuterValues}} {}

  /// Writes the results that Integral lists, or NaN for the mass, and tells why.
  BELLFIT_OUTLINED_ON_LANES Fault::Kind integrate(Kinks kinks, math::Vector results) {
    kinks_ = kinks;
    const int last = integral_.axis_count - 1;
    const bool is_good = last == 0 ? adapt<0>() : adapt<1>();
    const double mass = is_good ? panels_[last].total(Panels::kMass) : math::kNaN;
    lanes::once([&] {
      results[Integral::kLevel] = panels_[last].level();
      results[Integral::kMass] = mass;
      for (int i = 0; i < derivative_count(); ++i) results[Integral::kDerivatives + i] = 0;
    });
    if (is_good && derivative_count() > 0) {
      const math::Vector sums = results + Integral::kDerivatives;
      last == 0 ? add_inner_derivatives(1, /*outer_ends_move=*/false, panels_[0].level(), sums)
                : add_outer_derivatives(sums);
    }
    return fault_;
  }

  /// Finds an axis's panels. The inner one's are for the outer place in the inputs.
  template <int Axis>
  BELLFIT_OUTLINED_ON_LANES bool adapt(TailAccuracy tails = {}) {
    Panels& panels = panels_[Axis];
    panels.breaks.find(layout_, integral_.axes[Axis], inputs_, work_);
    panels.begin();
    with_sampler<Axis>([&](const auto& sample) {
      const auto measure = [&](int panel) {
        const NodeValues values = sample(panels.nodes(panel), lanes::kCount);
        if (!is_sound(values)) return;
        panels.record(panel, values);
        if (tails.most_panels > 0) panels.judge(panel, tails.tolerance);
      };
      for (int panel = 0; panel < panels.count() && fault_ == Fault::kUnknown; ++panel) measure(panel);
      if (Axis == 0 && integral_.is_convolved && panels.level() < kVanishing) return panels.drop_all();
      while (fault_ == Fault::kUnknown) {
        const bool is_needed = !is_accurate(Axis);
        const int worst = is_needed ? panels.most_doubtful()
                          : panels.count() < tails.most_panels
                              ? panels.roughest(tails.floor * std::abs(panels.total(Panels::kMass)))
                              : kNone;
        if (worst == kNone || !panels.halve(worst)) {
          fault_ = is_needed ? Fault::kNoIntegral : fault_;
          break;
        }
        for (int half = 0; half < 2 && fault_ == Fault::kUnknown; ++half)
          measure(half == 0 ? worst : panels.count() - 1);
      }
      if (Axis == 0 && integral_.is_convolved && fault_ == Fault::kUnknown && goes_on_beyond_ends(sample))
        fault_ = Fault::kNoIntegral;
      if (fault_ == Fault::kUnknown && kinks_ == Kinks::kAveraged) examine_joints(Axis, sample);
    });
    return fault_ == Fault::kUnknown;
  }

  /// Calls `function(sample)`, where `sample(place_of, count)` gives the integrand at so many places.
  template <int Axis, class Function>
  BELLFIT_ON_LANES void with_sampler(const Function& function) {
    if constexpr (Axis == 0) {
      const RowMachine machine(layout_, integral_.value, inputs_, work_);
      function([&](const auto& place_of, int /*count*/) {
        double* const places = machine.row(input::kPlace);
        lanes::each([&](int node) { places[node] = place_of(node); });
        machine.run();
        return NodeValues{machine.result(0), machine.result(1)};
      });
    } else {
      function([&](const auto& place_of, int count) {
        for (int node = 0; node < count && fault_ == Fault::kUnknown; ++node)
          integrate_across(place_of(node), node);
        return NodeValues{outer_values_, outer_values_ + lanes::kCount};
      });
    }
  }

  /// After `adapt` on the outermost axis: sets `row_of(i, node)` to the integrand at the nodes of the panel
  /// `panel_of(i)`, followed by its derivatives, relative to that axis's level.
  template <class PanelOf, class RowOf>
  BELLFIT_ON_LANES void write_nodes(int count, const PanelOf& panel_of, const RowOf& row_of) {
    const Panels& panels = panels_[integral_.axis_count - 1];
    for (int i = 0; i < count && integral_.axis_count > 1; ++i) {
      for (int node = 0; node < lanes::kCount; ++node)
        write_across(panels.nodes(panel_of(i))(node), row_of(i, node));
    }
    for (int first = 0; first < (derivative_count() > 0 ? 2 : 1) && integral_.axis_count == 1; ++first) {
      const RowProgram& program = first == 0 ? integral_.value : integral_.derivatives(order_);
      const RowMachine machine(layout_, program, inputs_, work_);
      for (int i = 0; i < count; ++i) {
        const auto place_of = panels.nodes(panel_of(i));
        lanes::each([&](int node) { machine.row(input::kPlace)[node] = place_of(node); });
        machine.run();
        copy_results(machine, program.result_count, row_of(i, 0) + first, row_of(i, 1) - row_of(i, 0));
      }
    }
  }

  BELLFIT_ON_LANES const Panels& panels(int axis) const { return panels_[axis]; }
  BELLFIT_ON_LANES Fault::Kind fault() const { return fault_; }
  /// With Kinks::kAveraged: a bit for each of the component's parameters that moves a step of the density.
  BELLFIT_ON_LANES std::uint64_t step_movers() const { return step_movers_; }

 private:
  /// The exponent below which a convolution is 0. So far out in a tail, rounding would keep it from
  /// converging.
  static constexpr double kVanishing = -600;
  static constexpr int kOuterValues = 2 * lanes::kCount;
  static constexpr int kAxisScratch = kOuterValues + Panels::kScratch;

  BELLFIT_ON_LANES int derivative_count() const {
    return order_ == Order::kValue ? 0 : math::max(integral_.derivatives(order_).result_count - 1, 0);
  }

  /// The errors of the inner integrals are noise to the outer one, and must stay below what that asks for.
  BELLFIT_ON_LANES bool is_accurate(int axis) const {
    using quadrature::kTolerance;
    const double tolerance = axis + 1 < integral_.axis_count ? kTolerance / 5 : kTolerance;
    return panels_[axis].total(Panels::kDoubt) <= tolerance * std::abs(panels_[axis].total(Panels::kMass));
  }

  BELLFIT_ON_LANES bool is_sound(NodeValues values) {
    constexpr double kRounding = 1e-12;
    if (fault_ != Fault::kUnknown) return false;
    const auto factor = [&](int node) {
      return values.exponent[node] == -math::kInfinity ? 0 : values.factor[node];
    };
    const double largest = lanes::largest([&](int node) {
      const double size = std::abs(factor(node));
      return values.exponent[node] < math::kInfinity && size < math::kInfinity ? size : math::kInfinity;
    });
    if (largest == math::kInfinity) {
      fault_ = Fault::kNotFinite;
    } else if (refuses_negative_ &&
               lanes::largest([&](int node) { return -factor(node); }) > kRounding * largest) {
      fault_ = Fault::kNegative;
    }
    return fault_ == Fault::kUnknown;
  }

  BELLFIT_ON_LANES void integrate_across(double outer_place, int node) {
    inputs_.outer[input::kPlace] = outer_place;
    const double mass = adapt<0>() ? panels_[0].total(Panels::kMass) : math::kNaN;
    lanes::once([&] {
      outer_values_[node] = panels_[0].level();
      outer_values_[lanes::kCount + node] = mass;
    });
  }

  /// The first result is the exponent of all the others.
  BELLFIT_LEAF_ON_LANES void copy_results(const RowMachine& machine, int count, double* rows,
                                          std::int64_t pitch) const {
    double* const powers = outer_values_;
    const double level = panels_[0].level();
    lanes::each([&, exponents = machine.result(0)](int node) {
      powers[node] = Panels::relative(exponents[node], level);
    });
    for (int result = 1; result < count; ++result) {
      const double* const factors = machine.result(result);
      lanes::each([&](int node) {
        rows[node * pitch + result - 1] = powers[node] != 0 ? powers[node] * factors[node] : 0;
      });
    }
  }
  /// `row` must hold zeros.
  BELLFIT_OUTLINED_ON_LANES void write_across(double outer_place, double* row) {
    inputs_.outer[input::kPlace] = outer_place;
    if (!adapt<0>()) return;
    const double level = panels_[1].level();
    const double mass = panels_[0].total(Panels::kMass) * Panels::relative(panels_[0].level(), level);
    lanes::once([&] { row[0] = mass; });
    if (derivative_count() > 0 && mass != 0)
      add_inner_derivatives(1, /*outer_ends_move=*/false, level, math::Vector(row + 1));
  }

  /// Whether the whole line has been cut off where it still holds mass.
  template <class Sample>
  BELLFIT_ON_LANES bool goes_on_beyond_ends(const Sample& sample) const {
    constexpr double kNegligible = 1e-7;
    const Panels& panels = panels_[0];
    const Interval ends{panels.breaks.place(0), panels.breaks.place(panels.breaks.count() - 1)};
    const NodeValues values = sample([&](int end) { return end == 0 ? ends.lo : ends.hi; }, 2);
    return std::abs(panels.relative(values, 0)) + std::abs(panels.relative(values, 1)) >
           kNegligible * std::abs(panels.total(Panels::kMass));
  }

  /// A kink that moves gives the normaliser's Hessian a term that cancels what its passing the events is
  /// expected to add. Holding it still leaves that term out, and changes neither the value nor the gradient.
  template <class Sample>
  BELLFIT_ON_LANES void examine_joints(int axis, const Sample& sample) {
    using quadrature::kLeastStep;
    const Panels& panels = panels_[axis];
    const Breaks& breaks = panels.breaks;
    for (int i = 0; i < breaks.count(); ++i) {
      if (breaks.joint(i) < 0) continue;
      const double at = breaks.place(i);
      const double blur = breaks.blur(at);
      const NodeValues sides = sample([&](int side) { return side == 0 ? at - blur : at + blur; }, 2);
      const double below = panels.relative(sides, 0);
      const double step = std::abs(panels.relative(sides, 1) - below);
      if (step > kLeastStep * math::max(below, panels.total(Panels::kMass) / breaks.length()))
        step_movers_ |= layout_[integral_.axes[axis].movers][breaks.joint(i)];
      if (step < kLeastStep * below) breaks.hold_still(i);
    }
  }

  BELLFIT_ON_LANES static double piece_field(const Panels& panels, int panel, int field) {
    const int end = panels.piece(panel) + (field == input::kHi || field == input::kHiJoint ? 1 : 0);
    return field == input::kLo || field == input::kHi ? panels.breaks.place(end) : panels.breaks.joint(end);
  }

  BELLFIT_ON_LANES static bool has_moving_end(const Panels& panels, int panel) {
    return panels.breaks.joint(panels.piece(panel)) >= 0 || panels.breaks.joint(panels.piece(panel) + 1) >= 0;
  }

  BELLFIT_OUTLINED_ON_LANES void add_inner_derivatives(double outer_weight, bool outer_ends_move,
                                                       double level, math::Vector sums) const {
    const auto ends_move = [&](int panel) { return outer_ends_move || has_moving_end(panels_[0], panel); };
    int moving = 0;
    for (int panel = 0; panel < panels_[0].count(); ++panel) moving += ends_move(panel) ? 1 : 0;
    for (int kind = 0; kind < 2; ++kind) {
      if (moving == (kind == 0 ? panels_[0].count() : 0)) continue;
      add_panels(
          integral_.derivatives(order_, kind == 1),
          [&](int panel) { return ends_move(panel) == (kind == 1); }, outer_weight, level, sums);
    }
  }

  template <class Test>
  BELLFIT_ON_LANES void add_panels(const RowProgram& program, const Test& is_wanted, double outer_weight,
                                   double level, math::Vector sums) const {
    const RowMachine machine(layout_, program, inputs_, work_);
    const Panels& panels = panels_[0];
    double* const weights = machine.row(program.rows);
    const auto sum_of = [&](int i) { return machine.row(program.rows + 1 + i); };
    for (int i = 0; i < derivative_count(); ++i) lanes::fill(sum_of(i), 0);
    for (int panel = 0; panel < panels.count(); ++panel) {
      if (!is_wanted(panel)) continue;
      const auto place_of = panels.nodes(panel);
      lanes::each([&](int node) { machine.row(input::kPlace)[node] = place_of(node); });
      for (int field = input::kLo; field < program.varying_count; ++field)
        lanes::fill(machine.row(field), piece_field(panels, panel, field));
      machine.run();
      const double* const exponent = machine.result(0);
      lanes::each([&](int node) {
        weights[node] = panels.weight(panel, node) * Panels::relative(exponent[node], level);
      });
      for (int i = 0; i < derivative_count(); ++i)
        lanes::add_scaled(weights, machine.result(1 + i), sum_of(i));
    }
    lanes::each([&](int lane) {
      for (int i = lane; i < derivative_count(); i += lanes::kCount) {
        double sum = 0;
        for (int node = 0; node < lanes::kCount; ++node) sum += sum_of(i)[node];
        sums[i] += outer_weight * sum;
      }
    });
  }

  BELLFIT_ON_LANES void add_outer_derivatives(math::Vector sums) {
    const Panels& panels = panels_[1];
    for (int panel = 0; panel < panels.count(); ++panel) {
      for (int field = input::kLo; field < input::kAxisFields; ++field)
        inputs_.outer[field] = piece_field(panels, panel, field);
      for (int node = 0; node < lanes::kCount; ++node) {
        inputs_.outer[input::kPlace] = panels.nodes(panel)(node);
        if (adapt<0>())
          add_inner_derivatives(panels.weight(panel, node), has_moving_end(panels, panel), panels.level(),
                                sums);
      }
    }
  }

  const Layout& layout_;
  const Integral& integral_;
  Order order_;
  bool refuses_negative_;
  FormulaInputs& inputs_;
  double* work_;
  double* outer_values_;  ///< the inner integrals' levels, and then their masses
  Panels panels_[input::kMostAxes];
  Kinks kinks_ = Kinks::kExact;
  Fault::Kind fault_ = Fault::kUnknown;
  std::uint64_t step_movers_ = 0;
};

}  // namespace bellfit::model
