#pragma once

// Kernels that were compiled at run time, on disk. An entry holds its whole key and a checksum, and appears
// at once or not at all. So a cache that is damaged, unwritable or in use by others only costs time.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace bellfit::device {

class KernelCache {
 public:
  /// $BELLFIT_CACHE, or else bellfit in the user's cache folder.
  KernelCache();
  /// An empty path keeps nothing.
  explicit KernelCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::optional<std::string> find(std::string_view key) const;
  void keep(std::string_view key, std::string_view code) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;

  std::filesystem::path folder_;
};

}  // namespace bellfit::device
