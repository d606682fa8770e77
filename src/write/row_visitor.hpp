#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "read/row_splitter.hpp"
#include "write/output_cells.hpp"

namespace bellfit::table {

/// Hands the cells of output rows to a format, which has
///
///     void number(double)
///     void text(std::string_view)
///     void copied(std::string_view, bool is_bare)  // either kind; bare ones have no quote, comma or line
///     end void end_row()
template <typename RowFormat>
class RowVisitor {
 public:
  RowVisitor(std::span<const Cells> columns, RowFormat& format) : columns_(columns), format_(format) {}

  void visit(std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      for (const Cells& cells : columns_) std::visit([&](const auto& kind) { visit(kind, row); }, cells);
      format_.end_row();
    }
  }

 private:
  static std::size_t picked(std::span<const std::int64_t> index, std::size_t row) {
    return index.empty() ? row : index[row];
  }

  /// A row has more columns than a processor follows by itself.
  void visit(const Numbers& numbers, std::size_t row) {
    constexpr std::size_t kRowsAhead = 16;
    __builtin_prefetch(&numbers.values[std::min(row + kRowsAhead, numbers.values.size() - 1)]);
    format_.number(numbers.values[row]);
  }
  void visit(const Texts& texts, std::size_t row) { format_.text((*texts.texts)[picked(texts.index, row)]); }

  void visit(const Copied& copied, std::size_t row) {
    const RowTexts& source = copied.block->source;
    const Syntax& syntax = source.syntax;
    cells_.use(syntax);
    cells_.split(source.bytes.get() + source.starts[picked(copied.index, row)],
                 source.bytes.get() + source.size);
    const bool is_bare = syntax.separator == ',' && !cells_.may_have_quotes();
    for (const std::size_t column : copied.columns) {
      const std::string_view text =
          column == kAbsentColumn ? "" : cell_text(cells_[column], syntax, scratch_);
      format_.copied(syntax.decimal == ',' ? with_decimal_point(text) : text, is_bare);
    }
  }

  std::string_view with_decimal_point(std::string_view text) {
    if (!spells_number(without_padding(text), ',')) return text;
    number_ = without_padding(text);
    std::ranges::replace(number_, ',', '.');
    return number_;
  }

  std::span<const Cells> columns_;
  RowFormat& format_;
  RowSplitter cells_{','};
  std::string scratch_;
  std::string number_;
};

}  // namespace bellfit::table
