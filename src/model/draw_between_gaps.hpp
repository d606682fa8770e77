#pragma once

#include "model/shape.hpp"

namespace bellfit::model {

BELLFIT_HD inline bool is_between_gaps(const Layout& layout, const double* x) {
  for (int c = 0; c < layout.columns; ++c) {
    bool is_inside = false;
    each_segment(layout.segments[c], {},
                 [&](Interval part) { is_inside |= x[c] >= part.lo && x[c] <= part.hi; });
    if (!is_inside) return false;
  }
  return true;
}

/// Draws from a shape in what --exclude leaves of the window. A few draws from the whole window usually find
/// it. If the gaps hold most of the shape, one of the boxes between them is chosen by its mass, and the draw
/// is from that. `prepared` is for the whole window, and `errors` may be null.
template <class S>
BELLFIT_OUTLINED void draw_between_gaps(S shape, const Layout& layout, const double* parameters,
                                        const double* errors, const double* prepared, math::Random& random,
                                        double* x) {
  constexpr int kMostRejections = 8;
  for (int attempt = 0; attempt < kMostRejections; ++attempt) {
    shape.template draw<0>(layout, layout.bounds, parameters, prepared, random, x);
    if (is_between_gaps(layout, x)) return;
  }
  // Each box replaces the choice with its share of the mass so far.
  Interval chosen[kMaxColumns] = {};
  double log_total = -math::kInfinity;
  each_box(layout, layout.bounds, [&](const Interval* box) {
    const double log_mass = shape.log_mass(layout, parameters, errors, box);
    log_total = log_sum(log_total, log_mass);
    if (std::log(random.uniform()) > log_mass - log_total) return;
    for (int c = 0; c < layout.columns; ++c) chosen[c] = box[c];
  });
  double own[math::kMaxTriangle] = {};
  shape.prepare_draw(layout, chosen, parameters, errors, own);
  shape.template draw<0>(layout, chosen, parameters, own, random, x);
  for (int c = 0; c < layout.columns; ++c) x[c] = math::clamp(x[c], chosen[c].lo, chosen[c].hi);
}

}  // namespace bellfit::model
