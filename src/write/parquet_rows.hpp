#pragma once

#include <memory>
#include <optional>

#include "bellfit/arrow.hpp"
#include "read/column_type.hpp"
#include "write/formats.hpp"

namespace bellfit::table {

/// Whether an output of that name is Parquet. Throws InputError if nothing here can write that.
bool is_parquet_output(const std::string& path);

/// Gathers rows into Arrow's batches for an encoder. The first batch decides each column's type.
class ParquetRows {
 public:
  explicit ParquetRows(std::span<const std::string> names);

  /// These return the file's next bytes.
  std::string add(const RowRange& rows);
  std::string finish();

  // For RowVisitor.
  void number(double value) { columns_[column_++].numbers.push_back(value); }
  void text(std::string_view text) { columns_[column_++].texts.push_back(text); }
  void copied(std::string_view cell, bool /*is_bare*/) { text(cell); }
  void end_row() { column_ = 0; }

  struct Gathered {
    std::string name;
    std::optional<ColumnType> type{};
    std::vector<double> numbers{};  ///< or else
    TextColumn texts{};
  };

 private:
  std::string flush();

  std::unique_ptr<ParquetEncoder> encoder_;
  std::vector<Gathered> columns_;
  std::size_t column_ = 0;
  std::size_t rows_ = 0;
};

}  // namespace bellfit::table
