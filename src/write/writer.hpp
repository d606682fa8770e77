#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bellfit/tables.hpp"
#include "write/formats.hpp"
#include "write/output_cells.hpp"
#include "write/output_file.hpp"
#include "write/parquet_rows.hpp"

namespace bellfit::table {

/// Writes a table in batches of rows. Nothing is written before the first write() or finish(), and a file
/// appears only with finish().
class Writer {
 public:
  Writer(const OutputOptions& options, std::vector<std::string> names, int threads,
         OnClosedPipe on_closed_pipe = OnClosedPipe::kStop);

  Format format() const { return format_; }
  /// `columns` give one output column for each name, in order.
  void write(std::int64_t rows, std::span<const Cells> columns);
  /// See OutputFile.
  void close();
  void finish();

 private:
  void check_shape(std::size_t rows, std::span<const Cells> columns) const;
  void start();
  void write_in_order(std::size_t rows, std::span<const Cells> columns);
  void write_formatted(std::size_t slices);
  void append(std::string& out, const RowRange& rows) const;

  OutputFile file_;
  std::vector<std::string> names_;
  int threads_;
  bool is_for_person_;
  Format format_;
  CsvStyle csv_style_;
  std::optional<ParquetRows> parquet_;  ///< in place of the format
  std::vector<AlignedColumn> aligned_;
  std::vector<std::string> formatting_;  ///< a text for each slice of rows, kept for its memory
  std::vector<std::string> formatted_;
  bool started_ = false;
  bool is_closed_ = false;
  bool has_rows_ = false;
};

}  // namespace bellfit::table
