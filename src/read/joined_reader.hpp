#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "read/reader.hpp"

namespace bellfit::table {

/// Reads files one after the other as one table. Its columns are those of the first file, and kFileColumn.
/// Each file has its own layout, and needs only the columns that are requested, in any order.
class JoinedReader {
 public:
  JoinedReader(std::vector<std::string> paths, TableDialect dialect, int threads, Observer observer,
               ReaderOptions options);

  const std::vector<std::string>& names() const { return first_layout_.names; }
  /// Of all the files, for messages.
  const std::string& label() const { return label_; }
  /// As Reader's, and "@file" is kFileColumn.
  std::optional<std::size_t> try_find(std::string_view name) const;
  std::string describe_absent(std::string_view name) const {
    return describe_absent_column(name, first_layout_, first_label_);
  }
  /// "column 'x'", or "column @3" if it has no name.
  std::string describe(std::size_t column) const;

  /// The next block of the present file, or nothing at its end. The request must stay the same.
  std::span<const Piece> next_pieces(const Request& request);
  /// Goes on to the next file; false if there is none.
  bool next_file();
  /// Another file might hold text there.
  bool holds_doubles(std::size_t column) const {
    return paths_.size() == 1 && column != kFileColumn && file_->pieces().holds_doubles(column);
  }
  const Reader& file() const { return *file_; }
  /// Where the present file has a column. Throws if it lacks it.
  std::size_t place_in_file(std::size_t column) const;

 private:
  void open();
  void note_other_unit(std::size_t column) const;

  std::vector<std::string> paths_;
  TableDialect dialect_;
  int threads_;
  Observer observer_;
  ReaderOptions options_;
  std::size_t files_opened_ = 0;
  bool has_named_tables_ = false;  ///< any of the files so far
  std::optional<Reader> file_;
  std::optional<Request> file_request_;
  Layout first_layout_;
  std::string first_label_;
  std::string label_;
};

}  // namespace bellfit::table
