#include "write/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <zlib.h>

#include <array>
#include <filesystem>
#include <optional>
#include <random>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

namespace fs = std::filesystem;
using FileStatus = struct stat;

// A fixed table, because a signal handler can neither lock nor allocate.
std::array<std::atomic<const char*>, 256> unfinished_paths;

std::atomic<const char*>* register_unfinished(const char* path) {
  for (std::atomic<const char*>& entry : unfinished_paths) {
    const char* unused = nullptr;
    if (entry.compare_exchange_strong(unused, path)) return &entry;
  }
  throw RunError(fmt::format("more than {} output files are open at once", unfinished_paths.size()));
}

std::optional<FileStatus> status_of(const std::string& path, int standard_stream) {
  FileStatus status{};
  const int result = path == "-" ? ::fstat(standard_stream, &status) : ::stat(path.c_str(), &status);
  return result == 0 ? std::optional(status) : std::nullopt;
}

bool is_same_file(const std::optional<FileStatus>& a, const std::optional<FileStatus>& b) {
  return a && b && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_same_regular_file(const std::optional<FileStatus>& a, const std::optional<FileStatus>& b) {
  return a && S_ISREG(a->st_mode) && is_same_file(a, b);
}

/// Where writing to `path` ends up, even if that file does not exist yet.
fs::path behind_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int link = 0; link < kMostLinks && fs::is_symlink(path, error); ++link) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  const fs::path whole = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : whole;
}

bool is_same_output(const std::string& a, const std::string& b) {
  const auto status = status_of(a, STDOUT_FILENO);
  if (a == "-" && b == "-") return true;
  return status ? is_same_regular_file(status, status_of(b, STDOUT_FILENO))
                : behind_links(a) == behind_links(b);
}

std::string output_label(const std::string& path) {
  return path.empty() || path == "-" ? "standard output" : text::printable(path);
}

/// The packer that the file's name asks for, if any. Numbers pack nearly as small at the fastest level.
std::shared_ptr<z_stream> deflater_for(const std::string& path) {
  const std::string extension = fs::path(path).extension();
  for (const std::string_view other : {".bz2", ".xz", ".zst", ".zip"}) {
    if (text::equal_ignoring_case(extension, other))
      throw InputError(
          fmt::format("cannot write {}: only gzip is packed; end the name in .gz", text::printable(path)));
  }
  if (!text::equal_ignoring_case(extension, ".gz")) return nullptr;
  constexpr int kGzipHeader = MAX_WBITS + 16;
  constexpr int kUsualMemory = 8;
  std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* ended) {
    deflateEnd(ended);
    delete ended;
  });
  if (deflateInit2(stream.get(), Z_BEST_SPEED, Z_DEFLATED, kGzipHeader, kUsualMemory, Z_DEFAULT_STRATEGY) !=
      Z_OK)
    throw std::bad_alloc();
  return stream;
}

}  // namespace

