#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "bellfit/status.hpp"

namespace bellfit {

/// As the `status` column spells them, in the order of Status.
inline constexpr std::array<std::string_view, 5> kStatusNames{"ok", "at_limit", "singular", "too_few",
                                                              "not_converged"};

constexpr std::string_view status_name(Status status) {
  return kStatusNames[static_cast<std::size_t>(status)];
}
constexpr bool is_maximum(Status status) { return status == Status::kOk || status == Status::kAtLimit; }

/// How many fits ended with each status. A fit that fails is a result, not an error.
struct FitSummary {
  std::array<std::int64_t, kStatusNames.size()> counts{};

  void add(Status status) { ++counts[static_cast<std::size_t>(status)]; }
  std::int64_t count(Status status) const { return counts[static_cast<std::size_t>(status)]; }
  std::int64_t maxima() const { return count(Status::kOk) + count(Status::kAtLimit); }
};

}  // namespace bellfit
