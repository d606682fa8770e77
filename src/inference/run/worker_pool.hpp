#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "bellfit/options.hpp"
#include "device/workers.hpp"
#include "engine/backend.hpp"
#include "inference/run/work.hpp"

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
  /// Settles the devices for a job of this many seconds of a CPU core, unless they are settled. Must come
  /// before `budget` and `run`.
  void expect(double seconds, double gpu_wait = 0);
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
  void join_cluster();
  engine::Backend& backend_of(std::size_t worker);

  Observer observer_;
  int threads_;
  RunOptions asked_;
  double seconds_ = 0;  ///< of the latest job
  std::int64_t resident_bytes_ = 0;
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
