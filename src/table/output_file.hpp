#pragma once

#include <atomic>
#include <span>
#include <string>
#include <string_view>

#include "table/descriptor.hpp"

namespace bellfit::table {

/// A file that appears whole or not at all: it is written beside its place and renamed by commit().
/// Standard output ("" or "-"), devices and pipes are written directly.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { discard(); }

  /// Not buffered. Throws OutputClosed if the reader of a pipe has gone, and RunError on other failures.
  void write(std::string_view bytes);
  void commit();
  bool is_terminal() const { return ::isatty(file_.get()) != 0; }

 private:
  void open_temporary(const std::string& path);
  void discard() noexcept;
  [[noreturn]] void fail() const;

  std::string label_;
  Descriptor file_;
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
