#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "select/column_names.hpp"

namespace bellfit::table {

/// One --where.
class Cut {
 public:
  /// Which kinds of comparison the rows have had.
  struct Comparisons {
    bool like_with_like = false;
    bool text_with_number = false;
  };

  /// Adds the columns that it needs to `request`.
  Cut(std::string_view expression, const JoinedReader& reader, const ColumnNames& names,
      std::span<const std::size_t> key_columns, Request& request);

  /// As the user typed it.
  const std::string& option() const { return option_; }
  /// The one or two that it compares.
  const std::vector<std::size_t>& columns() const { return columns_; }

  bool has_cells(const Piece& piece, std::size_t row) const;
  /// For a row that has its cells.
  bool holds(const Piece& piece, std::size_t row, Comparisons& seen) const;
  /// A column may mix numbers and text, so only the whole table shows that a cut could never match.
  void refuse_if_never_comparable(const Comparisons& seen) const;

 private:
  void read_operand(std::string_view operand, const ColumnNames& names, Request& request);
  bool accepts(std::partial_ordering order) const;
  bool tests_equality() const { return if_less_ == if_greater_; }
  [[noreturn]] void refuse_text_with_number() const;

  std::string option_;
  const JoinedReader* reader_;
  bool if_less_ = false;
  bool if_equal_ = false;
  bool if_greater_ = false;
  std::vector<std::size_t> columns_;
  std::size_t slot_ = 0;  ///< among the request's numbers if there is `number_`, otherwise among its texts
  std::optional<double> number_;
  std::optional<std::size_t> other_slot_;
  std::string text_;
  bool is_quoted_ = false;
  bool na_is_text_ = false;  ///< in a key column, or where the cut names it
};

/// The column on the left of a --where.
std::string_view column_in_cut(std::string_view expression);

}  // namespace bellfit::table
