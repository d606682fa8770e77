#pragma once

// Text from an input stays text, wherever it is shown.

#include <cstdint>
#include <string>
#include <string_view>

namespace bellfit::table {

/// Safe for a terminal: control characters and bytes that are no UTF-8 are spelt out, as in `\x1b`.
std::string printable(std::string_view text);

/// For messages: printable, in single quotes, and cut short if it is long.
std::string excerpt(std::string_view text);

/// For messages: "1 row" or "2 rows".
std::string counted(std::int64_t count, std::string_view noun);

/// Whether a CSV cell needs a leading apostrophe to keep a spreadsheet from running it. That includes a
/// formula that already has apostrophes, so that taking one off always gives back the text.
bool needs_formula_guard(std::string_view text);

/// Appends a JSON string. Bytes that are no UTF-8 become U+FFFD, since JSON cannot hold them.
void append_json_string(std::string& out, std::string_view text);

}  // namespace bellfit::table
