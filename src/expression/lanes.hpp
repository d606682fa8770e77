#pragma once

// A tape on 32 lanes at once: the threads of a warp, or the vectors of a CPU. Each register is a row of
// scratch memory, with a number for each lane.

#include "expression/instruction.hpp"
#include "math/vector_loops.hpp"

#ifdef __CUDACC__
#define BELLFIT_ON_LANES __device__ inline
#define BELLFIT_OUTLINED_ON_LANES __device__ inline __attribute__((noinline))
#else
#define BELLFIT_ON_LANES inline
#define BELLFIT_OUTLINED_ON_LANES inline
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

/// An instruction as a warp runs it. Most are some case of x * y + z, and so need no branch of their own.
struct Decoded {
  enum Flag {
    kIsArithmetic = 1 << 8,  // The operation takes the bits below.
    kHasY = 1 << 9,
    kNegates = 1 << 10,
    kHasZ = 1 << 11,
    kSparesZero = 1 << 12,
  };
  int form;
  unsigned x, y, z, result;  ///< the places of their rows

  __device__ __forceinline__ static Decoded of(const Instruction& step) {
    using enum Operation;
    const Operation operation = step.operation;
    const bool is_sum = operation == kAdd || operation == kSubtract;
    const bool is_scaled = operation == kScale || operation == kScaleAdd;
    const bool is_product = operation == kMultiply || is_scaled;
    const int form =
        static_cast<int>(operation) | (is_sum || is_product || operation == kNegate ? kIsArithmetic : 0) |
        (is_product ? kHasY : 0) | (operation == kSubtract || operation == kNegate ? kNegates : 0) |
        (is_sum || operation == kScaleAdd ? kHasZ : 0) | (is_scaled ? kSparesZero : 0);
    const auto [a, b, c] = step.operands;
    const auto place = [](unsigned row) { return row * kPitch; };
    return {form, place(is_sum ? b : a), place(b), place(is_sum ? a : c), place(step.result)};
  }
  __device__ __forceinline__ Decoded in_lane(int lane) const {
    const auto from = [&](auto field) { return __shfl_sync(~0U, field, lane); };
    return {from(form), from(x), from(y), from(z), from(result)};
  }
  __device__ __forceinline__ bool has(Flag flag) const { return (form & flag) != 0; }

  __device__ __forceinline__ double compute(const double* rows, const double& constant) const {
    const double first = rows[x], second = rows[y], third = rows[z];
    if (has(kIsArithmetic)) {
      const double factor = has(kHasY) ? second : has(kNegates) ? -1 : 1;
      const double term = has(kHasZ) ? third : has(kSparesZero) ? 0.0 : -0.0;
      const double value = std::fma(first, factor, term);
      return has(kSparesZero) && (first == 0 || second == 0) ? term : value;
    }
    const auto operation = static_cast<Operation>(form);
    if (operation == Operation::kSelect) return apply(Operation::kSelect, first, second, third);
    if (operation == Operation::kDivide) return first / second;
    return operation == Operation::kConstant ? constant : apply_any(operation, first, second, third);
  }
};

/// Runs instructions, none of which is an input. The rows leave room for too few warps to hide any wait. So
/// each lane decodes one instruction, and hands it to the others a turn early.
BELLFIT_OUTLINED_ON_LANES void run(const Instruction* code, int length, double* rows) {
  double* const own = rows + threadIdx.x;
  __syncwarp();
  for (; length > 0; length -= kCount, code += kCount) {
    const int count = math::min(length, kCount);
    const Decoded decoded = Decoded::of(code[math::min<int>(threadIdx.x, count - 1)]);
    Decoded next = decoded.in_lane(0);
#pragma unroll 2
    for (int i = 0; i < count; ++i) {
      const Decoded step = next;
      next = decoded.in_lane(i + 1);
      own[step.result] = step.compute(own, code[i].constant);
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
