#pragma once

// What each operation of an expression computes, on the host and on the device.
//
// NaN is a missing value. It spreads through every operation whose result depends on it, comparisons
// included, so `a || b` is true if either is, whatever the other holds.

#include <cstdint>

#include "math/bivariate_normal.hpp"
#include "math/decay.hpp"

namespace bellfit::expression {

/// Ordered by the number of operands.
enum class Operation : std::uint8_t {
  kConstant,
  kInput,

  kNegate,
  kNot,
  kIsMissing,
  kFinite,  ///< the operand, or NaN if it is infinite
  // These two let a formula state its own derivatives, as a Taylor series about the present point.
  kFrozen,  ///< the operand's value, with no derivative
  kChange,  ///< 0, with the operand's derivative
  kAbs,
  kSign,
  kFloor,
  kSqrt,
  kExp,
  kLog,
  kLog1p,
  kLog10,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kErf,
  kErfc,
  // The logarithm of the integral of exp(a u) for u from 0 to 1, and its first two derivatives.
  kLogExpIntegral,
  kExpMean,
  kExpVariance,

  kAdd,
  kSubtract,
  kMultiply,
  kScale,  ///< a product that is 0 if a factor is, even if the other is infinite or NaN
  kDivide,
  kPower,
  kAtan2,
  kHypot,
  kMin,
  kMax,
  kLess,
  kLessOrEqual,
  kEqual,
  kAnd,
  kOr,
  kLogNormalIntegral,  ///< of the standard normal density from a to b

  kSelect,
  kScaleAdd,                 ///< kScale of a and b, plus c; only in a tape that is not differentiated
  kBivariateNormalIntegral,  ///< below a and b, with the correlation c
};
inline constexpr int kOperationCount = static_cast<int>(Operation::kBivariateNormalIntegral) + 1;

BELLFIT_INLINE constexpr int operand_count(Operation operation) {
  return operation < Operation::kNegate   ? 0
         : operation < Operation::kAdd    ? 1
         : operation < Operation::kSelect ? 2
                                          : 3;
}

BELLFIT_OUTLINED double bivariate_normal_integral(double a, double b, double rho) {
  if (a == -math::kInfinity || b == -math::kInfinity) return 0;
  return std::exp(
      math::Rectangle({-math::kInfinity, a, math::kInfinity}, {-math::kInfinity, b, math::kInfinity}, rho)
          .log_mass());
}

/// The library's care is slow, and is needed only where the squares leave the range of doubles.
BELLFIT_INLINE double quick_hypot(double a, double b) {
  constexpr double kSafe = 1e290;
  const double squares = a * a + b * b;
  return squares > 1 / kSafe && squares < kSafe ? std::sqrt(squares) : std::hypot(a, b);
}

/// With a constant operation, inlining leaves only its own line.
BELLFIT_INLINE double apply(Operation operation, double a, double b, double c) {
  const bool lacks_a = std::isnan(a);
  const bool lacks_either = lacks_a || std::isnan(b);
  // clang-format off
  switch (operation) {
    case Operation::kConstant:
    case Operation::kInput: break;
    case Operation::kNegate: return -a;
    case Operation::kNot: return lacks_a ? a : a == 0;
    case Operation::kIsMissing: return lacks_a;
    case Operation::kFinite: return std::abs(a) < math::kInfinity ? a : math::kNaN;
    case Operation::kFrozen: return a;
    case Operation::kChange: return 0;
    case Operation::kAbs: return std::abs(a);
    case Operation::kSign: return lacks_a ? a : a < 0 ? -1 : 1;
    case Operation::kFloor: return std::floor(a);
    case Operation::kSqrt: return std::sqrt(a);
    case Operation::kExp: return std::exp(a);
    case Operation::kLog: return std::log(a);
    case Operation::kLog1p: return std::log1p(a);
    case Operation::kLog10: return std::log10(a);
    case Operation::kSin: return std::sin(a);
    case Operation::kCos: return std::cos(a);
    case Operation::kTan: return std::tan(a);
    case Operation::kAsin: return std::asin(a);
    case Operation::kAcos: return std::acos(a);
    case Operation::kAtan: return std::atan(a);
    case Operation::kSinh: return std::sinh(a);
    case Operation::kCosh: return std::cosh(a);
    case Operation::kTanh: return std::tanh(a);
    case Operation::kAsinh: return std::asinh(a);
    case Operation::kErf: return std::erf(a);
    case Operation::kErfc: return std::erfc(a);
    case Operation::kLogExpIntegral: return math::Decay{std::abs(a)}.log_mass() + (a > 0 ? a : 0);
    case Operation::kExpMean: return a > 0 ? 1 - math::Decay{a}.mean() : math::Decay{-a}.mean();
    case Operation::kExpVariance: return math::Decay{std::abs(a)}.variance();
    case Operation::kAdd: return a + b;
    case Operation::kSubtract: return a - b;
    case Operation::kMultiply: return a * b;
    case Operation::kScale: return a == 0 || b == 0 ? 0 : a * b;
    case Operation::kDivide: return a / b;
    case Operation::kPower: return lacks_either ? math::kNaN : std::pow(a, b);
    case Operation::kAtan2: return std::atan2(a, b);
    case Operation::kHypot: return lacks_either ? math::kNaN : quick_hypot(a, b);
    case Operation::kMin: return lacks_either ? math::kNaN : math::min(a, b);
    case Operation::kMax: return lacks_either ? math::kNaN : math::max(a, b);
    case Operation::kLess: return lacks_either ? math::kNaN : a < b;
    case Operation::kLessOrEqual: return lacks_either ? math::kNaN : a <= b;
    case Operation::kEqual: return lacks_either ? math::kNaN : a == b;
    case Operation::kAnd: return a == 0 || b == 0 ? 0 : lacks_either ? math::kNaN : 1;
    case Operation::kOr: return std::abs(a) > 0 || std::abs(b) > 0 ? 1 : lacks_either ? math::kNaN : 0;
    case Operation::kLogNormalIntegral: return lacks_either ? math::kNaN : math::log_normal_mass({a, b, b - a});
    case Operation::kScaleAdd: return (a == 0 || b == 0 ? 0 : a * b) + c;
    case Operation::kSelect: return lacks_a ? a : a != 0 ? b : c;
    case Operation::kBivariateNormalIntegral:
      return lacks_either || !(std::abs(c) < 1) ? math::kNaN : bivariate_normal_integral(a, b, c);
  }
  // clang-format on
  return math::kNaN;
}

/// For an operation that is known only at run time.
BELLFIT_OUTLINED double apply_any(Operation operation, double a, double b, double c) {
  return apply(operation, a, b, c);
}

}  // namespace bellfit::expression
