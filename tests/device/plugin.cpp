#include "bellfit/device.hpp"

/// Calls `visit` with that GPU current, and returns the index of the device that was current before.
extern "C" int visit_gpu(int index, void (*visit)()) {
  const bellfit::DeviceGuard guard(bellfit::Device::cuda(index));
  visit();
  return guard.original_device().index();
}
