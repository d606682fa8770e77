#include "inference/run/worker_pool.hpp"

#include <fmt/ranges.h>

#include <mutex>

#include "bellfit/errors.hpp"
#include "device/cpu_threads.hpp"
#include "device/gpu_runtime.hpp"
#include "device/kernel_compiler.hpp"
#include "inference/run/device_choice.hpp"
#include "inference/run/stage.hpp"
#include "model/kernels/kernel_text.hpp"
#include "remote/remote_backend.hpp"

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
  return {locked(observer.note), locked(observer.detail), locked(observer.progress),
          locked(observer.checkpoint)};
}

int thread_count(int asked) {
  constexpr int kMostThreads = 4096;
  if (asked < 0 || asked > kMostThreads) {
    throw InputError(fmt::format("--threads {}: expected 1 to {}", asked, kMostThreads));
  }
  return asked > 0 ? asked : device::default_threads();
}

/// How the pass that gives a Hessian runs.
std::string way_of_pass(const model::Layout& layout, Device device, bool is_small_job) {
  std::string fallback =
      layout.has_formula_shapes() ? "formulas: run as a tape" : "derivatives: by the built-in pass";
  if (!device.is_cuda()) return fallback;
  if (is_small_job) return fallback + ", since the job is small";
  if (!model::kernel_text(layout, model::Order::kHessian))
    return fallback + ", since this model has no short kernel";
  const std::optional<std::string> compiler = device::kernel_compiler();
  if (!compiler)
    return fallback + ", since NVRTC was not found; $BELLFIT_NVRTC may give the path of libnvrtc.so";
  return fmt::format("{}: compiled by {}", layout.has_formula_shapes() ? "formulas" : "derivatives",
                     *compiler);
}

void note_slow_start(Device gpu, const Observer& observer) {
  const device::GpuFacts facts = device::runtime().describe(gpu.index());
  if (facts.kernels != device::Kernels::kReady)
    observer.note(fmt::format("{}: {}", gpu.name(), device::advice_on_kernels(facts)));
}

}  // namespace

WorkerPool::WorkerPool(const RunOptions& options)
    : observer_(one_call_at_a_time(options.observer)),
      threads_(thread_count(options.threads)),
      asked_(options) {
  if (options.device.empty()) {
    devices_ = {current_device()};
  } else if (options.device != "auto") {
    devices_ = parse_devices(options.device);
  }
}

WorkerPool::~WorkerPool() {
  for (std::size_t worker = 0; worker < backends_.size(); ++worker) {
    if (!backends_[worker]) continue;
    try {
      const DeviceGuard guard(devices_[worker]);
      backends_[worker].reset();
    } catch (const DeviceError&) {
      // The GPU has failed, and its memory is lost anyway.
      [[maybe_unused]] const engine::Backend* abandoned = backends_[worker].release();
    }
  }
}

std::vector<std::jthread> WorkerPool::start_gpus() const {
  std::vector<std::jthread> threads;
  for (const Device device : devices_) {
    if (!device.is_cuda() || asked_.cluster != nullptr) continue;
    threads.emplace_back([device] {
      try {
        const DeviceGuard guard(device);
      } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): its worker will meet the same, and
                                      // report it.
      }
    });
  }
  return threads;
}

void WorkerPool::expect(double seconds, double gpu_wait) {
  seconds_ = seconds;
  is_small_job_ = !pays_for_compiling(seconds, serves_many_);
  if (backends_.empty()) settle_devices(gpu_wait);
}

void WorkerPool::start_compiling(double gpu_wait) {
  const bool may_use_gpu =
      devices_.empty() ? is_worth_a_gpu(seconds_, gpu_wait) && gpu_count() > 0 : is_on_gpu();
  if (!may_use_gpu || !fitted_.layout || is_small_job_) return;
  const int capability = device::runtime().describe(devices_.empty() ? 0 : first_device().index()).capability;
  compiler_ = std::jthread([fitted = fitted_, capability] {
    try {
      if (const auto text = model::kernel_text(*fitted.layout, model::Order::kHessian, fitted.image))
        device::compile_kernel(*text, capability);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its worker will meet the same.
    }
  });
}

