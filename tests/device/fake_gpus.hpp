#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "bellfit/errors.hpp"
#include "device/gpu_runtime.hpp"

namespace bellfit::test {

/// Stands in for the driver for as long as it lives.
class FakeGpus final : public device::GpuRuntime {
 public:
  static constexpr std::int64_t kBytes = std::int64_t{80} << 30;

  explicit FakeGpus(int count) : free(count, kBytes), count_(count) {
    for (int index = 0; index < count; ++index)
      facts.push_back({"fake " + std::to_string(index), 90, kBytes, 16.5e12});
    device::override_runtime(this);
  }
  FakeGpus(const FakeGpus&) = delete;
  FakeGpus& operator=(const FakeGpus&) = delete;
  ~FakeGpus() override { device::override_runtime(nullptr); }

  int count() const noexcept override { return count_; }
  std::string absence() const override { return "the fake has none"; }
  device::GpuFacts describe(int index) const override { return facts.at(index); }
  std::int64_t free_bytes() const override { return free.at(entered.value()); }
  void enter(int index) override {
    if (index == broken) throw DeviceError("the fake has broken");
    ++entries;
    entered = index;
  }
  void leave() noexcept override { entered.reset(); }

  std::optional<int> owner_of(const void* /*memory*/) const override { return owner; }
  void finish() override {}

  std::vector<device::GpuFacts> facts;
  std::vector<std::int64_t> free;
  /// Of all memory.
  std::optional<int> owner;
  /// Where the driver would send this thread's work.
  static inline thread_local std::optional<int> entered;
  std::atomic<int> entries = 0;
  std::atomic<int> broken = -1;

 private:
  int count_;
};

}  // namespace bellfit::test
