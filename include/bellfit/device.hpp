#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bellfit {

/// The CPU, or one GPU. A plain value: making one touches no hardware.
class Device {
 public:
  enum class Kind { kCpu, kCuda };

  constexpr Device() = default;
  constexpr Device(Kind kind, int index) : kind_(kind), index_(index) {}
  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index) { return {Kind::kCuda, index}; }

  constexpr Kind kind() const { return kind_; }
  constexpr int index() const { return index_; }
  constexpr bool is_cuda() const { return kind_ == Kind::kCuda; }
  /// "cpu" or "cuda:N".
  std::string name() const;

  friend constexpr bool operator==(Device, Device) = default;

 private:
  Kind kind_ = Kind::kCpu;
  int index_ = 0;
};

/// The number of usable GPUs: 0 with no driver or in a build without CUDA. Starts no GPU context.
int gpu_count() noexcept;

struct DeviceInfo {
  std::string name;  ///< as --device takes it
  bool usable = false;
  std::string description;  ///< the hardware, or why it cannot be used
};
std::vector<DeviceInfo> list_devices();

/// The devices that "cpu", "cuda" (all) or "cuda:0,cuda:1" stand for. Throws DeviceError if one is unusable.
std::vector<Device> parse_devices(std::string_view list);

/// The calling thread's device, at first the CPU.
Device current_device() noexcept;
/// Throws DeviceError, and changes nothing, if the device is unusable.
void set_current_device(Device device);

/// Makes a device current, and on exit restores the one that was current when the guard was made, whatever
/// happened since.
class DeviceGuard {
 public:
  explicit DeviceGuard(Device device);
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

  /// Moves to another device of the same kind; another kind is an InputError.
  void reset_device(Device device);
  void set_index(int index) { reset_device({current_.kind(), index}); }
  Device original_device() const { return original_; }
  /// The device that this guard set last.
  Device current_device() const { return current_; }

 private:
  Device original_;
  Device current_;
};

/// A DeviceGuard that may start empty. It then does nothing until it is first set, and on exit restores the
/// device that was current at that moment.
class OptionalDeviceGuard {
 public:
  OptionalDeviceGuard() = default;
  explicit OptionalDeviceGuard(std::optional<Device> device) {
    if (device) guard_.emplace(*device);
  }

  void reset_device(Device device);
  std::optional<Device> original_device() const;
  std::optional<Device> current_device() const;

 private:
  std::optional<DeviceGuard> guard_;
};

}  // namespace bellfit
