#include "inference/run/work.hpp"

#include <doctest/doctest.h>

#include "device/fake_gpus.hpp"
#include "engine/harness.hpp"
#include "inference/run/device_choice.hpp"
#include "inference/run/worker_pool.hpp"

namespace bellfit::test {
namespace {

bool fits_on_gpu(const std::string& shapes, std::size_t columns, double groups, double events,
                 const std::vector<Interval>& window = {}) {
  const model::Model model = model_for(options_of(shapes), events_of(Table(columns, {0, 1}), window));
  return inference::is_worth_a_gpu(groups * inference::seconds_to_fit(*model.layout, {}, events),
                                   inference::gpu_wait_to_fit(*model.layout));
}

TEST_CASE("auto: a GPU gets much work, but not a few fits of a model whose steps it takes slowly") {
  CHECK_FALSE(fits_on_gpu("2gauss", 1, 1, 1000));
  CHECK(fits_on_gpu("2gauss", 1, 100'000, 1000));
  CHECK_FALSE(fits_on_gpu("4gauss", 8, 1, 10'000));
  CHECK(fits_on_gpu("4gauss", 8, 1, 10'000'000));
  CHECK_FALSE(fits_on_gpu("doublecb+exp", 1, 1000, 3000, {{0, 1}}));
  CHECK(fits_on_gpu("doublecb+exp", 1, 5000, 3000, {{0, 1}}));
}

TEST_CASE("a pass is generated for a long job, and for a shorter one that is likely to come again") {
  CHECK(inference::pays_for_compiling(100, false));
  CHECK_FALSE(inference::pays_for_compiling(0.1, false));
  CHECK(inference::pays_for_compiling(0.1, true));
  CHECK_FALSE(inference::pays_for_compiling(1e-4, true));
}

struct AutoChoice {
  FakeGpus gpus{2};
  std::string notes;
  Observer observer{.note = [this](std::string_view note) { notes += note; }};

  std::string chosen(double seconds, std::int64_t bytes = 0) {
    std::string names;
    for (const Device device : inference::choose_devices({seconds, 0, bytes}, observer))
      names += device.name();
    return names;
  }
  bool noted(std::string_view part) const { return notes.find(part) != std::string::npos; }
};

TEST_CASE_FIXTURE(AutoChoice, "auto: a small job starts no GPU, and a long one takes them all") {
  CHECK(chosen(1) == "cpu");
  CHECK(gpus.entries == 0);
  CHECK(chosen(100) == "cuda:0");
  CHECK(chosen(1e4) == "cuda:0cuda:1");
  CHECK(notes.empty());
}

TEST_CASE_FIXTURE(AutoChoice, "auto: a GPU that is busy, full or broken is passed over") {
  gpus.free[0] = FakeGpus::kBytes / 4;
  CHECK(chosen(100) == "cuda:1");
  gpus.broken = 1;
  CHECK(chosen(100) == "cuda:0");
  CHECK(noted("passed over cuda:1: the fake has broken"));
  CHECK(chosen(100, FakeGpus::kBytes / 2) == "cpu");
  CHECK(noted("passed over cuda:0: it has 20480 MiB free"));
  CHECK(noted("using the CPU"));
}

TEST_CASE_FIXTURE(AutoChoice, "auto: a card is rated by its speed in double precision") {
  gpus.facts[0].double_rate = 0.1e12;
  CHECK(chosen(1e4) == "cuda:1");
  gpus.facts[1].double_rate = 0.3e12;
  CHECK(chosen(3) == "cpu");
  CHECK(chosen(100) == "cuda:1");
}

TEST_CASE_FIXTURE(AutoChoice, "a GPU gets further workers only with chunks, threads and memory to spare") {
  const auto workers = [&](const char* device, int threads, std::int64_t chunks) {
    inference::WorkerPool pool({.device = device, .threads = threads, .observer = observer});
    pool.expect(1e9);
    const inference::Cost fit{.fits = 1};
    pool.overlap_chunks(fit, chunks * pool.budget().pays_for(fit));
    return pool.workers();
  };
  CHECK(workers("cuda:0", 16, 100) == 4);
  CHECK(workers("cuda", 16, 100) == 8);
  CHECK(workers("cuda:0", 16, 1) == 1);
  CHECK(workers("cuda:0", 4, 100) == 2);
  CHECK(workers("cpu", 16, 100) == 1);
  gpus.free[0] = std::int64_t{8} << 30;
  CHECK(workers("cuda:0", 16, 100) == 1);
}

TEST_CASE_FIXTURE(AutoChoice, "a GPU that the build lacks is announced, or refused, with the way out") {
  gpus.facts[0].kernels = device::Kernels::kCompiledByDriver;
  gpus.facts[1].kernels = device::Kernels::kNone;
  inference::WorkerPool({.device = "cuda:0", .observer = observer}).expect(1);
  CHECK(noted("the driver compiles its kernels"));
  CHECK(noted("-DCMAKE_CUDA_ARCHITECTURES=90"));
  CHECK_THROWS_AS(parse_devices("cuda:1"), DeviceError);
  CHECK_FALSE(list_devices().back().usable);
}

}  // namespace
}  // namespace bellfit::test
