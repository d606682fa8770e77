#pragma once

#include <cstddef>
#include <string>

namespace bellfit::text {

/// What write_number may overwrite, which is more than the longest number.
inline constexpr std::size_t kNumberRoom = 48;

/// Writes the shortest digits that read back to the same bits, and returns their end. There is no exponent
/// from 1e-4 up to 1e16.
char* write_number(char* out, double value);

void append_number(std::string& out, double value);

}  // namespace bellfit::text
