#pragma once

// The threads that work on one problem together: a single thread, or on the GPU all of a warp.
//
// Each thread runs all of the code, with its own copy of every local variable, and so takes the same branches
// as the others. Memory that they share may be read anywhere, but is written only inside `each`, `assign` and
// `once`, before and after which they wait for one another. Each callback runs on one thread, so calls nested
// in it must take a one-thread `ProblemThreads{}`.

#include "math/portable.hpp"

// The warps of a long program mostly wait for its instructions. So there, short code is fast code.
#if defined(BELLFIT_IS_LONG_PROGRAM) && defined(__CUDA_ARCH__)
#define BELLFIT_UNROLL_EACH _Pragma("unroll 1")
#else
#define BELLFIT_UNROLL_EACH BELLFIT_UNROLL_IF_KNOWN
#endif

namespace bellfit::math {

inline constexpr int kWarp = 32;

class ProblemThreads {
 public:
  ProblemThreads() = default;
#ifdef __CUDA_ARCH__
  __device__ ProblemThreads(int rank, int count) : rank_(rank), count_(count) {}
#else
  BELLFIT_HD ProblemThreads(int /*rank*/, int /*count*/) {}
#endif

  BELLFIT_INLINE bool is_first() const { return rank_ == 0; }

  /// Calls `function(i)` for each i from `first` to below `end`, in any order.
  template <class Function>
  BELLFIT_INLINE void each(int first, int end, const Function& function) const {
    meet();
    BELLFIT_UNROLL_EACH
    for (int i = first + rank_; i < end; i += count_) function(i);
    meet();
  }
  template <class Function>
  BELLFIT_INLINE void each(int count, const Function& function) const {
    each(0, count, function);
  }
  /// Sets `to[i] = value_of(i)`, which may read no other entry that this sets. A GPU thread gets a few values
  /// before it stores any, since a load cannot start before an earlier store that might be to the same place.
  template <class Entries, class Function>
  BELLFIT_INLINE void assign(int first, int end, const Entries& to, const Function& value_of) const {
#if defined(__CUDA_ARCH__) && !defined(BELLFIT_STRUCTURE_IS_KNOWN)
    constexpr int kAhead = 4;
    meet();
#pragma unroll 1
    for (int i = first + rank_; i < end; i += kAhead * count_) {
      decltype(value_of(0)) values[kAhead];
#pragma unroll
      for (int k = 0; k < kAhead; ++k) values[k] = value_of(i + k * count_ < end ? i + k * count_ : i);
#pragma unroll
      for (int k = 0; k < kAhead; ++k) {
        if (i + k * count_ < end) to[i + k * count_] = values[k];
      }
    }
    meet();
#else
    each(first, end, [&](int i) { to[i] = value_of(i); });
#endif
  }
  template <class Function>
  BELLFIT_INLINE void once(const Function& function) const {
    meet();
    if (is_first()) function();
    meet();
  }
  /// Calls `add(i, place_of(i))` for each i below `count`. Calls with the same place, which is 0 or more,
  /// come one after the other and in order.
  template <class Place, class Add>
  BELLFIT_INLINE void scatter(int count, const Place& place_of, const Add& add) const {
#ifdef __CUDA_ARCH__
    meet();
    for (int first = 0; first < count; first += count_) {
      const int i = first + rank_;
      const int place = i < count ? place_of(i) : -1 - rank_;
      const unsigned before = (1U << threadIdx.x % kWarp) - 1;
      const int turn = count_ > 1 ? __popc(__match_any_sync(~0U, place) & before) : 0;
      for (int round = 0, last = largest(turn); round <= last; ++round) {
        if (round == turn && i < count) add(i, place);
        meet();
      }
    }
#else
    for (int i = 0; i < count; ++i) add(i, place_of(i));
#endif
  }
  /// The same as `once`, with the result for all.
  template <class Function>
  BELLFIT_INLINE double ask_once(const Function& function) const {
    double result = 0;
    once([&] { result = function(); });
    return sum(result);
  }

  /// Waits until the other problems of a GPU's block have come here too, or have ended. They then run the
  /// same instructions at the same time, and fetch each only once. No result depends on it.
  BELLFIT_INLINE void keep_pace() const {
#ifdef __CUDA_ARCH__
    if (blockDim.y > 1) __barrier_sync(0);
#endif
  }

  /// The sum of the threads' values. Unlike all else here, its rounding depends on their number.
  BELLFIT_INLINE double sum(double value) const {
    return combine(value, [](double a, double b) { return a + b; });
  }
  template <class T>
  BELLFIT_INLINE T largest(T value) const {
    return combine(value, [](T a, T b) { return max(a, b); });
  }

 private:
#ifdef __CUDA_ARCH__
  __device__ __forceinline__ void meet() const {
    if (count_ > 1) __syncwarp();
  }
  template <class T, class Operation>
  __device__ __forceinline__ T combine(T value, const Operation& operation) const {
    for (int distance = count_ / 2; distance > 0; distance /= 2)
      value = operation(value, __shfl_xor_sync(~0U, value, distance));
    return value;
  }

  int rank_ = 0;
  int count_ = 1;
#else
  BELLFIT_INLINE void meet() const {}
  template <class T, class Operation>
  BELLFIT_INLINE T combine(T value, const Operation& /*operation*/) const {
    return value;
  }

  static constexpr int rank_ = 0;
  static constexpr int count_ = 1;
#endif
};

}  // namespace bellfit::math
