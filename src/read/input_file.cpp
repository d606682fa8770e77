#include "read/input_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <zlib.h>

#include "bellfit/errors.hpp"
#include "device/parallel.hpp"
#include "text/messages.hpp"

namespace bellfit::table {

namespace {

constexpr std::string_view kGzipSignature = "\x1f\x8b";
constexpr std::size_t kPackedBytesAtOnce = 128 << 10;

std::shared_ptr<z_stream> make_inflater() {
  constexpr int kGzipOnly = MAX_WBITS + 16;
  std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* ended) {
    inflateEnd(ended);
    delete ended;
  });
  if (inflateInit2(stream.get(), kGzipOnly) != Z_OK) throw std::bad_alloc();
  return stream;
}

}  // namespace

InputFile::InputFile(const std::string& path, int threads)
    : label_(path == "-" ? "standard input" : text::printable(path)),
      threads_(threads),
      file_(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)),
      buffer_(kGzipSignature.size()) {
  struct stat status {};
  if (!file_.is_open() || ::fstat(file_.get(), &status) != 0) {
    throw InputError(fmt::format("cannot open {}: {}", label_, last_system_error()));
  }
  if (S_ISDIR(status.st_mode)) throw InputError(fmt::format("{} is a folder; name a table in it", label_));
  if (S_ISREG(status.st_mode)) {
    size_ = status.st_size;
    position_ = ::lseek(file_.get(), 0, SEEK_CUR);  // a script may have read the start of standard input
  }
  waiting_ = {buffer_.data(), read_stored(buffer_.data(), buffer_.size())};
  if (std::string_view(waiting_.data(), waiting_.size()) != kGzipSignature) return;
  inflater_ = make_inflater();
  buffer_.resize(kPackedBytesAtOnce);
  waiting_ = {buffer_.data(), kGzipSignature.size()};
}

std::size_t InputFile::read(char* into, std::size_t size) {
  if (inflater_) return unpack(into, size);
  const std::size_t early = std::min(size, waiting_.size());
  std::copy_n(waiting_.data(), early, into);
  waiting_ = waiting_.subspan(early);
  return early + read_stored(into + early, size - early);
}

std::size_t InputFile::read_stored(char* into, std::size_t size) {
  std::size_t done = size_ > 0 ? read_in_parallel(into, size) : 0;
  while (size_ == 0 && done < size && !has_ended_) {
    const ssize_t count = ::read(file_.get(), into + done, size - done);
    if (count < 0 && errno != EINTR)
      throw RunError(fmt::format("cannot read {}: {}", label_, last_system_error()));
    has_ended_ = count == 0;
    done += std::max<ssize_t>(count, 0);
  }
  position_ += static_cast<std::int64_t>(done);
  return done;
}

/// One thread copies from the page cache more slowly than a few of them parse.
std::size_t InputFile::read_in_parallel(char* into, std::size_t size) {
  constexpr std::size_t kBytesPerTask = std::size_t{1} << 19;
  size = std::min<std::size_t>(size, std::max<std::int64_t>(size_ - position_, 0));
  device::parallel_ranges(size, kBytesPerTask, threads_, [&](std::size_t begin, std::size_t end) {
    while (begin < end) {
      const ssize_t count = ::pread(file_.get(), into + begin, end - begin, position_ + begin);
      if (count < 0) throw RunError(fmt::format("cannot read {}: {}", label_, last_system_error()));
      if (count == 0) throw RunError(fmt::format("{} became shorter while it was being read", label_));
      begin += count;
    }
  });
  return size;
}

/// A gzip file is a series of members. zlib's own gzread takes whatever follows a member and does not begin
/// like one for the end of the file, so damage there would drop all later rows in silence.
std::size_t InputFile::unpack(char* into, std::size_t size) {
  z_stream& stream = *inflater_;
  stream.next_out = reinterpret_cast<Bytef*>(into);
  stream.avail_out = size;
  while (stream.avail_out > 0) {
    if (waiting_.empty()) waiting_ = {buffer_.data(), read_stored(buffer_.data(), buffer_.size())};
    if (waiting_.empty() && is_between_members_) break;
    stream.next_in = reinterpret_cast<Bytef*>(waiting_.data());
    stream.avail_in = waiting_.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    waiting_ = waiting_.last(stream.avail_in);
    is_between_members_ = status == Z_STREAM_END;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END) refuse_gzip(status == Z_BUF_ERROR ? "cut off" : "damaged");
    if (is_between_members_) inflateReset(&stream);
  }
  return size - stream.avail_out;
}

void InputFile::refuse_gzip(std::string_view state) const {
  throw InputError(
      fmt::format("{}: the gzip stream is {}; download or compress the file again", label_, state));
}

}  // namespace bellfit::table
