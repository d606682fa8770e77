#pragma once

#include <optional>
#include <string>

namespace bellfit::device {

/// All that the current device and the guards need from a GPU driver, so that tests can put in a fake one.
class GpuRuntime {
 public:
  virtual ~GpuRuntime() = default;

  virtual int count() const noexcept = 0;
  /// Why count() is 0.
  virtual std::string absence() const = 0;
  virtual std::string describe(int index) const = 0;
  /// Sends the calling thread's GPU work to that GPU. Throws DeviceError.
  virtual void enter(int index) = 0;
  /// Undoes the calling thread's enter()s, without touching a GPU that nobody asked for.
  virtual void leave() noexcept = 0;
  /// The GPU whose memory this is, if it is any's.
  virtual std::optional<int> owner_of(const void* memory) const = 0;
  /// Waits for all streams of the GPU that the calling thread has entered.
  virtual void finish() = 0;
};

/// The one in use.
GpuRuntime& runtime();

/// CUDA, or in a build without it a runtime that has no GPUs.
GpuRuntime& system_runtime();

/// Replaces the runtime for all threads; null puts the system's back.
void override_runtime(GpuRuntime* runtime);

}  // namespace bellfit::device
