#pragma once

// Small Cholesky factors. Triangles are packed row by row (see `lower`).

#include "bellfit/events.hpp"
#include "math/elementary.hpp"
#include "math/portable.hpp"

namespace bellfit::math {

inline constexpr int kMaxTriangle = triangle(kMaxColumns);

/// Replaces a symmetric matrix by its factor L, but with the reciprocals of L's diagonal, which is what
/// solving needs. Those are NaN or infinite if the matrix is not positive definite.
template <class Real>
BELLFIT_INLINE void factorise(int size, Real* matrix) {
  BELLFIT_UNROLL
  for (int row = 0; row < size; ++row) {
    BELLFIT_UNROLL
    for (int column = 0; column <= row; ++column) {
      Real rest = matrix[lower(row, column)];
      BELLFIT_UNROLL
      for (int k = 0; k < column; ++k) rest -= matrix[lower(row, k)] * matrix[lower(column, k)];
      matrix[lower(row, column)] = column == row ? inverse_sqrt(rest) : rest * matrix[lower(column, column)];
    }
  }
}

/// Replaces the result of `factorise` by the inverse of L.
template <int Size, class Real>
BELLFIT_INLINE void invert_factor(Real* factor) {
  BELLFIT_UNROLL
  for (int row = 1; row < Size; ++row) {
    BELLFIT_UNROLL
    for (int column = 0; column < row; ++column) {
      Real sum = 0;
      BELLFIT_UNROLL
      for (int k = column; k < row; ++k) sum += factor[lower(row, k)] * factor[lower(k, column)];
      factor[lower(row, column)] = -sum * factor[lower(row, row)];
    }
  }
}

/// Entry (a, b) of A^T A for a triangular A: of the inverse matrix, if A is the inverse of its factor.
template <class Triangle>
BELLFIT_INLINE double gram_entry(int size, const Triangle& factor, int a, int b) {
  double sum = 0;
  for (int row = max(a, b); row < size; ++row) sum += factor[lower(row, a)] * factor[lower(row, b)];
  return sum;
}

/// An unevaluated sum of two doubles, which carries about 32 digits.
struct Wide {
  double high = 0;
  double low = 0;

  BELLFIT_INLINE static Wide sum(double a, double b) {
    const double high = a + b;
    const double part_of_b = high - a;
    return {high, (a - (high - part_of_b)) + (b - part_of_b)};
  }
  BELLFIT_INLINE Wide minus_product(Wide a, Wide b) const {
    const double product = multiply_then_add(a.high, b.high, 0);
    const double lost = std::fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high);
    const Wide difference = sum(high, -product);
    return sum(difference.high, difference.low + (low - lost));
  }
  BELLFIT_INLINE Wide over(Wide divisor) const {
    const double quotient = high / divisor.high;
    return sum(quotient, minus_product({quotient}, divisor).high / divisor.high);
  }
  BELLFIT_INLINE Wide root() const {
    const double rounded = std::sqrt(high);
    return sum(rounded, minus_product({rounded}, {rounded}).high / (2 * rounded));
  }
};

/// `invert_correlation_factor` for three or more columns. A pivot of 1e-6 is a difference of numbers near 1,
/// so plain doubles would leave it, and log L with it, right to only 1e-10.
BELLFIT_OUTLINED bool invert_large_correlation_factor(int size, const double* rho, double ridge,
                                                      double* inverse) {
  Wide factor[kMaxTriangle];
  for (int row = 0; row < size; ++row) {
    for (int column = 0; column <= row; ++column) {
      Wide rest{column == row ? 1 + ridge : rho[pair_index(row, column, size)]};
      for (int k = 0; k < column; ++k)
        rest = rest.minus_product(factor[lower(row, k)], factor[lower(column, k)]);
      if (column == row && !(rest.high > 1e-28)) return false;
      factor[lower(row, column)] = column == row ? rest.root() : rest.over(factor[lower(column, column)]);
    }
    inverse[lower(row, row)] = 1 / factor[lower(row, row)].high;
    for (int column = 0; column < row; ++column) {
      double sum = 0;
      for (int k = column; k < row; ++k) sum += factor[lower(row, k)].high * inverse[lower(k, column)];
      inverse[lower(row, column)] = -sum * inverse[lower(row, row)];
    }
  }
  return true;
}

/// The inverse of the factor of the correlation matrix that has `rho` off its diagonal, in the order of
/// `pair_index`. False if that matrix is not positive definite.
BELLFIT_INLINE bool invert_correlation_factor(int size, const double* rho, double* inverse) {
  if (size > 2) return invert_large_correlation_factor(size, rho, 0, inverse);
  inverse[0] = 1;
  if (size == 1) return true;
  inverse[2] = inverse_sqrt((1 - rho[0]) * (1 + rho[0]));
  inverse[1] = -rho[0] * inverse[2];
  return std::abs(rho[0]) < 1;
}

/// Whether that correlation matrix is positive semidefinite, but for the rounding of its entries.
BELLFIT_HD inline bool is_semidefinite_correlation(int size, const double* rho) {
  for (int pair = 0; pair < triangle(size - 1); ++pair) {
    if (!(std::abs(rho[pair]) <= 1)) return false;
  }
  double inverse[kMaxTriangle];
  return size <= 2 || invert_large_correlation_factor(size, rho, 1e-14, inverse);
}

}  // namespace bellfit::math
