#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

struct gzFile_s;

namespace bellfit::table {

/// The bytes of a file, a pipe or standard input ("-"), unpacked if they are gzip.
class InputFile {
 public:
  InputFile(const std::string& path, int threads);

  /// Gives fewer than `size` bytes only at the end, however a pipe delivers them.
  std::size_t read(char* into, std::size_t size);

  const std::string& label() const { return label_; }
  /// Both in bytes as they are stored. The size of a pipe is 0.
  std::int64_t position() const;
  std::int64_t size() const { return size_; }

 private:
  std::size_t read_in_parallel(char* into, std::size_t size);
  std::size_t read_stream(char* into, std::size_t size);

  std::string label_;
  int threads_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
  int descriptor_ = -1;  ///< owned by stream_
  bool is_plain_file_ = false;
  std::int64_t position_ = 0;
  std::int64_t size_ = 0;
};

}  // namespace bellfit::table
