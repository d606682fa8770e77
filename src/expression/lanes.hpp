#pragma once

// A tape on 32 lanes at once: the threads of a warp, or the vectors of a CPU. Each register is a row of
// scratch memory, with a number for each lane.

#include "expression/instruction.hpp"
#include "math/vector_loops.hpp"

#ifdef __CUDACC__
#define BELLFIT_ON_LANES __device__ inline
#define BELLFIT_OUTLINED_ON_LANES __device__ inline __attribute__((noinline))
#define BELLFIT_LEAF_ON_LANES BELLFIT_OUTLINED_ON_LANES
#else
#define BELLFIT_ON_LANES inline
#define BELLFIT_OUTLINED_ON_LANES inline
#define BELLFIT_LEAF_ON_LANES BELLFIT_LEAF
#endif

/// As with math::ProblemThreads, every thread runs all the code, and shared memory is written only inside
/// `each` and `once`.
namespace bellfit::expression::lanes {

inline constexpr int kCount = 32;

#ifdef __CUDACC__

inline constexpr int kPitch = kCount + 1;  ///< of the rows; see TileThreads

template <class Function>
__device__ __forceinline__ void each(const Function& function) {
  __syncwarp();
  function(static_cast<int>(threadIdx.x));
  __syncwarp();
}
template <class Function, class Combine>
__device__ __forceinline__ double reduce(const Function& function, const Combine& combine) {
  double value = function(static_cast<int>(threadIdx.x));
  for (int distance = kCount / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, distance));
  return value;
}

/// An instruction as a warp runs it. Most are plain: a choice, or some case of x * y + z. Those need no
/// branch.
struct Decoded {
  enum Flag { kChooses = 1, kHasY = 2, kNegates = 4, kHasZ = 8, kSparesZero = 16 };
  int flags;                 ///< none unless it is plain
  unsigned x, y, z, result;  ///< the places of their rows

  __device__ __forceinline__ static Decoded of(const Instruction& step) {
    using enum Operation;
    const Operation operation = step.operation;
    const bool is_sum = operation == kAdd || operation == kSubtract;
    const bool is_scaled = operation == kScale || operation == kScaleAdd;
    const int flags = (operation == kSelect ? kChooses : 0) |
                      (operation == kMultiply || is_scaled ? kHasY : 0) |
                      (operation == kSubtract || operation == kNegate ? kNegates : 0) |
                      (is_sum || operation == kScaleAdd ? kHasZ : 0) | (is_scaled ? kSparesZero : 0);
    const auto [a, b, c] = step.operands;
    const auto place = [](unsigned row) { return row * kPitch; };
    return {flags, place(is_sum ? b : a), place(b), place(is_sum ? a : c), place(step.result)};
  }
  __device__ __forceinline__ Decoded in_lane(int lane) const {
    const auto from = [&](auto field) { return __shfl_sync(~0U, field, lane); };
    return {from(flags), from(x), from(y), from(z), from(result)};
  }
  __device__ __forceinline__ bool has(Flag flag) const { return (flags & flag) != 0; }

  __device__ __forceinline__ void run_plain(double* rows) const {
    const double first = rows[x], second = rows[y], third = rows[z];
    const double factor = has(kHasY) ? second : has(kNegates) ? -1 : 1;
    const double term = has(kHasZ) ? third : has(kSparesZero) ? 0.0 : -0.0;
    const double sum = std::fma(first, factor, term);
    const double value = has(kSparesZero) & ((first == 0) | (second == 0)) ? term : sum;
    const double branch = first != 0 ? second : third;
    const double choice = std::isnan(first) ? first : branch;
    rows[result] = has(kChooses) ? choice : value;
  }
};

/// Runs the plain instructions that the lanes from `first` to below `end` hold. Each is handed round a turn
/// early.
__device__ __forceinline__ void run_plain(const Decoded& decoded, int first, int end, double* shared_rows) {
  __builtin_assume(__isShared(shared_rows));
  Decoded next = decoded.in_lane(first);
#pragma unroll 2
  for (int lane = first; lane < end; ++lane) {
    const Decoded step = next;
    next = decoded.in_lane(lane + 1);
    step.run_plain(shared_rows);
  }
}

__device__ __forceinline__ void run_any(const Instruction step, double* rows) {
  const auto operand = [&](int place) { return rows[step.operands[place] * kPitch]; };
  rows[step.result * kPitch] = step.operation == Operation::kDivide ? operand(0) / operand(1)
                               : step.operation == Operation::kConstant
                                   ? step.constant
                                   : apply_any(step.operation, operand(0), operand(1), operand(2));
}

/// Runs instructions, none of which is an input. The rows leave room for too few warps to hide any wait, so
/// the lanes fetch and decode 32 instructions at once.
BELLFIT_OUTLINED_ON_LANES void run(const Instruction* code, int length, double* rows) {
  double* const own = rows + threadIdx.x;
  __syncwarp();
  for (; length > 0; length -= kCount, code += kCount) {
    const int count = math::min(length, kCount);
    const Decoded decoded = Decoded::of(code[math::min<int>(threadIdx.x, count - 1)]);
    unsigned others = __ballot_sync(~0U, threadIdx.x < count && (decoded.flags == 0 || !__isShared(rows)));
    for (int first = 0; first < count; others &= others - 1) {
      const int end = others != 0 ? __ffs(static_cast<int>(others)) - 1 : count;
      if (first < end) run_plain(decoded, first, end, own);
      if (end < count) run_any(code[end], own);
      first = end + 1;
    }
  }
  __syncwarp();
}

#else

inline constexpr int kPitch = kCount;

template <class Function>
BELLFIT_INLINE void each(const Function& function) {
  for (int lane = 0; lane < kCount; ++lane) function(lane);
}
template <class Function, class Combine>
BELLFIT_INLINE double reduce(const Function& function, const Combine& combine) {
  double values[kCount];
  each([&](int lane) { values[lane] = function(lane); });
  for (int distance = kCount / 2; distance > 0; distance /= 2) {
    for (int lane = 0; lane < distance; ++lane) values[lane] = combine(values[lane], values[lane + distance]);
  }
  return values[0];
}

void run(const Instruction* code, int length, double* rows);

#endif

template <class Function>
BELLFIT_ON_LANES void once(const Function& function) {
  each([&](int lane) {
    if (lane == 0) function();
  });
}
template <class Function>
BELLFIT_ON_LANES double sum(const Function& function) {
  return reduce(function, [](double a, double b) { return a + b; });
}
/// `function` must not give NaN.
template <class Function>
BELLFIT_ON_LANES double largest(const Function& function) {
  return reduce(function, [](double a, double b) { return math::max(a, b); });
}
/// The first lane for which `test` holds, or kCount.
template <class Test>
BELLFIT_ON_LANES int find(const Test& test) {
  return -static_cast<int>(largest([&](int lane) -> double { return test(lane) ? -lane : -kCount; }));
}
BELLFIT_ON_LANES void fill(double* row, double value) {
  each([&](int lane) { row[lane] = value; });
}
/// Adds `weights` times `values`, with nothing where a weight is 0.
BELLFIT_ON_LANES void add_scaled(const double* weights, const double* values, double* sums) {
  each([&](int lane) {
    const double product = weights[lane] * values[lane];
    sums[lane] += weights[lane] != 0 ? product : 0;
  });
}

}  // namespace bellfit::expression::lanes
