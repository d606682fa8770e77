#pragma once

#include <string_view>

namespace bellfit::device {

/// What a build holds for a GPU.
enum class Kernels {
  kReady,
  kCompiledByDriver,  ///< PTX only, which the driver compiles on first use and then keeps in its cache
  kNone,
};

/// `built` is CMake's list of architectures, joined by commas, as in "80-real,90". `capability` is the GPU's,
/// as in 86.
Kernels kernels_for(int capability, std::string_view built);

}  // namespace bellfit::device
