#pragma once

#include <string_view>

namespace bellfit::table {

/// Throws an InputError that says what to do if the file that starts with `head` is no text table.
void refuse_foreign_format(std::string_view head, std::string_view label);

}  // namespace bellfit::table
