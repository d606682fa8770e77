#pragma once

// The mass of two correlated standard normals in a rectangle, as a logarithm, and its derivatives.

#include "math/normal.hpp"

namespace bellfit::math {

/// The 12-point Gauss-Legendre rule.
template <class Function>
BELLFIT_INLINE double integrate_panel(double start, double length, const Function& function) {
  constexpr double kNodes[] = {0.1252334085114689, 0.3678314989981802, 0.5873179542866175,
                               0.7699026741943047, 0.9041172563704749, 0.9815606342467192};
  constexpr double kWeights[] = {0.24914704581340277, 0.2334925365383548,  0.20316742672306592,
                                 0.16007832854334622, 0.10693932599531843, 0.04717533638651183};
  double sum = 0;
  for (int i = 0; i < 12; ++i) {
    const double node = i < 6 ? kNodes[i] : -kNodes[i - 6];
    sum += kWeights[i % 6] * function(start + length * (1 + node) / 2);
  }
  return sum * length / 2;
}

class Rectangle {
 public:
  BELLFIT_HD Rectangle(Span x, Span y, double rho)
      : x_(x), y_(y), rho_(rho), spread_(std::sqrt((1 - rho) * (1 + rho))) {}

  BELLFIT_HD Span x() const { return x_; }
  /// The y interval for the normal that y follows once x is known.
  BELLFIT_HD Span y_given(double x) const {
    return {(y_.lo - rho_ * x) / spread_, (y_.hi - rho_ * x) / spread_, y_.width / spread_};
  }
  /// The derivative by x of the logarithm of that interval's mass.
  BELLFIT_HD double slope_of_y_mass(double x) const {
    double derivatives[kOrders];
    normal_mass_derivatives(y_given(x), log_normal_mass(y_given(x)), derivatives);
    return derivatives[1] * rho_ / spread_;
  }
  /// Where in x the rectangle's highest density is.
  BELLFIT_HD double densest_x() const { return clamp(rho_ * clamp(0.0, y_.lo, y_.hi), x_.lo, x_.hi); }

  BELLFIT_OUTLINED double log_mass() const {
    const double log_x = log_normal_mass(x_);
    const double log_y = log_normal_mass(y_);
    const bool one_holds_all = (log_x == 0 && log_y > -5) || (log_y == 0 && log_x > -5);
    if (rho_ == 0 || one_holds_all) return log_x + log_y;
    if (std::abs(rho_) < 0.925) {
      // Good to 1e-15 of the whole normal, which is not enough for a small mass.
      const double mass = std::exp(log_x + log_y) + mass_from_correlation();
      if (mass > 1e-3) return std::log(mass);
    }
    return log_mass_by_marching();
  }

  /// `derivatives[i * kOrders + j]` is the mass differentiated i times by the mean of x and j times by that
  /// of y, divided by the mass, for i + j below kOrders.
  BELLFIT_OUTLINED void mass_derivatives(double log_mass, double* derivatives) const {
    for (int i = 0; i < kOrders * kOrders; ++i) derivatives[i] = i == 0 ? 1 : 0;
    for (int corner = 0; corner < 4; ++corner) add_corner(corner, log_mass, derivatives);
    add_x_edges(log_mass, derivatives, kOrders, 1);
    Rectangle(y_, x_, rho_).add_x_edges(log_mass, derivatives, 1, kOrders);
  }

 private:
  struct Corner {
    double x, y, sign;
  };
  BELLFIT_HD Corner corner(int index) const {
    return {index % 2 == 0 ? x_.lo : x_.hi, index < 2 ? y_.lo : y_.hi, index % 3 == 0 ? 1.0 : -1.0};
  }

  /// The mass's derivative by rho is the signed sum of the densities at the corners (Plackett). This
  /// integrates it from 0, with rho = sin(angle) (Drezner and Wesolowsky).
  BELLFIT_HD double mass_from_correlation() const {
    const auto corners = [&](double angle) {
      const double sine = std::sin(angle);
      const double factor = -0.5 * kLog2E / (1 - sine * sine);
      double sum = 0;
      for (int index = 0; index < 4; ++index) {
        const auto [x, y, sign] = corner(index);
        if (max(std::abs(x), std::abs(y)) > kNegligibleTail) continue;
        sum += sign * std::exp2((x * x + y * y - 2 * x * y * sine) * factor);
      }
      return sum / (2 * kPi);
    };
    const double angle = std::asin(rho_);
    const double split = std::abs(rho_) < 0.75 ? angle : 0.65 * angle;
    return integrate_panel(0, split, corners) +
           (split == angle ? 0 : integrate_panel(split, angle - split, corners));
  }

