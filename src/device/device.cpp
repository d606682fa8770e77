#include "bellfit/device.hpp"

#include <fmt/format.h>

#include <atomic>
#include <charconv>

#include "bellfit/errors.hpp"
#include "device/cpu_threads.hpp"
#include "device/gpu_runtime.hpp"
#include "text/option_text.hpp"

namespace bellfit {
namespace {

// Defined here and nowhere else, so that a program and the shared libraries that it loads see one value.
thread_local Device this_threads_device;

std::atomic<device::GpuRuntime*> runtime_override{nullptr};

using device::runtime;

[[noreturn]] void refuse(std::string_view name, std::string_view reason) {
  throw DeviceError(fmt::format("cannot use {}: {}. 'bellfit devices' lists what can be used", name, reason));
}

void require_usable(Device device) {
  if (!device.is_cuda()) {
    if (device.index() != 0) refuse(fmt::format("cpu:{}", device.index()), "all cores are one device");
  } else if (gpu_count() == 0) {
    refuse(device.name(), runtime().absence());
  } else if (device.index() < 0 || device.index() >= gpu_count()) {
    refuse(device.name(), fmt::format("the last GPU is cuda:{}", gpu_count() - 1));
  }
}

std::optional<Device> numbered_gpu(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (!name.starts_with(kPrefix)) return std::nullopt;
  int index = 0;
  const char* last = name.data() + name.size();
  const auto [end, error] = std::from_chars(name.data() + kPrefix.size(), last, index);
  if (error != std::errc() || end != last || index < 0) return std::nullopt;
  return Device::cuda(index);
}

}  // namespace

device::GpuRuntime& device::runtime() {
  GpuRuntime* replacement = runtime_override;
  return replacement != nullptr ? *replacement : system_runtime();
}

std::string device::advice_on_kernels(const GpuFacts& gpu) {
  return fmt::format(
      "this bellfit was not built for sm_{0}{1}; build it with -DCMAKE_CUDA_ARCHITECTURES={0}",
      gpu.capability,
      gpu.kernels == Kernels::kNone
          ? ""
          : ", so the driver compiles its kernels, which takes minutes unless it has them in its cache");
}

void device::override_runtime(GpuRuntime* runtime) { runtime_override = runtime; }

std::string Device::name() const { return is_cuda() ? fmt::format("cuda:{}", index_) : "cpu"; }

int gpu_count() noexcept { return runtime().count(); }

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices{{"cpu", true, fmt::format("{} threads", device::default_threads())}};
  if (gpu_count() == 0) devices.push_back({"cuda", false, runtime().absence()});
  for (int index = 0; index < gpu_count(); ++index) {
    const device::GpuFacts gpu = runtime().describe(index);
    std::string description = fmt::format("{}, {} MiB, sm_{}", gpu.name, gpu.bytes >> 20, gpu.capability);
    if (gpu.kernels != device::Kernels::kReady) description += "; " + device::advice_on_kernels(gpu);
    devices.push_back({Device::cuda(index).name(), gpu.kernels != device::Kernels::kNone, description});
  }
  return devices;
}

std::vector<Device> parse_devices(std::string_view list) {
  if (list == "cpu") return {Device::cpu()};
  std::vector<Device> devices;
  for (const std::string_view name : text::split(list, ',')) {
    if (name == "cuda") {
      if (gpu_count() == 0) refuse(name, runtime().absence());
      for (int index = 0; index < gpu_count(); ++index) devices.push_back(Device::cuda(index));
    } else if (const auto gpu = numbered_gpu(name)) {
      devices.push_back(*gpu);
    } else {
      throw InputError(
          fmt::format("--device {}: expected auto, cpu, cuda, or GPUs as in cuda:0,cuda:1", list));
    }
  }
  for (const Device device : devices) {
    require_usable(device);
    const device::GpuFacts gpu = runtime().describe(device.index());
    if (gpu.kernels == device::Kernels::kNone) refuse(device.name(), device::advice_on_kernels(gpu));
  }
  return devices;
}

Device current_device() noexcept { return this_threads_device; }

void set_current_device(Device device) {
  require_usable(device);
  if (device.is_cuda()) {
    runtime().enter(device.index());
  } else if (this_threads_device.is_cuda()) {
    runtime().leave();
  }
  this_threads_device = device;
}

}  // namespace bellfit
