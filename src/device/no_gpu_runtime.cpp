#include "bellfit/errors.hpp"
#include "device/gpu_runtime.hpp"
#include "device/kernel_compiler.hpp"

namespace bellfit::device {
namespace {

class NoGpuRuntime final : public GpuRuntime {
 public:
  int count() const noexcept override { return 0; }
  std::string absence() const override {
    return "this bellfit was built without CUDA; install the CUDA Toolkit and build it again";
  }
  GpuFacts describe(int /*index*/) const override { throw DeviceError(absence()); }
  std::int64_t free_bytes() const override { return 0; }
  void enter(int /*index*/) override { throw DeviceError(absence()); }
  void leave() noexcept override {}
  std::optional<int> owner_of(const void* /*memory*/) const override { return std::nullopt; }
  void finish() override {}
};

}  // namespace

GpuRuntime& system_runtime() {
  static NoGpuRuntime runtime;
  return runtime;
}

std::optional<std::string> kernel_compiler() { return std::nullopt; }
std::optional<std::string> compile_kernel(const std::string& /*source*/, int /*capability*/) {
  return std::nullopt;
}

}  // namespace bellfit::device
