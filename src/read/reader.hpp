#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bellfit/observer.hpp"
#include "bellfit/tables.hpp"
#include "read/block.hpp"
#include "read/layout.hpp"
#include "read/piece.hpp"
#include "read/table_text.hpp"

namespace bellfit::table {

struct ReaderOptions {
  /// Columns that will be asked for. They tell the header from a title that has the same shape.
  std::vector<std::string> wanted_names;
  std::size_t block_bytes = std::size_t{16} << 20;  ///< also the limit on a row
  std::size_t piece_bytes = std::size_t{128} << 10;
};

/// The position of "@3" or of a name among a header's, whatever its case. Throws if that is ambiguous.
std::optional<std::size_t> try_find_column(std::string_view name, const Layout& layout,
                                           std::string_view label);
std::string describe_absent_column(std::string_view name, const Layout& layout, std::string_view label);
/// As try_find_column, and an absent name is an error too.
std::size_t find_column(std::string_view name, const Layout& layout, std::string_view label);

/// Streams one file's table in blocks, whose boundaries depend on the file's bytes alone.
class Reader {
 public:
  Reader(const std::string& path, const TableDialect& dialect, int threads, const Observer& observer,
         const ReaderOptions& options = {});

  const std::vector<std::string>& names() const { return layout_.names; }
  /// The file's name, for messages.
  const std::string& label() const { return window_.input().label(); }
  bool has_named_tables() const { return window_.has_named_tables(); }
  const Layout& layout() const { return layout_; }

  std::size_t find(std::string_view name) const { return find_column(name, layout_, label()); }
  std::optional<std::size_t> try_find(std::string_view name) const {
    return try_find_column(name, layout_, label());
  }

  /// The next block, which has at least one row.
  std::optional<Block> next(const Request& request);

  /// The next block as the threads left it, which saves a copy; empty at the end. The pieces, and the
  /// offsets that the functions below take, hold until the next call.
  std::span<const Piece> next_pieces(const Request& request);
  Block join_pieces(const Request& request) const;
  /// "FILE, line N"
  std::string locate(std::size_t offset) const;
  std::vector<std::string> cells_at(std::size_t offset) const;

 private:
  /// NotedLines over all blocks.
  struct Noted {
    std::int64_t count = 0;
    std::string first;  ///< its number and text
  };

  void parse_block(const Request& request);
  void check_pieces();
  void check_remarks(const Piece& piece);
  void record(const NotedLines& lines, Noted& all) const;
  void note_lines();
  std::int64_t line_at(std::size_t offset) const;
  [[noreturn]] void fail(const Fault& fault, std::size_t offset) const;
  std::span<const Piece> pieces() const { return std::span(pieces_).first(piece_count_); }

  int threads_;
  Observer observer_;
  std::size_t piece_bytes_;
  TableText window_;
  Layout layout_;
  std::string_view text_;  ///< the lines in the window
  std::size_t bytes_taken_ = 0;
  std::int64_t lines_taken_ = 0;
  std::vector<Piece> pieces_;
  std::size_t piece_count_ = 0;
  Noted comments_;
  Noted marked_rows_;
  Noted remarks_;
  Noted swallowed_rows_;
};

}  // namespace bellfit::table
