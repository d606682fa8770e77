#include "support/checks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <sstream>

namespace bellfit::test {

bool operator==(double actual, const Near& near) {
  return actual == near.expected || std::abs(actual - near.expected) <= near.tolerance;
}

doctest::String toString(const Near& near) {
  std::ostringstream text;
  text.precision(17);
  text << near.expected;
  text.precision(2);
  text << " +- " << near.tolerance;
  return text.str().c_str();
}

Near relative(long double expected, long double tolerance) {
  return {expected, tolerance * std::abs(expected)};
}

void check_all_near(const std::vector<double>& actual, const std::vector<double>& expected,
                    double tolerance) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t index = 0; index < actual.size(); ++index) {
    CAPTURE(index);
    CHECK(actual[index] == Near{expected[index], tolerance * (1 + std::abs(expected[index]))});
  }
}

bool same_bytes(const std::vector<double>& a, const std::vector<double>& b) {
  const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  return std::ranges::equal(a, b, {}, bits, bits);
}

void check_uniform(std::vector<double> probabilities) {
  REQUIRE(probabilities.size() >= 100);
  REQUIRE(std::ranges::all_of(probabilities, [](double p) { return p >= 0 && p <= 1; }));
  std::ranges::sort(probabilities);
  const auto count = static_cast<double>(probabilities.size());
  double distance = 0;
  for (std::size_t i = 0; i < probabilities.size(); ++i) {
    distance = std::max(distance, std::abs(probabilities[i] - (i + 0.5) / count) + 0.5 / count);
  }
  CHECK(distance * std::sqrt(count) < 2.225);
}

}  // namespace bellfit::test
