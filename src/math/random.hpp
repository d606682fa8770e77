#pragma once

// Counter-based random numbers: a stream is named by the seed and its place, so that what it gives does not
// depend on threads, chunks or devices.

#include "math/portable.hpp"

#define R123_CUDA_DEVICE BELLFIT_HD
#define R123_USE_SSE 0
#include <Random123/philox.h>

#include "math/elementary.hpp"

namespace bellfit::math {

enum class Purpose : std::uint32_t { kEvent, kSetSize, kConstraint, kStart };

class Random {
 public:
  /// The counter's 128 bits are 48 for `set`, 48 for `index`, 2 for the purpose and 30 for the draws.
  BELLFIT_HD Random(std::uint64_t seed, Purpose purpose, std::uint64_t set, std::uint64_t index)
      : key_{{low(seed), low(seed >> 32)}},
        counter_{{static_cast<std::uint32_t>(purpose) << 30, low(index), low(set),
                  low(index >> 32) | low(set >> 32 << 16)}} {}

  /// Strictly between 0 and 1.
  BELLFIT_HD double uniform() {
    has_uniform_ = !has_uniform_;
    if (!has_uniform_) return uniform_;
    const philox4x32_ctr_t bits = philox4x32(counter_, key_);
    ++counter_.v[0];
    uniform_ = to_uniform(bits.v[2], bits.v[3]);
    return to_uniform(bits.v[0], bits.v[1]);
  }

  /// From 0 up to but not including `count`.
  BELLFIT_HD std::int64_t below(std::int64_t count) {
    return min(static_cast<std::int64_t>(uniform() * static_cast<double>(count)), count - 1);
  }

  /// Marsaglia's polar method, which makes two at a time.
  BELLFIT_HD double normal() {
    has_normal_ = !has_normal_;
    if (!has_normal_) return normal_;
    while (true) {
      const double x = 2 * uniform() - 1;
      const double y = 2 * uniform() - 1;
      const double radius2 = x * x + y * y;
      if (radius2 >= 1) continue;
      const double stretch = std::sqrt(-2 * fast_log(radius2) / radius2);
      normal_ = y * stretch;
      return x * stretch;
    }
  }

 private:
  BELLFIT_HD static std::uint32_t low(std::uint64_t bits) { return static_cast<std::uint32_t>(bits); }
  BELLFIT_HD static double to_uniform(std::uint64_t high, std::uint64_t low) {
    return bit_cast<double>(Format<double>::kOne | (high << 32 | low) >> 12) - (1 - 0x1p-53);
  }

  philox4x32_key_t key_;
  philox4x32_ctr_t counter_;
  double uniform_ = 0;
  double normal_ = 0;
  bool has_uniform_ = false;
  bool has_normal_ = false;
};

}  // namespace bellfit::math
