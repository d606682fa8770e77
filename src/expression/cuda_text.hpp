#pragma once

#include <optional>
#include <span>
#include <string>

#include "expression/instruction.hpp"

namespace bellfit::expression {

/// The instructions, none of which is an input, as statements of CUDA C++ on an array `r`. They need no
/// header, only these helpers. Nothing if an operation has no short form there.
///
/// The care that `apply` takes of NaN would triple the work. So where they would differ from it, the
/// statements either give NaN, or set `bool failed`; the tape must then run.
std::optional<std::string> cuda_text(std::span<const Instruction> code);

inline constexpr std::string_view kCudaHelpers = R"(
__device__ bool unordered(double a, double b) { return !(a < b) & !(a >= b); }
__device__ double log_normal_integral(double a, double b, bool& failed) {
  const double near = a + b < 0 ? -b : a;
  const double far = a + b < 0 ? -a : b;
  failed |= !(near < 30 && far - near > 0.01);
  return log(0.5 * (erfc(near * 0.70710678118654752440) - erfc(far * 0.70710678118654752440)));
}
)";

}  // namespace bellfit::expression
