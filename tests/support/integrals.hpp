#pragma once

// Slow, plain integrals in long double, whose range reaches 150 standard deviations out.

#include <functional>

namespace bellfit::test {

using Real = long double;

/// Of a smooth function that is not negative, over a finite range.
Real integrate(Real lo, Real hi, const std::function<Real(Real)>& function);

Real normal_density(Real z);
Real normal_mass(Real lo, Real hi);
/// Of two standard normals with correlation rho.
Real bivariate_mass(Real x_lo, Real x_hi, Real y_lo, Real y_hi, Real rho);

}  // namespace bellfit::test
