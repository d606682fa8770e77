#pragma once

// Loops whose turns go to the lanes of a CPU's vector, or to the threads of a warp.

#include "math/problem_threads.hpp"

#ifdef __CUDACC__
#define BELLFIT_LEAF __device__ __forceinline__
#define BELLFIT_SHARED_LEAF BELLFIT_OUTLINED
#define BELLFIT_EACH_EVENT BELLFIT_UNROLL
#define BELLFIT_EACH_LANE BELLFIT_UNROLL
#else
#if defined(__clang__) || defined(__SANITIZE_ADDRESS__) || !defined(__x86_64__)
#define BELLFIT_LEAF inline
#else
/// A loop over events, compiled with all that it calls for each instruction set, one of which is chosen at
/// start.
#define BELLFIT_LEAF __attribute__((flatten, target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#endif
#ifdef __clang__
#define BELLFIT_EACH_EVENT
#define BELLFIT_EACH_LANE
#else
/// A loop whose turns are independent, to be vectorised.
#define BELLFIT_EACH_EVENT _Pragma("GCC ivdep")
/// The same over one vector's lanes. GCC would unroll so short a loop first, and then leave it scalar.
#define BELLFIT_EACH_LANE _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif
/// A leaf with many callers, which on a GPU is not inlined into each.
#define BELLFIT_SHARED_LEAF BELLFIT_LEAF
#endif

namespace bellfit::math {

/// A multiple of this is the length of every loop below.
inline constexpr int kVectorLength = 8;

/// Calls `function(i)` for each i below `count`. No call may write what another reads.
template <class Function>
BELLFIT_INLINE void each_in_vectors([[maybe_unused]] ProblemThreads threads, int count,
                                    const Function& function) {
#ifdef __CUDACC__
  threads.each(count, function);
#else
  BELLFIT_EACH_EVENT
  for (int i = 0; i < count; ++i) function(i);
#endif
}

/// Sets the first `used` of `sums` to the totals of what `function(i, terms)` writes, in an order that does
/// not depend on the instruction set.
template <int Count, class Function>
BELLFIT_INLINE void add_up([[maybe_unused]] ProblemThreads threads, int count, double (&sums)[Count],
                           int used, const Function& function) {
#ifdef __CUDACC__
  for (int n = 0; n < used; ++n) sums[n] = 0;
  threads.each(count, [&](int i) {
    double terms[Count];
    function(i, terms);
    for (int n = 0; n < used; ++n) sums[n] += terms[n];
  });
  for (int n = 0; n < used; ++n) sums[n] = threads.sum(sums[n]);
#else
  double parts[Count][kVectorLength] = {};
  for (std::int64_t first = 0; first < count; first += kVectorLength) {
    BELLFIT_EACH_LANE
    for (std::int64_t lane = 0; lane < kVectorLength; ++lane) {
      double terms[Count];
      function(first + lane, terms);
      BELLFIT_UNROLL
      for (int n = 0; n < used; ++n) parts[n][lane] += terms[n];
    }
  }
  for (int n = 0; n < used; ++n) {
    const double* part = parts[n];
    sums[n] = ((part[0] + part[4]) + (part[1] + part[5])) + ((part[2] + part[6]) + (part[3] + part[7]));
  }
#endif
}

}  // namespace bellfit::math
