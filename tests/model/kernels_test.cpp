// A kernel that does not compile only leaves the work to a slower pass, so no other test would notice it.

#include <doctest/doctest.h>

#include "device/kernel_compiler.hpp"
#include "engine/harness.hpp"
#include "model/kernels/kernel_text.hpp"
#include "model/kernels/set_text.hpp"
#include "options/parse_options.hpp"

namespace bellfit::test {
namespace {

using model::Order;

engine::SharedLayout layout_of(const std::string& shapes, model::Observables observables) {
  observables.window.assign(observables.names.size(), {-5, 5});
  return model::make_model(options::parse_model(options_of(shapes, true), {}), observables).layout;
}

void check_compiles(const std::string& shapes, const model::Observables& observables, Order order,
                    model::bins::ImageSize image = {}) {
  CAPTURE(shapes);
  const std::optional<std::string> text = model::kernel_text(*layout_of(shapes, observables), order, image);
  REQUIRE(text.has_value());
  CHECK(device::compile_kernel(*text, 90).has_value());
}

TEST_CASE("kernels: NVRTC takes the text of each kind of pass" * doctest::skip(!device::kernel_compiler())) {
  const model::Observables line{.names = {"x"}, .window = {}};
  check_compiles("exp+gauss", line, Order::kHessian);
  check_compiles("crystalball+2gauss+flat", line, Order::kGradient);
  check_compiles("doublecb+chebyshev(2)", line, Order::kHessian);
  check_compiles("student+exp", line, Order::kHessian);
  check_compiles("gauss+flat",
                 {.names = {"x", "y"}, .window = {}, .errors = true, .weighting = Weighting::kWeights},
                 Order::kScoreProducts);
  check_compiles(
      "gauss(x)*gauss(y)+flat",
      {.names = {"x", "y"}, .window = {}, .weighting = Weighting::kCounts, .measure = model::Measure::kBins},
      Order::kHessian, {7, 7});
}

TEST_CASE("kernels: a numerical integral gets one in a single column of events") {
  const auto integrates = [](const std::string& shapes, model::Measure measure) {
    const Weighting weighting = measure == model::Measure::kEvents ? Weighting::kNone : Weighting::kCounts;
    const auto layout =
        layout_of(shapes, {.names = {"x"}, .window = {}, .weighting = weighting, .measure = measure});
    return !model::integrals_text(*layout, Order::kHessian).empty();
  };
  CHECK(integrates("voigt+exp", model::Measure::kEvents));
  CHECK_FALSE(integrates("voigt+exp", model::Measure::kBins));
  CHECK_FALSE(integrates("doublecb+exp", model::Measure::kEvents));
}

TEST_CASE("kernels: compiled shapes get one for derivatives, unless the sums outgrow the registers") {
  const auto has_text = [](const std::string& shapes, Order order) {
    return model::kernel_text(*layout_of(shapes, {.names = {"x"}, .window = {}}), order).has_value();
  };
  CHECK(has_text("3gauss+exp", Order::kHessian));
  CHECK(has_text("9gauss", Order::kGradient));
  CHECK_FALSE(has_text("9gauss", Order::kHessian));
  CHECK_FALSE(has_text("3gauss+exp", Order::kValue));
}

}  // namespace
}  // namespace bellfit::test
