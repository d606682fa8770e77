#pragma once

// What the search for starting points sees of a group.

#include "model/bins.hpp"
#include "model/shapes.hpp"

namespace bellfit::starts {

using math::ProblemThreads;
using model::Component;
using model::kNone;
using model::Layout;
using model::Role;

BELLFIT_HD inline bool is_peak(const Component& component) { return component.is_peak; }

BELLFIT_HD inline int peak_count(const Layout& layout) {
  int count = 0;
  for (int k = 0; k < layout.component_count; ++k) count += is_peak(layout.components[k]) ? 1 : 0;
  return count;
}

/// The first background that is no exponential, or kNone.
BELLFIT_HD inline int curved_background(const Layout& layout) {
  for (int k = 0; k < layout.component_count; ++k) {
    if (layout.traits[k].is_curved) return k;
  }
  return kNone;
}

BELLFIT_HD inline bool has_drawn(const Layout& layout) {
  for (int k = 0; k < layout.component_count; ++k) {
    if (layout.traits[k].is_drawn) return true;
  }
  return false;
}

/// Whether no option tells two components apart.
BELLFIT_HD inline bool are_exchangeable(const Layout& layout, int a, int b) {
  return a == b ||
         (layout.identities[a].kind != kNone && layout.identities[a].kind == layout.identities[b].kind);
}

/// Whether the options start a variable at a value that a fit can leave.
BELLFIT_HD inline bool is_started(const Layout& layout, int variable) {
  return layout.starts[variable].is_set() && !std::isinf(layout.starts[variable].value);
}

/// Whether some peak has a factor for which the options give no value.
BELLFIT_HD inline bool has_tails(const Layout& layout) {
  for (int k = 0; k < layout.component_count; ++k) {
    if (layout.traits[k].has_tails || layout.traits[k].side_variable != kNone) return true;
  }
  for (int j = 0; j < layout.variable_count; ++j) {
    if (layout.parameters[layout.variables[j].parameter].role == Role::kFactor && !is_started(layout, j))
      return true;
  }
  return false;
}

/// The variable whose sign says which side a peak's tail is on, or kNone unless the options leave that open.
BELLFIT_HD inline int side_variable(const Layout& layout, int component) {
  if (layout.has_formula_shapes()) return layout.traits[component].side_variable;
  const Component& own = layout.components[component];
  for (int p = own.first; p < own.amplitude(); ++p) {
    const int j = layout.parameters[p].variable;
    if (layout.parameters[p].role == Role::kFactor && j != kNone && layout.limits[j].lo < 0 &&
        layout.limits[j].hi > 0 && !is_started(layout, j))
      return j;
  }
  return kNone;
}
BELLFIT_HD inline bool may_lean(const Layout& layout, int component) {
  return side_variable(layout, component) != kNone;
}

/// Whether a peak's amplitude may be negative, or is fixed so.
BELLFIT_HD inline bool may_dip(const model::Frame& frame, int component) {
  const Component& own = frame.layout.components[component];
  const model::Parameter& amplitude = frame.layout.parameters[own.amplitude()];
  if (!is_peak(own) || frame.layout.component_count == 1) return false;
  if (amplitude.is_fixed()) return frame.layout.fixed_value(frame.group, own.amplitude()) < 0;
  return amplitude.variable != kNone && frame.layout.limits[amplitude.variable].lo < 0;
}

/// At most `count` events, spread evenly over the group's rows.
struct Sample {
  const double* const* columns;
  const double* const* covariance;  ///< of the errors
  const double* weights;            ///< or null
  const double* const* covariates;
  std::int64_t begin;
  std::int64_t rows;
  std::int64_t shift = 0;  ///< from a row back to its values and edges, which images share
  int count = 0;
  double row_step = 1;

  BELLFIT_HD Sample limited_to(int most) const {
    const int kept = static_cast<int>(math::min<std::int64_t>(rows, most));
    return {
        columns, covariance, weights, covariates, begin, rows, shift, kept, static_cast<double>(rows) / kept};
  }
  BELLFIT_HD std::int64_t row(int i) const {
    return begin + (count == rows ? i : math::thinned_row(i, row_step));
  }
  BELLFIT_HD double x(int i, int c) const { return columns[c][row(i) - shift]; }
  /// Only for bins.
  BELLFIT_HD Interval side(int i, int c) const {
    return {covariates[model::bins::lo(c)][row(i) - shift], covariates[model::bins::hi(c)][row(i) - shift]};
  }
  BELLFIT_HD double signed_weight(int i) const { return weights == nullptr ? 1 : weights[row(i)]; }
  BELLFIT_HD double weight(int i) const { return math::max(signed_weight(i), 0.0); }
  /// From event i to a point, squared and in some widths.
  BELLFIT_HD double distance2(int i, const double* point, const double* inverse_widths,
                              int column_count) const {
    const std::int64_t own = row(i) - shift;
    double sum = 0;
    for (int c = 0; c < column_count; ++c)
      sum += math::square((columns[c][own] - point[c]) * inverse_widths[c]);
    return sum;
  }
};

struct Survey {
  model::Frame frame;
  Sample sample;
  double spread[kMaxColumns] = {};  ///< never 0
  double inverse_spread[kMaxColumns] = {};

  BELLFIT_HD Survey(const model::Frame& frame, const Sample& sample) : frame(frame), sample(sample) {
    constexpr double kSpreadsInWindow = 4;  // if the events have none of their own
    for (int c = 0; c < frame.columns(); ++c) {
      spread[c] = frame.events.spread(c);
      if (spread[c] == 0) spread[c] = math::max(frame.length(c) / kSpreadsInWindow, frame.typical_error(c));
      if (spread[c] == 0) spread[c] = math::max(std::abs(frame.events.origin(c)), 1.0);
      inverse_spread[c] = 1 / spread[c];
    }
  }

  /// The search measures places in spreads from the events' origin.
  BELLFIT_HD double scaled(int c, double x) const { return (x - frame.events.origin(c)) * inverse_spread[c]; }
  BELLFIT_HD Interval scaled(int c, Interval range) const {
    return {scaled(c, range.lo), scaled(c, range.hi)};
  }
  BELLFIT_HD double unscaled(int c, double place) const { return frame.events.origin(c) + place * spread[c]; }

  /// Where the options allow or expect a peak's location to be.
  BELLFIT_HD Interval allowed(int component, int column) const {
    constexpr double kReach = 3;  // of a constraint, in deviations
    const Layout& layout = frame.layout;
    const int p = layout.traits[component].locations[column];
    if (p == kNone) return {};
    if (const double value = frame.given(p); !std::isnan(value)) return {value, value};
    for (int i = 0; i < layout.constraint_count; ++i) {
      if (layout.constraints[i].parameter != p) continue;
      const double reach = kReach * frame.constraint_deviation(i);
      return {frame.constraint_centre(i) - reach, frame.constraint_centre(i) + reach};
    }
    const int variable = layout.parameters[p].variable;
    return variable != kNone ? layout.limits[variable] : Interval{};
  }
  BELLFIT_HD void move_to_allowed(int component, double* centre) const {
    for (int c = 0; c < frame.columns(); ++c) {
      const Interval range = allowed(component, c);
      centre[c] = math::clamp(centre[c], range.lo, range.hi);
    }
  }
};

}  // namespace bellfit::starts
