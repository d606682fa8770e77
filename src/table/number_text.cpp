#include "table/number_text.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "table/powers_of_ten.hpp"

namespace bellfit::table {
namespace {

static_assert(std::endian::native == std::endian::little, "the first digit must be a word's lowest byte");
constexpr std::uint64_t kZeroCharacters = 0x3030303030303030;

/// One digit in each byte. The factors divide all lanes at once, by 100 and then by 10.
std::uint64_t split_eight_digits(std::uint32_t number) {
  const std::uint64_t fours = number / 10000 | std::uint64_t{number % 10000} << 32;
  const std::uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
  const std::uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
  const std::uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000f;
  return tens | (pairs - 10 * tens) << 8;
}

std::size_t count_digits(std::uint64_t number) {
  const std::size_t estimate = (64 - std::countl_zero(number)) * 1233 >> 12;  // 1233 / 4096 is log10(2)
  return estimate + (number >= kPowersOfTen[estimate]);
}

/// `digits` * 10^-`decimals`, for up to 17 digits and 20 decimals. Copies of a fixed size leave no branch on
/// the length, which nearly halves the time that fmt or to_chars take for a number.
char* write_fraction(char* out, std::uint64_t digits, std::size_t decimals) {
  constexpr std::size_t kWidth = 24;
  constexpr std::uint64_t kWord = kPowersOfTen[8];
  const std::array<std::uint64_t, 6> words = {kZeroCharacters | digits / (kWord * kWord) << 56,
                                              kZeroCharacters | split_eight_digits(digits / kWord % kWord),
                                              kZeroCharacters | split_eight_digits(digits % kWord)};
  const char* const fraction = reinterpret_cast<const char*>(words.data()) + kWidth - decimals;
  const std::size_t whole = std::max(count_digits(digits), decimals + 1) - decimals;
  std::memcpy(out, fraction - whole, 16);
  out[whole] = '.';
  std::memcpy(out + whole + 1, fraction, kWidth);
  return out + whole + 1 + decimals;
}

}  // namespace

char* write_number(char* out, double value) {
  const double size = std::abs(value);
  if (!(size >= 1e-4 && size < 1e15)) return fmt::format_to(out, FMT_COMPILE("{}"), value);
  const auto whole = static_cast<std::int64_t>(value);
  if (static_cast<double>(whole) == value) return fmt::format_to(out, FMT_COMPILE("{}"), whole);
  // fmt has no public call that gives the digits without laying them out.
  const auto shortest = fmt::detail::dragonbox::to_decimal(size);
  *out = '-';
  return write_fraction(out + std::signbit(value), shortest.significand, -shortest.exponent);
}

void append_number(std::string& out, double value) {
  std::array<char, kNumberRoom> text;
  out.append(text.data(), write_number(text.data(), value) - text.data());
}

}  // namespace bellfit::table
