#pragma once

// CUDA text to machine code, through NVRTC. That library is large and may be absent, so it is loaded when it
// is first asked for: $BELLFIT_NVRTC if that is set, and else the one that goes with the build's CUDA.

#include <optional>
#include <string>

namespace bellfit::device {

/// As in "NVRTC 13.0"; nothing if there is none.
std::optional<std::string> kernel_compiler();

/// For a compute capability such as 90, from the cache if it is there. Nothing without NVRTC, or if that does
/// not know the GPU.
std::optional<std::string> compile_kernel(const std::string& source, int capability);

}  // namespace bellfit::device
