#pragma once

#include <fmt/format.h>

#include <chrono>
#include <string_view>

#include "bellfit/observer.hpp"

namespace bellfit::inference {

/// Runs the job and tells the observer how long it took.
void timed_stage(const Observer& observer, std::string_view name, const auto& job) {
  const auto start = std::chrono::steady_clock::now();
  job();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  observer.detail(fmt::format("{}: {:.3f} s", name, taken.count()));
}

}  // namespace bellfit::inference
