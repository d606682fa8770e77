#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "bellfit/observer.hpp"

namespace bellfit::cli {

/// Standard error: messages, and a progress bar if it is a terminal and the run passes a second.
class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { erase_bar(); }

  /// Refers to this console.
  Observer observer(bool quiet, bool verbose);
  void say(std::string_view kind, std::string_view message);
  /// The same for a message whose line ends are its own, and not quoted from an input.
  void say_lines(std::string_view kind, std::string_view message);

 private:
  using Clock = std::chrono::steady_clock;

  void progress(std::string_view unit, std::int64_t done, std::int64_t total);
  void erase_bar();

  Clock::time_point next_drawing_;
  Clock::time_point stage_start_;
  Clock::time_point last_report_;
  std::string unit_;
  std::int64_t done_ = 0;
  bool shows_bar_ = false;
};

}  // namespace bellfit::cli
