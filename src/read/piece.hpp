#pragma once

// The reader's hot loop: one thread's share of a block.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "read/block.hpp"
#include "read/layout.hpp"

namespace bellfit::table {

/// Why a piece stopped early. It is not thrown at once, since the piece may have begun inside a quoted cell.
struct Fault {
  enum class Kind {
    kOpenQuote,
    kTextAfterQuote,
    kTooManyCells,
    kMisaligned,
    kWrongWidth,
    kUnnamedCell,
    kSecondHeader,
    kNoNumber
  };
  Kind kind = Kind::kOpenQuote;
  std::size_t column = 0;  ///< of kNoNumber
};

/// Lines of one kind that are worth a note.
struct NotedLines {
  std::int64_t count = 0;
  std::size_t first = 0;

  void add(std::size_t offset) {
    if (count++ == 0) first = offset;
  }
};

/// Offsets count from the start of the block's text.
struct alignas(64) Piece {  // neighbours are written by different threads
  std::size_t begin = 0;
  std::size_t end = 0;  ///< the start of the first row that was not taken
  std::int64_t lines = 0;
  std::vector<std::uint32_t> row_starts;
  std::vector<std::vector<double>> numbers;
  std::vector<TextColumn> texts;
  NotedLines comments;
  NotedLines marked_rows;      ///< which begin with a # that may be part of their first cell
  NotedLines remarks;          ///< lines with no separator, which only the end of a table may have
  NotedLines swallowed_rows;   ///< rows with a quoted cell whose lines look like rows themselves
  std::optional<Fault> fault;  ///< of the row at `end`

  std::size_t rows() const { return row_starts.size(); }
};

/// Converts the rows of a TextWindow's `text` that start from `begin` up to `limit`. It reuses the piece's
/// memory.
void parse_piece(std::string_view text, std::size_t begin, std::size_t limit, const Layout& layout,
                 const Request& request, Piece& piece);

}  // namespace bellfit::table