void WorkerPool::settle_devices(double gpu_wait) {
  start_compiling(gpu_wait);
  if (devices_.empty()) devices_ = choose_devices({seconds_, gpu_wait, resident_bytes_}, observer_);
  if (asked_.cluster != nullptr) join_cluster();
  for (const Device gpu : devices_) {
    if (gpu.is_cuda()) note_slow_start(gpu, observer_);
  }
  backends_.resize(device_count_ = devices_.size());
  std::vector<std::string> names(devices_.size());
  std::ranges::transform(devices_, names.begin(), &Device::name);
  for (std::size_t rank = 1; rank < names.size() && asked_.cluster != nullptr; ++rank) {
    names[rank] = fmt::format("rank {}", rank);
  }
  observer_.detail(fmt::format("device: {}; CPU threads: {}", fmt::join(names, ","), threads_));
  if (layout_ && (layout_->has_formula_shapes() || (is_on_gpu() && gpu_wait > 0)))
    observer_.detail(way_of_pass(*layout_, devices_.front(), is_small_job_));
}

void WorkerPool::overlap_chunks(const Cost& item, std::int64_t items) {
  constexpr std::int64_t kBytesOfWorker = std::int64_t{6} << 30;  // twice what one takes
  constexpr int kThreadsOfWorker = 2;                             // One spins while it waits for the GPU.
  constexpr std::int64_t kMostOnGpu = 4;
  const auto gpus = static_cast<std::int64_t>(device_count_);
  const std::int64_t chunks = math::divide_up(items, budget().pays_for(item) * gpus);
  std::int64_t each = std::min({kMostOnGpu, chunks, threads_ / kThreadsOfWorker / gpus});
  if (!is_on_gpu() || asked_.cluster != nullptr || each < 2) return;
  for (const Device gpu : devices_) {
    const DeviceGuard guard(gpu);
    each = std::min(each, device::runtime().free_bytes() / kBytesOfWorker);
  }
  while (std::ssize(devices_) < each * gpus)
    devices_.push_back(Device(devices_[devices_.size() % device_count_]));
  backends_.resize(devices_.size());
}

/// Every rank uses the kind of device that a single process would, since that decides the last digits.
void WorkerPool::join_cluster() {
  if (asked_.device.empty() || asked_.device == "auto") asked_.device = is_on_gpu() ? "cuda" : "cpu";
  devices_.assign(asked_.cluster->size(), Device::cpu());
  devices_.front() = remote::device_of_rank(*asked_.cluster, asked_.device);
}

Cost WorkerPool::budget() const {
  Cost budget = chunk_budget(is_on_gpu());
  constexpr double kDrawnOfThread = 0x1p19;  // A core's share of a chunk then stays in its cache.
  if (!is_on_gpu()) budget.drawn = std::min(budget.drawn, kDrawnOfThread * threads_);
  if (workers() > device_count_) budget.drawn /= 2;  // A GPU's workers share its memory.
  // Several devices each get a few chunks, unless those would be too small to pay for handing them out.
  if (device_count_ > 1) {
    const double share = seconds_ / static_cast<double>(4 * device_count_);
    budget.seconds = std::clamp(share, budget.seconds / 2000, budget.seconds);
  }
  return budget;
}

engine::Backend& WorkerPool::started_backend(std::size_t worker) {
  if (backends_[worker]) return *backends_[worker];
  const int rank = asked_.cluster != nullptr ? static_cast<int>(worker) : 0;
  const auto start = [&] {
    auto backend = rank > 0 ? remote::make_backend(*asked_.cluster, rank, asked_.device, asked_.threads)
                            : engine::make_backend(devices_[worker], threads_);
    backend->call_between_passes(observer_.checkpoint);
    prepare_(*backend);
    backends_[worker] = std::move(backend);
  };
  const std::string name = rank > 0 ? fmt::format("rank {}", rank) : devices_[worker].name();
  worker < device_count_ ? timed_stage(observer_, "starting " + name, start) : start();
  return *backends_[worker];
}

engine::Backend& WorkerPool::backend_of(std::size_t worker) {
  engine::Backend& backend = started_backend(worker);
  backend.expect_small_job(is_small_job_);
  return backend;
}

void WorkerPool::run_here(const std::function<void(engine::Backend&)>& job) {
  const DeviceGuard guard(first_device());
  job(backend_of(0));
}

void WorkerPool::run(const std::function<Task()>& next) {
  device::run_chunks(
      devices_,
      [&]() -> device::Chunk {
        Task task = next();
        if (!task) return {};
        return [this, task = std::move(task)](std::size_t worker) { return task(backend_of(worker)); };
      },
      observer_.checkpoint);
}

}  // namespace bellfit::inference
