#include "expression/lanes.hpp"

#include <doctest/doctest.h>

#include <array>
#include <random>

#include "support/checks.hpp"

namespace bellfit::expression {
namespace {

TEST_CASE("the functions on lanes are the standard library's, special values included") {
  using enum Operation;
  constexpr std::array kSpecial{
      0.0, -1.0, 1e-300, -1e-20, 1e200, -800.0, math::kInfinity, -math::kInfinity, math::kNaN};
  std::mt19937_64 random(5);
  for (const Operation operation : {kExp, kLog, kLog1p, kSin, kCos, kAsinh, kFloor}) {
    for (int round = 0; round <= 100; ++round) {
      std::array<double, std::size_t{2} * lanes::kPitch> rows{};
      const double size = std::pow(10, round % (operation == kExp ? 8 : 12) - 5);
      for (int lane = 0; lane < lanes::kCount; ++lane)
        rows[lane] = round == 0 ? kSpecial[lane % kSpecial.size()]
                                : size * std::uniform_real_distribution(-1.0, 1.0)(random);
      const Instruction step{operation, 1, {0, 0, 0}};
      lanes::run(&step, 1, rows.data());
      for (int lane = 0; lane < lanes::kCount; ++lane) {
        const double expected = apply_any(operation, rows[lane], 0, 0);
        const double found = rows[lanes::kPitch + lane];
        INFO(static_cast<int>(operation), " of ", rows[lane]);
        if (std::isnan(expected)) CHECK(std::isnan(found));
        if (std::isinf(expected)) CHECK(found == expected);
        if (std::isfinite(expected)) CHECK(found == test::relative(expected, 2e-13));
      }
    }
  }
}

}  // namespace
}  // namespace bellfit::expression
