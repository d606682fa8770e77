#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "bellfit/options.hpp"
#include "device/workers.hpp"
#include "engine/backend.hpp"
#include "inference/run/work.hpp"
#include "model/bins.hpp"

namespace bellfit::inference {

/// Computes one chunk, and returns what hands it on.
using Task = std::function<device::Delivery(engine::Backend&)>;

/// The devices of a run, each with its back end. All work reaches them through `run`.
class WorkerPool {
 public:
  /// Checks devices that are named, but starts none.
  explicit WorkerPool(const RunOptions& options);
  WorkerPool(WorkerPool&&) = default;
  ~WorkerPool();

  /// Starts the GPUs that are named, on threads that end with the result. That takes a good part of a second,
  /// which reading a table can hide.
  std::vector<std::jthread> start_gpus() const;
  /// The size of the events that each device is to hold, which "auto" must find room for.
  void hold(double bytes) { resident_bytes_ = static_cast<std::int64_t>(bytes); }
  /// The model that is to run, of which --verbose tells how.
  void apply(engine::SharedLayout layout) { layout_ = std::move(layout); }
  /// The model that is to be fitted just as it is. Its pass is then compiled while the GPU starts.
  void compile_ahead(engine::SharedLayout layout, model::bins::ImageSize image = {}) {
    fitted_ = {std::move(layout), image};
  }
  /// More jobs are likely to follow each one, so that compiling pays for smaller ones.
  void serve_many_jobs() { serves_many_ = true; }
  /// Settles the devices for a job of this many seconds of a CPU core, unless they are settled. Must come
  /// before `budget` and `run`.
  void expect(double seconds, double gpu_wait = 0);
  /// After `expect`, for so many items that bring their own events. It gives each GPU several workers, so
  /// that one's passes fill the time that another spends on the host, or on its last few fits.
  void overlap_chunks(const Cost& item, std::int64_t items);
  Cost budget() const;
  std::size_t workers() const { return devices_.size(); }
  bool is_on_gpu() const { return devices_.front().is_cuda(); }
  int threads() const { return threads_; }
  /// May be called from any thread.
  const Observer& observer() const { return observer_; }

  /// What a back end needs before its first task. It runs on that back end's worker.
  void prepare_with(std::function<void(engine::Backend&)> prepare) { prepare_ = std::move(prepare); }
  /// Runs tasks until `next` gives an empty one, and delivers them in order on the calling thread.
  void run(const std::function<Task()>& next);

  /// Runs one job on the first worker's back end, on the calling thread.
  void run_here(const std::function<void(engine::Backend&)>& job);
  /// The device that `run_here` uses.
  Device first_device() const { return devices_.front(); }

 private:
  struct Fitted {
    engine::SharedLayout layout;
    model::bins::ImageSize image;
  };

  void settle_devices(double gpu_wait);
  void start_compiling(double gpu_wait);
  void join_cluster();
  engine::Backend& started_backend(std::size_t worker);
  engine::Backend& backend_of(std::size_t worker);

  Observer observer_;
  int threads_;
  RunOptions asked_;
  double seconds_ = 0;  ///< of the latest job
  bool serves_many_ = false;
  bool is_small_job_ = false;
  std::int64_t resident_bytes_ = 0;
  Fitted fitted_;
  std::jthread compiler_;
  std::size_t device_count_ = 0;  ///< Further workers repeat the first ones' devices.
  engine::SharedLayout layout_;
  /// Empty while "auto" is undecided. In a cluster, worker k talks to rank k, for which the CPU will do.
  std::vector<Device> devices_;
  std::vector<std::unique_ptr<engine::Backend>> backends_;
  std::function<void(engine::Backend&)> prepare_ = [](engine::Backend&) {};
};

/// Cuts a range into consecutive pieces.
class Pieces {
 public:
  Pieces(engine::Range whole, std::int64_t most) : rest_(whole), most_(most) {}

  bool done() const { return rest_.count == 0; }
  engine::Range next() {
    const engine::Range piece{rest_.first, std::min(rest_.count, most_)};
    rest_ = {piece.first + piece.count, rest_.count - piece.count};
    return piece;
  }

 private:
  engine::Range rest_;
  std::int64_t most_;
};

inline std::int64_t end_of(engine::Range range) { return range.first + range.count; }

}  // namespace bellfit::inference
