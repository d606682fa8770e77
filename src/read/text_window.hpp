#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "read/input_file.hpp"

namespace bellfit::table {

/// A stretch of the input, of a fixed size, that slides towards its end. The kTextPadding bytes on
/// either side of it may be read.
class TextWindow {
 public:
  TextWindow(const std::string& path, std::size_t capacity, int threads);

  /// Drops the first `count` bytes and reads as many new ones.
  void advance(std::size_t count);

  std::string_view bytes() const { return {buffer_, size_}; }
  /// The bytes up to the last line end, fit for RowSplitter. The input's last line is given one.
  std::string_view whole_lines() const;
  bool reaches_end() const { return reaches_end_; }
  const InputFile& input() const { return input_; }

 private:
  void close_last_line();

  InputFile input_;
  std::size_t capacity_;
  std::unique_ptr<char[]> memory_;
  char* buffer_;
  std::size_t size_ = 0;
  bool reaches_end_ = false;
};

}  // namespace bellfit::table
