#include "expression/cuda_text.hpp"

#include <fmt/format.h>

#include <bit>

namespace bellfit::expression {
namespace {

/// These test ranges on the high words, since the integer unit has time to spare. The series are Taylor's;
/// math/decay.hpp explains the last two.
constexpr std::string_view kHelpers = R"(
__device__ double infinity() { return __hiloint2double(0x7ff00000, 0); }
__device__ bool unordered(double a, double b) { return !(a < b) & !(a >= b); }
__device__ double with_high_word(int high, double x) { return __hiloint2double(high, __double2loint(x)); }
__device__ double nan_unless(bool holds, double x) { return with_high_word(holds ? __double2hiint(x) : 0x7ff80000, x); }
__device__ double rough_reciprocal(double x) {
  asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
  return x;
}
__device__ double refined(double x, double rough) {
  const double miss = fma(-x, rough, 1.0);
  return fma(rough, fma(miss, miss, miss), rough);
}
__device__ double reciprocal(double x) {
  const double rough = rough_reciprocal(x);
  return refined(x, nan_unless((__double2hiint(rough) & 0x7fffffff) != 0, rough));
}
__device__ double quick_exp(double x) {
  const double rounded = fma(x, 32 / kLn2, 0x1.8p52);
  const int steps = __double2loint(rounded);
  const double rest = fma(rounded - 0x1.8p52, -kLn2 / 32, x);
  const double entry = __ldg(kPowersOfTwo + (steps & 31));
  const double series = 1 + rest * (1 + rest * (0.5 + rest * (1.0 / 6 + rest * (1.0 / 24 + rest * (1.0 / 120)))));
  const double value = series * with_high_word(__double2hiint(entry) + (steps >> 5 << 20), entry);
  const unsigned high = __double2hiint(x);
  return (high & 0x7fffffff) < 0x4085a800 ? value : nan_unless(high - 0x80000000 <= 0x7ff00000, 0.0);
}
__device__ double quick_log(double x) {
  const unsigned high = __double2hiint(x);
  const unsigned shifted = high + (0x3ff00000 - 0x3fe6a09e);
  const double mantissa = with_high_word((shifted & 0xfffff) + 0x3fe6a09e, x);
  const double exponent = __hiloint2double(0x43300000, shifted >> 20) - (0x1p52 + 1023);
  const double s = (mantissa - 1) * refined(mantissa + 1, rough_reciprocal(mantissa + 1));
  double series = 2.0 / 17;
#pragma unroll
  for (int odd = 15; odd > 0; odd -= 2) series = series * (s * s) + 2.0 / odd;
  const double outside = __hiloint2double((high << 1 | __double2loint(x)) == 0 ? 0xfff00000 : 0x7ff80000, 0);
  return high - 0x00100000 < 0x7fe00000 ? exponent * kLn2 + s * series : outside;
}
__device__ double quick_log1p(double x) { return quick_log(1 + x) + (x - ((1 + x) - 1)) * rough_reciprocal(1 + x); }
__device__ double log_exp_integral(double a) {
  return (fabs(a) < 1e-100 ? 0 : log(-expm1(-fabs(a)) / fabs(a))) + (a > 0 ? a : 0);
}
__device__ double exp_mean(double a) {
  const double q = a * a;
  const double series = 0.5 + a * (1.0 / 12 - q * (1.0 / 720 - q * (1.0 / 30240 - q * (1.0 / 1209600))));
  return fabs(a) > 0.1 ? -1 / a - 1 / expm1(-a) : series;
}
__device__ double exp_variance(double a) {
  const double q = a * a, fall = expm1(-fabs(a));
  const double series = 1.0 / 12 - q * (1.0 / 240 - q * (1.0 / 6048 - q * (1.0 / 172800)));
  return fabs(a) > 0.1 ? 1 / q - exp(-fabs(a)) / (fall * fall) : series;
}
__device__ double log_normal_integral(double a, double b, bool& failed) {
  const double near = a + b < 0 ? -b : a;
  const double far = a + b < 0 ? -a : b;
  failed |= !(near < 30 && far - near > 0.01);
  return log(0.5 * (erfc(near * 0.70710678118654752440) - erfc(far * 0.70710678118654752440)));
}
)";

std::string_view quick_pattern_of(Operation operation) {
  using enum Operation;
  // clang-format off
  switch (operation) {
    case kExp: return "quick_exp({0})";
    case kLog: return "quick_log({0})";
    case kLog1p: return "quick_log1p({0})";
    case kDivide: return "{0} * reciprocal({1})";
    default: return {};
  }
  // clang-format on
}

/// With {0} to {2} for the operands and {3} for NaN.
std::string_view pattern_of(Operation operation) {
  using enum Operation;
  // clang-format off
  switch (operation) {
    case kNegate: return "-{0}";
    case kNot: return "(failed |= isnan({0}), {0} == 0)";
    case kIsMissing: return "(failed |= isnan({0}), 0)";
    case kFinite: return "isfinite({0}) ? {0} : {3}";
    case kAbs: return "fabs({0})";
    case kSign: return "(failed |= isnan({0}), {0} < 0 ? -1.0 : 1.0)";
    case kFloor: return "floor({0})";
    case kSqrt: return "sqrt({0})";
    case kExp: return "exp({0})";
    case kLog: return "log({0})";
    case kLog1p: return "log1p({0})";
    case kLog10: return "log10({0})";
    case kSin: return "sin({0})";
    case kCos: return "cos({0})";
    case kTan: return "tan({0})";
    case kAsin: return "asin({0})";
    case kAcos: return "acos({0})";
    case kAtan: return "atan({0})";
    case kSinh: return "sinh({0})";
    case kCosh: return "cosh({0})";
    case kTanh: return "tanh({0})";
    case kAsinh: return "asinh({0})";
    case kErf: return "erf({0})";
    case kErfc: return "erfc({0})";
    case kLogExpIntegral: return "log_exp_integral({0})";
    case kExpMean: return "exp_mean({0})";
    case kExpVariance: return "exp_variance({0})";
    case kAdd: return "{0} + {1}";
    case kSubtract: return "{0} - {1}";
    case kMultiply:
    case kScale: return "{0} * {1}";
    case kScaleAdd: return "{0} * {1} + {2}";
    case kDivide: return "{0} / {1}";
    case kPower: return "(failed |= unordered({0}, {1}), pow({0}, {1}))";
    case kAtan2: return "atan2({0}, {1})";
    case kHypot: return "(failed |= unordered({0}, {1}), hypot({0}, {1}))";
    case kMin: return "(failed |= unordered({0}, {1}), {0} < {1} ? {0} : {1})";
    case kMax: return "(failed |= unordered({0}, {1}), {0} > {1} ? {0} : {1})";
    case kLess: return "(failed |= unordered({0}, {1}), {0} < {1} ? 1.0 : 0.0)";
    case kLessOrEqual: return "(failed |= unordered({0}, {1}), {0} <= {1} ? 1.0 : 0.0)";
    case kEqual: return "(failed |= unordered({0}, {1}), {0} == {1} ? 1.0 : 0.0)";
    case kAnd: return "(failed |= unordered({0}, {1}), ({0} != 0) & ({1} != 0) ? 1.0 : 0.0)";
    case kOr: return "(failed |= unordered({0}, {1}), ({0} != 0) | ({1} != 0) ? 1.0 : 0.0)";
    case kLogNormalIntegral: return "log_normal_integral({0}, {1}, failed)";
    case kSelect: return "(failed |= isnan({0}), {0} != 0 ? {1} : {2})";
    default: return {};
  }
  // clang-format on
}

/// By its bits, which also spell infinities and NaN.
std::string literal(double value) {
  return fmt::format("__longlong_as_double({:#x}ULL)", std::bit_cast<std::uint64_t>(value));
}

}  // namespace

std::string cuda_helpers() {
  constexpr int kSteps = 32;  // of quick_exp, in each power of 2
  std::string powers;
  for (int step = 0; step < kSteps; ++step) powers += fmt::format("{:a}, ", std::exp2(1.0 * step / kSteps));
  return fmt::format("constexpr double kLn2 = {:a};\n__device__ const double kPowersOfTwo[] = {{{}}};{}",
                     math::kLn2, powers, kHelpers);
}

std::optional<std::string> cuda_text(std::span<const Instruction> code, Functions functions) {
  std::string text;
  for (const Instruction& step : code) {
    const std::string_view quick = functions == Functions::kQuick ? quick_pattern_of(step.operation) : "";
    const std::string_view pattern = quick.empty() ? pattern_of(step.operation) : quick;
    if (pattern.empty() && step.operation != Operation::kConstant) return std::nullopt;
    const auto operand = [&](int place) { return fmt::format("r[{}]", step.operands[place]); };
    text += fmt::format("r[{}] = {};\n", step.result,
                        pattern.empty() ? literal(step.constant)
                                        : fmt::format(fmt::runtime(pattern), operand(0), operand(1),
                                                      operand(2), literal(math::kNaN)));
  }
  return text;
}

}  // namespace bellfit::expression
