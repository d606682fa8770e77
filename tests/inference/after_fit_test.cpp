// sWeights, the bootstrap, and toys from another model.

#include <numeric>

#include "inference/formula_checks.hpp"
#include "inference/samples.hpp"

namespace bellfit::test::analysis {
namespace {

FitOptions bootstrapping(std::int64_t replicas, std::vector<std::string> derive = {}) {
  FitOptions options = deriving(std::move(derive));
  options.bootstrap = replicas;
  return options;
}

Real product_sum(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0L);
}

DEVICE_TEST_CASE(
    "sWeights: they sum to the yields, and their covariance is the yields' with the shapes held") {
  Dice dice(1);
  const Events events =
      events_in({joined({peak_on_flat(dice, 200, 300), dice.normals(100, 1, 0.6)})}, {{-5, 5}});
  ModelOptions model = model_of("a:gauss+b:gauss+c:flat", true);
  model.fix = {"a.mean_x=0", "a.sigma_x=0.5", "b.mean_x=1", "b.sigma_x=0.6"};
  FitOptions options;
  options.covariances = true;
  Row found;
  Row weights;
  Likelihood(events, model, run_on(device)).fit(options, found.table, nullptr, &weights.table);
  const Values ones(600, 1);
  const auto of = [&](const std::string& label) { return weights.table.numbers("sw_" + label); };
  for (const std::string label : {"a", "b", "c"}) {
    CHECK(found(label + ".yield") == relative(product_sum(of(label), ones), 1e-9));
    CHECK(found(label + ".yield_err") == relative(std::sqrt(product_sum(of(label), of(label))), 1e-3));
  }
  CHECK(found("cov_a.yield__b.yield") == relative(product_sum(of("a"), of("b")), 1e-3));
  CHECK(of("a")[5] + of("b")[5] + of("c")[5] == Near{1, 1e-5});
}

DEVICE_TEST_CASE("sWeights: fractions, event weights and samples give those of the plain fit") {
  Dice dice(2);
  const Values data = peak_on_flat(dice, 100, 200);
  const auto first_weight = [&](const Events& events, bool extended) {
    Row found;
    Row weights;
    Likelihood(events, model_of("sig:gauss+bkg:flat", extended), run_on(device))
        .fit({}, found.table, nullptr, &weights.table);
    return weights("sw_sig");
  };
  Events events = events_in({data}, {{-5, 5}});
  const double plain = first_weight(events, true);
  CHECK(first_weight(events, false) == relative(plain, 1e-4));
  CHECK(first_weight(samples_of({data, peak_on_flat(dice, 50, 20)}, {{-5, 5}}), true) ==
        relative(plain, 1e-4));
  events.weighting = Weighting::kWeights;
  events.weights = Column(Values(data.size(), 2.5));
  CHECK(first_weight(events, true) == relative(2.5 * plain, 1e-4));
}

DEVICE_TEST_CASE("bootstrap: a Gaussian fit to flat data has the errors that the moments give") {
  const Values data = Dice(3).uniforms(500, -1, 1);
  const Row found =
      fit(device, events_in({data}, {}), model_of("gauss", true), bootstrapping(2000, {"twice=2*sigma_x"}));
  const double sigma = found("sigma_x");
  Real fourth = 0;
  for (const double x : data) fourth += std::pow((x - found("mean_x")) / sigma, 4) / 500;
  CHECK(found("mean_x_boot_err") == relative(sigma / std::sqrt(500.0), 0.06));
  CHECK(found("sigma_x_boot_err") == relative(sigma * std::sqrt((fourth - 1) / (4 * 500)), 0.06));
  CHECK(found("yield_boot_err") == relative(std::sqrt(500.0), 0.06));
  CHECK(found("yield_boot_hi") - found("yield_boot_lo") == relative(2 * std::sqrt(500.0), 0.08));
  CHECK(found("twice_boot_err") == relative(2 * found("sigma_x_boot_err"), 1e-9));
  CHECK(found("boot_failed") == 0);
}

DEVICE_TEST_CASE("bootstrap: bins, weights, constraints and samples keep the errors of a right model") {
  Dice dice(4);
  const auto check = [&](const Events& events, const ModelOptions& model, const std::string& name) {
    const Row found = fit(device, events, model, bootstrapping(500));
    CHECK(found(name + "_boot_err") == relative(found(name + "_err"), 0.13));
  };
  const ModelOptions flat = model_of("flat", true);
  check(histogram_of({0, 1, 2}, {300, 320}), flat, "yield");
  check(histogram_of({0, 1, 2}, {300, 320}, {2000, 900}), flat, "yield");
  Events weighted = events_in({dice.uniforms(200, 0, 1)}, {{0, 1}});
  weighted.weighting = Weighting::kWeights;
  weighted.weights = Column(dice.uniforms(200, -1, 4));
  check(weighted, flat, "yield");
  ModelOptions constrained = model_of("gauss", false);
  constrained.constrain = {"mean_*=0:0.01"};
  check(events_in({dice.normals(100, 0, 1)}, {}), constrained, "mean_x");
  check(samples_of({dice.normals(150, 0, 1), dice.normals(250, 0, 2)}),
        sharing(model_of("gauss", false), {"mean_a"}), "mean_a");
}

DEVICE_TEST_CASE("bootstrap: replicas that fail are counted") {
  const Row found = fit(device, events_in({{1, 2, 4}}, {}), model_of("gauss", false), bootstrapping(1000));
  // A replica needs two of the three values.
  const double present = 1 - std::exp(-1.0);
  CHECK(found("boot_failed") ==
        Near{1000 * (1 - std::pow(present, 3) - 3 * present * present * (1 - present)), 65});
}

DEVICE_TEST_CASE("toys from another model: a Gaussian fit takes the mean and the variance of a box") {
  SimulationOptions options;
  options.columns = {"x"};
  options.window = {{-50, 50}};
  options.model = model_of("gauss", true);
  options.model.constrain = {"mean_x=0.5:0.001"};
  options.true_model = "box";
  options.model.shape = {"box=abs(x-0.5)<1"};
  options.truth = {"yield=400"};
  options.sets = 300;
  Row summary;
  toys(options, deriving({"half=yield/2", "wide=2*sigma_x"}), run_on(device), nullptr, &summary.table);
  enum { kMean, kSigma, kYield, kHalf, kTwice };
  CHECK(summary("mean", kMean) == Near{0.5, 3e-4});
  CHECK(summary("mean", kSigma) == relative(1 / std::sqrt(3.0), 0.006));
  CHECK(summary("pull_width", kYield) == Near{1, 0.15});
  CHECK(summary("true", kHalf) == 200);
  for (const std::size_t row : {kSigma, kTwice}) CHECK(std::isnan(summary("true", row)));
  CHECK(std::isnan(summary("coverage", kSigma)));
}

}  // namespace
}  // namespace bellfit::test::analysis
