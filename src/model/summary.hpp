#pragma once

#include <cstdint>

#include "math/moments.hpp"
#include "math/problem_threads.hpp"
#include "model/parameter_map.hpp"

namespace bellfit::model {

/// One group's math::Moments, stored for any number of columns.
///
/// `first` and `second` are those of y, where x - origin = B y for a lower triangular `shear` B with a unit
/// diagonal. B is the identity unless the columns are nearly collinear. Then it takes the collinear part out,
/// event by event, before squaring would drown what is left in rounding.
class Summary {
 public:
  BELLFIT_INLINE static constexpr int size(int columns) { return kOrigin + columns * (4 + columns); }
  BELLFIT_INLINE Summary(double* table, std::int64_t group, int columns)
      : fields_(table + group * size(columns)), columns_(columns) {}

  BELLFIT_INLINE double weight() const { return fields_[0]; }
  BELLFIT_INLINE double absolute_weight() const { return fields_[1]; }
  BELLFIT_INLINE double& squared_weight() const { return fields_[2]; }
  BELLFIT_INLINE double& origin(int c) const { return fields_[kOrigin + c]; }
  BELLFIT_INLINE double& lo(int c) const { return fields_[kOrigin + columns_ + c]; }
  BELLFIT_INLINE double& hi(int c) const { return fields_[kOrigin + 2 * columns_ + c]; }
  BELLFIT_INLINE double& first(int c) const { return fields_[kOrigin + 3 * columns_ + c]; }
  BELLFIT_INLINE double& second(int a, int b) const {
    return fields_[kOrigin + 4 * columns_ + math::symmetric(a, b)];
  }
  /// Below the diagonal.
  BELLFIT_INLINE double& shear(int row, int column) const {
    return fields_[kOrigin + 4 * columns_ + math::triangle(columns_) + math::lower(row - 1, column)];
  }
  BELLFIT_INLINE double unit_shear(int row, int column) const {
    return row == column ? 1 : shear(row, column);
  }

  BELLFIT_HD bool is_empty() const { return absolute_weight() == 0; }
  BELLFIT_HD double range(int c) const { return hi(c) - lo(c); }
  /// The sum of w (x - origin).
  BELLFIT_HD double offset_sum(int c) const {
    double sum = first(c);
    for (int k = 0; k < c; ++k) sum += shear(c, k) * first(k);
    return sum;
  }
  BELLFIT_HD double mean(int c) const { return origin(c) + offset_sum(c) / weight(); }
  BELLFIT_HD double sheared_covariance(int a, int b) const {
    return (second(a, b) - first(a) * (first(b) / weight())) / weight();
  }
  BELLFIT_HD double covariance(int a, int b) const {
    double sum = 0;
    for (int i = 0; i <= a; ++i) {
      for (int j = 0; j <= b; ++j) sum += unit_shear(a, i) * sheared_covariance(i, j) * unit_shear(b, j);
    }
    return sum;
  }
  /// The standard deviation, or something like it where negative weights leave none.
  BELLFIT_HD double spread(int c) const {
    const double variance = covariance(c, c);
    return variance > 0 ? math::min(std::sqrt(variance), range(c)) : range(c) / 4;
  }

  template <int D>
  BELLFIT_HD void store(const math::Moments<D>& moments) const {
    fields_[0] = moments.weight;
    fields_[1] = moments.absolute_weight;
    fields_[2] = moments.squared_weight;
    const bool empty = moments.absolute_weight == 0;
    for (int c = 0; c < D; ++c) {
      origin(c) = empty ? 0 : moments.origin[c];
      lo(c) = empty ? 0 : moments.lo[c];
      hi(c) = empty ? 0 : moments.hi[c];
      for (int k = 0; k < c; ++k) shear(c, k) = 0;
    }
    store_sums(moments);
  }
  template <int D>
  BELLFIT_HD void store_sums(const math::Moments<D>& moments) const {
    for (int c = 0; c < D; ++c) {
      first(c) = moments.first[c];
      for (int k = 0; k <= c; ++k) second(c, k) = moments.second[math::lower(c, k)];
    }
  }

