#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "bellfit/options.hpp"

namespace bellfit::python {

/// Runs the library's calls without the GIL, stops them on Ctrl-C, and keeps their notes.
class Calls {
 public:
  /// They refer to this object.
  RunOptions options(std::string device, int threads) {
    RunOptions run;
    run.device = std::move(device);
    run.threads = threads;
    run.observer.note = [this](std::string_view note) { notes_.emplace_back(note); };
    run.observer.checkpoint = [this] { look_for_signals(); };
    run.observer.progress = [this](auto...) { look_for_signals(); };
    return run;
  }

  /// Gives the job's notes.
  template <class Job>
  std::vector<std::string> run(const Job& job) {
    try {
      const nanobind::gil_scoped_release released;
      const std::lock_guard lock(turn_);
      caller_ = std::this_thread::get_id();
      next_look_ = Clock::now() + kBetweenLooks;
      interrupted_ = false;
      notes_.clear();
      job();
      return std::move(notes_);
    } catch (const Interrupted&) {
      throw nanobind::python_error();  // that the signal's handler has left on this thread
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Interrupted {};
  /// Taking the GIL may mean waiting for another thread's turn to end.
  static constexpr std::chrono::milliseconds kBetweenLooks{100};

  /// Only the thread that Python knows can see a signal. The workers learn of it from the flag.
  void look_for_signals() {
    if (!interrupted_ && std::this_thread::get_id() == caller_ && Clock::now() >= next_look_) {
      const nanobind::gil_scoped_acquire acquired;
      interrupted_ = PyErr_CheckSignals() != 0;
      next_look_ = Clock::now() + kBetweenLooks;
    }
    if (interrupted_) throw Interrupted();
  }

  std::mutex turn_;
  std::thread::id caller_;
  Clock::time_point next_look_;
  std::atomic<bool> interrupted_ = false;
  std::vector<std::string> notes_;
};

}  // namespace bellfit::python
