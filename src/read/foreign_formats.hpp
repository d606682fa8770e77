#pragma once

#include <string_view>

#include "bellfit/arrow.hpp"

namespace bellfit::table {

inline constexpr std::string_view kProgramOfPip = "the bellfit that pip install 'bellfit[formats]' gives";

/// Its functions are empty unless a program has lent some.
const OtherFormats& lent_formats();
/// Null unless the path is a file that those read.
std::shared_ptr<ArrowTable> open_foreign_format(const std::string& path, const std::string& table);

/// Throws an InputError that says what to do if the file that starts with `head` is no text table.
void refuse_foreign_format(std::string_view head, std::string_view label);

}  // namespace bellfit::table
