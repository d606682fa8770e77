#include "device/workers.hpp"

#include <latch>
#include <numeric>
#include <thread>

#include "device/fake_gpus.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

constexpr Device kDevices[] = {Device::cuda(2), Device::cuda(0), Device::cuda(2)};

/// Numbered chunks, with a hook at each stage.
struct Job {
  using Hook = std::function<void(int chunk)>;

  explicit Job(int chunks) : count(chunks) {}

  void run() {
    device::run_chunks(kDevices, [this]() -> device::Chunk {
      if (made == count) return {};
      making(made);
      return [this, chunk = made++](std::size_t worker) { return compute(chunk, worker); };
    });
  }

  device::Delivery compute(int chunk, std::size_t worker) {
    CHECK(current_device() == kDevices[worker]);
    computing(chunk);
    return [this, chunk] {
      CHECK(std::this_thread::get_id() == caller);
      delivering(chunk);
      delivered.push_back(chunk);
    };
  }

  bool delivered_in_order() const {
    std::vector<int> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    return delivered == expected;
  }

  int count;
  Hook making = [](int) {};
  Hook computing = [](int) {};
  Hook delivering = [](int) {};
  std::atomic<int> made = 0;
  std::vector<int> delivered;
  std::thread::id caller = std::this_thread::get_id();
};

TEST_CASE("workers: every chunk is delivered once, with only a few in flight") {
  const FakeGpus gpus(3);
  for (const int count : {0, 1, 2, 3, 200}) {
    Job job(count);
    job.delivering = [&](int chunk) { CHECK(job.made - chunk <= std::ssize(kDevices) + 2); };
    job.run();
    CHECK(job.delivered_in_order());
    CHECK(current_device() == Device::cpu());
  }
}

TEST_CASE("workers: chunks that finish early wait for their turn") {
  const FakeGpus gpus(3);
  std::latch overtaken(3);
  Job job(4);
  job.computing = [&](int chunk) { chunk == 0 ? overtaken.wait() : overtaken.count_down(); };
  job.run();
  CHECK(job.delivered_in_order());
}

TEST_CASE("workers: a failure at any stage stops the run with its message") {
  const FakeGpus gpus(3);
  for (const auto stage : {&Job::making, &Job::computing, &Job::delivering}) {
    for (const int failing : {0, 1, 7}) {
      Job job(1000);
      job.*stage = [&](int chunk) {
        if (chunk == failing) throw RunError("the disk is full");
      };
      CHECK(throws_with<RunError>("the disk is full", [&] { job.run(); }));
      CHECK(std::ssize(job.delivered) <= failing);
      CHECK(job.made <= failing + std::ssize(kDevices) + 2);
    }
  }
}

TEST_CASE("workers: a device that cannot be entered fails the run") {
  FakeGpus gpus(3);
  gpus.broken = 0;
  Job job(50);
  CHECK(throws_with<DeviceError>("has broken", [&] { job.run(); }));
}

}  // namespace
}  // namespace bellfit::test
