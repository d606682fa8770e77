#pragma once

// Going through what --exclude leaves of the window.

#include "model/layout.hpp"

namespace bellfit::model {

/// Calls `function(Interval)` for each part of a column's segments that lies within a range, from left to
/// right.
template <class Function>
BELLFIT_INLINE void each_segment(const Segments& segments, Interval within, const Function& function) {
  for (int i = 0; i < segments.count; ++i) {
    const Interval part{math::max(segments.of[i].lo, within.lo), math::min(segments.of[i].hi, within.hi)};
    if (part.lo < part.hi) function(part);
  }
}

/// Calls `function(const Interval* box)` for each box that takes one such part in every column.
template <class Function>
BELLFIT_HD inline void each_box(const Layout& layout, const Interval* within, const Function& function) {
  std::int64_t count = 1;
  for (int c = 0; c < layout.columns; ++c) count *= layout.segments[c].count;
  for (std::int64_t number = 0; number < count; ++number) {
    Interval box[kMaxColumns];
    bool is_empty = false;
    for (std::int64_t c = 0, rest = number; c < layout.columns; rest /= layout.segments[c++].count) {
      const Interval segment = layout.segments[c].of[rest % layout.segments[c].count];
      box[c] = {math::max(segment.lo, within[c].lo), math::min(segment.hi, within[c].hi)};
      is_empty |= !(box[c].lo < box[c].hi);
    }
    if (!is_empty) function(static_cast<const Interval*>(box));
  }
}

/// log(exp(a) + exp(b)), where either may be minus infinity.
BELLFIT_HD inline double log_sum(double a, double b) {
  if (a < b) math::swap(a, b);
  return b == -math::kInfinity ? a : a + std::log1p(std::exp(b - a));
}

}  // namespace bellfit::model
