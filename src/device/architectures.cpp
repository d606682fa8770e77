#include "device/architectures.hpp"

#include <charconv>

#include "text/option_text.hpp"

namespace bellfit::device {

/// Machine code runs on the later GPUs of its own major version, and PTX on all later ones.
Kernels kernels_for(int capability, std::string_view built) {
  Kernels best = Kernels::kNone;
  for (const std::string_view entry : text::split(built, ',')) {
    int own = 0;
    // Words such as "native" and "all" leave the choice to nvcc.
    if (std::from_chars(entry.data(), entry.data() + entry.size(), own).ec != std::errc())
      return Kernels::kReady;
    if (own > capability) continue;
    if (own / 10 == capability / 10 && !entry.ends_with("-virtual")) return Kernels::kReady;
    if (!entry.ends_with("-real")) best = Kernels::kCompiledByDriver;
  }
  return best;
}

}  // namespace bellfit::device
