#include <dlfcn.h>

#include <barrier>
#include <thread>
#include <type_traits>

#include "bellfit/device.hpp"
#include "device/fake_gpus.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

static_assert(!std::is_default_constructible_v<DeviceGuard>);
static_assert(!std::is_move_constructible_v<DeviceGuard> && !std::is_move_assignable_v<DeviceGuard>);
static_assert(!std::is_move_constructible_v<OptionalDeviceGuard>);

/// In the library's eyes and in the driver's.
bool on_gpu(int index) { return current_device() == Device::cuda(index) && FakeGpus::entered == index; }
bool on_cpu() { return current_device() == Device::cpu() && !FakeGpus::entered; }

TEST_CASE("guard: restores the device that it found, whatever happened since") {
  const FakeGpus gpus(4);
  {
    const DeviceGuard outer(Device::cuda(1));
    {
      DeviceGuard inner(Device::cuda(2));
      CHECK(on_gpu(2));
      inner.set_index(3);
      CHECK(on_gpu(3));
      set_current_device(Device::cpu());
      CHECK(on_cpu());
      CHECK(inner.original_device() == Device::cuda(1));
      CHECK(inner.current_device() == Device::cuda(3));
    }
    CHECK(on_gpu(1));
  }
  CHECK(on_cpu());
}

TEST_CASE("guard: restores through an exception") {
  const FakeGpus gpus(2);
  const DeviceGuard outer(Device::cuda(0));
  CHECK(throws_with<RunError>("stop", [] {
    const DeviceGuard inner(Device::cuda(1));
    throw RunError("stop");
  }));
  CHECK(on_gpu(0));
}

TEST_CASE("guard: a refused device changes nothing") {
  FakeGpus gpus(3);
  gpus.broken = 2;
  DeviceGuard guard(Device::cuda(1));
  CHECK(throws_with<InputError>("another kind", [&] { guard.reset_device(Device::cpu()); }));
  CHECK(throws_with<DeviceError>("the last GPU is cuda:2", [&] { guard.set_index(3); }));
  CHECK(throws_with<DeviceError>("cuda:-1", [&] { guard.set_index(-1); }));
  CHECK(throws_with<DeviceError>("has broken", [&] { guard.set_index(2); }));
  CHECK(on_gpu(1));
  CHECK(guard.current_device() == Device::cuda(1));
}

TEST_CASE("guard: falls back on the CPU if the original GPU has failed") {
  FakeGpus gpus(2);
  const DeviceGuard outer(Device::cuda(0));
  {
    const DeviceGuard inner(Device::cuda(1));
    gpus.broken = 0;
  }
  CHECK(on_cpu());
}

TEST_CASE("guard: touches no GPU that nobody asked for") {
  const FakeGpus gpus(2);
  { const DeviceGuard guard(Device::cpu()); }
  CHECK(gpus.entries == 0);
  { const DeviceGuard guard(Device::cuda(1)); }
  CHECK(gpus.entries == 1);
}

TEST_CASE("optional guard: does nothing while it is empty") {
  const FakeGpus gpus(2);
  const DeviceGuard outer(Device::cpu());
  {
    const OptionalDeviceGuard guard(std::nullopt);
    CHECK_FALSE(guard.original_device().has_value());
    CHECK_FALSE(guard.current_device().has_value());
    set_current_device(Device::cuda(1));
  }
  CHECK(on_gpu(1));
}

TEST_CASE("optional guard: restores the device that was current when it was first set") {
  const FakeGpus gpus(4);
  const DeviceGuard outer(Device::cuda(0));
  {
    OptionalDeviceGuard guard;
    set_current_device(Device::cuda(1));
    guard.reset_device(Device::cuda(2));
    guard.reset_device(Device::cuda(3));
    CHECK(on_gpu(3));
    CHECK(guard.original_device() == Device::cuda(1));
    CHECK(guard.current_device() == Device::cuda(3));
  }
  CHECK(on_gpu(1));
}

TEST_CASE("guard: each thread has its own device, at first the CPU") {
  constexpr int kThreads = 4;
  const FakeGpus gpus(kThreads + 1);
  const DeviceGuard outer(Device::cuda(kThreads));
  std::barrier all_set(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (int index = 0; index < kThreads; ++index) {
    threads[index] = std::jthread([&, index] {
      CHECK(on_cpu());
      const DeviceGuard guard(Device::cuda(index));
      all_set.arrive_and_wait();
      CHECK(on_gpu(index));
    });
  }
  threads.clear();
  CHECK(on_gpu(kThreads));
}

TEST_CASE("guard: a library loaded at run time shares the program's current device") {
  void* plugin = dlopen(BELLFIT_PLUGIN, RTLD_NOW | RTLD_LOCAL);
  REQUIRE_MESSAGE(plugin != nullptr, std::string(dlerror()));
  const auto visit_gpu = reinterpret_cast<int (*)(int, void (*)())>(dlsym(plugin, "visit_gpu"));
  REQUIRE((visit_gpu != nullptr));

  const FakeGpus gpus(3);
  const DeviceGuard outer(Device::cuda(1));
  CHECK(visit_gpu(2, [] { CHECK(on_gpu(2)); }) == 1);
  CHECK(on_gpu(1));
}

TEST_CASE("devices: a list names GPUs that exist, repeats allowed") {
  const FakeGpus gpus(2);
  CHECK(parse_devices("cpu") == std::vector{Device::cpu()});
  CHECK(parse_devices("cuda") == std::vector{Device::cuda(0), Device::cuda(1)});
  CHECK(parse_devices("cuda:1, cuda:1") == std::vector{Device::cuda(1), Device::cuda(1)});
  CHECK(throws_with<DeviceError>("cuda:2", [] { parse_devices("cuda:0,cuda:2"); }));
  for (const char* list : {"", "gpu", "cuda:", "cuda:-1", "cuda:0x", "cpu,cuda:0"}) {
    CHECK(throws_with<InputError>("expected", [&] { parse_devices(list); }));
  }
  CHECK(list_devices().at(2).description == "fake 1, 81920 MiB, sm_90");
  CHECK(gpus.entries == 0);
}

TEST_CASE("devices: with no GPU, the reason is given") {
  const FakeGpus gpus(0);
  CHECK(throws_with<DeviceError>("the fake has none", [] { parse_devices("cuda"); }));
  CHECK_FALSE(list_devices().at(1).usable);
  CHECK(list_devices().at(1).description == "the fake has none");
}

}  // namespace
}  // namespace bellfit::test
