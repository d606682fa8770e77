#include "text/option_text.hpp"

#include <cmath>

#include "bellfit/errors.hpp"
#include "support/checks.hpp"

namespace bellfit::text {
namespace {

using test::throws_with;

TEST_CASE("option text: split trims, and keeps empty pieces") {
  CHECK(split(" a, b\t,,", ',') == std::vector<std::string_view>{"a", "b", "", ""});
  CHECK(split("", ',').size() == 1);
}

TEST_CASE("option text: a number is finite and fills its text") {
  CHECK(to_number(" +1.5e3 ") == 1500.0);
  CHECK(to_number("-.25") == -0.25);
  for (const std::string text : {"", "+", "+-1", "1x", "1 2", "inf", "nan", "1e999", "0x10"}) {
    CAPTURE(text);
    CHECK_FALSE(to_number(text).has_value());
  }
  CHECK(throws_with<InputError>("--fix a=b: 'b'", [] { parse_number("b", "--fix a=b"); }));
}

TEST_CASE("option text: an assignment splits at its last sign") {
  const auto [name, value] = parse_assignment("a=b = 3", "NAME=V", "--fix");
  CHECK(std::string(name) == "a=b");
  CHECK(std::string(value) == "3");
  CHECK(throws_with<InputError>("expected NAME=V", [] { parse_assignment("a", "NAME=V", "--fix"); }));
  CHECK(throws_with<InputError>("expected NAME=V", [] { parse_assignment("=1", "NAME=V", "--fix"); }));
}

TEST_CASE("option text: an interval may be open but not empty") {
  CHECK(parse_interval("-1:2", "").lo == -1);
  CHECK(parse_interval("-1:2", "").hi == 2);
  CHECK(parse_interval(":2", "").lo == -INFINITY);
  CHECK(parse_interval("1:", "").hi == INFINITY);
  CHECK(throws_with<InputError>("empty", [] { parse_interval("2:2", ""); }));
  CHECK(throws_with<InputError>("LO:HI", [] { parse_interval("1:2:3", ""); }));
}

TEST_CASE("option text: a name matches in any case unless that is ambiguous") {
  const std::vector<std::string> names{"mean_x", "sigma_x", "mass", "Mass"};
  const auto find = [&](const char* name) { return find_name(name, names, "parameter", "--fix"); };
  CHECK(find("SIGMA_X") == 1);
  CHECK(find("Mass") == 3);
  CHECK(throws_with<InputError>("'mass' or 'Mass'", [&] { find("MASS"); }));
  CHECK(throws_with<InputError>("Did you mean 'sigma_x'?", [&] { find("simga_x"); }));
  CHECK(throws_with<InputError>("There are: 'mean_x', 'sigma_x'", [&] { find("yield"); }));
}

}  // namespace
}  // namespace bellfit::text
