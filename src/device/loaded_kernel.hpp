#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>

namespace bellfit::device {

/// A kernel that was compiled at run time, on the GPU that was current then.
class LoadedKernel {
 public:
  /// Null if it cannot be compiled, or the driver is too old for the compiler. The text defines `name`.
  static std::unique_ptr<LoadedKernel> of(const std::string& source, const char* name);
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;
  ~LoadedKernel();

  /// The kernel takes one argument. Throws DeviceError.
  void launch(unsigned blocks, unsigned threads, cudaStream_t stream, void* argument) const;

 private:
  LoadedKernel() = default;

  void* module_ = nullptr;
  void* function_ = nullptr;
  void* unload_ = nullptr;  ///< the driver's function, found while that may still throw
};

}  // namespace bellfit::device
