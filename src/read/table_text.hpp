#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "read/text_window.hpp"

namespace bellfit::table {

/// The lines of one table of a file, a window at a time. Most files are one table. VizieR's may hold several,
/// each of which begins with a line `#Table` and a line `#Name:`.
class TableText {
 public:
  /// `choice` is --table. Without it, a file of several tables is refused when the second is met.
  TableText(const std::string& path, std::string choice, std::size_t capacity, int threads);

  /// Drops the first bytes of lines(), which hold that many line ends, and reads on.
  void advance(std::size_t bytes, std::int64_t line_ends);

  /// Fit for RowSplitter. Empty only at the end.
  std::string_view lines() const { return lines_; }
  std::int64_t first_line() const { return first_line_; }
  bool reaches_end() const { return reaches_next_table_ || window_.reaches_end(); }
  bool has_named_tables() const { return !names_.empty(); }
  const InputFile& input() const { return window_.input(); }

 private:
  void slide(std::size_t bytes, std::int64_t line_ends);
  void skip(std::size_t bytes);
  bool skip_to_next_table();
  void find_chosen_table();
  void stop_at_next_table(std::size_t from);
  [[noreturn]] void refuse_with_list(std::string_view problem);

  TextWindow window_;
  std::string choice_;
  std::string_view lines_;
  std::int64_t first_line_ = 1;
  std::vector<std::string> names_;  ///< of the tables met so far
  bool reaches_next_table_ = false;
};

}  // namespace bellfit::table
