#pragma once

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
};

/// CUDA, or in a build without it a runtime that has no GPUs.
GpuRuntime& system_runtime();

/// Replaces the runtime for all threads; null puts the system's back.
void override_runtime(GpuRuntime* runtime);

}  // namespace bellfit::device
