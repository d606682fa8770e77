#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bellfit/arrow.hpp"
#include "bellfit/observer.hpp"
#include "bellfit/tables.hpp"
#include "read/block.hpp"
#include "read/layout.hpp"
#include "read/piece.hpp"

namespace bellfit::table {

struct ReaderOptions {
  /// Columns that will be asked for. They tell the header from a title that has the same shape.
  std::vector<std::string> wanted_names;
  std::size_t block_bytes = std::size_t{16} << 20;  ///< also the limit on a row
  std::size_t piece_bytes = std::size_t{128} << 10;
  bool keeps_rows = false;  ///< whether `join_pieces` will be asked to, whatever the pieces' request
  std::shared_ptr<ArrowTable> table{};  ///< in place of the file, whose path is then only its label
};

/// The position of "@3" or of a name among a header's, whatever its case. Throws if that is ambiguous.
std::optional<std::size_t> try_find_column(std::string_view name, const Layout& layout,
                                           std::string_view label);
std::string describe_absent_column(std::string_view name, const Layout& layout, std::string_view label);
/// As try_find_column, and an absent name is an error too.
std::size_t find_column(std::string_view name, const Layout& layout, std::string_view label);

/// One table in pieces: of text, or of Arrow's batches.
class PieceSource {
 public:
  virtual ~PieceSource() = default;

  virtual const Layout& layout() const = 0;
  /// The file's name, for messages.
  virtual const std::string& label() const = 0;
  virtual bool has_named_tables() const = 0;
  /// As Source's.
  virtual bool holds_doubles(std::size_t column) const = 0;

  /// The next block as the threads left it, which saves a copy; empty at the end. The request must stay the
  /// same. The pieces, and the offsets that the functions below take, hold until the next call.
  virtual std::span<const Piece> next_pieces(const Request& request) = 0;
  virtual Block join_pieces(const Request& request) const = 0;
  /// "FILE, line N"
  virtual std::string locate(std::size_t offset) const = 0;
  virtual std::vector<std::string> cells_at(std::size_t offset) const = 0;
};

/// Streams one file's table in blocks, whatever its format. Their boundaries depend on the file's bytes
/// alone.
class Reader {
 public:
  Reader(const std::string& path, const TableDialect& dialect, int threads, const Observer& observer,
         const ReaderOptions& options = {});

  const Layout& layout() const { return pieces_->layout(); }
  const std::vector<std::string>& names() const { return layout().names; }
  const std::string& label() const { return pieces_->label(); }
  PieceSource& pieces() { return *pieces_; }
  const PieceSource& pieces() const { return *pieces_; }

  std::size_t find(std::string_view name) const { return find_column(name, layout(), label()); }
  std::optional<std::size_t> try_find(std::string_view name) const {
    return try_find_column(name, layout(), label());
  }

  /// The next block, which has at least one row.
  std::optional<Block> next(const Request& request);

 private:
  std::unique_ptr<PieceSource> pieces_;
};

}  // namespace bellfit::table
