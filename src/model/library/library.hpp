#pragma once

// The library's shapes, each in a file of its name, and what several of them share.

#include "model/catalogue.hpp"

namespace bellfit::model::library {

ShapeInfo gauss();
ShapeInfo flat();
ShapeInfo exponential();
ShapeInfo crystal_ball();
ShapeInfo double_crystal_ball();
ShapeInfo breit_wigner();
ShapeInfo voigt();
ShapeInfo student();
ShapeInfo johnson();
ShapeInfo decay();
ShapeInfo exgauss();
ShapeInfo lognormal();
ShapeInfo power();
ShapeInfo argus();
ShapeInfo cms_shape();
ShapeInfo chebyshev();
ShapeInfo bernstein();
ShapeInfo exp_polynomial();

using Parameters = decltype(ShapeInfo::parameters);
/// For a shape in one column, whose name takes the place of a * in theirs.
Parameters named(const std::vector<ParameterInfo>& parameters);
/// One for each step of the order: c1, c2 and so on.
Parameters numbered(const ParameterInfo& parameter);
/// A first coefficient, and zeros for the others.
Symbols with_zeros(Symbol first, int count);
/// The s for which exp(s u) has about that mean, with u from -1 to 1 across the window.
Symbol slope_across(const RoughColumn& rough);
/// For a shape whose first two parameters are a location and a width.
Landmarks around_peak(const Site& site);

inline constexpr double kMinusInfinity = -math::kInfinity;
/// Takes the place of an infinite exponent, and gives the same density to every digit.
inline constexpr double kHuge = 1e30;

inline constexpr int kMostOrder = 20;

/// log(exp(a) + exp(b)), where either may be minus infinity.
Symbol log_add(Symbol a, Symbol b);
/// Also where erfc itself underflows.
Symbol log_erfc(Symbol a);
/// Of a normal convolved with an exponential, normalised, for any tau.
Symbol log_exgauss(Symbol offset, Symbol sigma, Symbol tau);

/// One side of a Crystal Ball, as a function of the distance t from its mean, in widths.
struct PowerTail {
  /// An infinite alpha leaves no tail, and n may then be missing.
  PowerTail(Symbol alpha, Symbol power);

  Symbol log_density(Symbol t) const;
  /// Of the tail alone, which is minus infinity if the range holds none of it.
  Symbol log_mass(Symbol from, Symbol to) const;

  Symbol a, n;
};
/// Of exp(-z^2 / 2), which is minus infinity for an empty range.
Symbol log_core_mass(Symbol from, Symbol to);

}  // namespace bellfit::model::library
