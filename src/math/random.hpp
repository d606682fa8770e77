#pragma once

// Counter-based random numbers: a stream is named by the seed and its place, so that what it gives does not
// depend on threads, chunks or devices.

#include "math/portable.hpp"

#define R123_CUDA_DEVICE BELLFIT_HD
#define R123_USE_SSE 0
#include <Random123/philox.h>

#include "math/elementary.hpp"
#include "math/ziggurat.hpp"

namespace bellfit::math {

enum class Purpose : std::uint32_t { kEvent, kSetSize, kConstraint, kStart, kReplica, kCount };

class Random {
 public:
  /// Room for one, to be assigned.
  Random() = default;
  /// The counter's 128 bits are 48 for `set`, 48 for `index`, 4 for the purpose and 28 for the draws.
  BELLFIT_HD Random(std::uint64_t seed, Purpose purpose, std::uint64_t set, std::uint64_t index)
      : key_{{low(seed), low(seed >> 32)}},
        counter_{{purpose_bits(purpose), low(index), low(set), low(index >> 32) | low(set >> 32 << 16)}} {}

  /// Strictly between 0 and 1.
  BELLFIT_HD double uniform() { return to_uniform(bits()); }

  /// From 0 up to but not including `count`.
  BELLFIT_HD std::int64_t below(std::int64_t count) {
    return min(static_cast<std::int64_t>(uniform() * static_cast<double>(count)), count - 1);
  }

  /// The x of a point in a random layer of the ziggurat. 97% lie under the next layer, and so under the
  /// curve.
  BELLFIT_HD double normal() {
    while (true) {
      const std::uint64_t word = bits();
      const auto layer = static_cast<int>(word % kZigguratLayers);  // bits that to_uniform leaves out
      const double outer = ziggurat_edge(layer);
      const double inner = ziggurat_edge(layer + 1);
      const double x = (2 * to_uniform(word) - 1) * outer;
      if (std::abs(x) < inner) return x;
      if (layer == 0) return std::copysign(normal_beyond(inner), x);
      // The layer's floor and ceiling, relative to the curve at x.
      const double floor = std::exp((x * x - outer * outer) / 2);
      const double ceiling = std::exp((x * x - inner * inner) / 2);
      if (floor + uniform() * (ceiling - floor) < 1) return x;
    }
  }

 private:
  /// A purpose's two low bits are the word's highest, and its next two lie below them. So a new purpose
  /// leaves the streams of the first four, on which users' seeds rest, as they are.
  BELLFIT_HD static std::uint32_t purpose_bits(Purpose purpose) {
    static_assert(static_cast<int>(Purpose::kCount) <= 16, "two purposes would share a stream");
    const auto number = static_cast<std::uint32_t>(purpose);
    return number << 30 | number >> 2 << 28;
  }
  BELLFIT_HD static std::uint32_t low(std::uint64_t bits) { return static_cast<std::uint32_t>(bits); }
  BELLFIT_HD static double to_uniform(std::uint64_t bits) {
    return bit_cast<double>(Format<double>::kOne | bits >> 12) - (1 - 0x1p-53);
  }

  BELLFIT_HD std::uint64_t bits() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    const philox4x32_ctr_t block = philox4x32(counter_, key_);
    ++counter_.v[0];
    spare_ = std::uint64_t{block.v[2]} << 32 | block.v[3];
    return std::uint64_t{block.v[0]} << 32 | block.v[1];
  }

  /// Proposals fall as exp(-edge * excess), which leaves exp(-excess^2 / 2) to rejection.
  BELLFIT_HD double normal_beyond(double edge) {
    while (true) {
      const double excess = -fast_log(uniform()) / edge;
      if (-2 * fast_log(uniform()) > excess * excess) return edge + excess;
    }
  }

  philox4x32_key_t key_;
  philox4x32_ctr_t counter_;
  std::uint64_t spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace bellfit::math
