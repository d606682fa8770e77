#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "bellfit/errors.hpp"
#include "bellfit/options.hpp"
#include "python/process.hpp"

namespace bellfit::python {

/// Runs the library's calls without the GIL, shows their progress, stops them on Ctrl-C, and keeps their
/// notes.
class Calls {
 public:
  /// They refer to this object.
  RunOptions options(std::string device, int threads) {
    RunOptions run;
    run.device = std::move(device);
    run.threads = threads;
    run.observer.note = [this](std::string_view note) { call_->notes.emplace_back(note); };
    run.observer.detail = [this](std::string_view detail) { call_->details.emplace_back(detail); };
    run.observer.checkpoint = [this] { look_at_python(); };
    run.observer.progress = [this](std::string_view unit, std::int64_t done, std::int64_t total) {
      {
        const std::lock_guard lock(call_->progress_turn);
        call_->progress = {std::string(unit), done, total};
      }
      look_at_python();
    };
    return run;
  }

  /// Gives the job's notes.
  template <class Job>
  std::vector<std::string> run(const Job& job) {
    Call call;
    try {
      const Process::Unlocked unlocked;
      const Turn turn(*this, call);
      job();
    } catch (const Interrupted&) {
      throw nanobind::python_error();  // that the signal's handler has left on this thread
    } catch (const DeviceError& error) {
      if (!Process::is_fork()) throw;
      throw DeviceError(std::string(error.what()) +
                        ". This process is a fork, which cannot use a GPU that its parent has started; take "
                        "multiprocessing's \"spawn\" or \"forkserver\", or device=\"cpu\"");
    }
    for (const std::string& detail : call.details)
      nanobind::module_::import_("logging").attr("getLogger")("bellfit").attr("info")(detail);
    return std::move(call.notes);
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Interrupted {};
  /// Taking the GIL may mean waiting for another thread's turn to end.
  static constexpr std::chrono::milliseconds kBetweenLooks{100};

  struct Progress {
    std::string unit;
    std::int64_t done = 0;
    std::int64_t total = 0;
  };
  struct Call {
    std::thread::id caller = std::this_thread::get_id();
    Clock::time_point next_look = Clock::now() + kBetweenLooks;
    std::atomic<bool> is_interrupted = false;
    std::vector<std::string> notes;
    std::vector<std::string> details;
    std::mutex progress_turn;
    Progress progress;
    nanobind::object bar;  ///< which goes from the notebook when it is deleted
  };

  class Turn {
   public:
    Turn(Calls& calls, Call& call) : calls_(calls) {
      if (const pid_t owner = calls.owner_; owner != 0 && owner != ::getpid())
        throw RunError(
            "another thread was using this Likelihood at the fork that made this process; make a new one "
            "here");
      calls.turn_.lock();
      calls.owner_ = ::getpid();
      calls.call_ = &call;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      calls_.owner_ = 0;
      calls_.turn_.unlock();
    }

   private:
    Calls& calls_;
  };

  /// Only the thread that Python knows can see a signal. The workers learn of it from the flag.
  void look_at_python() {
    Call& call = *call_;
    if (!call.is_interrupted && std::this_thread::get_id() == call.caller && Clock::now() >= call.next_look) {
      const nanobind::gil_scoped_acquire acquired;
      call.is_interrupted = Process::must_stop() || PyErr_CheckSignals() != 0 || !show_progress(call);
      call.next_look = Clock::now() + kBetweenLooks;
    }
    if (call.is_interrupted) throw Interrupted();
  }

  /// False if Python has raised an error meanwhile.
  static bool show_progress(Call& call) try {
    std::unique_lock lock(call.progress_turn);
    const Progress now = call.progress;
    lock.unlock();
    if (!call.bar.is_valid()) call.bar = nanobind::module_::import_("bellfit._progress").attr("Bar")();
    call.bar.attr("show")(now.unit, now.done, now.total);
    return true;
  } catch (nanobind::python_error& error) {
    error.restore();
    return false;
  }

  std::mutex turn_;
  std::atomic<pid_t> owner_ = 0;  ///< of the turn
  Call* call_ = nullptr;
};

}  // namespace bellfit::python
