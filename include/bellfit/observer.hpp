#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace bellfit {

/// Where the library says what is not a result. Calls come one at a time, from any thread.
struct Observer {
  /// Something that the user should know, such as rows left out.
  std::function<void(std::string_view)> note = [](std::string_view) {};
  /// The devices used and each stage's time.
  std::function<void(std::string_view)> detail = [](std::string_view) {};
  /// `done` of `total` units ("bytes", "sets", ...) are finished; `total` is 0 where it is not known.
  std::function<void(std::string_view unit, std::int64_t done, std::int64_t total)> progress =
      [](std::string_view, std::int64_t, std::int64_t) {};
  /// Called between passes over the events. What it throws stops the work and reaches the caller.
  std::function<void()> checkpoint = [] {};
};

}  // namespace bellfit