OutputFile::OutputFile(const std::string& path, OnClosedPipe on_closed_pipe)
    : label_(output_label(path)), on_closed_pipe_(on_closed_pipe), deflater_(deflater_for(path)) {
  const auto earlier = status_of(path, STDOUT_FILENO);
  // Renaming over /dev/stdout would cut off whatever the shell redirected it to.
  const bool is_standard_output = is_same_file(earlier, status_of("-", STDOUT_FILENO)) && path != "/dev/null";
  if (path.empty() || path == "-" || is_standard_output) {
    file_ = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (earlier && !S_ISREG(earlier->st_mode)) {
    file_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else if (::access(path.c_str(), W_OK) == 0 || errno == ENOENT) {
    open_temporary(path);
  }
  if (!file_.is_open()) {
    const int cause = errno;
    const std::string message = fmt::format("cannot write {}: {}", label_, last_system_error());
    if (registration_ != nullptr) registration_->store(nullptr);
    if (cause == ENOENT || cause == ENOTDIR || cause == EISDIR || cause == EACCES) throw InputError(message);
    throw RunError(message);
  }
  if (earlier && registration_ != nullptr) {
    // Some file systems have no owners or modes, and only root may give a file away; neither is a failure.
    [[maybe_unused]] const int ignored = ::fchown(file_.get(), earlier->st_uid, earlier->st_gid);
    ::fchmod(file_.get(), earlier->st_mode & ACCESSPERMS);
  }
}

void OutputFile::open_temporary(const std::string& path) {
  const fs::path target = behind_links(path);
  std::random_device random;
  target_ = target;
  temporary_ = target.parent_path() / fmt::format(".bellfit-{:08x}{:08x}.tmp", random(), random());
  registration_ = register_unfinished(temporary_.c_str());  // first, so that no signal falls in between
  file_ = Descriptor(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
}

void OutputFile::write(std::string_view bytes) { deflater_ ? pack(bytes, Z_NO_FLUSH) : store(bytes); }

void OutputFile::pack(std::string_view bytes, int flush) {
  std::array<char, 64 << 10> packed;
  z_stream& stream = *deflater_;
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = bytes.size();
  do {
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    if (deflate(&stream, flush) == Z_STREAM_ERROR) throw RunError(fmt::format("cannot pack {}", label_));
    store({packed.data(), packed.size() - stream.avail_out});
  } while (stream.avail_out == 0);
}

void OutputFile::store(std::string_view bytes) {
  stored_ += std::ssize(bytes);
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno == EPIPE && on_closed_pipe_ == OnClosedPipe::kDiscard) return;
    if (count < 0 && errno != EINTR) fail();
    if (count > 0) bytes.remove_prefix(count);
  }
  // The disk works while the rest is computed, which leaves little for close() to wait for. This is only a
  // head start, so a refusal does not matter.
  constexpr std::int64_t kBytesPerWriteBack = 8 << 20;
  if (registration_ == nullptr || stored_ - sent_to_disk_ < kBytesPerWriteBack) return;
  ::sync_file_range(file_.get(), sent_to_disk_, stored_ - sent_to_disk_, SYNC_FILE_RANGE_WRITE);
  sent_to_disk_ = stored_;
}

void OutputFile::close() {
  if (!file_.is_open()) return;
  if (deflater_) pack({}, Z_FINISH);
  // A rename may reach the disk before the data do, and a power cut would then leave an empty file. EINVAL
  // is a file system that cannot sync.
  if (registration_ != nullptr && ::fsync(file_.get()) != 0 && errno != EINVAL) fail();
  if (::close(file_.release()) != 0) fail();  // a network file system reports a full disk here
}

void OutputFile::commit() {
  close();
  if (registration_ == nullptr) return;
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  std::exchange(registration_, nullptr)->store(nullptr);
}

void OutputFile::discard() noexcept {
  if (registration_ == nullptr) return;
  ::unlink(temporary_.c_str());
  registration_->store(nullptr);
}

void OutputFile::fail() const {
  if (errno == EPIPE) throw OutputClosed(fmt::format("{} was closed", label_));
  throw RunError(fmt::format("cannot write {}: {}", label_, last_system_error()));
}

void remove_unfinished_outputs() noexcept {
  for (const std::atomic<const char*>& entry : unfinished_paths) {
    if (const char* path = entry.load()) ::unlink(path);
  }
}

void refuse_overwriting(std::span<const std::string> outputs, std::span<const std::string> inputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].empty()) continue;
    for (const std::string& input : inputs) {
      if (is_same_regular_file(status_of(outputs[i], STDOUT_FILENO), status_of(input, STDIN_FILENO))) {
        throw InputError(fmt::format("writing {} would overwrite the input {}; choose another name",
                                     output_label(outputs[i]), text::printable(input)));
      }
    }
    for (const std::string& other : outputs.first(i)) {
      if (!other.empty() && is_same_output(outputs[i], other)) {
        throw InputError(
            fmt::format("two outputs would both go to {}; give each its own file", output_label(other)));
      }
    }
  }
}

}  // namespace bellfit::table
