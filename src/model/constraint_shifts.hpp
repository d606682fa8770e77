#pragma once

#include "math/random.hpp"
#include "model/layout.hpp"

namespace bellfit::model {

/// Draws a toy's constraint centres about the truth, as deviations from the centres that were given.
BELLFIT_HD inline void draw_constraint_shifts(const Layout& layout, const double* truth, std::uint64_t seed,
                                              std::int64_t set, double* shifts) {
  math::Random random(seed, math::Purpose::kConstraint, set, 0);
  for (int i = 0; i < layout.constraint_count; ++i) {
    const auto [parameter, mean, deviation] = layout.constraints[i];
    shifts[i] = (truth[parameter] - mean.value) / deviation.value + random.normal();
  }
}

}  // namespace bellfit::model
