#pragma once

// What a selection needs of a table, whether that is a text file or columns in memory.

#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "read/block.hpp"
#include "text/number_text.hpp"

namespace bellfit::table {

/// How a source spells cells that it hands over as text.
struct Spelling {
  /// The missing cell of a typed table. Every other text is a value there, even "NA" and "".
  static constexpr std::string_view kMissing{"\0", 1};

  char decimal = '.';
  bool is_typed = false;

  bool is_missing(std::string_view cell) const {
    return cell == kMissing || (!is_typed && table::is_missing(cell));
  }
  bool is_na(std::string_view cell) const { return !is_typed && table::is_na(cell); }
  /// NA is a key for as long as a file is being read, since a later row may show that its column is text.
  bool could_be_key(std::string_view cell) const { return !is_missing(cell) || is_na(cell); }
};

/// Adds a number to a column of text, in digits that read back to it. 0 and -0 are one key.
inline void append_spelling(double value, TextColumn& cells) {
  std::array<char, text::kNumberRoom> room{};
  cells.push_back(std::isnan(value)
                      ? Spelling::kMissing
                      : std::string_view(room.data(), text::write_number(room.data(), value + 0.0)));
}

/// Consecutive rows, few enough for one thread's cache, with the columns of a Request.
struct Batch {
  std::size_t rows = 0;
  std::vector<const double*> numbers;  ///< NaN is a missing cell
  std::vector<const TextColumn*> texts;
  Spelling spelling;
  std::size_t number = 0;  ///< by which its source knows it
};

class Source {
 public:
  virtual ~Source() = default;

  virtual const std::vector<std::string>& names() const = 0;
  /// For messages, such as a file's name.
  virtual std::string label() const = 0;
  /// Throws if the name is ambiguous.
  virtual std::optional<std::size_t> try_find(std::string_view name) const = 0;
  /// Says that there is no such column, with what is known of the cause.
  virtual std::string describe_absent(std::string_view name) const = 0;
  /// As in "column 'x'".
  virtual std::string describe(std::size_t column) const = 0;
  /// Whether the column is known to hold doubles alone, so that its text could tell nothing more.
  virtual bool holds_doubles(std::size_t column) const = 0;

  /// As in "FILE, line N".
  virtual std::string locate(const Batch& batch, std::size_t row) const = 0;
  /// A cell as the user wrote it, if it was written.
  virtual std::optional<std::string> spelling_of(const Batch& batch, std::size_t row,
                                                 std::size_t column) const = 0;
};

}  // namespace bellfit::table
