#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "read/descriptor.hpp"

struct z_stream_s;

namespace bellfit::table {

/// What to do when the reader of a pipe has gone, as `head` does.
enum class OnClosedPipe {
  kStop,     ///< throw OutputClosed
  kDiscard,  ///< drop the rest, since the command has other outputs to finish
};

/// A file that appears whole or not at all: it is written beside its place and renamed by commit().
/// Standard output ("" or "-"), devices and pipes are written directly. A name that ends in .gz is packed.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path, OnClosedPipe on_closed_pipe = OnClosedPipe::kStop);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { discard(); }

  /// Throws RunError on a failure.
  void write(std::string_view bytes);
  /// Does all that may fail for want of space, so that of several outputs either all appear or none.
  void close();
  void commit();
  bool is_terminal() const { return ::isatty(file_.get()) != 0; }

 private:
  void open_temporary(const std::string& path);
  void pack(std::string_view bytes, int flush);
  void store(std::string_view bytes);
  void discard() noexcept;
  [[noreturn]] void fail() const;

  std::string label_;
  OnClosedPipe on_closed_pipe_;
  Descriptor file_;
  std::shared_ptr<z_stream_s> deflater_;  ///< null unless the file is packed
  std::int64_t stored_ = 0;               ///< bytes
  std::int64_t sent_to_disk_ = 0;
  std::string target_;
  std::string temporary_;
  std::atomic<const char*>* registration_ = nullptr;  ///< set while the temporary file may exist
};

/// Removes the temporary file of each OutputFile. Async-signal-safe, for a handler that ends the process.
void remove_unfinished_outputs() noexcept;

/// Throws an InputError if an output is an input or another output, by whatever path. "-" is the standard
/// stream, and empty paths are passed over.
void refuse_overwriting(std::span<const std::string> outputs, std::span<const std::string> inputs);

}  // namespace bellfit::table
