#pragma once

// The narrower a peak, the more places there are where a few events make one by chance. Such a spike often
// has a higher log L than a weak, true peak, but nobody who looks at a histogram would start from it.

#include "starts/survey.hpp"

namespace bellfit::starts {

/// A peak is faint while the squares of its events' memberships add up to less. That sum is the square of its
/// significance on a high background, and its number of events on none.
inline constexpr double kFaint = 16;

/// What is taken off the log L of a faint peak when maxima are compared, for a width that is so many times
/// narrower than the events' spread. The best of N places gains about log N, and fitting the width as much
/// again.
BELLFIT_HD inline double handicap_of_spike(double times_narrower) {
  constexpr double kOrdinary = 250;
  return times_narrower > kOrdinary ? 2 * std::log(times_narrower / kOrdinary) : 0;
}

/// Whether the options leave a width, and the location that goes with it, for the search to choose.
BELLFIT_HD inline bool is_left_to_chance(const Layout& layout, int width) {
  const model::Parameter& parameter = layout.parameters[width];
  if (parameter.role != Role::kWidth || parameter.partner == kNone || layout.may_be_zero(width)) return false;
  const auto is_loose = [&](int j) {
    return j != kNone && layout.variables[j].copies == 1 && !is_started(layout, j);
  };
  return is_loose(parameter.variable) && is_loose(layout.parameters[parameter.partner].variable);
}

}  // namespace bellfit::starts
