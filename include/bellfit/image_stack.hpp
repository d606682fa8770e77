#pragma once

#include <cstdint>
#include <span>
#include <variant>

#include "bellfit/device.hpp"

namespace bellfit {

using Pixels =
    std::variant<std::span<const std::uint8_t>, std::span<const std::int8_t>, std::span<const std::uint16_t>,
                 std::span<const std::int16_t>, std::span<const std::uint32_t>, std::span<const std::int32_t>,
                 std::span<const std::uint64_t>, std::span<const std::int64_t>, std::span<const float>,
                 std::span<const double>>;

/// Images of one size in the caller's memory, one after the other and row by row. The pixel in row i and
/// column j is the bin of width 1 about x = j and y = i.
struct ImageStack {
  Pixels pixels;
  std::int64_t height = 0;
  std::int64_t width = 0;
  /// A pixel holds (its value - offset) / gain photons, or 0 if that is negative. One that is not finite is
  /// masked.
  double gain = 1;
  double offset = 0;
  Device location{};  ///< where `pixels` are: on the host, or on the GPU that is to fit them
};

}  // namespace bellfit