  BELLFIT_HD double log_marginal(double x) const {
    return log_normal_density(x) + log_normal_mass(y_given(x));
  }

  /// The marginal density of x is log-concave, so it is integrated outwards from near its mode until it has
  /// died away.
  BELLFIT_HD double log_mass_by_marching() const {
    const double start = densest_x();
    const double reference = log_marginal(start);
    if (!std::isfinite(reference)) return -kInfinity;
    const double below = min(start - x_.lo, x_.width);
    const double above = x_.width < 1 ? x_.width - below : x_.hi - start;
    return reference + std::log(march(start, -1, below, reference) + march(start, 1, above, reference));
  }

  BELLFIT_HD double march(double start, double direction, double room, double reference) const {
    const auto relative = [&](double distance) {
      return std::exp(log_marginal(start + direction * distance) - reference);
    };
    double sum = 0;
    double done = 0;
    for (int panel = 0; panel < 200 && done < room && relative(done) > 1e-17; ++panel) {
      const double length = min(panel_length(start + direction * done, direction), room - done);
      sum += integrate_panel(done, length, relative);
      done += length;
    }
    return sum;
  }

  /// As long as the rule stays exact to rounding: 2.5 times the narrowest feature, or 8 e-foldings.
  BELLFIT_HD double panel_length(double x, double direction) const {
    const Span y = y_given(x);
    const double edge_width = spread_ / std::abs(rho_);
    const double slope = -x + clamp(0.0, y.lo, y.hi) * rho_ / spread_;
    const double to_next_edge = (direction * rho_ > 0 ? y.hi : -y.lo) - kNegligibleTail;
    const double smooth = y.holds_all() ? max(to_next_edge, 2.5) * edge_width : 2.5 * edge_width;
    return min(min(2.5, smooth), 8 / std::abs(slope));
  }

  /// One derivative by each mean leaves the density at the corners, and further ones its Hermite polynomials.
  BELLFIT_HD void add_corner(int index, double log_mass, double* derivatives) const {
    const auto [x, y, sign] = corner(index);
    const double across = (y - rho_ * x) / spread_;
    const double density = std::exp(log_normal_density(x) + log_normal_density(across) - log_mass) / spread_;
    if (!(density > 0)) return;
    const double precision = 1 / square(spread_);
    const double by_x = (x - rho_ * y) * precision;
    const double by_y = (y - rho_ * x) * precision;
    const double weight = sign * density;
    const auto add = [&](int i, int j, double hermite) { derivatives[i * kOrders + j] += weight * hermite; };
    add(1, 1, 1);
    add(2, 1, by_x);
    add(1, 2, by_y);
    add(3, 1, by_x * by_x - precision);
    add(2, 2, by_x * by_y + rho_ * precision);
    add(1, 3, by_y * by_y - precision);
  }

  /// D_x of the mass is the marginal density at the two edges. Moving the means along (1, rho) leaves y given
  /// x alone, so (D_x + rho D_y)^n acts on the density of x only. Expanding it gives D_x^(n + 1) in terms of
  /// the mixed derivatives, which are known by now.
  BELLFIT_HD void add_x_edges(double log_mass, double* derivatives, int x_step, int y_step) const {
    if (std::isfinite(x_.lo)) add_edge(x_.lo, std::exp(log_marginal(x_.lo) - log_mass), derivatives, x_step);
    if (std::isfinite(x_.hi)) add_edge(x_.hi, -std::exp(log_marginal(x_.hi) - log_mass), derivatives, x_step);
    const auto at = [&](int i, int j) -> double& { return derivatives[i * x_step + j * y_step]; };
    at(2, 0) -= rho_ * at(1, 1);
    at(3, 0) -= rho_ * (2 * at(2, 1) + rho_ * at(1, 2));
    at(4, 0) -= rho_ * (3 * at(3, 1) + rho_ * (3 * at(2, 2) + rho_ * at(1, 3)));
  }

  Span x_;
  Span y_;
  double rho_;
  double spread_;  ///< of y given x
};

}  // namespace bellfit::math
