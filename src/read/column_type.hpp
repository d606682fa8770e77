#pragma once

// The type that a column of texts takes where it must have one.

#include <cstdint>
#include <optional>
#include <string_view>

#include "bellfit/columns.hpp"

namespace bellfit::table {

enum class ColumnType { kWhole, kReal, kFlag, kText };

/// The narrowest that loses nothing of any cell. A column with no value at all is text.
ColumnType type_of(const TextColumn& cells);

/// Nothing unless it is "true" or "false", as a typed table's flags are spelt.
std::optional<bool> flag_in(std::string_view cell);
/// Nothing for a spelling that a number would not give back, such as the key 007.
std::optional<std::int64_t> whole_in(std::string_view cell);
/// NaN for a missing cell. Nothing for text, and for a whole number that a double would round.
std::optional<double> real_in(std::string_view cell);

}  // namespace bellfit::table
