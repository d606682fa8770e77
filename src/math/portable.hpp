#pragma once

// What lets one source compile for the CPU and for the GPU.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#if defined(BELLFIT_STRUCTURE_IS_KNOWN) && defined(__CUDA_ARCH__)
#define BELLFIT_HD __host__ __device__ __attribute__((always_inline))
#elif defined(__CUDACC__)
#define BELLFIT_HD __host__ __device__
#else
#define BELLFIT_HD
#endif

#define BELLFIT_INLINE BELLFIT_HD inline __attribute__((always_inline))

/// For a long lambda inside a BELLFIT_LEAF. g++ would leave it a function of its own, which it compiles only
/// for the oldest instruction set, and cannot vectorise across calls.
#if defined(__CUDACC__) || defined(__clang__) || defined(__SANITIZE_ADDRESS__)
#define BELLFIT_INLINE_IN_LEAF
#else
#define BELLFIT_INLINE_IN_LEAF __attribute__((always_inline))
#endif

/// A loop over columns must be unrolled for its arrays to live in registers, and for the loop around it to
/// be vectorised.
#if defined(__CUDA_ARCH__)
#define BELLFIT_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__clang__) || defined(__SANITIZE_ADDRESS__)
#define BELLFIT_UNROLL
#else
#define BELLFIT_UNROLL _Pragma("GCC unroll 48")
#endif

/// The same for a loop whose length is a constant in only some uses of a template.
#if defined(__CUDA_ARCH__)
#define BELLFIT_UNROLL_ON_GPU _Pragma("unroll")
#else
#define BELLFIT_UNROLL_ON_GPU
#endif

/// BELLFIT_OUTLINED marks long or rare code, which would otherwise be compiled again in every kernel that
/// calls it. A source file in which the model's structure is a constant wants the opposite: with every call
/// inlined and every loop unrolled, each index is a constant too, and arrays become registers. Only nvcc sees
/// that through.
#if defined(BELLFIT_STRUCTURE_IS_KNOWN) && defined(__CUDA_ARCH__)
#define BELLFIT_OUTLINED BELLFIT_INLINE
#define BELLFIT_UNROLL_IF_KNOWN _Pragma("unroll")
#define BELLFIT_INLINE_IF_KNOWN __attribute__((always_inline))  // for a large lambda
#else
#define BELLFIT_OUTLINED BELLFIT_HD inline __attribute__((noinline))
#define BELLFIT_UNROLL_IF_KNOWN
#define BELLFIT_INLINE_IF_KNOWN
#endif

namespace bellfit::math {

#if defined(BELLFIT_STRUCTURE_IS_KNOWN) && defined(__CUDA_ARCH__)
constexpr bool kInlinesAll = true;
#else
constexpr bool kInlinesAll = false;
#endif

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kPi = 3.14159265358979323846;
inline constexpr double kLn2 = 0.693147180559945309417;
inline constexpr double kLog2E = 1.44269504088896340736;
inline constexpr double kLogSqrtTwoPi = 0.918938533204672741780;

// These take values, where the standard ones take references, which device code cannot bind to constants.
template <class T>
BELLFIT_INLINE constexpr T min(T a, T b) {
  return a < b ? a : b;
}
template <class T>
BELLFIT_INLINE constexpr T max(T a, T b) {
  return a > b ? a : b;
}
/// NaN becomes `lo`.
template <class T>
BELLFIT_INLINE constexpr T clamp(T value, T lo, T hi) {
  return min(max(value, lo), hi);
}
/// `test ? yes : no`, in code that also runs on numbers whose comparisons are no bools.
template <class Real, class Test>
BELLFIT_INLINE constexpr Real choose(Test test, Real yes, Real no) {
  return test ? yes : no;
}
template <class T>
BELLFIT_INLINE constexpr void swap(T& a, T& b) {
  const T first = a;
  a = b;
  b = first;
}
template <class T>
BELLFIT_INLINE constexpr T square(T value) {
  return value * value;
}
BELLFIT_INLINE constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

/// The ith of the rows that stand for all, one from every `step` of them. Its place among those follows the
/// golden ratio, so that no period in the rows' order can make the choice lopsided.
BELLFIT_INLINE std::int64_t thinned_row(std::int64_t i, double step) {
  constexpr std::uint32_t kGolden = 0x9E3779B9;
  const double within = 0x1p-32 * (static_cast<std::uint32_t>(i) * kGolden) * (step - 1);
  return static_cast<std::int64_t>(static_cast<double>(i) * step + within);
}

/// Makes the GPU's compiler load again what it has loaded before this, and not keep it in registers.
BELLFIT_INLINE void forget_loads() {
#if defined(__CUDA_ARCH__) && !defined(BELLFIT_STRUCTURE_IS_KNOWN)
  asm volatile("" ::: "memory");
#endif
}

template <class To, class From>
BELLFIT_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
}

/// The number of entries in the lower triangle of a matrix, and the place of one of them, row by row.
BELLFIT_INLINE constexpr int triangle(int size) { return size * (size + 1) / 2; }
BELLFIT_INLINE constexpr int lower(int row, int column) { return triangle(row) + column; }
BELLFIT_INLINE constexpr int symmetric(int a, int b) { return a < b ? lower(b, a) : lower(a, b); }
/// The place of a pair of different columns in the order (0,1), (0,2), ... (1,2), ...
BELLFIT_INLINE constexpr int pair_index(int a, int b, int size) {
  return min(a, b) * (2 * size - min(a, b) - 3) / 2 + max(a, b) - 1;
}

}  // namespace bellfit::math
