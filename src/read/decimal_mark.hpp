#pragma once

#include <string_view>
#include <vector>

#include "read/cells.hpp"

namespace bellfit::table {

struct DecimalMark {
  char mark = '.';
  bool is_doubtful = false;  ///< no number shows which mark it is
};

/// The mark that most numbers in `rows` have: those in the wanted columns, or failing that in the others that
/// hold no text, which a list such as "1,2,3" is. One that could stand between thousands is no evidence, and
/// a table without evidence gets the point.
DecimalMark detect_decimal_mark(std::string_view rows, char separator, const std::vector<bool>& is_wanted,
                                const MissingSpellings& missing);

}  // namespace bellfit::table
