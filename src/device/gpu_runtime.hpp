#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "device/architectures.hpp"

namespace bellfit::device {

/// What can be known of a GPU without starting it.
struct GpuFacts {
  std::string name;
  int capability = 0;  ///< as in 86
  std::int64_t bytes = 0;
  double double_rate = 0;  ///< fused multiply-adds per second
  Kernels kernels = Kernels::kReady;
};

/// All that the current device and the guards need from a GPU driver, so that tests can put in a fake one.
class GpuRuntime {
 public:
  virtual ~GpuRuntime() = default;

  virtual int count() const noexcept = 0;
  /// Why count() is 0.
  virtual std::string absence() const = 0;
  virtual GpuFacts describe(int index) const = 0;
  /// Sends the calling thread's GPU work to that GPU. Throws DeviceError.
  virtual void enter(int index) = 0;
  /// Undoes the calling thread's enter()s, without touching a GPU that nobody asked for.
  virtual void leave() noexcept = 0;
  /// Of the GPU that the calling thread has entered.
  virtual std::int64_t free_bytes() const = 0;
  /// The GPU whose memory this is, if it is any's.
  virtual std::optional<int> owner_of(const void* memory) const = 0;
  /// Waits for all streams of the GPU that the calling thread has entered.
  virtual void finish() = 0;
};

/// Why a GPU whose kernels are not ready is slow to start or cannot be used, and the way out.
std::string advice_on_kernels(const GpuFacts& gpu);

/// The one in use.
GpuRuntime& runtime();

/// CUDA, or in a build without it a runtime that has no GPUs.
GpuRuntime& system_runtime();

/// Replaces the runtime for all threads; null puts the system's back.
void override_runtime(GpuRuntime* runtime);

}  // namespace bellfit::device
