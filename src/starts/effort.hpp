#pragma once

#include "model/layout.hpp"

namespace bellfit::starts {

/// How hard the search tries. The quick one suffices for most groups, and says whether it does.
struct Effort {
  bool is_thorough;
  int bumps;      ///< regions of excess that a peak is tried in
  int balls;      ///< around which they are looked for, in several columns
  int rivals;     ///< the ways to complete a mixture that are fitted to the end
  int moved;      ///< the least useful peaks, which are each tried elsewhere
  int builds;     ///< from nothing, at least
  int cycles;     ///< of a whole rough fit
  double margin;  ///< A mixture whose rough log L is this near the best may yet be the best on the events.

  BELLFIT_HD static constexpr Effort quick() {
    return {.is_thorough = false,
            .bumps = 2,
            .balls = 32,
            .rivals = 3,
            .moved = 2,
            .builds = 1,
            .cycles = 8,
            .margin = 2};
  }
  BELLFIT_HD static constexpr Effort thorough() {
    return {.is_thorough = true,
            .bumps = 5,
            .balls = 512,
            .rivals = 5,
            .moved = 4,
            .builds = 3,
            .cycles = 20,
            .margin = 8};
  }

  /// The most events that a cell of the sketch takes on average. More do not improve the search, and binning
  /// them would be most of a quick one's time on a grid.
  BELLFIT_HD int most_events_in_cell(const model::Structure& structure) const {
    constexpr int kEnough = 256;
    constexpr int kOnQuickGrid = 4;
    return is_thorough || structure.columns == 1 ? kEnough : kOnQuickGrid;
  }

  /// The number of the sketch's points. A significant peak holds some sqrt(rows) events, so the thorough
  /// sketch grows as that, and the peak fills several of its cells.
  BELLFIT_HD int points(const model::Structure& structure, std::int64_t rows) const {
    constexpr int kCoarse = 128;
    constexpr int kMost = 16384;
    constexpr int kStep = 32;
    constexpr double kOnLine = 8;  // times sqrt(rows)
    constexpr double kElsewhere = 48;
    const bool is_line = structure.columns == 1 && !structure.errors;
    if (!is_thorough) return is_line ? kCoarse : 2 * kCoarse;
    const double wanted = (is_line ? kOnLine : kElsewhere) * std::sqrt(static_cast<double>(rows));
    return static_cast<int>(math::clamp<double>(wanted, 2 * kCoarse, kMost)) / kStep * kStep;
  }
};

}  // namespace bellfit::starts
