#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "read/descriptor.hpp"

struct z_stream_s;

namespace bellfit::table {

/// The bytes of a file, a pipe or standard input ("-"), unpacked if they are gzip.
class InputFile {
 public:
  InputFile(const std::string& path, int threads);

  /// Gives fewer than `size` bytes only at the end, however a pipe delivers them.
  std::size_t read(char* into, std::size_t size);

  const std::string& label() const { return label_; }
  /// Both in bytes as they are stored. The size of a pipe is 0.
  std::int64_t position() const { return position_; }
  std::int64_t size() const { return size_; }

 private:
  std::size_t read_stored(char* into, std::size_t size);
  std::size_t read_in_parallel(char* into, std::size_t size);
  std::size_t unpack(char* into, std::size_t size);
  [[noreturn]] void refuse_gzip(std::string_view state) const;

  std::string label_;
  int threads_;
  Descriptor file_;
  std::int64_t position_ = 0;
  std::int64_t size_ = 0;
  std::vector<char> buffer_;
  std::span<char> waiting_;               ///< the stored bytes in buffer_ that are not yet used
  std::shared_ptr<z_stream_s> inflater_;  ///< null unless the file is gzip
  bool has_ended_ = false;                ///< of a stream; a terminal would wait for more
  bool is_between_members_ = false;
};

}  // namespace bellfit::table
