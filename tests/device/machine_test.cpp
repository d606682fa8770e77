#include <doctest/doctest.h>

#include <filesystem>

#include "device/architectures.hpp"
#include "device/cpu_threads.hpp"
#include "support/scratch.hpp"

namespace bellfit::test {
namespace {

std::optional<int> quota_with(const std::vector<std::pair<std::string, std::string>>& files) {
  const table::test::ScratchFolder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root.path(name)).parent_path());
    root.write(name, text);
  }
  return device::cpu_quota(root.path(""));
}

TEST_CASE("the CPU quota is the tightest of the process's cgroup and those above it") {
  CHECK(quota_with({}) == std::nullopt);
  CHECK(quota_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}) ==
        std::nullopt);
  CHECK(quota_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "50000 100000\n"}}) == 1);
  CHECK(quota_with({{"proc/self/cgroup", "0::/pod/job\n"},
                    {"sys/fs/cgroup/pod/cpu.max", "250000 100000\n"},
                    {"sys/fs/cgroup/pod/job/cpu.max", "800000 100000\n"},
                    {"sys/fs/cgroup/other/cpu.max", "100000 100000\n"}}) == 3);
  for (const std::string quota : {"400000", "-1"}) {
    CHECK(quota_with({{"proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/a1\n"},
                      {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                      {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}}) ==
          (quota == "-1" ? std::nullopt : std::optional(4)));
  }
}

TEST_CASE("machine code serves its own major version, and PTX all later ones") {
  using device::Kernels;
  using device::kernels_for;
  CHECK(kernels_for(89, "75-real,80-real,90") == Kernels::kReady);
  CHECK(kernels_for(90, "75") == Kernels::kCompiledByDriver);
  CHECK(kernels_for(120, "80-real,90") == Kernels::kCompiledByDriver);
  CHECK(kernels_for(90, "90-virtual") == Kernels::kCompiledByDriver);
  CHECK(kernels_for(90, "80-real") == Kernels::kNone);
  CHECK(kernels_for(80, "86") == Kernels::kNone);
  CHECK(kernels_for(86, "native") == Kernels::kReady);
}

}  // namespace
}  // namespace bellfit::test
