#pragma once

#include <cstdint>

#include "math/portable.hpp"

namespace bellfit::model {

/// Consecutive columns of a table, of which the first is the value and the others are its derivatives.
class Block {
 public:
  static constexpr int kSize = 8;

  /// Of rows that are `pitch` apart. Two sums go on side by side, so that neither waits for its last term.
  template <int Count, class Weight>
  BELLFIT_INLINE static Block weighted_sum(const Weight& weight, const double* rows, std::int64_t pitch) {
    Block even, odd;
    for (int row = 0; row < Count; row += 2, rows += 2 * pitch) {
      even.add(weight(row), rows);
      odd.add(weight(row + 1), rows + pitch);
    }
    even.add(1, odd);
    return even;
  }

  BELLFIT_INLINE void add(double weight, const double* columns) {
    BELLFIT_UNROLL
    for (std::int64_t i = 0; i < kParts; ++i)
      parts_[i] += weight * *reinterpret_cast<const Part*>(columns + i * kWidth);
  }
  BELLFIT_INLINE void add(double weight, const Block& other) {
    BELLFIT_UNROLL
    for (int i = 0; i < kParts; ++i) parts_[i] += weight * other.parts_[i];
  }
  BELLFIT_INLINE void copy_to(double* columns) const {
    BELLFIT_UNROLL
    for (std::int64_t i = 0; i < kParts; ++i) *reinterpret_cast<Part*>(columns + i * kWidth) = parts_[i];
  }
  BELLFIT_INLINE double operator[](int column) const {
    return reinterpret_cast<const double*>(parts_)[column];
  }

 private:
#ifdef __CUDACC__
  using Part = double;
#else
  /// Left to itself, GCC vectorises the loops around a block's, and is three times slower.
  using Part __attribute__((vector_size(kSize / 2 * sizeof(double)), aligned(sizeof(double)), may_alias)) =
      double;
#endif
  static constexpr int kWidth = sizeof(Part) / sizeof(double);
  static constexpr int kParts = kSize / kWidth;

  Part parts_[kParts] = {};
};

}  // namespace bellfit::model
