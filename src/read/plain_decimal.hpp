#pragma once

// The reader's short cut for numbers such as -12.345, which most cells hold. It knows where the cell ends,
// so unlike from_chars it needs no branch on the sign or the number of digits, which random data make
// unpredictable. Whatever it declines goes to from_chars, and both give the same bits.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "read/cells.hpp"
#include "text/powers_of_ten.hpp"

namespace bellfit::table {
namespace plain_decimal {

/// 10^-k is `mantissa` * 2^-`shift`, with the mantissa rounded down to 63 bits.
struct Reciprocal {
  std::uint64_t mantissa = 0;
  int shift = 0;
};

inline constexpr auto kReciprocals = [] {
  std::array<Reciprocal, text::kPowersOfTen.size()> table;
  for (std::size_t k = 0; k < table.size(); ++k) {
    const int shift = 126 - std::countl_zero(text::kPowersOfTen[k]);
    table[k] = {static_cast<std::uint64_t>((__uint128_t{1} << shift) / text::kPowersOfTen[k]), shift};
  }
  return table;
}();

/// Rounds `digits` * 10^-`decimals` correctly, or declines the few that lie almost midway between doubles.
inline bool round_quotient(std::uint64_t digits, std::size_t decimals, bool is_negative, double& value) {
  const Reciprocal reciprocal = kReciprocals[decimals];
  const int spare_bits = std::countl_zero(digits | 1);
  const auto low = static_cast<std::uint64_t>(__uint128_t{digits << spare_bits} * reciprocal.mantissa >> 64);
  const auto rounded = static_cast<double>(static_cast<std::int64_t>(low));
  const std::uint64_t biased_exponent = 1023 + 64 - reciprocal.shift - spare_bits;
  value = rounded * std::bit_cast<double>(std::uint64_t{is_negative} << 63 | biased_exponent << 52);
  // Two truncations leave the true product below low + 2. If both ends round alike, so does all between.
  const auto rounded_above = static_cast<double>(static_cast<std::int64_t>(low + 2));
  return std::bit_cast<std::uint64_t>(rounded) == std::bit_cast<std::uint64_t>(rounded_above) || digits == 0;
}

inline constexpr std::size_t kVectorDigits = 16;

/// Appends the `count` digits before `end`, at most 16, to `number`. Returns whether they all are digits.
inline bool append_digits(const char* end, std::size_t count, std::uint64_t& number) {
#ifdef __SSE2__
  static constexpr std::array<std::int64_t, 4> kSlidingMask = {0, 0, -1, -1};
  const auto load = [](const char* at) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(at)); };
  const __m128i mask = load(reinterpret_cast<const char*>(kSlidingMask.data()) + count);
  const __m128i digits = (load(end - kVectorDigits) ^ _mm_set1_epi8('0')) & mask;
  const __m128i pairs = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)), 8);
  const __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
  const __m128i eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
  const auto halves = static_cast<std::uint64_t>(eights[0]);
  number =
      number * text::kPowersOfTen[count] + (halves & UINT32_MAX) * text::kPowersOfTen[8] + (halves >> 32);
  return _mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(0x80 - 10))) == 0;
#else
  for (const char digit : std::string_view(end - count, count)) number = 10 * number + (digit - '0');
  return std::all_of(end - count, end, is_digit);
#endif
}

}  // namespace plain_decimal

/// False says nothing about the cell. It must lie in a TextWindow, whose margins may be read.
[[gnu::always_inline]] inline bool read_plain_decimal(std::string_view cell, char decimal_mark,
                                                      double& value) {
  using namespace plain_decimal;
  const char* const end = cell.data() + cell.size();
  const bool is_negative = *cell.data() == '-';
  const char* const first = cell.data() + (is_negative | (*cell.data() == '+'));
  const char* at = first;
  std::uint64_t digits = 0;
  for (; is_digit(*at); ++at) digits = 10 * digits + (*at - '0');
  const std::size_t whole = at - first;
  if (whole == 0 || (at != end && *at++ != decimal_mark)) return false;
  const std::size_t decimals = end - at;
  if (whole + decimals > text::kSafeDigits && (digits > 0 || whole > 1 || decimals > text::kSafeDigits))
    return false;

  constexpr std::size_t kFewDecimals = 12;  // doubles in full have 15 to 19, and all take the same branch
  // This is min(decimals, kVectorDigits), of which compilers would make a branch.
  const std::size_t last = decimals - decimals / kVectorDigits * (decimals % kVectorDigits);
  if (decimals > kFewDecimals && !append_digits(end - last, decimals - last, digits)) return false;
  return append_digits(end, last, digits) && round_quotient(digits, decimals, is_negative, value);
}

}  // namespace bellfit::table
