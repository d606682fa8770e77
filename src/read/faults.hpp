#pragma once

// The wording of what is wrong with a row. `row` is the text from its start on, fit for RowSplitter.

#include <string>
#include <string_view>

#include "read/piece.hpp"

namespace bellfit::table {

/// What follows "FILE, line N" in the message.
std::string describe_fault(const Fault& fault, std::string_view row, const Layout& layout);

/// "column 'x'", or "column @3" if it has no name.
std::string describe_column(const Layout& layout, std::size_t column);

}  // namespace bellfit::table
