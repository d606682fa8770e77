#include "expression/cuda_text.hpp"

#include <fmt/format.h>

#include <bit>

namespace bellfit::expression {
namespace {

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

std::optional<std::string> cuda_text(std::span<const Instruction> code) {
  std::string text;
  for (const Instruction& step : code) {
    const std::string_view pattern = pattern_of(step.operation);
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
