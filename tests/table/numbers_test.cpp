#include <doctest/doctest.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <random>

#include "support/scratch.hpp"
#include "text/number_text.hpp"

namespace bellfit::table::test {
namespace {

std::string text_of(double value) {
  std::string text;
  text::append_number(text, value);
  return text;
}

void check_read_as_by_strtod(const Strings& cells) {
  std::string text = "x\n";
  for (const std::string& cell : cells) text += cell + '\n';
  const Values values = Table(text, {"x"}).column();
  REQUIRE(values.size() == cells.size());
  Strings misread;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const double expected = std::strtod(cells[i].c_str(), nullptr);
    if (std::bit_cast<std::uint64_t>(values[i]) != std::bit_cast<std::uint64_t>(expected))
      misread.push_back(cells[i]);
  }
  CHECK_MESSAGE(misread.empty(), misread.front());
}

TEST_CASE("numbers at the edges are rounded correctly") {
  check_read_as_by_strtod({"0",
                           "-0",
                           "-0.000",
                           "5.",
                           "9007199254740993",
                           "9007199254740995",
                           "4503599627370496.5",
                           "4503599627370497.5",
                           "9007199254740993.001",
                           "9999999999999999999",
                           "18446744073709551615",
                           "18446744073709551616",
                           "18446744073709551616.5",
                           "0.9999999999999999999",
                           "0.0000000000000000001",
                           "0.00000000000000000001",
                           "9.9999999999999999999",
                           "4.9e-324",
                           "1e-400",
                           "-1e-400",
                           "1.7976931348623157e308"});
}

TEST_CASE("decimals of every length are rounded correctly") {
  std::mt19937_64 random(1);
  const auto digits = [&](std::size_t count) {
    std::string text;
    while (text.size() < count) text += static_cast<char>('0' + random() % 10);
    return text;
  };
  Strings cells;
  for (int i = 0; i < 100'000; ++i) {
    const std::size_t whole = 1 + random() % (i % 2 == 0 ? 2 : 20);
    cells.push_back((i % 3 == 0 ? "-" : "") + digits(whole).append(".").append(digits(random() % 22)));
  }
  check_read_as_by_strtod(cells);
}

TEST_CASE("numbers are written in their shortest form") {
  CHECK(text_of(0.1) == "0.1");
  CHECK(text_of(0.1 + 0.2) == "0.30000000000000004");
  CHECK(text_of(-0.0) == "-0");
  CHECK(text_of(-1'000'000) == "-1000000");
  CHECK(text_of(0.0001) == "0.0001");
  CHECK(text_of(0.00001) == "1e-05");
  CHECK(text_of(999999999999999.9) == "999999999999999.9");
  CHECK(text_of(1e16) == "1e+16");
  CHECK(text_of(-2.2250738585072014e-308) == "-2.2250738585072014e-308");
  CHECK(text_of(-HUGE_VAL) == "-inf");
}

TEST_CASE("numbers without an exponent are written as to_chars writes them") {
  std::mt19937_64 random(2);
  std::uniform_real_distribution<double> exponent(-3.9, 15);
  for (int i = 0; i < 100'000; ++i) {
    double value = std::pow(10, exponent(random)) * (i % 2 == 0 ? 1 : -1);
    if (i % 3 == 0) value = std::round(value * 1e4) / 1e4;
    // Few binary digits make ties and powers of two.
    if (i % 3 == 1)
      value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & ~0ULL << random() % 53);
    std::string expected(64, ' ');
    expected.resize(std::to_chars(expected.data(), &expected.back(), value, std::chars_format::fixed).ptr -
                    expected.data());
    if (text_of(value) != expected) REQUIRE(text_of(value) == expected);
  }
}

}  // namespace
}  // namespace bellfit::table::test
