#pragma once

#include "math/random.hpp"
#include "model/layout.hpp"

namespace bellfit::model {

/// How far the truth is from each constraint's given centre, in deviations. One without a true value stays.
BELLFIT_HD inline void shift_constraints_to(const Layout& layout, const double* truth, std::int64_t group,
                                            double* shifts) {
  for (int i = 0; i < layout.constraint_count; ++i) {
    const Constraint& own = layout.constraints[i];
    const double distance = truth[own.parameter] - layout.value_for(group, own.mean);
    shifts[i] = std::isnan(truth[own.parameter]) ? 0 : distance / layout.value_for(group, own.deviation);
  }
}

/// Adds a toy's scatter to those. The samples of a joint toy have the same for what they share.
BELLFIT_HD inline void scatter_constraints(const Layout& layout, std::uint64_t seed, std::int64_t set,
                                           double* shifts, std::int64_t sample, std::int64_t samples) {
  math::Random of_sample(seed, math::Purpose::kConstraint, set * samples + sample, 0);
  math::Random of_set(seed, math::Purpose::kConstraint, set * samples, 1);
  for (int i = 0; i < layout.constraint_count; ++i)
    shifts[i] += (layout.constraints[i].is_shared ? of_set : of_sample).normal();
}

/// Draws a toy's constraint centres about the truth, as deviations from the centres that were given.
BELLFIT_HD inline void draw_constraint_shifts(const Layout& layout, const double* truth, std::uint64_t seed,
                                              std::int64_t set, double* shifts, int sample = 0,
                                              int samples = 1) {
  shift_constraints_to(layout, truth, sample, shifts);
  scatter_constraints(layout, seed, set, shifts, sample, samples);
}

}  // namespace bellfit::model
