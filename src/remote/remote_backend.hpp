#pragma once

#include <memory>
#include <string>

#include "bellfit/cluster.hpp"
#include "engine/backend.hpp"

namespace bellfit::remote {

/// A back end in another rank of a cluster, on that rank's share of `devices`, which is as --device takes it.
/// Its arguments must be in host memory.
std::unique_ptr<engine::Backend> make_backend(Cluster& cluster, int rank, const std::string& devices,
                                              int threads);

/// The ranks on a machine take the listed devices in turn.
Device device_of_rank(const Cluster& cluster, const std::string& devices);

}  // namespace bellfit::remote
