#pragma once

// Text from an input stays text, wherever it is shown.

#include <cstdint>
#include <string>
#include <string_view>

#include "bellfit/columns.hpp"

namespace bellfit::text {

/// Safe for a terminal: control characters and bytes that are no UTF-8 are spelt out, as in `\x1b`.
std::string printable(std::string_view text);

/// For messages: printable, in single quotes, and cut short if it is long.
std::string excerpt(std::string_view text);

/// For messages: "1 row" or "2 rows".
std::string counted(std::int64_t count, std::string_view noun);

/// A group's key, as in "run = 7, 0 ≤ pt < 5".
std::string key_text(std::span<const std::string> names, std::span<const TextColumn> keys,
                     std::int64_t group);

}  // namespace bellfit::text
