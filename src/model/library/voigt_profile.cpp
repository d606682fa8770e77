// The profile is the real part of W(t) = w(t / (sigma sqrt 2)) / (sigma sqrt(2 pi)), for t = offset + i
// half_width and the Faddeeva function w. With s = sigma^2, W' by s is W'' / 2 by t, so W and its first four
// derivatives by t give all that a Hessian needs. They obey s W(n+1) = -t W(n) - n W(n-1), with i / pi added
// for n = 0.

#include "model/library/voigt_profile.hpp"

#include <numbers>

namespace bellfit::model::library {
namespace {

using expression::Operation;
using expression::Symbol;

struct Complex {
  Symbol re, im;

  Complex operator+(const Complex& other) const { return {re + other.re, im + other.im}; }
  Complex operator*(const Complex& other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  Complex times(const auto& factor) const { return {re * factor, im * factor}; }
  Complex into(double numerator) const {
    const Symbol factor = numerator / (re * re + im * im);
    return {re * factor, -(im * factor)};
  }
};

constexpr int kDerivatives = 4;
using Series = std::vector<Complex>;

/// w(z) is i / pi times the integral of exp(-u^2) / (z - u). This is the trapezoidal rule for it, on nodes
/// that leave x halfway between two of them, with the residue of the pole. The real part's terms are all
/// positive, so it keeps its digits however near the real axis z is.
Complex faddeeva(Symbol x, Symbol y) {
  constexpr double kStep = 0.5;  // The rule's error is exp(-(pi / kStep)^2).
  constexpr int kNodesEachWay = 12;
  const Symbol distance = ((x / kStep).then(Operation::kFloor) + 0.5) * kStep;
  const Symbol middle = x - distance;
  const Symbol ratio = exp(middle * (-2 * kStep));
  Complex sum{x.constant(0), x.constant(0)};
  for (int node = kNodesEachWay; node >= -kNodesEachWay; --node) {
    const Symbol apart = distance - node * kStep;
    const Symbol term = std::exp(-math::square(node * kStep)) / (apart * apart + y * y);
    sum = sum.times(ratio) + Complex{term, term * apart};
  }
  const Symbol common = exp(middle * (2 * kStep * kNodesEachWay - middle)) * (kStep / math::kPi);
  const Symbol residue = 2 * exp(y * y - x * x) / (1 + exp(y * (2 * math::kPi / kStep)));
  const Symbol phase = -2 * x * y;
  return Complex{sum.re * y, sum.im}.times(common) +
         Complex{phase.then(Operation::kCos), phase.then(Operation::kSin)}.times(residue);
}

/// Upwards, the recurrence loses a factor of |z|^2 in each step.
Series near_the_core(const Complex& t, Symbol sigma) {
  const Symbol to_z = 1 / (sigma * std::numbers::sqrt2);
  const Symbol per_variance = -1 / (sigma * sigma);
  Series series{faddeeva(t.re * to_z, t.im * to_z).times(to_z * std::numbers::inv_sqrtpi)};
  for (int n = 0; n < kDerivatives; ++n) {
    const Complex before =
        n > 0 ? series[n - 1].times(n) : Complex{t.re.constant(0), t.re.constant(-1 / math::kPi)};
    series.push_back((t * series[n] + before).times(per_variance));
  }
  return series;
}

/// Downwards, it is a continued fraction for the ratios W(n) / W(n-1). That leaves out the Gaussian core.
Series in_the_wings(const Complex& t, Symbol sigma) {
  constexpr int kDepth = 13;
  Series ratios{t.into(-kDepth)};
  for (int n = kDepth - 1; n > 0; --n) ratios.push_back((t + ratios.back().times(sigma * sigma)).into(-n));
  const Complex inverse = (t + ratios.back().times(sigma * sigma)).into(1 / math::kPi);
  Series series{{-inverse.im, inverse.re}};
  for (int n = 0; n < kDerivatives; ++n) series.push_back(series[n] * ratios[kDepth - 1 - n]);
  return series;
}

}  // namespace

Symbol voigt_profile(Symbol offset, Symbol half_width, Symbol sigma) {
  constexpr double kCoreRadius = 10;  // in sigmas, which is 7 in z
  const Complex t{offset, half_width};
  const Symbol variance = sigma * sigma;
  const Symbol is_near = offset * offset + half_width * half_width < variance * math::square(kCoreRadius);
  const Series near = near_the_core(t, sigma);
  const Series far = in_the_wings(t, sigma);
  const auto re = [&](int n) { return frozen(choose(is_near, near[n].re, far[n].re)); };
  const auto im = [&](int n) { return frozen(choose(is_near, near[n].im, far[n].im)); };

  const Symbol dx = change(offset);
  const Symbol dy = change(half_width);
  const Symbol ds = change(variance / 2);
  const Symbol taylor = re(0) +
                        scaled(dx, re(1) + scaled(dx, re(2) / 2) - scaled(dy, im(2)) + scaled(ds, re(3))) -
                        scaled(dy, im(1) + scaled(dy, re(2) / 2) + scaled(ds, im(3))) +
                        scaled(ds, re(2) + scaled(ds, re(4) / 2));
  const Symbol core = exp(offset * offset * (-0.5 / variance) - (log(sigma) + math::kLogSqrtTwoPi));
  return taylor + choose(is_near || sigma <= half_width, 0, core);
}

}  // namespace bellfit::model::library
