// Events and sets in the caller's memory, on the host or on a GPU.

#include <cmath>
#include <numbers>
#include <thread>

#include "bellfit/bellfit.hpp"
#include "device/fake_gpus.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"

#ifdef BELLFIT_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

namespace bellfit::test {
namespace {

const std::vector<double> kFour{1, 2, 3, 6};
/// Of those, with a mean of 3 and a sigma of 2.
const double kScoreOfFour = -14.0 / 8 - 4 * std::log(2 * std::sqrt(2 * std::numbers::pi));

EventSpans spans_at(Device location, std::span<const double> x) {
  EventSpans events;
  events.names = {"x"};
  events.values = {x};
  events.location = location;
  return events;
}

TEST_CASE("spans: those on the host are copied, and scores go to a span") {
  std::vector<double> x = kFour;
  Likelihood likelihood(spans_at(Device::cpu(), x), {});
  x.assign(4, 0);
  const std::vector<double> means{3, 3}, sigmas{2, -1};
  std::vector<double> scores(2);
  likelihood.evaluate({2, {means, sigmas}}, scores);
  CHECK(scores[0] == relative(kScoreOfFour, 1e-14));
  CHECK(scores[1] == -INFINITY);
  CHECK(throws_with<InputError>("room for 1", [&] {
    likelihood.evaluate({2, {means, sigmas}}, std::span(scores).first(1));
  }));
}

TEST_CASE("spans: memory that is not on the named GPU is refused") {
  FakeGpus gpus(2);
  const auto make = [] { Likelihood(spans_at(Device::cuda(0), kFour), {}); };
  CHECK(throws_with<InputError>("x was said to be on cuda:0, but is in host memory", make));
  gpus.owner = 1;
  CHECK(throws_with<InputError>("the memory of cuda:1", make));
  CHECK(current_device() == Device::cpu());
}

DEVICE_TEST_CASE("spans: threads work side by side, each on its current device") {
  std::vector<double> means(4);
  {
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < means.size(); ++i) {
      threads.emplace_back([&, i] {
        const DeviceGuard guard(device);
        const std::vector<double> x{0, 2.0 * static_cast<double>(i + 1)};
        Results fit;
        Likelihood(spans_at(Device::cpu(), x), {}).fit({}, fit);
        means[i] = fit.numbers("mean_x")[0];
      });
    }
  }
  check_all_near(means, {1, 2, 3, 4}, 1e-14);
}

DEVICE_TEST_CASE("spans: a checkpoint stops a fit, and the next one works") {
  bool stop = true;
  RunOptions run;
  run.device = device.name();
  run.observer.checkpoint = [&] {
    if (stop) throw std::logic_error("stop");
  };
  EventSpans events = spans_at(Device::cpu(), kFour);
  events.window = {{-100, 100}};
  Likelihood likelihood(events, {}, run);
  Results fit;
  CHECK_THROWS_AS(likelihood.fit({}, fit), std::logic_error);
  stop = false;
  likelihood.fit({}, fit);
  CHECK(fit.numbers("mean_x")[0] == Near{3, 1e-6});
}

#ifdef BELLFIT_HAS_CUDA
class GpuArray {
 public:
  explicit GpuArray(const std::vector<double>& values) : size_(values.size()) {
    REQUIRE(cudaMalloc(&memory_, size_ * sizeof(double)) == cudaSuccess);
    REQUIRE(cudaMemcpy(memory_, values.data(), size_ * sizeof(double), cudaMemcpyDefault) == cudaSuccess);
  }
  GpuArray(const GpuArray&) = delete;
  ~GpuArray() { CHECK(cudaFree(memory_) == cudaSuccess); }

  std::span<double> span() const { return {static_cast<double*>(memory_), size_}; }
  double front() const {
    double value = 0;
    REQUIRE(cudaMemcpy(&value, memory_, sizeof(double), cudaMemcpyDefault) == cudaSuccess);
    return value;
  }

 private:
  void* memory_ = nullptr;
  std::size_t size_;
};

GPU_TEST_CASE("spans: events and sets on the GPU are used there") {
  const Device gpu = Device::cuda(0);
  const GpuArray x(kFour), counts({2, 2, 2, 2}), mean({3}), sigma({2}), score({0});
  EventSpans events = spans_at(gpu, x.span());
  events.weighting = Weighting::kCounts;
  events.weights = counts.span();
  Likelihood likelihood(events, {});
  likelihood.evaluate({1, {mean.span(), sigma.span()}, {}, gpu}, score.span());
  CHECK(score.front() == relative(2 * kScoreOfFour, 1e-14));
  Results fit;
  likelihood.fit({}, fit);
  CHECK(fit.numbers("sigma_x")[0] == relative(std::sqrt(3.5), 1e-14));

  std::vector<double> on_host(1);
  CHECK(throws_with<InputError>("host memory", [&] {
    likelihood.evaluate({1, {mean.span(), sigma.span()}, {}, gpu}, on_host);
  }));
  CHECK(throws_with<InputError>("host memory", [&] { Likelihood(spans_at(gpu, kFour), {}); }));
  events.window = {{0, 5}};
  CHECK(throws_with<InputError>("row 3 of x is 6", [&] { Likelihood(events, {}); }));
}
#endif

}  // namespace
}  // namespace bellfit::test
