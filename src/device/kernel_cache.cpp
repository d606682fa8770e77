#include "device/kernel_cache.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace bellfit::device {
namespace {

std::string checksum_of(std::string_view bytes) {
  return fmt::format("{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::filesystem::path usual_folder() {
  if (const char* own = std::getenv("BELLFIT_CACHE")) return own;
  if (const char* caches = std::getenv("XDG_CACHE_HOME"); caches != nullptr && *caches != 0)
    return std::filesystem::path(caches) / "bellfit";
  const char* home = std::getenv("HOME");
  return home != nullptr ? std::filesystem::path(home) / ".cache" / "bellfit" : "";
}

}  // namespace

KernelCache::KernelCache() : folder_(usual_folder()) {}

/// Each user has entries of their own.
std::filesystem::path KernelCache::path_of(std::string_view key) const {
  return folder_ / fmt::format("{}-{:016x}.kernel", ::geteuid(), std::hash<std::string_view>()(key));
}

/// An entry is code that will run, so one that another user has written is not taken.
std::optional<std::string> KernelCache::find(std::string_view key) const {
  struct stat facts {};
  if (folder_.empty() || ::lstat(path_of(key).c_str(), &facts) != 0 || !S_ISREG(facts.st_mode) ||
      facts.st_uid != ::geteuid())
    return std::nullopt;
  std::ostringstream content;
  content << std::ifstream(path_of(key), std::ios::binary).rdbuf();
  const std::string entry = content.str();
  const std::string code = entry.substr(std::min(entry.size(), key.size() + checksum_of("").size()));
  return !code.empty() && entry.starts_with(std::string(key) + checksum_of(code)) ? std::optional(code)
                                                                                  : std::nullopt;
}

void KernelCache::keep(std::string_view key, std::string_view code) const {
  if (folder_.empty()) return;
  std::error_code failure;
  std::filesystem::create_directories(folder_, failure);
  std::string draft = path_of(key).string() + ".XXXXXX";
  const int file = ::mkstemp(draft.data());
  if (file < 0) return;
  const std::string entry = fmt::format("{}{}{}", key, checksum_of(code), code);
  const bool is_whole = ::write(file, entry.data(), entry.size()) == std::ssize(entry);
  if (::close(file) != 0 || !is_whole || ::rename(draft.c_str(), path_of(key).c_str()) != 0)
    ::unlink(draft.c_str());
}

}  // namespace bellfit::device
