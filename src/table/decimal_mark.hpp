#pragma once

#include <string>
#include <string_view>

namespace bellfit::table {

struct DecimalMark {
  char mark = '.';
  /// A number such as 1.234, if the rows have nothing to show that its point is a decimal one.
  std::string doubtful;
};

/// The mark that most numbers in `rows` have. A comma that could stand between thousands is no evidence, so
/// a table with only those gets the point, and such a cell is refused if it is used.
DecimalMark detect_decimal_mark(std::string_view rows, char separator);

}  // namespace bellfit::table
