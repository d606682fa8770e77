#pragma once

// A Gaussian's mass inside the window, and its derivatives.

#include "math/bivariate_normal.hpp"
#include "model/layout.hpp"

namespace bellfit::model {

/// The places of a Gaussian's parameters, and of its locals. The locals are the means, half of each variance,
/// and each covariance. In them, differentiating the density by entry (a, b) is differentiating it by the
/// means of a and of b, so every derivative is one by means alone.
struct GaussIndex {
  int columns;

  BELLFIT_INLINE constexpr int count() const { return columns + math::triangle(columns); }
  BELLFIT_INLINE constexpr int entry(int a, int b) const {
    return a == b ? columns + a : 2 * columns + math::pair_index(a, b, columns);
  }

  /// Calls `function(local, orders)`, where `orders` has 4 bits for each column: how often that local
  /// differentiates by the column's mean. The orders of two locals add.
  template <class Function>
  BELLFIT_INLINE void each_local(const Function& function) const {
    for (int a = 0; a < columns; ++a) {
      function(a, 1U << 4 * a);
      for (int b = 0; b <= a; ++b) function(entry(a, b), (1U << 4 * a) + (1U << 4 * b));
    }
  }
};

/// A Gaussian as the window sees it: only its bounded columns, in standard deviations.
class Truncation {
 public:
  /// How many numbers `derivatives` writes.
  BELLFIT_HD static constexpr int derivative_count(const Window& window) {
    return math::kOrders * (window.count == 2 ? math::kOrders : window.count);
  }
  static constexpr int kMostDerivatives = math::kOrders * kMaxColumns;

  /// `sigma(c)` is a column's width. `rho(a, b)` is asked only where exactly two columns are bounded.
  template <class Means, class Sigma, class Rho>
  BELLFIT_HD Truncation(const Window& window, const Interval* bounds, const Means& means, const Sigma& sigma,
                        const Rho& rho)
      : count_(window.count), rho_(count_ == 2 ? rho(window.column[1], window.column[0]) : 0) {
    for (int i = 0; i < count_; ++i) {
      const int c = window.column[i];
      sigmas_[i] = sigma(c);
      spans_[i] = math::Span::of(bounds[c].lo, bounds[c].hi, means[c], sigmas_[i]);
    }
  }

  BELLFIT_HD bool holds_all() const {
    for (int i = 0; i < count_; ++i) {
      if (!spans_[i].holds_all()) return false;
    }
    return true;
  }

  BELLFIT_HD double log_mass() const {
    if (count_ == 2) return math::Rectangle(spans_[0], spans_[1], rho_).log_mass();
    double sum = 0;
    for (int i = 0; i < count_; ++i) sum += math::log_normal_mass(spans_[i]);
    return sum;
  }

  /// The mass's derivatives by the means, over the mass, in the form that `mass_derivative` reads.
  BELLFIT_OUTLINED void derivatives(double log_mass, double* table) const {
    if (count_ == 2) {
      math::Rectangle(spans_[0], spans_[1], rho_).mass_derivatives(log_mass, table);
      for (int i = 0; i < math::kOrders; ++i) {
        rescale(table + i * math::kOrders, 1, sigmas_[1]);
        rescale(table + i, math::kOrders, sigmas_[0]);
      }
      return;
    }
    for (int i = 0; i < count_; ++i, table += math::kOrders) {
      math::normal_mass_derivatives(spans_[i], count_ == 1 ? log_mass : math::log_normal_mass(spans_[i]),
                                    table);
      rescale(table, 1, sigmas_[i]);
    }
  }

 private:
  BELLFIT_HD static void rescale(double* derivatives, int step, double sigma) {
    const double inverse = 1 / sigma;
    double unit = 1;
    for (int n = 0; n < math::kOrders; ++n, unit *= inverse) derivatives[n * step] *= unit;
  }

  int count_;
  double rho_;
  math::Span spans_[kMaxColumns];
  double sigmas_[kMaxColumns];
};

/// One derivative of the mass, over the mass. `orders` are as in GaussIndex::each_local.
template <class Table>
BELLFIT_HD inline double mass_derivative(const Window& window, const Table& table, unsigned orders) {
  const auto take = [&](int i) {
    const unsigned order = orders >> 4 * window.column[i] & 15U;
    orders -= order << 4 * window.column[i];
    return static_cast<int>(order);
  };
  double product = 1;
  if (window.count == 2) {
    const int first = take(0);
    product = table[first * math::kOrders + take(1)];
  } else {
    for (int i = 0; i < window.count; ++i) product *= table[i * math::kOrders + take(i)];
  }
  return orders == 0 ? product : 0;  // The mean of an unbounded column does not move the mass.
}

/// Calls `function(i, j, value)` with the Hessian of the log mass by the locals, for i >= j.
template <class Table, class Function>
BELLFIT_HD inline void each_log_mass_curvature(const Structure& structure, const Table& table,
                                               const Function& function) {
  const GaussIndex index{structure.columns};
  index.each_local([&](int i, unsigned first) {
    const double slope = mass_derivative(structure.window, table, first);
    index.each_local([&](int j, unsigned second) {
      if (j > i) return;
      function(i, j,
               mass_derivative(structure.window, table, first + second) -
                   slope * mass_derivative(structure.window, table, second));
    });
  });
}

}  // namespace bellfit::model
