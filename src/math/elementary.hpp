#pragma once

// exp2 and log for the loops over events. They have no branches, so the CPU vectorises them, and they leave
// out the special cases that the callers have already excluded.

#include <cstdint>
#include <type_traits>

#include "math/portable.hpp"

namespace bellfit::math {

template <class Real>
struct Format {
  static constexpr bool kDouble = std::is_same_v<Real, double>;
  using Bits = std::conditional_t<kDouble, std::uint64_t, std::uint32_t>;
  static constexpr int kMantissaBits = kDouble ? 52 : 23;
  static constexpr int kBias = kDouble ? 1023 : 127;
  static constexpr Bits kMantissaMask = (Bits{1} << kMantissaBits) - 1;
  static constexpr Bits kOne = Bits{kBias} << kMantissaBits;
  /// Adding this rounds to an integer, and leaves that integer in the lowest bits.
  static constexpr Real kRounder = Real(Bits{3} << (kMantissaBits - 1));
};

/// Horner's rule, with the highest coefficient first.
template <class Real, class... Rest>
BELLFIT_INLINE Real polynomial(Real x, double highest, Rest... rest) {
  auto sum = Real(highest);
  ((sum = sum * x + Real(rest)), ...);
  return sum;
}

template <class Real>
BELLFIT_INLINE Real times_two_to(Real value, Real rounded_with_rounder) {
  using Bits = typename Format<Real>::Bits;
  return bit_cast<Real>(bit_cast<Bits>(value) +
                        (bit_cast<Bits>(rounded_with_rounder) << Format<Real>::kMantissaBits));
}

#ifdef __CUDA_ARCH__
/// 2^(sixteenths / 16), from a table that is one line of the cache.
__device__ __forceinline__ double two_to_sixteenths(int sixteenths) {
  // Each entry's high word lacks its index times 2^16, so that one addition puts that and the exponent in.
  alignas(128) static constexpr double kTable[16] = {
      0x1.0000000000000p+0, 0x1.fb5586cf9890fp-1, 0x1.f72b83c7d517bp-1, 0x1.f387a6e756238p-1,
      0x1.f06fe0a31b715p-1, 0x1.edea64c123422p-1, 0x1.ebfdad5362a27p-1, 0x1.eab07dd485429p-1,
      0x1.ea09e667f3bcdp-1, 0x1.ea11473eb0187p-1, 0x1.eace5422aa0dbp-1, 0x1.ec49182a3f090p-1,
      0x1.ee89f995ad3adp-1, 0x1.f199bdd85529cp-1, 0x1.f5818dcfba487p-1, 0x1.fa4afa2a490dap-1};
  const double entry = __ldg(kTable + (sixteenths & 15));
  return __hiloint2double(__double2hiint(entry) + sixteenths * 65536, __double2loint(entry));
}
#endif

/// 2^x to 4e-14, for x up to 1000. Below -1000 it stays at about 2^-1000. The polynomials are near-minimax
/// fits.
BELLFIT_INLINE double fast_exp2(double x) {
#ifdef __CUDA_ARCH__
  // Negative doubles order as their high words do, and the integer unit has time to spare.
  x = __hiloint2double(min<unsigned>(__double2hiint(x), 0xC08F4000U), __double2loint(x));
  constexpr double kRounder = Format<double>::kRounder / 16;
  const double rounded = x + kRounder;
  return two_to_sixteenths(__double2loint(rounded)) *
         polynomial(x - (rounded - kRounder), 0.0013333845328468376, 0.00961833854927124, 0.05550410864923419,
                    0.2402265068958167, 0.6931471805599474, 1.0);
#else
  x = max(x, -1000.0);
  const double rounded = x + Format<double>::kRounder;
  const double rest = x - (rounded - Format<double>::kRounder);
  // Estrin's scheme. Horner's is one chain of 18 operations, and the CPU would mostly wait.
  const auto line = [rest](double slope, double constant) { return slope * rest + constant; };
  const double square = rest * rest;
  const double fourth = square * square;
  const double low = line(0.055504108664760424, 0.2402265069581299) * square + line(0.6931471805599453, 1.0);
  const double middle = line(1.525268684626772e-05, 0.00015403455852453838) * square +
                        line(0.0013333558179043112, 0.009618129159402558);
  const double high = line(1.0203121063391729e-07, 1.3255224878668817e-06);
  return times_two_to((high * fourth + middle) * fourth + low, rounded);
#endif
}

/// 2^x to 2e-7, for x up to 120. Below -125 it is 2^-125 or less.
BELLFIT_INLINE float fast_exp2(float x) {
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  x = max(x, -125.0F);
  const float rounded = x + Format<float>::kRounder;
  const float rest = x - (rounded - Format<float>::kRounder);
  return times_two_to(polynomial(rest, 0.0001545316294512069, 0.0013390863364671234, 0.009618082557277852,
                                 0.05550357114219078, 0.24022650760568126, 0.6931471880262288, 1.0),
                      rounded);
#endif
}

/// 1 / x to an ulp or two, for a normal x whose reciprocal is normal too.
template <class Real>
BELLFIT_INLINE Real fast_reciprocal(Real x) {
#ifdef __CUDA_ARCH__
  if constexpr (Format<Real>::kDouble) {
    double rough;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(x));
    const double miss = 1 - x * rough;
    return rough + rough * (miss + miss * miss);
  } else {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }
#else
  return 1 / x;
#endif
}

/// A positive, normal number as mantissa * 2^exponent, with a mantissa between sqrt(1/2) and sqrt(2).
template <class Real>
struct Split {
  Real mantissa;
  Real exponent;
};

template <class Real>
BELLFIT_INLINE Split<Real> split(Real x) {
  using F = Format<Real>;
  using Bits = typename F::Bits;
  const Bits root_half = bit_cast<Bits>(Real(0.70710678118654752));
  const Bits shifted = bit_cast<Bits>(x) + (F::kOne - root_half);
  return {
      bit_cast<Real>((shifted & F::kMantissaMask) + root_half),
      bit_cast<Real>(bit_cast<Bits>(F::kRounder) + (shifted >> F::kMantissaBits)) - (F::kRounder + F::kBias)};
}

/// The natural logarithm of a positive, normal number.
template <class Real>
BELLFIT_INLINE Real fast_log(Real x) {
  // log m = 2 atanh(s) with s = (m - 1) / (m + 1).
  const auto [m, exponent] = split(x);
  const Real s = (m - 1) * fast_reciprocal(m + 1);
  const Real series =
      Format<Real>::kDouble
          ? polynomial(s * s, 0.08312293589195266, 0.09070005136289223, 0.11111433241391053,
                       0.14285712049833713, 0.20000000005664184, 0.3333333333333101, 1.0)
          : polynomial(s * s, 0.14791079473384275, 0.19994365915582074, 0.3333334257938534, 1.0);
  return exponent * Real(kLn2) + (s + s) * series;
}

template <class Real>
BELLFIT_INLINE Real inverse_sqrt(Real x) {
#ifdef __CUDA_ARCH__
  return rsqrt(x);
#else
  return 1 / std::sqrt(x);
#endif
}

/// a * b + c with two roundings, as the CPU does it, for results that must be the same bits on the GPU.
BELLFIT_INLINE double multiply_then_add(double a, double b, double c) {
#ifdef __CUDA_ARCH__
  return __dadd_rn(__dmul_rn(a, b), c);
#else
  return a * b + c;
#endif
}

}  // namespace bellfit::math
