#pragma once

#include "read/arrow_column.hpp"
#include "read/reader.hpp"

namespace bellfit::table {

/// A typed table, whose cells mean what they would as text. An offset is a row of the present block.
class ArrowReader final : public PieceSource {
 public:
  ArrowReader(std::shared_ptr<ArrowTable> table, const std::string& path, const TableDialect& dialect,
              int threads, Observer observer, bool keeps_rows);

  const Layout& layout() const override { return layout_; }
  const std::string& label() const override { return label_; }
  bool has_named_tables() const override { return table_->was_chosen(); }
  bool holds_doubles(std::size_t column) const override {
    return is_exact_in_doubles(*schema_.children[column]);
  }

  std::span<const Piece> next_pieces(const Request& request) override;
  Block join_pieces(const Request& request) const override;
  std::string locate(std::size_t offset) const override;
  /// Those of the columns that are not read are empty.
  std::vector<std::string> cells_at(std::size_t offset) const override;

 private:
  void open_stream(const Request& request);
  bool next_batch();
  void check(int status);
  std::optional<ArrowColumn> column_at(std::size_t column) const;
  std::string_view text_at(const ArrowColumn& column, std::size_t offset, std::string& scratch) const;
  void convert(const Request& request, Piece& piece) const;
  void convert_numbers(std::size_t column, std::size_t first, std::span<double> numbers) const;
  void refuse_infinities(std::size_t column, std::size_t first, std::span<double> numbers) const;
  [[noreturn]] void refuse_cell(std::size_t column, std::size_t offset, std::string_view cell) const;
  RowTexts spell_rows() const;

  std::shared_ptr<ArrowTable> table_;
  std::string label_;
  int threads_;
  Observer observer_;
  bool keeps_rows_;
  Layout layout_;
  Released<ArrowSchema> schema_;
  Released<ArrowArrayStream> stream_;
  Released<ArrowSchema> streamed_schema_;
  Released<ArrowArray> batch_;
  std::vector<std::int64_t> child_of_column_;  ///< in the batches, or -1
  bool has_ended_ = false;
  std::int64_t rows_above_ = 0;
  std::int64_t rows_before_batch_ = 0;
  std::int64_t first_row_ = 0;  ///< of the present block, in the batch
  std::int64_t end_row_ = 0;
  std::vector<Piece> pieces_;
};

}  // namespace bellfit::table
