#pragma once

// A Gaussian's mass inside the window, and its derivatives.

#include "math/bivariate_normal.hpp"
#include "model/segments.hpp"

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

  /// By column. The segments are needed only if the window has gaps.
  struct Region {
    const Interval* bounds;
    const Segments* segments = nullptr;
  };

  /// `sigma(c)` is a column's width. `rho(a, b)` is asked only where exactly two columns are bounded.
  template <class Means, class Sigma, class Rho>
  BELLFIT_HD Truncation(const Window& window, Region region, const Means& means, const Sigma& sigma,
                        const Rho& rho)
      : count_(window.count),
        has_gaps_(window.has_gaps),
        rho_(count_ == 2 ? rho(window.column[1], window.column[0]) : 0) {
    for (int i = 0; i < count_; ++i) {
      const int c = window.column[i];
      sigmas_[i] = sigma(c);
      spans_[i] = math::Span::of(region.bounds[c].lo, region.bounds[c].hi, means[c], sigmas_[i]);
      if (has_gaps()) gapped_[i] = {region.segments + c, means[c]};
    }
  }

  BELLFIT_HD bool holds_all() const {
    for (int i = 0; i < count_; ++i) {
      bool holds = !has_gaps() && spans_[i].holds_all();
      if (has_gaps()) each_span(i, [&](math::Span span) { holds |= span.holds_all(); });
      if (!holds) return false;
    }
    return true;
  }

  BELLFIT_HD double log_mass() const {
    if (has_gaps()) return log_mass_with_gaps();
    if (count_ == 2) return math::Rectangle(spans_[0], spans_[1], rho_).log_mass();
    double sum = 0;
    for (int i = 0; i < count_; ++i) sum += math::log_normal_mass(spans_[i]);
    return sum;
  }

  /// The mass's derivatives by the means, over the mass, in the form that `mass_derivative` reads.
  BELLFIT_OUTLINED void derivatives(double log_mass, double* table) const {
    if (has_gaps()) derivatives_with_gaps(log_mass, table);
    if (count_ == 2) {
      if (!has_gaps()) math::Rectangle(spans_[0], spans_[1], rho_).mass_derivatives(log_mass, table);
      for (int i = 0; i < math::kOrders; ++i) {
        rescale(table + i * math::kOrders, 1, sigmas_[1]);
        rescale(table + i, math::kOrders, sigmas_[0]);
      }
      return;
    }
    for (int i = 0; i < count_; ++i, table += math::kOrders) {
      if (!has_gaps())
        math::normal_mass_derivatives(spans_[i], count_ == 1 ? log_mass : math::log_normal_mass(spans_[i]),
                                      table);
      rescale(table, 1, sigmas_[i]);
    }
  }

 private:
  BELLFIT_INLINE bool has_gaps() const { return kMayHaveGapsOrFormulas && has_gaps_; }

  struct GappedColumn {
    const Segments* segments;
    double mean;
  };

  template <class Function>
  BELLFIT_HD void each_span(int i, const Function& function) const {
    each_segment(*gapped_[i].segments, {}, [&](Interval part) {
      function(math::Span::of(part.lo, part.hi, gapped_[i].mean, sigmas_[i]));
    });
  }
  template <class Function>
  BELLFIT_HD void each_rectangle(const Function& function) const {
    each_span(
        0, [&](math::Span x) { each_span(1, [&](math::Span y) { function(math::Rectangle(x, y, rho_)); }); });
  }

  BELLFIT_HD double log_mass_of_column(int i) const {
    double sum = -math::kInfinity;
    each_span(i, [&](math::Span span) { sum = log_sum(sum, math::log_normal_mass(span)); });
    return sum;
  }

  BELLFIT_OUTLINED double log_mass_with_gaps() const {
    double sum = count_ == 2 ? -math::kInfinity : 0;
    if (count_ == 2)
      each_rectangle([&](const math::Rectangle& part) { sum = log_sum(sum, part.log_mass()); });
    for (int i = 0; i < count_ && count_ != 2; ++i) sum += log_mass_of_column(i);
    return sum;
  }

  /// A sum's derivative over the sum is that of each part over the part, weighted by the part's share.
  BELLFIT_OUTLINED void derivatives_with_gaps(double log_mass, double* table) const {
    double own[math::kOrders * math::kOrders];
    const auto add = [&](double log_share, int size, double* sums) {
      const double share = std::exp(log_share);
      for (int n = 0; n < size && share > 0; ++n) sums[n] += share * own[n];
    };
    for (int n = 0; n < math::kOrders * (count_ == 2 ? math::kOrders : count_); ++n) table[n] = 0;
    if (count_ == 2) {
      return each_rectangle([&](const math::Rectangle& part) {
        const double log_part = part.log_mass();
        part.mass_derivatives(log_part, own);
        add(log_part - log_mass, math::kOrders * math::kOrders, table);
      });
    }
    for (int i = 0; i < count_; ++i) {
      const double log_column = log_mass_of_column(i);
      each_span(i, [&](math::Span span) {
        const double log_part = math::log_normal_mass(span);
        math::normal_mass_derivatives(span, log_part, own);
        add(log_part - log_column, math::kOrders, table + i * math::kOrders);
      });
    }
  }

  BELLFIT_HD static void rescale(double* derivatives, int step, double sigma) {
    const double inverse = 1 / sigma;
    double unit = 1;
    for (int n = 0; n < math::kOrders; ++n, unit *= inverse) derivatives[n * step] *= unit;
  }

  int count_;
  bool has_gaps_;
  double rho_;
  math::Span spans_[kMaxColumns];
  double sigmas_[kMaxColumns];
  GappedColumn gapped_[kMaxColumns];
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
