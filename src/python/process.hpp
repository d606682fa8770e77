#pragma once

// What a fork and the interpreter's exit mean for calls that run without the GIL.

#include <nanobind/nanobind.h>
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace bellfit::python {

class Process {
 public:
  static void watch() {
    // OpenMP would wait in the child for threads that only the parent has, so they end before the fork.
    ::pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr,
                     [] {
                       is_fork_ = true;
                       running_ = 0;
                     });
    nanobind::module_::import_("atexit").attr("register")(nanobind::cpp_function(stop_calls));
  }

  static bool is_fork() { return is_fork_; }
  /// Whether this is a daemon thread, and the interpreter is about to end.
  static bool must_stop() {
    const std::thread::id exiting = exiting_;
    return exiting != std::thread::id() && exiting != std::this_thread::get_id();
  }

  /// Releases the GIL while it lives. Python ends a daemon thread that asks for the GIL too late, in a way
  /// that aborts C++, so such a thread sleeps for good instead.
  class Unlocked {
   public:
    Unlocked() {
      ++running_;
      state_ = PyEval_SaveThread();
      sleep_if_stopped();
    }
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;
    ~Unlocked() {
      sleep_if_stopped();
      PyEval_RestoreThread(state_);
      --running_;
    }

   private:
    static void sleep_if_stopped() {
      if (!must_stop()) return;
      --running_;
      while (true) ::pause();
    }

    PyThreadState* state_;
  };

 private:
  static void stop_calls() {
    exiting_ = std::this_thread::get_id();
    const nanobind::gil_scoped_release released;
    while (running_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  static inline std::atomic<bool> is_fork_ = false;
  static inline std::atomic<int> running_ = 0;
  static inline std::atomic<std::thread::id> exiting_;
};

}  // namespace bellfit::python
