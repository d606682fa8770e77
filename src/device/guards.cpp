#include "bellfit/device.hpp"
#include "bellfit/errors.hpp"

namespace bellfit {

DeviceGuard::DeviceGuard(Device device) : original_(bellfit::current_device()), current_(device) {
  set_current_device(device);
}

DeviceGuard::~DeviceGuard() {
  try {
    set_current_device(original_);
  } catch (const DeviceError&) {
    // The original GPU has failed since. Its next user will hear of that; work must not go on to run on ours.
    set_current_device(Device::cpu());
  }
}

void DeviceGuard::reset_device(Device device) {
  if (device.kind() != current_.kind()) {
    throw InputError("a guard of " + current_.name() + " cannot be reset to " + device.name() +
                     ", which is another kind of device; make a second guard");
  }
  set_current_device(device);
  current_ = device;
}

void OptionalDeviceGuard::reset_device(Device device) {
  if (guard_) {
    guard_->reset_device(device);
  } else {
    guard_.emplace(device);
  }
}

std::optional<Device> OptionalDeviceGuard::original_device() const {
  return guard_ ? std::optional(guard_->original_device()) : std::nullopt;
}

std::optional<Device> OptionalDeviceGuard::current_device() const {
  return guard_ ? std::optional(guard_->current_device()) : std::nullopt;
}

}  // namespace bellfit
