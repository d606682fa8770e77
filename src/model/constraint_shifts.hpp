#pragma once

#include "math/random.hpp"
#include "model/layout.hpp"

namespace bellfit::model {

/// Draws a toy's constraint centres about the truth, as deviations from the centres that were given. The
/// samples of a joint toy have the same centres for what they share.
BELLFIT_HD inline void draw_constraint_shifts(const Layout& layout, const double* truth, std::uint64_t seed,
                                              std::int64_t set, double* shifts, int sample = 0,
                                              int samples = 1) {
  math::Random of_sample(seed, math::Purpose::kConstraint, set * samples + sample, 0);
  math::Random of_set(seed, math::Purpose::kConstraint, set * samples, 1);
  for (int i = 0; i < layout.constraint_count; ++i) {
    const Constraint& own = layout.constraints[i];
    shifts[i] = (truth[own.parameter] - layout.value_for(sample, own.mean)) /
                    layout.value_for(sample, own.deviation) +
                (own.is_shared ? of_set : of_sample).normal();
  }
}

}  // namespace bellfit::model
