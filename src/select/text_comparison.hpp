#pragma once

#include <compare>
#include <optional>
#include <string>

#include "bellfit/observer.hpp"
#include "expression/parse.hpp"
#include "select/source.hpp"

namespace bellfit::table {

/// From here on, neighbouring whole numbers round to the same double.
inline constexpr double kLargestExact = 0x1p53;

/// A comparison that needs a column's cells as text: with a word, with a whole number that no double holds,
/// or with another column, which may hold either.
struct TextComparison {
  /// Which kinds of comparison the rows have had.
  struct Seen {
    bool like_with_like = false;
    bool text_with_number = false;
    bool equal = false;
  };

  /// 1 or 0, or NaN if a cell is missing. `other` is the other column's cell, if there is one.
  double apply(std::string_view cell, std::optional<std::string_view> other, Spelling spelling,
               Seen& seen) const;
  /// A column may mix numbers and text, so only the whole table shows that a comparison could never match.
  /// That is refused, and a word that no cell equals is noted.
  void check(const Seen& seen, const Observer& observer) const;

  expression::Comparison order;
  std::string text{};              ///< what the cells are compared with, unless it is another column
  std::optional<double> number{};  ///< its value, if it has one
  bool is_quoted = false;
  bool is_with_itself = false;  ///< whether the other column is the same one
  bool na_is_text = false;      ///< in a key column, or where the comparison names it
  std::string refusal{};        ///< the message for text that meets numbers, made safe for a terminal
  std::string option{};         ///< as the user wrote it, likewise

 private:
  bool accepts(std::partial_ordering found) const;
};

}  // namespace bellfit::table
