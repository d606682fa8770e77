#pragma once

// A negative amplitude is a model only if the other components outweigh it everywhere, not just at the
// events.

#include "model/mixture.hpp"

namespace bellfit::model {

class DensityProbe {
 public:
  /// The constants must be prepared.
  BELLFIT_HD DensityProbe(const Frame& frame, Vector parameters, Vector constants)
      : frame_(frame), parameters_(parameters), constants_(constants) {
    bool ends_at_events = false;
    for (int k = 0; k < frame.structure.component_count; ++k)
      ends_at_events |= !frame.structure.components[k].is_peak;
    for (int c = 0; c < frame.columns(); ++c)
      domain_[c] = ends_at_events ? frame.extent(c) : frame.layout.bounds[c];
  }

  /// Walks downhill from a component's centre, one column at a time, in ever shorter steps. At each length it
  /// looks far both ways, so that it also finds where a tail or the window's end is the worst place.
  BELLFIT_OUTLINED bool finds_negative_around(int component) const {
    constexpr int kSteps = 12;  // each way
    constexpr int kRounds = 7;
    constexpr double kFirstStep = 4;  // in widths
    constexpr double kShortening = 4;
    double x[kMaxColumns], width[kMaxColumns];
    locate(component, x, width);
    for (int pass = 0; pass < 2; ++pass) {  // Far away, a long step could leave a dip near the centre behind.
      double least = lead_at(x);
      double step = pass == 0 ? kFirstStep / math::square(kShortening) : kFirstStep;
      for (int round = 0; round < kRounds && least > 0;
           ++round, step /= round % 2 == 0 ? kShortening * kShortening : 1) {
        for (int c = 0; c < frame_.columns(); ++c)
          least = move_to_least(x, c, step * width[c], kSteps, least);
      }
      if (least <= 0) return true;
    }
    return false;
  }

 private:
  /// A background has no place of its own, and is looked at across the window.
  BELLFIT_HD void locate(int k, double* x, double* width) const {
    constexpr double kWidthsInWindow = 6;
    const Component& component = frame_.structure.components[k];
    for (int c = 0; c < frame_.columns(); ++c) {
      x[c] = (frame_.extent(c).lo + frame_.extent(c).hi) / 2;
      width[c] = frame_.length(c) / kWidthsInWindow;
    }
    for (int p = component.first; p < component.amplitude(); ++p) {
      const Parameter& parameter = frame_.structure.parameters[p];
      const int c = parameter.column;
      if (parameter.role == Role::kLocation) x[c] = math::clamp(parameters_[p], domain_[c].lo, domain_[c].hi);
      if (parameter.role == Role::kWidth) width[c] = std::hypot(parameters_[p], frame_.typical_error(c));
    }
  }

  BELLFIT_HD double move_to_least(double* x, int c, double step, int steps, double least) const {
    const double from = x[c];
    double best = from;
    for (int i = -steps; i <= steps; ++i) {
      x[c] = math::clamp(from + i * step, domain_[c].lo, domain_[c].hi);
      const double lead = lead_at(x);
      if (lead < least) best = x[c];
      least = math::min(lead, least);
    }
    x[c] = best;
    return least;
  }

  /// The logarithm of the positive components' density over the negative ones'; infinite in a gap.
  BELLFIT_OUTLINED double lead_at(const double* x) const {
    const Layout& layout = frame_.layout;
    for (int c = 0; c < layout.columns; ++c) {
      for (int i = 1; i < layout.segments[c].count; ++i) {
        if (x[c] > layout.segments[c].of[i - 1].hi && x[c] < layout.segments[c].of[i].lo)
          return math::kInfinity;
      }
    }
    double sums[2] = {-math::kInfinity, -math::kInfinity};
    for (int k = 0; k < layout.component_count; ++k) {
      const double amplitude = parameters_[layout.components[k].amplitude()];
      double& sum = sums[amplitude > 0 ? 0 : 1];
      if (amplitude != 0)
        sum = log_sum(sum, layout.errors ? log_density<true>(k, x) : log_density<false>(k, x));
    }
    return sums[1] == -math::kInfinity ? math::kInfinity : sums[0] - sums[1];
  }

  /// With errors, for an event that has the smallest.
  template <bool Errors, int D = 1>
  BELLFIT_HD double log_density(int k, const double* x) const {
    if constexpr (D < kMaxColumns) {
      if (frame_.columns() > D) return log_density<Errors, D + 1>(k, x);
    }
    Event<double, D, Errors> event{};
    for (int c = 0; c < D; ++c) {
      event.x[c] = x[c];
      if constexpr (Errors) event.covariance[math::lower(c, c)] = frame_.error_variances.lo(c);
    }
    const Component& component = frame_.structure.components[k];
    Power<double> power{};
    visit_shape<D, Errors>(component, [&](auto shape) {
      power = term_of<decltype(shape), D, Errors>(component, constants_, kGain)(event);
    });
    return power.exponent * math::kLn2 + std::log(power.factor);
  }

  const Frame& frame_;
  Vector parameters_;
  Vector constants_;
  Interval domain_[kMaxColumns];
};

/// A negative amplitude that leaves no positive density somewhere in the window, or kNone. It takes one
/// thread, and overwrites the constants. In a model of formulas, such a set has been no model all along.
BELLFIT_HD inline int amplitude_that_outweighs(const Frame& frame, Vector parameters, Vector constants) {
  const Layout& layout = frame.layout;
  for (int k = 0; k < layout.component_count && !layout.has_formula_shapes() && !layout.leniency.trusts_sign;
       ++k) {
    const int p = layout.components[k].amplitude();
    const int formula = layout.parameters[p].formula;
    const bool rests_on_zero = formula != kNone && layout[layout.program.outputs][formula].limits.lo >= 0;
    if (!(parameters[p] < 0) || rests_on_zero) continue;
    prepare_set(frame, parameters, constants, false);
    if (DensityProbe(frame, parameters, constants).finds_negative_around(k))
      return layout.terms[layout.term_of(k)];
  }
  return kNone;
}

}  // namespace bellfit::model
