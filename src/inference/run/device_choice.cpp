#include "inference/run/device_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "bellfit/errors.hpp"
#include "device/gpu_runtime.hpp"
#include "inference/run/work.hpp"

namespace bellfit::inference {
namespace {

/// A job of this many seconds of a core gets every GPU, since each takes a while to start.
constexpr double kWorthAllGpus = 2000;
/// Beside the events, for a batch's problems and a chunk's results.
constexpr std::int64_t kWorkingBytes = std::int64_t{3} << 29;

struct Candidate {
  Device device;
  device::GpuFacts facts;
  bool is_busy = false;
};

std::vector<Candidate> fastest_first(const Demand& demand, const Observer& observer) {
  std::vector<Candidate> gpus;
  for (int index = 0; index < gpu_count(); ++index) {
    const Candidate gpu{Device::cuda(index), device::runtime().describe(index)};
    if (is_worth_a_gpu(demand.seconds, demand.gpu_wait, gpu.facts.double_rate)) {
      gpus.push_back(gpu);
    } else {
      observer.detail(fmt::format("{} is too slow in double precision for this job", gpu.device.name()));
    }
  }
  std::ranges::stable_sort(gpus, std::greater(), [](const Candidate& gpu) { return gpu.facts.double_rate; });
  return gpus;
}

/// Starts the GPU, since only then does it tell its free memory. One that other programs have half filled is
/// taken to be busy.
std::optional<std::string> find_obstacle(Candidate& gpu, std::int64_t needed) {
  if (gpu.facts.kernels == device::Kernels::kNone) return device::advice_on_kernels(gpu.facts);
  try {
    const DeviceGuard guard(gpu.device);
    const std::int64_t free = device::runtime().free_bytes();
    gpu.is_busy = 2 * free < gpu.facts.bytes;
    if (free >= needed) return std::nullopt;
    return fmt::format("it has {} MiB free, and the job needs about {}", free >> 20, needed >> 20);
  } catch (const DeviceError& error) {
    const std::string_view cause = error.what();
    return std::string(cause.substr(0, cause.find(". --device")));
  }
}

}  // namespace

std::vector<Device> choose_devices(const Demand& demand, const Observer& observer) {
  // A small job must not even load the driver.
  if (!is_worth_a_gpu(demand.seconds, demand.gpu_wait)) return {Device::cpu()};
  std::vector<Device> idle;
  std::vector<Device> busy;
  bool has_passed_over = false;
  for (Candidate& gpu : fastest_first(demand, observer)) {
    if (const auto obstacle = find_obstacle(gpu, demand.bytes + kWorkingBytes)) {
      observer.note(fmt::format("passed over {}: {}", gpu.device.name(), *obstacle));
      has_passed_over = true;
      continue;
    }
    (gpu.is_busy ? busy : idle).push_back(gpu.device);
    if (!idle.empty() && demand.seconds < kWorthAllGpus) break;
  }
  if (!idle.empty()) return idle;
  if (!busy.empty()) return {busy.front()};
  if (has_passed_over)
    observer.note("using the CPU, which is slower for this job; --device cuda tries the GPU anyway");
  return {Device::cpu()};
}

}  // namespace bellfit::inference
