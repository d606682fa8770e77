#include "text/number_text.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "text/powers_of_ten.hpp"

namespace bellfit::text {
namespace {

/// "0000" to "9999".
constexpr auto kFourDigits = [] {
  std::array<std::array<char, 4>, 10000> texts{};
  for (std::size_t number = 0; number < texts.size(); ++number) {
    for (std::size_t place = 0; place < 4; ++place)
      texts[number][3 - place] = static_cast<char>('0' + number / kPowersOfTen[place] % 10);
  }
  return texts;
}();

void write_eight_digits(char* out, std::uint32_t number) {
  std::memcpy(out, kFourDigits[number / 10000].data(), 4);
  std::memcpy(out + 4, kFourDigits[number % 10000].data(), 4);
}

void write_eighteen_digits(char* out, std::uint64_t number) {
  const std::uint64_t first_two = number / kPowersOfTen[16];
  const std::uint64_t first_ten = number / kPowersOfTen[8];
  std::memcpy(out, &kFourDigits[first_two][2], 2);
  write_eight_digits(out + 2, first_ten - first_two * kPowersOfTen[8]);
  write_eight_digits(out + 10, number - first_ten * kPowersOfTen[8]);
}

constexpr auto kPowersOfFive = [] {
  std::array<std::uint64_t, 21> powers = {1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 5 * powers[i - 1];
  return powers;
}();

/// `digits` * 10^-`decimals`, with 16 or 17 digits.
struct Decimal {
  std::uint64_t digits;
  std::size_t decimals;
};

/// The decimal with the most trailing zeros that reads back as `size`, and of those the nearest.
///
/// With just enough decimals, the numbers that read back as `size` span 1 to 10 units of the last digit. So
/// they hold the nearest whole unit, and at most one multiple of ten (Giulietti 2020). From 1e-4 to 1e15, 128
/// bits hold all of this exactly. The span's ends are odd in units of 2^-shift / 2, so nothing lies on them,
/// and the powers of two, whose span is lopsided, need no rounding.
Decimal shortest_decimal(double size) {
  constexpr std::uint64_t kLeadingBit = std::uint64_t{1} << 52;
  const auto bits = std::bit_cast<std::uint64_t>(size);
  const std::size_t binary_places = 1075 - (bits >> 52);
  const std::size_t decimals = (binary_places * 1233 >> 12) + 1;  // 1233 / 4096 is log10(2)
  const std::size_t shift = binary_places - decimals;
  const std::uint64_t unit = std::uint64_t{1} << shift;
  const std::uint64_t span = kPowersOfFive[decimals];
  const auto scaled = __uint128_t{bits % kLeadingBit + kLeadingBit} * span;

  const auto floor = static_cast<std::uint64_t>(scaled >> shift % 64);
  const std::uint64_t rest = static_cast<std::uint64_t>(scaled) % unit;
  const std::uint64_t past_ten = floor % 10 * unit + rest;
  const auto goes_down = std::uint64_t{2 * past_ten < span};
  const auto goes_up = std::uint64_t{2 * (10 * unit - past_ten) < span};
  const std::uint64_t nearest = floor % 10 + std::uint64_t{2 * rest + floor % 2 > unit};  // ties to even
  return {floor - floor % 10 + 10 * goes_up + nearest * (1 - goes_up - goes_down), decimals};
}

/// Whether a number has 16 or 17 digits is a coin's toss, and a branch on it would take as long as all the
/// rest. Without one, this is over twice as fast as fmt or to_chars.
char* write_fraction(char* out, Decimal number, std::uint64_t whole) {
  // A zero is put between the two parts, and the point is written over it.
  const std::uint64_t spaced =
      number.digits + 9 * whole * kPowersOfTen[std::min(number.decimals, kSafeDigits)];
  const std::size_t count =
      16 + std::size_t{spaced >= kPowersOfTen[16]} + std::size_t{spaced >= kPowersOfTen[17]};
  char* end = out + std::max(count, number.decimals + 2);
  std::fill_n(out, 8, '0');
  write_eighteen_digits(end - count, spaced * kPowersOfTen[18 - count]);
  *(end - number.decimals - 1) = '.';
  end -= end[-1] == '0' ? 1 : 0;
  while (end[-1] == '0') --end;
  return end;
}

}  // namespace

char* write_number(char* out, double value) {
  const double size = std::abs(value);
  if (!(size < 1e15) || (size < 1e-4 && size != 0)) return fmt::format_to(out, FMT_COMPILE("{}"), value);
  *out = '-';
  out += std::signbit(value) ? 1 : 0;
  const auto whole = static_cast<std::int64_t>(size);
  if (static_cast<double>(whole) == size) return fmt::format_to(out, FMT_COMPILE("{}"), whole);
  return write_fraction(out, shortest_decimal(size), whole);
}

void append_number(std::string& out, double value) {
  std::array<char, kNumberRoom> text;
  out.append(text.data(), write_number(text.data(), value) - text.data());
}

}  // namespace bellfit::text
