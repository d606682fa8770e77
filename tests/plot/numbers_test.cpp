#include "plot/numbers.hpp"

#include <cmath>

#include "support/checks.hpp"

namespace bellfit::plot {
namespace {

using Labels = std::vector<std::string>;

TEST_CASE("ticks are round numbers with equally many decimals") {
  const Ticks ticks = ticks_for({-0.13, 0.3}, 5);
  CHECK(ticks.labels == Labels{"−0.1", "0.0", "0.1", "0.2", "0.3"});
  CHECK(ticks.places.back() == test::Near{0.3, 1e-15});
  CHECK(ticks.suffix.empty());
}

TEST_CASE("ticks leave an offset or a power of ten to the name") {
  const Ticks far = ticks_for({1e9 - 3, 1e9 + 3}, 4);
  CHECK(far.labels == Labels{"−2", "0", "2"});
  CHECK(far.places == std::vector{1e9 - 2, 1e9, 1e9 + 2});
  CHECK(far.suffix == " − 1000000000");

  const Ticks tiny = ticks_for({1e-8, 3.2e-8}, 3);
  CHECK(tiny.labels == Labels{"10", "20", "30"});
  CHECK(tiny.suffix == " (×10⁻⁹)");
  CHECK(ticks_for({-123456789.5, -123456789.1}, 4).suffix == " + 123456789.3");
}

TEST_CASE("a value is rounded to the second digit of its error") {
  CHECK(measurement_text(3.096916, 0.00123) == "3.0969 ± 0.0012");
  CHECK(measurement_text(-0.0001, 0.25) == "0.00 ± 0.25");
  CHECK(measurement_text(-512.3, 27.8) == "−512 ± 28");
  CHECK(measurement_text(1.234e-9, 5.6e-11) == "(1.234 ± 0.056)×10⁻⁹");
  CHECK(measurement_text(0.25, std::nan("")) == "0.25");
  CHECK(measurement_text(std::nan(""), std::nan("")) == "–");
}

}  // namespace
}  // namespace bellfit::plot