 private:
  static constexpr int kOrigin = 3;
  double* fields_;
  int columns_;
};

/// A model and the group of events that it is applied to.
struct Frame {
  const Structure& structure;  ///< the layout's, or a constant that equals it
  const Layout& layout;
  Summary events;
  Summary error_variances;  ///< only with errors; its origin is the square of `typical_error`
  /// How far this group's constraints have their centres moved, in deviations; null but for toys.
  const double* constraint_shifts = nullptr;
  math::ProblemThreads threads{};
  std::int64_t group = 0;
  Part part = Part::kAlone;

  BELLFIT_HD int columns() const { return structure.columns; }
  /// The window, with open ends closed at the outermost events or edges.
  BELLFIT_HD Interval extent(int c) const {
    const Interval window = layout.bounds[c];
    const Interval closed{std::isfinite(window.lo) ? window.lo : events.lo(c),
                          std::isfinite(window.hi) ? window.hi : events.hi(c)};
    const bool has_none = layout.is_binned() ? events.range(c) == 0 : events.is_empty();
    return has_none && !std::isfinite(window.hi - window.lo) ? Interval{0, 1} : closed;
  }
  /// In which a peak is normalised.
  BELLFIT_INLINE Interval window(int c) const { return layout.is_binned() ? extent(c) : layout.bounds[c]; }
  /// A group without events has no extent where the window is open, and needs no exact normaliser.
  BELLFIT_INLINE bool has_gaps_in(int c) const {
    return kMayHaveGapsOrFormulas && structure.window.has_gaps &&
           (!events.is_empty() || std::isfinite(layout.bounds[c].hi - layout.bounds[c].lo));
  }
  BELLFIT_HD double length(int c) const { return extent(c).hi - extent(c).lo; }
  /// Without them, nothing keeps a component from collapsing.
  BELLFIT_INLINE bool has_measured_errors() const { return structure.errors && !layout.errors_are_markers; }
  /// That of the more precise events, since those with large errors say little; 0 without errors.
  BELLFIT_HD double typical_error(int c) const {
    return structure.errors ? std::sqrt(error_variances.origin(c)) : 0;
  }
  /// What one event weighs. Thresholds on log L are in this unit, so that the weights' scale does not matter.
  BELLFIT_HD double event_weight() const {
    return structure.weighting == Weighting::kWeights && !events.is_empty()
               ? events.squared_weight() / events.absolute_weight()
               : 1;
  }
  BELLFIT_INLINE double value_of(Given given) const { return layout.value_for(group, given); }
  /// The value at which the options fix or start a parameter, or NaN.
  BELLFIT_HD double given(int p) const {
    const Parameter& parameter = layout.parameters[p];
    if (parameter.is_fixed()) return layout.fixed_value(group, p);
    return parameter.variable != kNone ? value_of(layout.starts[parameter.variable]) : math::kNaN;
  }
  /// A companion leaves the shared constraints to its lead.
  BELLFIT_HD double constraint_deviation(int index) const {
    const Constraint& constraint = layout.constraints[index];
    return part == Part::kCompanion && constraint.is_shared ? math::kInfinity
                                                            : value_of(constraint.deviation);
  }
  BELLFIT_HD double constraint_centre(int index) const {
    const Constraint& constraint = layout.constraints[index];
    return value_of(constraint.mean) +
           (constraint_shifts != nullptr ? constraint_shifts[index] * value_of(constraint.deviation) : 0);
  }

  BELLFIT_HD GroupFacts facts() const {
    GroupFacts facts;
    facts.events = events.weight();
    for (int c = 0; c < columns(); ++c) facts.extent[c] = extent(c);
    return facts;
  }
};

}  // namespace bellfit::model
