#pragma once

// Looks for a place between the events where a density is negative: across the window and around each of the
// probe's starts, one column at a time, and then ever closer to the lowest place that it has seen.

#include "model/formulas/row_machine.hpp"
#include "model/summary.hpp"

namespace bellfit::model {

BELLFIT_INLINE int probe_scratch(const Probe& probe) {
  return probe.lead.rows * lanes::kPitch + probe.starts.register_count;
}

/// `read_tables(machine)` fills the rows of the densities that have no formula, once the columns' are filled.
template <class ReadTables>
class Prober {
 public:
  BELLFIT_ON_LANES Prober(const Frame& frame, const Probe& probe, const FormulaInputs& inputs,
                          const ReadTables& read_tables, double* scratch)
      : frame_(frame),
        read_tables_(read_tables),
        machine_(frame.layout, probe.lead, inputs, scratch),
        starts_(frame.layout, probe.starts, math::Vector(machine_.row(probe.lead.rows))) {
    lanes::once([&] { starts_.compute(inputs); });
  }

  BELLFIT_OUTLINED_ON_LANES bool finds_negative() const {
    const int columns = frame_.columns();
    const int sweeps = columns == 1 ? 1 : 3;
    for (int first = 0; first < starts_.size(); first += 2 * columns) {
      for (int c = 0; c < columns; ++c) lanes::fill(machine_.row(c), allowed(c, starts_[first + 2 * c]));
      for (int turn = 0; turn < sweeps * columns; ++turn) {
        const int c = turn % columns;
        if (is_negative_along(c, starts_[first + 2 * c], starts_[first + 2 * c + 1],
                              first == 0 || columns > 1))
          return true;
      }
    }
    return false;
  }

 private:
  static constexpr int kLast = lanes::kCount - 1;
  struct Low {
    double place;
    double lead;
    Interval around;
  };

  /// Leaves the column at its lowest place.
  BELLFIT_ON_LANES bool is_negative_along(int c, double centre, double scale, bool is_whole) const {
    constexpr int kBlocks = 6;
    constexpr double kRounding = 1e-12;
    constexpr double kLanesInUnit = 4;  // of the stretched variable
    Low lowest = zoom(c, look(c, [&](int lane) {
                        return centre + scale * std::sinh((lane - lanes::kCount / 2.0) / kLanesInUnit);
                      }));
    const double step = frame_.length(c) / kBlocks;
    for (int block = 0; block < kBlocks && is_whole; ++block) {
      const double from = frame_.extent(c).lo + block * step;
      const Low own = zoom(c, look(c, [&](int lane) { return from + step * lane / kLast; }));
      if (own.lead < lowest.lead) lowest = own;
    }
    lanes::fill(machine_.row(c), lowest.place);
    return lowest.lead < -kRounding;
  }

  BELLFIT_ON_LANES Low zoom(int c, Low low) const {
    constexpr int kRounds = 2;
    for (int round = 0; round < kRounds; ++round) {
      const Interval range = low.around;
      const Low closer = look(c, [&](int lane) { return range.lo + (range.hi - range.lo) * lane / kLast; });
      if (closer.lead < low.lead) low = closer;
    }
    return low;
  }

  template <class Place>
  BELLFIT_ON_LANES Low look(int c, const Place& place_of) const {
    double* const places = machine_.row(c);
    lanes::each([&](int lane) { places[lane] = allowed(c, place_of(lane)); });
    read_tables_(machine_);
    machine_.run();
    const double* const leads = machine_.result(0);
    const double least =
        -lanes::largest([&](int lane) { return std::isnan(leads[lane]) ? -math::kInfinity : -leads[lane]; });
    const int best = math::min(lanes::find([&](int lane) { return leads[lane] == least; }), kLast);
    return {places[best], least, {places[math::max(best - 1, 0)], places[math::min(best + 1, kLast)]}};
  }

  /// The nearest place in the window that is in no gap, and within the events if some shape ends there.
  BELLFIT_ON_LANES double allowed(int c, double x) const {
    const Layout& layout = frame_.layout;
    Interval range = frame_.window(c);
    for (int k = 0; k < layout.component_count; ++k) {
      if (layout.ends_at_events(k, c)) range = frame_.extent(c);
    }
    for (int i = 1; i < layout.segments[c].count; ++i) {
      const Interval gap{layout.segments[c].of[i - 1].hi, layout.segments[c].of[i].lo};
      if (x > gap.lo && x < gap.hi) x = x - gap.lo < gap.hi - x ? gap.lo : gap.hi;
    }
    return math::clamp(x, range.lo, range.hi);
  }

  const Frame& frame_;
  const ReadTables& read_tables_;
  RowMachine machine_;
  ScalarResults starts_;
};

}  // namespace bellfit::model
