#include "table/input_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <zlib.h>

#include "bellfit/errors.hpp"
#include "table/descriptor.hpp"
#include "table/escape.hpp"
#include "table/parallel.hpp"

namespace bellfit::table {

constexpr unsigned kStreamBuffer = 32 << 10;

InputFile::InputFile(const std::string& path, int threads)
    : label_(path == "-" ? "standard input" : printable(path)), threads_(threads), stream_(nullptr, gzclose) {
  Descriptor file(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file.is_open() || ::fstat(file.get(), &status) != 0) {
    throw InputError(fmt::format("cannot open {}: {}", label_, last_system_error()));
  }
  if (S_ISDIR(status.st_mode)) throw InputError(fmt::format("{} is a folder; name a table in it", label_));
  if (S_ISREG(status.st_mode)) {
    size_ = status.st_size;
    position_ = ::lseek(file.get(), 0, SEEK_CUR);  // a script may have read the start of standard input
  }
  stream_.reset(gzdopen(file.get(), "rb"));
  if (!stream_) throw std::bad_alloc();
  descriptor_ = file.release();
  gzbuffer(stream_.get(), kStreamBuffer);
  is_plain_file_ = size_ > 0 && gzdirect(stream_.get()) != 0;
}

std::size_t InputFile::read(char* into, std::size_t size) {
  const std::size_t count = is_plain_file_ ? read_in_parallel(into, size) : read_stream(into, size);
  position_ += static_cast<std::int64_t>(count);
  return count;
}

std::int64_t InputFile::position() const {
  return size_ > 0 && !is_plain_file_ ? gzoffset(stream_.get()) : position_;
}

/// One thread copies from the page cache more slowly than a few of them parse.
std::size_t InputFile::read_in_parallel(char* into, std::size_t size) {
  constexpr std::size_t kBytesPerTask = std::size_t{1} << 19;
  size = std::min<std::size_t>(size, std::max<std::int64_t>(size_ - position_, 0));
  parallel_ranges(size, kBytesPerTask, threads_, [&](std::size_t begin, std::size_t end) {
    while (begin < end) {
      const ssize_t count = ::pread(descriptor_, into + begin, end - begin, position_ + begin);
      if (count < 0) throw RunError(fmt::format("cannot read {}: {}", label_, last_system_error()));
      if (count == 0) throw RunError(fmt::format("{} became shorter while it was being read", label_));
      begin += count;
    }
  });
  return size;
}

std::size_t InputFile::read_stream(char* into, std::size_t size) {
  const std::size_t count = gzfread(into, 1, size, stream_.get());
  int status = Z_OK;
  gzerror(stream_.get(), &status);
  if (status == Z_OK) return count;
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status == Z_ERRNO) throw RunError(fmt::format("cannot read {}: {}", label_, last_system_error()));
  throw InputError(fmt::format("{}: the gzip stream is {}; download or compress the file again", label_,
                               status == Z_BUF_ERROR ? "cut off" : "damaged"));
}

}  // namespace bellfit::table
