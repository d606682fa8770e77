#pragma once

// Each problem keeps its numbers in a record whose size is known only at run time. On the GPU, where each has
// a thread, the records of a warp's problems are interleaved, so that its loads of one field are contiguous.

#include <cstdint>

#include <cassert>

#include "math/problem_threads.hpp"

namespace bellfit::math {

/// Consecutive fields of one record. It is used as a pointer is. A debug build also keeps their number, since
/// an overrun lands in the next array of the same record, where no sanitiser can see it.
template <class T>
struct Fields {
  T* first;
#ifdef __CUDA_ARCH__
  static constexpr int kInterleaved = kWarp;
  int stride;
  BELLFIT_INLINE explicit Fields(T* first = nullptr, int stride = 1) : first(first), stride(stride) {}
#else
  static constexpr int kInterleaved = 1;
  static constexpr int stride = 1;
  BELLFIT_INLINE explicit Fields(T* first = nullptr, int /*stride*/ = 1) : first(first) {}
#endif

#ifdef NDEBUG
  BELLFIT_INLINE T& operator[](int field) const { return first[field * stride]; }
  BELLFIT_INLINE Fields operator+(int fields) const { return Fields(first + fields * stride, stride); }
  BELLFIT_INLINE Fields limited_to(int /*count*/) const { return *this; }
#else
  int size = std::numeric_limits<int>::max();

  BELLFIT_INLINE T& operator[](int field) const {
    assert(field >= 0 && field < size);
    return first[field * stride];
  }
  BELLFIT_INLINE Fields operator+(int fields) const {
    assert(fields >= 0);
    Fields rest(first + fields * stride, stride);
    rest.size = size - fields;
    return rest;
  }
  BELLFIT_INLINE Fields limited_to(int count) const {
    assert(count <= size);
    Fields part = *this;
    part.size = count;
    return part;
  }
#endif
  BELLFIT_INLINE Fields part(int offset, int count) const { return (*this + offset).limited_to(count); }
};

using Vector = Fields<double>;

template <class T>
struct Records {
  T* memory;
  int size;  ///< of one record
  bool is_interleaved = true;

  BELLFIT_INLINE Fields<T> operator[](std::int64_t problem) const {
    return is_interleaved ? interleaved(problem) : Fields<T>(memory + problem * size).limited_to(size);
  }
  /// For records that are known to be so, which makes the stride a constant.
  BELLFIT_INLINE Fields<T> interleaved(std::int64_t problem) const {
    const std::int64_t lane = problem % Fields<T>::kInterleaved;
    return Fields<T>(memory + (problem - lane) * size + lane, Fields<T>::kInterleaved).limited_to(size);
  }
};

/// A row or a column of a matrix.
struct Line {
  Vector entries;
  int step = 1;

  BELLFIT_INLINE double& operator[](int index) const { return entries[index * step]; }
};

struct Matrix {
  Vector entries;
  int pitch;

  BELLFIT_INLINE double& operator()(int row, int column) const { return entries[row * pitch + column]; }
  BELLFIT_INLINE Vector row(int index) const { return entries + index * pitch; }
  BELLFIT_INLINE Line column(int index) const { return {entries + index, pitch}; }
  /// The part that starts at this place on the diagonal.
  BELLFIT_INLINE Matrix block(int first) const { return {entries + first * (pitch + 1), pitch}; }
  BELLFIT_INLINE void add_symmetric(int a, int b, double value) const {
    (*this)(a, b) += value;
    if (a != b) (*this)(b, a) += value;
  }
};

BELLFIT_INLINE void fill(ProblemThreads threads, Vector vector, int size, double value) {
  threads.each(size, [&](int i) { vector[i] = value; });
}
template <class T>
BELLFIT_INLINE void copy(ProblemThreads threads, Fields<T> from, int size, Fields<T> to) {
  threads.assign(0, size, to, [&](int i) { return from[i]; });
}

}  // namespace bellfit::math
