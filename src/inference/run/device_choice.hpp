#pragma once

#include <cstdint>
#include <vector>

#include "bellfit/device.hpp"
#include "bellfit/observer.hpp"

namespace bellfit::inference {

/// A job's rough size.
struct Demand {
  double seconds = 0;      ///< of one CPU core
  double gpu_wait = 0;     ///< see Cost
  std::int64_t bytes = 0;  ///< of the events that each device holds
};

/// What `--device auto` takes: the CPU, or the fastest GPU that has room, or for a long job all such. A note
/// says why a GPU that would have been faster is passed over.
std::vector<Device> choose_devices(const Demand& demand, const Observer& observer);

}  // namespace bellfit::inference
