#include <dlfcn.h>
#include <fmt/format.h>

#include <optional>

#include "device/cuda_check.hpp"
#include "device/gpu_runtime.hpp"

namespace bellfit::device {
namespace {

/// A function of the driver, which the CUDA runtime has loaded by the time that a GPU is counted. It is
/// looked up, not linked, so that the program starts on a machine with no driver.
template <class Function>
Function* driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return reinterpret_cast<Function*>(dlsym(driver, name));
}

/// The context that the thread had before it came to us, perhaps PyTorch's, perhaps none. cudaSetDevice
/// cannot put "none" back: it would start a context on GPU 0.
thread_local std::optional<void*> callers_context;

class CudaRuntime final : public GpuRuntime {
 public:
  CudaRuntime() : status_(cudaGetDeviceCount(&count_)) {
    if (status_ != cudaSuccess) count_ = 0;
  }

  int count() const noexcept override { return count_; }

  std::string absence() const override {
    if (status_ == cudaErrorInsufficientDriver) {
      return fmt::format("there is no NVIDIA driver, or it is too old for CUDA {}", CUDART_VERSION / 1000);
    }
    return cudaGetErrorString(status_);
  }

  GpuFacts describe(int index) const override {
    constexpr const char* kDoing = "describing itself";
    cudaDeviceProp gpu{};
    int kilohertz = 0;
    int singles_per_double = 0;
    check(cudaGetDeviceProperties(&gpu, index), kDoing);
    check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, index), kDoing);
    check(cudaDeviceGetAttribute(&singles_per_double, cudaDevAttrSingleToDoublePrecisionPerfRatio, index),
          kDoing);
    const int capability = 10 * gpu.major + gpu.minor;
    // A multiprocessor's float32 lanes, from the programming guide's table of arithmetic throughput.
    const int lanes = capability <= 80 ? 64 : 128;
    return {gpu.name, capability, static_cast<std::int64_t>(gpu.totalGlobalMem),
            1e3 * kilohertz * gpu.multiProcessorCount * lanes / singles_per_double,
            kernels_for(capability, BELLFIT_CUDA_ARCHITECTURES)};
  }

  std::int64_t free_bytes() const override {
    std::size_t available = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&available, &total), "measuring its memory");
    return static_cast<std::int64_t>(available);
  }

  void enter(int index) override {
    static auto* const get_context = driver_function<int(void**)>("cuCtxGetCurrent");
    void* context = nullptr;
    if (get_context(&context) != 0) throw DeviceError("the NVIDIA driver does not answer; try --device cpu");
    check(cudaSetDevice(index), "starting");
    if (!callers_context) callers_context = context;
  }

  void leave() noexcept override {
    static auto* const set_context = driver_function<int(void*)>("cuCtxSetCurrent");
    // This fails only while the driver shuts down, when there is nothing left to restore.
    if (callers_context) set_context(*callers_context);
    callers_context.reset();
  }

  std::optional<int> owner_of(const void* memory) const override {
    cudaPointerAttributes about{};
    check(cudaPointerGetAttributes(&about, memory), "looking at a pointer");
    const bool is_on_gpu = about.type == cudaMemoryTypeDevice || about.type == cudaMemoryTypeManaged;
    return is_on_gpu ? std::optional(about.device) : std::nullopt;
  }

  void finish() override { check(cudaDeviceSynchronize(), "finishing the caller's work"); }

 private:
  int count_ = 0;
  cudaError_t status_;
};

}  // namespace

GpuRuntime& system_runtime() {
  static CudaRuntime runtime;
  return runtime;
}

}  // namespace bellfit::device
