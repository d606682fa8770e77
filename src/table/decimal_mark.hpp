#pragma once

#include <string_view>

namespace bellfit::table {

struct DecimalMark {
  char mark = '.';
  bool is_doubtful = false;  ///< no number shows which mark it is
};

/// The mark that most numbers in `rows` have. One that could stand between thousands is no evidence, and a
/// table without evidence gets the point.
DecimalMark detect_decimal_mark(std::string_view rows, char separator);

}  // namespace bellfit::table
