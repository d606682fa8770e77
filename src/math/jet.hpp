#pragma once

// Second-order dual numbers: a value with its gradient and Hessian by N variables.

#include "math/portable.hpp"

namespace bellfit::math {

template <int N>
struct Jet {
  double value = 0;
  double gradient[N] = {};
  double hessian[triangle(N)] = {};

  BELLFIT_INLINE static Jet variable(double value, int index) {
    Jet jet{value};
    jet.gradient[index] = 1;
    return jet;
  }

  /// f of this jet, given f and its first two derivatives at `value`.
  BELLFIT_INLINE Jet through(double f, double first, double second) const {
    Jet result{f};
    for (int i = 0; i < N; ++i) {
      result.gradient[i] = first * gradient[i];
      for (int j = 0; j <= i; ++j) {
        result.hessian[lower(i, j)] = first * hessian[lower(i, j)] + second * gradient[i] * gradient[j];
      }
    }
    return result;
  }

  BELLFIT_INLINE friend Jet operator+(Jet a, const Jet& b) {
    a.value += b.value;
    for (int i = 0; i < N; ++i) a.gradient[i] += b.gradient[i];
    for (int i = 0; i < triangle(N); ++i) a.hessian[i] += b.hessian[i];
    return a;
  }
  BELLFIT_INLINE friend Jet operator*(const Jet& a, const Jet& b) {
    Jet product = a * b.value + b * a.value;
    product.value = a.value * b.value;
    for (int i = 0; i < N; ++i) {
      for (int j = 0; j <= i; ++j) {
        product.hessian[lower(i, j)] += a.gradient[i] * b.gradient[j] + a.gradient[j] * b.gradient[i];
      }
    }
    return product;
  }
  BELLFIT_INLINE friend Jet operator*(const Jet& a, double b) { return a.through(a.value * b, b, 0); }
  BELLFIT_INLINE friend Jet operator+(const Jet& a, double b) { return a.through(a.value + b, 1, 0); }
  BELLFIT_INLINE friend Jet operator-(const Jet& a) { return a * -1.0; }
  BELLFIT_INLINE friend Jet operator-(const Jet& a, const Jet& b) { return a + -b; }
  BELLFIT_INLINE friend Jet operator/(const Jet& a, const Jet& b) {
    const double inverse = 1 / b.value;
    return a * b.through(inverse, -inverse * inverse, 2 * inverse * inverse * inverse);
  }
};

template <int N>
BELLFIT_HD inline Jet<N> log(const Jet<N>& x) {
  return x.through(std::log(x.value), 1 / x.value, -1 / square(x.value));
}
template <int N>
BELLFIT_HD inline Jet<N> log1p(const Jet<N>& x) {
  return x.through(std::log1p(x.value), 1 / (1 + x.value), -1 / square(1 + x.value));
}
/// log(exp(a) + exp(b))
template <int N>
BELLFIT_HD inline Jet<N> log_add(Jet<N> a, Jet<N> b) {
  if (a.value < b.value) swap(a, b);
  const Jet<N> difference = b - a;
  const double ratio = std::exp(difference.value);
  return a + difference.through(std::log1p(ratio), ratio / (1 + ratio), ratio / square(1 + ratio));
}

}  // namespace bellfit::math
