#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace bellfit::text {

/// Any number with this many digits fits 64 bits.
inline constexpr std::size_t kSafeDigits = 19;

inline constexpr auto kPowersOfTen = [] {
  std::array<std::uint64_t, kSafeDigits + 1> powers = {1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

}  // namespace bellfit::text
