#include "device/loaded_kernel.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include "device/cuda_check.hpp"
#include "device/kernel_compiler.hpp"

namespace bellfit::device {
namespace {

/// The runtime has loaded the driver by now. Linking with it would keep the program from starting without
/// one.
template <class Function>
Function* from_driver(const char* name) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_LAZY);
  void* const function = ::dlsym(driver, name);
  if (function == nullptr)
    throw DeviceError(std::string("the GPU's driver lacks ") + name + ". --device cpu runs without it");
  return reinterpret_cast<Function*>(function);
}

/// The driver's codes are the runtime's.
void check_driver(CUresult status, const char* doing) { check(static_cast<cudaError_t>(status), doing); }

int current_capability() {
  int index = 0;
  int major = 0;
  int minor = 0;
  check(cudaGetDevice(&index), "compiling a model");
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index), "compiling a model");
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index), "compiling a model");
  return 10 * major + minor;
}

}  // namespace

std::unique_ptr<LoadedKernel> LoadedKernel::of(const std::string& source, const char* name) {
  const std::optional<std::string> code = compile_kernel(source, current_capability());
  if (!code) return nullptr;
  CUmodule module = nullptr;
  const CUresult status = from_driver<decltype(cuModuleLoadData)>("cuModuleLoadData")(&module, code->data());
  if (status == CUDA_ERROR_INVALID_IMAGE || status == CUDA_ERROR_NO_BINARY_FOR_GPU) return nullptr;
  check_driver(status, "loading a model");
  std::unique_ptr<LoadedKernel> kernel(new LoadedKernel);
  kernel->module_ = module;
  kernel->unload_ = reinterpret_cast<void*>(from_driver<decltype(cuModuleUnload)>("cuModuleUnload"));
  CUfunction function = nullptr;
  check_driver(from_driver<decltype(cuModuleGetFunction)>("cuModuleGetFunction")(&function, module, name),
               "loading a model");
  kernel->function_ = function;
  return kernel;
}

// This fails only after an earlier failure, which has been reported.
LoadedKernel::~LoadedKernel() {
  if (unload_ != nullptr)
    reinterpret_cast<decltype(&cuModuleUnload)>(unload_)(static_cast<CUmodule>(module_));
}

void LoadedKernel::launch(unsigned blocks, unsigned threads, cudaStream_t stream, void* argument) const {
  static const auto launch_kernel = from_driver<decltype(cuLaunchKernel)>("cuLaunchKernel");
  check_driver(launch_kernel(static_cast<CUfunction>(function_), blocks, 1, 1, threads, 1, 1, 0, stream,
                             &argument, nullptr),
               "starting a pass over the events");
}

}  // namespace bellfit::device
