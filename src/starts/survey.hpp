#pragma once

// What the search for starting points sees of a group.

#include "model/shape.hpp"

namespace bellfit::starts {

/// At most `count` events, spread evenly over the group's rows.
struct Sample {
  const double* const* columns;
  const double* weights;  ///< or null
  std::int64_t begin;
  std::int64_t rows;
  int count = 0;
  double row_step = 1;

  BELLFIT_HD Sample limited_to(int most) const {
    const int kept = static_cast<int>(math::min<std::int64_t>(rows, most));
    return {columns, weights, begin, rows, kept, static_cast<double>(rows) / kept};
  }
  BELLFIT_HD std::int64_t row(int i) const {
    return begin + (count == rows ? i : static_cast<std::int64_t>(i * row_step));
  }
  BELLFIT_HD double x(int i, int c) const { return columns[c][row(i)]; }
  BELLFIT_HD double weight(int i) const { return weights == nullptr ? 1 : math::max(weights[row(i)], 0.0); }
  /// From event i to a point, squared and in some widths.
  BELLFIT_HD double distance2(int i, const double* point, const double* inverse_widths,
                              int column_count) const {
    const std::int64_t own = row(i);
    double sum = 0;
    for (int c = 0; c < column_count; ++c)
      sum += math::square((columns[c][own] - point[c]) * inverse_widths[c]);
    return sum;
  }
};

/// The bins of a group's histogram in one column, which sees all of its events.
struct Binning {
  static constexpr int kMostBins = 512;
  int bins;
  double lo;
  double width;

  BELLFIT_HD static int bins_for(std::int64_t rows) {
    return static_cast<int>(math::clamp(2 * std::sqrt(static_cast<double>(rows)), 12.0, double{kMostBins}));
  }
  /// A few far outliers do not stretch it.
  BELLFIT_HD static Binning of(const model::Frame& frame, std::int64_t rows) {
    const double reach = 8 * frame.events.spread(0);
    const double lo = math::max(frame.extent(0).lo, frame.events.origin(0) - reach);
    const double hi = math::min(frame.extent(0).hi, frame.events.origin(0) + reach);
    return {bins_for(rows), lo, (hi - lo) / bins_for(rows)};
  }
};

/// A histogram's sum below each edge.
using Cumulative = math::Fields<const double>;

struct Survey {
  model::Frame frame;
  Sample sample;
  Cumulative cumulative;            ///< only for peaks in mixtures of one column
  double spread[kMaxColumns] = {};  ///< never 0
  double inverse_spread[kMaxColumns] = {};

  BELLFIT_HD Survey(const model::Frame& frame, const Sample& sample, Cumulative cumulative)
      : frame(frame), sample(sample), cumulative(cumulative) {
    for (int c = 0; c < frame.columns(); ++c) {
      spread[c] = frame.events.spread(c);
      if (spread[c] == 0) spread[c] = math::max(frame.length(c) / 4, frame.typical_error(c));
      if (spread[c] == 0) spread[c] = math::max(std::abs(frame.events.origin(c)), 1.0);
      inverse_spread[c] = 1 / spread[c];
    }
  }

  /// Where the options allow or expect a peak's location to be.
  BELLFIT_HD Interval allowed(int component, int column) const {
    const model::Layout& layout = frame.layout;
    const int p = layout.components[component].first + column;
    const auto only = [](double value) { return Interval{value, value}; };
    if (layout.parameters[p].is_fixed()) return only(layout.fixed_value(frame.group, p));
    const int variable = layout.parameters[p].variable;
    if (variable != model::kNone && !std::isnan(frame.value_of(layout.starts[variable])))
      return only(frame.value_of(layout.starts[variable]));
    for (int i = 0; i < layout.constraint_count; ++i) {
      if (layout.constraints[i].parameter != p) continue;
      const double reach = 2 * frame.constraint_deviation(i);
      return {frame.constraint_centre(i) - reach, frame.constraint_centre(i) + reach};
    }
    return variable != model::kNone ? layout.limits[variable] : Interval{};
  }
  BELLFIT_HD void move_to_allowed(int component, double* centre) const {
    for (int c = 0; c < frame.columns(); ++c) {
      const Interval range = allowed(component, c);
      centre[c] = math::clamp(centre[c], range.lo, range.hi);
    }
  }

  BELLFIT_HD bool has_histogram() const { return cumulative.first != nullptr; }
  /// From a point to one of a sample's events, squared and in spreads.
  BELLFIT_HD double distance2(const Sample& events, int i, const double* point) const {
    return events.distance2(i, point, inverse_spread, frame.columns());
  }
};

}  // namespace bellfit::starts
