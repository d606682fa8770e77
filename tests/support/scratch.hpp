#pragma once

// What the tests of tables share: files that remove themselves, and reading events from a text.

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "select/read_events.hpp"

namespace bellfit::table::test {

using Values = std::vector<double>;
using Strings = std::vector<std::string>;

class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path(std::string_view name) const;
  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view bytes) const;
  std::string read(std::string_view name) const;
  /// Sorted, hidden ones included.
  Strings entries() const;

 private:
  std::string root_;
};

/// A table in a file called d.csv, and the options to read it with.
struct Table {
  explicit Table(std::string_view text, Strings columns = {"x", "y"});

  Events read(SourceRows* source = nullptr);
  Values column(std::size_t position = 0);
  /// Checks that reading is refused with a message that has all these parts.
  void check_refused(std::initializer_list<std::string_view> parts);
  bool noted(std::string_view part) const { return notes.find(part) != std::string::npos; }

  ScratchFolder folder;
  EventSelection selection;
  ReaderOptions options;
  int threads = 2;
  std::string notes;  ///< of the last read
};

void check_input_error(const std::function<void()>& action, std::initializer_list<std::string_view> parts);

Values values_of(const Column& column);
Strings strings_of(const TextColumn& column);
TextColumn text_column(const Strings& texts);
std::string repeated(std::string_view text, std::size_t times);

}  // namespace bellfit::table::test
