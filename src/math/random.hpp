#pragma once

// Counter-based random numbers: a stream is named by the seed and its place, so that what it gives does not
// depend on threads, chunks or devices.

#include "math/portable.hpp"

#define R123_CUDA_DEVICE BELLFIT_HD
#define R123_USE_SSE 0
#include <Random123/philox.h>

#include "math/elementary.hpp"
#include "math/vector_loops.hpp"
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

#ifdef __CUDACC__
  /// The bits of the second number, once just the first has been taken.
  __device__ std::uint64_t spare() const { return spare_; }
  /// Brings a new stream to that point without computing anything.
  __device__ void skip_to(std::uint64_t spare) {
    ++counter_.v[0];
    spare_ = spare;
    has_spare_ = true;
  }
#endif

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
  friend class RandomRun;
  static constexpr int kRunLength = 256;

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

#ifdef __CUDA_ARCH__
  __device__ std::uint64_t bits() { return computed_bits(); }
#else
  BELLFIT_INLINE std::uint64_t bits() {
    if (words_ahead_ == 0) [[unlikely]]
      return later_bits();
    --words_ahead_;
    ahead_ += kRunLength;
    return ahead_[-kRunLength];
  }
  BELLFIT_HD __attribute__((noinline)) std::uint64_t later_bits() { return computed_bits(); }
#endif

  BELLFIT_INLINE std::uint64_t computed_bits() {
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
#ifndef __CUDA_ARCH__
  int words_ahead_ = 0;  ///< see RandomRun
  const std::uint64_t* ahead_ = nullptr;
#endif
};

#ifndef __CUDACC__
/// Many streams whose first numbers a CPU computes ahead, in its vectors. They give what they otherwise
/// would.
class RandomRun {
 public:
  static constexpr int kLength = Random::kRunLength;
  static constexpr int kMostNumbers = 6;

  RandomRun(std::uint64_t seed, Purpose purpose) : seed_(seed), purpose_(purpose) {}

  void name(int stream, std::uint64_t set, std::uint64_t index) {
    const Random random(seed_, purpose_, set, index);
    for (int word = 0; word < kNameWords; ++word) names_[word][stream] = random.counter_.v[1 + word];
  }
  /// Computes at least so many numbers, or else kMostNumbers, of each of the first streams.
  BELLFIT_INLINE void compute(int streams, int numbers) {
    blocks_ = static_cast<int>(divide_up(min(numbers, kMostNumbers), 2));
    const Random first(seed_, purpose_, 0, 0);
    for (int block = 0; block < blocks_; ++block) {
      std::uint64_t* const words = words_ + std::int64_t{2} * block * kLength;
      BELLFIT_EACH_EVENT
      for (int i = 0; i < streams; ++i) {
        const philox4x32_ctr_t counter{
            {first.counter_.v[0] + block, names_[0][i], names_[1][i], names_[2][i]}};
        const philox4x32_ctr_t bits = philox4x32(counter, first.key_);
        words[i] = std::uint64_t{bits.v[0]} << 32 | bits.v[1];
        words[kLength + i] = std::uint64_t{bits.v[2]} << 32 | bits.v[3];
      }
    }
  }
  BELLFIT_INLINE Random operator[](int stream) const {
    Random random(seed_, purpose_, 0, 0);
    random.counter_.v[0] += blocks_;
    for (int word = 0; word < kNameWords; ++word) random.counter_.v[1 + word] = names_[word][stream];
    random.words_ahead_ = 2 * blocks_;
    random.ahead_ = words_ + stream;
    return random;
  }

 private:
  static constexpr int kNameWords = 3;

  std::uint64_t seed_;
  Purpose purpose_;
  int blocks_ = 0;
  std::uint32_t names_[kNameWords][kLength];           ///< the counters' words after the first
  std::uint64_t words_[(kMostNumbers + 1) * kLength];  ///< the last row is only pointed at
};
#endif

}  // namespace bellfit::math
