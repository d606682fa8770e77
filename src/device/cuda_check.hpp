#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "bellfit/errors.hpp"

namespace bellfit::device {

/// Turns a failed CUDA call into a DeviceError. `doing` completes "the GPU failed while ...".
inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report this failure again.
  throw DeviceError(std::string("the GPU failed while ") + doing + ": " + cudaGetErrorString(status) +
                    ". --device cpu runs without it");
}

}  // namespace bellfit::device
