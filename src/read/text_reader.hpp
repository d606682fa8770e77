#pragma once

#include "read/reader.hpp"
#include "read/table_text.hpp"

namespace bellfit::table {

class TextReader final : public PieceSource {
 public:
  TextReader(const std::string& path, const TableDialect& dialect, int threads, const Observer& observer,
             const ReaderOptions& options);

  const Layout& layout() const override { return layout_; }
  const std::string& label() const override { return window_.input().label(); }
  bool has_named_tables() const override { return window_.has_named_tables(); }
  bool holds_doubles(std::size_t /*column*/) const override { return false; }

  std::span<const Piece> next_pieces(const Request& request) override;
  Block join_pieces(const Request& request) const override;
  std::string locate(std::size_t offset) const override;
  std::vector<std::string> cells_at(std::size_t offset) const override;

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
