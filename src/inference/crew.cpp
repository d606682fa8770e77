#include "inference/crew.hpp"

#include <fmt/ranges.h>
#include <omp.h>

#include <mutex>

#include "bellfit/errors.hpp"
#include "inference/stage.hpp"

namespace bellfit::inference {
namespace {

Observer one_call_at_a_time(const Observer& observer) {
  const auto mutex = std::make_shared<std::mutex>();
  const auto locked = [&](const auto& callback) {
    return [mutex, callback](auto... arguments) {
      const std::lock_guard lock(*mutex);
      callback(arguments...);
    };
  };
  return {locked(observer.note), locked(observer.detail), locked(observer.progress)};
}

int thread_count(int asked) {
  constexpr int kMostThreads = 4096;
  if (asked < 0 || asked > kMostThreads) {
    throw InputError(fmt::format("--threads {}: expected 1 to {}", asked, kMostThreads));
  }
  return asked > 0 ? asked : omp_get_max_threads();
}

/// A GPU takes about 0.3 s to start, in which a few cores do this much. The machine's own cores are left out
/// of it, so that the choice, and with it the output's last digits, does not depend on the threads.
std::vector<Device> fastest_devices(double seconds) {
  constexpr double kWorthOneGpu = 2.5;
  constexpr double kWorthAllGpus = 2000;
  if (seconds < kWorthOneGpu || gpu_count() == 0) return {Device::cpu()};
  return seconds < kWorthAllGpus ? std::vector{Device::cuda(0)} : parse_devices("cuda");
}

}  // namespace

Crew::Crew(const RunOptions& options)
    : observer_(one_call_at_a_time(options.observer)), threads_(thread_count(options.threads)) {
  if (options.device.empty()) {
    devices_ = {current_device()};
  } else if (options.device != "auto") {
    devices_ = parse_devices(options.device);
  }
}

Crew::~Crew() {
  for (std::size_t worker = 0; worker < backends_.size(); ++worker) {
    if (!backends_[worker]) continue;
    try {
      const DeviceGuard guard(devices_[worker]);
      backends_[worker].reset();
    } catch (const DeviceError&) {
      // Freeing memory on a GPU that has failed would end the process, and its memory is lost anyway.
      [[maybe_unused]] const engine::Backend* abandoned = backends_[worker].release();
    }
  }
}

void Crew::expect(double seconds) {
  if (!backends_.empty()) return;
  if (devices_.empty()) devices_ = fastest_devices(seconds);
  backends_.resize(devices_.size());
  std::vector<std::string> names(devices_.size());
  std::ranges::transform(devices_, names.begin(), &Device::name);
  observer_.detail(fmt::format("device: {}; CPU threads: {}", fmt::join(names, ","), threads_));
}

engine::Backend& Crew::backend_of(std::size_t worker) {
  if (backends_[worker]) return *backends_[worker];
  timed_stage(observer_, "starting " + devices_[worker].name(), [&] {
    auto backend = engine::make_backend(devices_[worker], threads_);
    prepare_(*backend);
    backends_[worker] = std::move(backend);
  });
  return *backends_[worker];
}

void Crew::run(const std::function<Task()>& next) {
  device::run_chunks(devices_, [&]() -> device::Chunk {
    Task task = next();
    if (!task) return {};
    return [this, task = std::move(task)](std::size_t worker) { return task(backend_of(worker)); };
  });
}

}  // namespace bellfit::inference
