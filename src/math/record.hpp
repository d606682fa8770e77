#pragma once

// Each problem keeps its numbers in a record whose size is known only at run time. On the GPU, the records of
// 32 neighbouring problems are interleaved, so that a warp's loads of one field are contiguous.

#include <cstdint>

#include "math/portable.hpp"

namespace bellfit::math {

inline constexpr int kGpuRecordStride = 32;
#ifdef __CUDA_ARCH__
inline constexpr int kRecordStride = kGpuRecordStride;
#else
inline constexpr int kRecordStride = 1;
#endif

/// Consecutive fields of one record. It is used as a pointer is.
template <class T>
struct Fields {
  T* first;

  BELLFIT_INLINE T& operator[](int field) const { return first[field * kRecordStride]; }
  BELLFIT_INLINE Fields operator+(int fields) const { return {first + fields * kRecordStride}; }
};
using Vector = Fields<double>;

template <class T>
struct Records {
  T* memory;
  int size;  ///< of one record

  BELLFIT_INLINE Fields<T> operator[](std::int64_t problem) const {
    const std::int64_t lane = problem % kRecordStride;
    return {memory + (problem - lane) * size + lane};
  }
};

struct Matrix {
  Vector entries;
  int pitch;

  BELLFIT_INLINE double& operator()(int row, int column) const { return entries[row * pitch + column]; }
  /// The part that starts at this place on the diagonal.
  BELLFIT_INLINE Matrix block(int first) const { return {entries + first * (pitch + 1), pitch}; }
  BELLFIT_INLINE void add_symmetric(int a, int b, double value) const {
    (*this)(a, b) += value;
    if (a != b) (*this)(b, a) += value;
  }
};

/// A row or a column of a matrix.
struct Line {
  Vector entries;
  int step = 1;

  BELLFIT_INLINE double& operator[](int index) const { return entries[index * step]; }
};

BELLFIT_INLINE void fill(Vector vector, int size, double value) {
  for (int i = 0; i < size; ++i) vector[i] = value;
}
/// They may not overlap, which lets the loads run ahead of the stores.
BELLFIT_INLINE void copy(Vector from, int size, Vector to) {
  const double* __restrict__ source = from.first;
  double* __restrict__ destination = to.first;
  for (int i = 0; i < size; ++i) destination[i * kRecordStride] = source[i * kRecordStride];
}

}  // namespace bellfit::math
