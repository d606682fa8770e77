#include "device/workers.hpp"

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace bellfit::device {
namespace {

class Pipeline {
 public:
  Pipeline(std::span<const Device> devices, std::deque<Chunk> first_chunks)
      : devices_(devices), waiting_(std::move(first_chunks)), made_(std::ssize(waiting_)) {}

  void run(const ChunkSource& source, const std::function<void()>& idle) {
    {
      std::vector<std::jthread> threads;
      or_fail([&] {
        threads.emplace_back([&] { or_fail([&] { make(source); }); });
        for (std::size_t worker = 0; worker < devices_.size(); ++worker) {
          threads.emplace_back([this, worker] { or_fail([&] { work(worker); }); });
        }
        deliver(idle);
      });
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void make(const ChunkSource& source) {
    // One chunk per worker, one being read and one being written.
    const std::int64_t most_in_flight = std::ssize(devices_) + 2;
    while (wait([&] { return made_ - delivered_ < most_in_flight; })) {
      Chunk chunk = source();
      if (!chunk) return update([&] { exhausted_ = true; });
      update([&] {
        waiting_.push_back(std::move(chunk));
        ++made_;
      });
    }
  }

  void work(std::size_t worker) {
    const DeviceGuard guard(devices_[worker]);
    while (auto lock = wait([&] { return !waiting_.empty() || exhausted_; })) {
      if (waiting_.empty()) return;
      const std::int64_t number = made_ - std::ssize(waiting_);
      const Chunk chunk = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      Delivery delivery = chunk(worker);
      update([&] { finished_.emplace(number, std::move(delivery)); });
    }
  }

  void deliver(const std::function<void()>& idle) {
    constexpr std::chrono::milliseconds kBetweenIdles{100};
    const auto is_ready = [&] {
      return failure_ || finished_.contains(delivered_) || (exhausted_ && delivered_ == made_);
    };
    while (true) {
      std::unique_lock lock(mutex_);
      if (!changed_.wait_for(lock, kBetweenIdles, is_ready)) {
        lock.unlock();
        idle();
        continue;
      }
      if (failure_) return;
      const auto next = finished_.extract(delivered_);
      if (!next) return;
      lock.unlock();
      next.mapped()();
      update([&] { ++delivered_; });
    }
  }

  /// The lock, once `ready`; no lock if the run has failed.
  std::unique_lock<std::mutex> wait(const auto& ready) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return failure_ || ready(); });
    if (failure_) lock.unlock();
    return lock;
  }

  void update(const auto& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  void or_fail(const auto& job) {
    try {
      job();
    } catch (...) {
      update([&] { failure_ = failure_ ? failure_ : std::current_exception(); });
    }
  }

  std::span<const Device> devices_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Chunk> waiting_;
  std::map<std::int64_t, Delivery> finished_;
  std::int64_t made_;
  std::int64_t delivered_ = 0;
  bool exhausted_ = false;
  std::exception_ptr failure_;
};

}  // namespace

void run_chunks(std::span<const Device> devices, const ChunkSource& source,
                const std::function<void()>& idle) {
  Chunk first = source();
  if (!first) return;
  if (Chunk second = source()) {
    std::deque<Chunk> both;
    both.push_back(std::move(first));
    both.push_back(std::move(second));
    return Pipeline(devices, std::move(both)).run(source, idle);
  }

  // A single chunk has nothing to overlap with, and may take less time than starting threads would.
  const Delivery delivery = [&] {
    const DeviceGuard guard(devices.front());
    return first(0);
  }();
  delivery();
}

}  // namespace bellfit::device
