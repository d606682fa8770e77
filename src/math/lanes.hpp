#pragma once

// Those who work on one problem together: a single thread, or on the GPU all of a warp.
//
// Each lane runs all of the code, with its own copy of every local variable, and so takes the same branches
// as the others. Memory that they share may be read anywhere, but is written only inside `each` and `once`,
// before and after which they wait for one another. What runs in there is alone, and must use `Lanes{}`.

#include "math/portable.hpp"

namespace bellfit::math {

inline constexpr int kWarp = 32;

class Lanes {
 public:
  Lanes() = default;
#ifdef __CUDA_ARCH__
  __device__ Lanes(int lane, int count) : lane_(lane), count_(count) {}
#else
  BELLFIT_HD Lanes(int /*lane*/, int /*count*/) {}
#endif

  BELLFIT_INLINE bool is_first() const { return lane_ == 0; }
  BELLFIT_INLINE bool is_alone() const { return count_ == 1; }

  /// Calls `function(i)` for each i from `first` to below `end`, in any order.
  template <class Function>
  BELLFIT_INLINE void each(int first, int end, const Function& function) const {
    meet();
    BELLFIT_UNROLL_IF_KNOWN
    for (int i = first + lane_; i < end; i += count_) function(i);
    meet();
  }
  template <class Function>
  BELLFIT_INLINE void each(int count, const Function& function) const {
    each(0, count, function);
  }
  template <class Function>
  BELLFIT_INLINE void once(const Function& function) const {
    meet();
    if (is_first()) function();
    meet();
  }
  /// The same, with the result for all.
  template <class Function>
  BELLFIT_INLINE double ask_once(const Function& function) const {
    double result = 0;
    once([&] { result = function(); });
    return sum(result);
  }

  /// The sum of the lanes' values. Unlike all else here, its rounding depends on their number.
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

  int lane_ = 0;
  int count_ = 1;
#else
  BELLFIT_INLINE void meet() const {}
  template <class T, class Operation>
  BELLFIT_INLINE T combine(T value, const Operation& /*operation*/) const {
    return value;
  }

  static constexpr int lane_ = 0;
  static constexpr int count_ = 1;
#endif
};

}  // namespace bellfit::math
