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

/// Runs instructions, none of which is an input. Each is fetched a turn early, since the rows leave room for
/// too few warps to hide that wait.
BELLFIT_OUTLINED_ON_LANES void run(const Instruction* code, int length, double* rows) {
  double* own = rows + threadIdx.x;
  __syncwarp();
  Instruction next = length > 0 ? code[0] : Instruction();
  for (int i = 0; i < length; ++i) {
    const Instruction step = next;
    next = code[math::min(i + 1, length - 1)];
    const auto operand = [&](int place) { return own[step.operands[place] * kPitch]; };
    own[step.result * kPitch] = step.operation == Operation::kConstant
                                    ? step.constant
                                    : apply(step.operation, operand(0), operand(1), operand(2));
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
