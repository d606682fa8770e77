#include "device/cpu_threads.hpp"

#include <omp.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include "text/option_text.hpp"

namespace bellfit::device {
namespace {

/// A cgroup's own limit is a time for each period. Version 2 has both in one file and "max" for no limit;
/// version 1 has a file for each, and -1.
int cores_allowed_in(const std::filesystem::path& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(std::min<double>(std::ceil(quota / period), INT_MAX))
                                 : INT_MAX;
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  int cores = INT_MAX;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const auto fields = text::split(line, ':');  // a number, the controllers (none in version 2) and a path
    if (fields.size() < 3 ||
        (!fields[1].empty() && std::ranges::count(text::split(fields[1], ','), "cpu") == 0))
      continue;
    std::filesystem::path folder = root / "sys/fs/cgroup" / (fields[1].empty() ? "" : "cpu");
    cores = std::min(cores, cores_allowed_in(folder));
    for (const std::filesystem::path& child : std::filesystem::path(fields[2]).relative_path())
      cores = std::min(cores, cores_allowed_in(folder /= child));
  }
  return cores == INT_MAX ? std::nullopt : std::optional(cores);
}

int default_threads() {
  static const int quota =
      std::getenv("OMP_NUM_THREADS") != nullptr ? INT_MAX : cpu_quota().value_or(INT_MAX);
  return std::min(omp_get_max_threads(), quota);
}

}  // namespace bellfit::device
