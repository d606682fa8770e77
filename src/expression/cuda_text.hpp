#pragma once

#include <optional>
#include <span>
#include <string>

#include "expression/instruction.hpp"

namespace bellfit::expression {

/// Which exp, log and division the statements use. The quick ones are as accurate as the CPU's tape, and give
/// NaN for most results that are infinite.
enum class Functions { kLibrary, kQuick };

/// The instructions, none of which is an input, as statements of CUDA C++ on an array `r`. They need no
/// header, only `cuda_helpers`. Nothing if an operation has no short form there.
///
/// The care that `apply` takes of NaN would triple the work. So where they would differ from it, the
/// statements either give NaN, or set `bool failed`; the tape must then run.
std::optional<std::string> cuda_text(std::span<const Instruction> code, Functions functions);
std::string cuda_helpers();

}  // namespace bellfit::expression
