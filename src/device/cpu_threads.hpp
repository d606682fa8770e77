#pragma once

#include <filesystem>
#include <optional>

namespace bellfit::device {

/// As many threads as the process may use: OpenMP's count, which follows the affinity mask, capped by a
/// container's CPU quota unless OMP_NUM_THREADS is set.
int default_threads();

/// The cores' worth of time that the process's cgroup and those above it allow, rounded up. `root` is the
/// folder that holds `proc` and `sys`.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace bellfit::device
