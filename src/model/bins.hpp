#pragma once

// Bins are the second measure under the primitive. A bin is stored as an event at its centre, whose weight is
// its content and whose covariates are these. Its term has a component's mass in the bin where an event's has
// the density.

#include <cstdint>

#include "math/portable.hpp"

namespace bellfit::model::bins {

BELLFIT_INLINE constexpr int lo(int column) { return 2 * column; }
BELLFIT_INLINE constexpr int hi(int column) { return 2 * column + 1; }
/// Of its content, or kMasked. A masked bin has a weight of 0.
BELLFIT_INLINE constexpr int variance(int columns) { return 2 * columns; }
BELLFIT_INLINE constexpr int covariates(int columns) { return variance(columns) + 1; }

inline constexpr double kMasked = -1;

/// Of groups that are images, whose bins go row by row. It is empty for any others.
struct ImageSize {
  std::int64_t width = 0;
  std::int64_t height = 0;

  BELLFIT_INLINE std::int64_t pixels() const { return width * height; }
  bool operator==(const ImageSize&) const = default;
};

}  // namespace bellfit::model::bins
