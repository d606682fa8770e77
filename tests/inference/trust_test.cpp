// Statuses, reasons and statistics that must mean what they say.

#include <algorithm>

#include "inference/analysis.hpp"

namespace bellfit::test::analysis {
namespace {

constexpr Interval kRange{0, 100};
constexpr double kInf = math::kInfinity;

std::string reason_of(const Row& row) { return std::string(row.table.texts("reason")[0]); }

FitOptions testing(const std::string& label) {
  FitOptions options;
  options.significance = label;
  return options;
}

Values evenly(int count, double lo, double hi) {
  Values x;
  x.reserve(count);
  for (int i = 0; i < count; ++i) x.push_back(lo + (hi - lo) * (i + 0.5) / count);
  return x;
}

/// Events at the quantiles of a density, which then fits them without noise.
Values quantiles_of(const std::function<Real(Real)>& density, int count) {
  constexpr int kSteps = 100'000;
  const Real total = integral(density, 0, 100, kSteps);
  Values x;
  Real below = 0;
  for (int step = 0; step < kSteps; ++step) {
    const Real place = (step + 0.5L) * 100 / kSteps;
    below += density(place) * 100 / kSteps / total;
    if (below * count > static_cast<Real>(x.size()) + 0.5L) x.push_back(static_cast<double>(place));
  }
  return x;
}

DEVICE_TEST_CASE("trust: an infinite n is an exponential tail, and an infinite alpha is none") {
  const auto height = [](Real x) {
    return x > 67 ? std::exp(-(x - 70) * (x - 70) / 18) : std::exp(0.5L + (x - 70) / 3);
  };
  const Events events = events_of({quantiles_of(height, 400)}, {kRange});
  Real exponential = 0, none = 0;
  for (const double x : events.values[0]) {
    exponential += std::log(height(x) / integral(height, 0, 100, 3000));
    none += std::log(normal(x, 70, 3));
  }
  const Values mean{70, 70}, sigma{3, 3}, alpha{1, kInf}, power{kInf, math::kNaN};
  Values scores(2);
  Likelihood(events, model_of("crystalball", false), run_on(device))
      .evaluate({2, {mean, sigma, alpha, power}}, scores);
  CHECK(scores[0] == relative(exponential, 1e-7));
  CHECK(scores[1] == relative(none, 1e-12));

  const Row row = fit(device, events, model_of("crystalball", false),
                      deriving({"low=yield_in(crystalball,a,0,64)"}, true));
  CHECK(row("low") == relative(400 * integral(height, 0, 64) / integral(height, 0, 100, 3000), 0.02));
  CHECK(row.status() == "at_limit");
  CHECK(reason_of(row) == "n at its upper limit of infinity");
  CHECK(row("n") == kInf);
  CHECK(row("n_hi") == kInf);
  CHECK(std::abs(row("alpha") - 1) < row("alpha_err"));
  const Row at_end = fit(device, events, model_of("crystalball", false, {.fix = {{"n", row("n_lo")}}}));
  CHECK(row("log_likelihood") - at_end("log_likelihood") == Near{0.5, 0.01});

  const Row empty = fit(device, events_of({evenly(200, 40, 60)}, {kRange}), model_of("crystalball", false));
  CHECK(reason_of(empty) == "alpha at its upper limit of infinity");
  CHECK(std::isnan(empty("n")));
  CHECK(empty("sigma_a") == relative(20 / std::sqrt(12.0), 1e-4));
  CHECK(empty("mean_a_err") == relative(20 / std::sqrt(12.0 * 200), 1e-3));

  const EarlierFit earlier{std::make_shared<Results>(empty.table)};
  const Row held = fit(device, events, model_of("crystalball", false, {.fix = {{"*", earlier}}}));
  Real plain = 0;
  for (const double x : events.values[0]) plain += std::log(normal(x, empty("mean_a"), empty("sigma_a")));
  CHECK(held("log_likelihood") == relative(plain, 1e-10));
  const Row started = fit(device, events, model_of("crystalball", false, {.start = {{"*", earlier}}}));
  CHECK(started("log_likelihood") == Near{row("log_likelihood"), 1e-4});
}

DEVICE_TEST_CASE(
    "trust: a tail on either side is found, and each interval ends where a fixed fit loses the level") {
  for (const int side : {-1, 1}) {
    const auto height = [&](Real x) {
      const Real z = side * (x - 50) / 3;
      return z > -1.5 ? std::exp(-z * z / 2) : std::exp(-1.125L) * std::pow(1 - (z + 1.5L) / 2, -3);
    };
    const Events events = events_of({quantiles_of(height, 300)}, {kRange});
    const Row row = fit(device, events, model_of("crystalball", false), deriving({}, true));
    REQUIRE(row.status() == "ok");
    CHECK(row("alpha") == Near{1.5 * side, 0.2});
    for (const std::string end :
         {"mean_a_lo", "mean_a_hi", "sigma_a_lo", "sigma_a_hi", "alpha_lo", "alpha_hi"}) {
      CAPTURE(end);
      const Row fixed =
          fit(device, events,
              model_of("crystalball", false, {.fix = {{end.substr(0, end.size() - 3), row(end)}}}));
      CHECK(row("log_likelihood") - fixed("log_likelihood") == Near{0.5, 0.01});
    }
  }
}

DEVICE_TEST_CASE(
    "trust: the significance is that of the named peak, signed, and at any scale of the weights") {
  // Without `sig`, its 200 events join the 100 of the background, though `other` would gain by moving over.
  Dice dice(1);
  const Values peaks = joined({dice.normals(200, 30, 1), dice.normals(60, 70, 1), evenly(100, 0, 100)});
  const Events events = events_of({peaks}, {kRange});
  const Row row =
      fit(device, events, model_of("sig:gauss+other:gauss+flat", true, {.limit = {{"sig.mean_a", {25, 35}}}}),
          testing("sig"));
  const Row without = fit(
      device, events,
      model_of("other:gauss+flat", true, {.limit = {{"other.mean_a", {65, 75}}, {"other.sigma_a", {0, 3}}}}));
  REQUIRE(without.status() == "ok");
  CHECK(row("significance") ==
        relative(std::sqrt(2 * (row("log_likelihood") - without("log_likelihood"))), 1e-5));

  const auto dip = [](Real x) { return 1 - 5 * normal(x, 50, 4); };
  Events deficit = events_of({quantiles_of(dip, 950)}, {kRange});
  Real gain = 0;
  for (const double x : deficit.values[0]) gain += std::log(dip(x) / 0.95L);
  const ModelOptions model =
      model_of("sig:gauss+flat", true,
               {.fix = {{"sig.mean_a", 50.0}, {"sig.sigma_a", 4.0}}, .limit = {{"sig.yield", {}}}});
  CHECK(fit(device, deficit, model, testing("sig"))("significance") == relative(-std::sqrt(2 * gain), 1e-3));
  for (const double scale : {1e-3, 100.0}) {
    set_weights(deficit, Weighting::kWeights, Values(950, scale));
    CHECK(fit(device, deficit, model, testing("sig"))("significance") ==
          relative(-std::sqrt(2 * gain), 2e-3));
  }
}

DEVICE_TEST_CASE("trust: a chance spike of four events does not displace a weak peak") {
  const auto weak = [](Real x) { return 20 + 70 * normal(x, 40, 5); };
  const Values spike{80.0101, 80.0104, 80.0106, 80.0111};
  const Events events = events_of({joined({quantiles_of(weak, 2070), spike})}, {kRange});
  const Row found = fit(device, events, model_of("sig:gauss+flat", true));
  CHECK(found("sig.mean_a") == Near{40, 0.1});
  const Row asked =
      fit(device, events,
          model_of("sig:gauss+flat", true, {.start = {{"sig.mean_a", 80.0105}, {"sig.sigma_a", 4e-4}}}));
  CHECK(asked("sig.yield") == Near{4, 0.1});
}

DEVICE_TEST_CASE("trust: a dip is found wherever a limit allows one") {
  const auto dip = [](Real x) { return 1 - 4 * normal(x, 63, 3); };
  const Events events = events_of({quantiles_of(dip, 4800)}, {kRange});
  for (const Interval range : {Interval{}, Interval{.hi = 0}}) {
    const Row row = fit(device, events, model_of("d:gauss+flat", true, {.limit = {{"d.yield", range}}}));
    REQUIRE(row.status() == "ok");
    CHECK(row("d.mean_a") == Near{63, 0.05});
    CHECK(row("d.yield") == relative(-200, 0.01));
  }
  const Row shares =
      fit(device, events,
          model_of("d:gauss+flat", false, {.start = {{"d.mean_a", 61.0}}, .limit = {{"d.fraction", {}}}}));
  CHECK(shares("d.fraction") == relative(-4.0 / 96, 0.01));
}

DEVICE_TEST_CASE("trust: a tail that turns into a step does not open a strong peak's interval") {
  for (const std::uint64_t seed : {1, 2, 3, 4, 5, 6}) {
    Dice dice(seed);
    const Events events = events_of(
        {joined({dice.normals(300, 50, 4), dice.normals(40, 41, 6), evenly(600, 0, 100)})}, {kRange});
    const Row row = fit(device, events, model_of("sig:crystalball+exp", true), deriving({}, true));
    CAPTURE(seed);
    CHECK_FALSE(row("sig.mean_a_lo") < row("sig.mean_a") - 2);
    CHECK_FALSE(row("sig.mean_a_hi") > row("sig.mean_a") + 2);
  }
}

DEVICE_TEST_CASE("trust: a density that is negative between the events is no fit") {
  const Events events = events_of({joined({evenly(100, 0, 42), evenly(100, 58, 100)})}, {kRange});
  const auto with_least = [&](double yield) {
    return fit(device, events,
               model_of("sig:gauss+flat", true,
                        {.fix = {{"sig.mean_a", 50.0}, {"sig.sigma_a", 4.0}},
                         .limit = {{"sig.yield", {yield, kInf}}}}));
  };
  // The background has about 2.2 events per unit, which a peak of 22 events outweighs.
  CHECK(reason_of(with_least(-20)) == "sig.yield at its lower limit");
  const Row row = with_least(-24);
  CHECK(row.status() == "singular");
  CHECK(reason_of(row) == "sig.yield makes the density negative");
  CHECK(std::isnan(row("flat.yield_err")));
}

DEVICE_TEST_CASE("a reason names the parameter that a fixed value leaves without effect") {
  const Row row = fit(device, events_of({Dice(1).uniforms(200, 0, 100)}, {{0, 100}}),
                      model_of("sig:gauss+exp", true, {.fix = {{"sig.yield", 0.0}}}));
  CHECK(row.status() == "at_limit");
  CHECK(reason_of(row) == "sig.mean_a has no effect beside a fixed value");
}

DEVICE_TEST_CASE("trust: a peak narrower than the rounding has collapsed, and a bound hides no other fault") {
  Values x = joined({evenly(300, 0, 100), Dice(2).normals(200, 41.2, 0.3)});
  CHECK(fit(device, events_of({x}, {kRange}), model_of("sig:gauss+flat", false)).status() == "ok");
  for (double& value : x) value = std::round(value);
  const Row rounded = fit(device, events_of({x}, {kRange}), model_of("sig:gauss+flat", false));
  CHECK(rounded.status() == "singular");
  CHECK(reason_of(rounded) == "sig.sigma_a collapsed");

  const Events events = events_of({joined({evenly(50, -2, 2), {20, 21}})});
  const Row thin =
      fit(device, events,
          model_of("a:gauss+b:gauss", false, {.limit = {{"a.sigma_a", {0, 1}}, {"b.mean_a", {15, 25}}}}));
  CHECK(thin.status() == "singular");
  CHECK(reason_of(thin) == "b holds too few events");
}

DEVICE_TEST_CASE("trust: labels of one width follow the means, and `components` counts no empty one") {
  Dice dice(3);
  ModelOptions model = model_of("p:gauss+q:gauss+r:gauss", false);
  model.covariance = "tied";
  const Row row =
      fit(device,
          events_of({joined({dice.normals(50, 70, 1), dice.normals(90, 30, 1), dice.normals(20, 50, 1)})}),
          model);
  CHECK(row("p.mean_a") == Near{30, 1});
  CHECK(row("q.mean_a") == Near{50, 1});

  const Row empty =
      fit(device, events_of({joined({evenly(50, 0, 25), evenly(130, 35, 100)})}, {kRange}),
          model_of("1..2gauss+flat", true, {.fix = {{"gauss1.mean_a", 30.0}, {"gauss1.sigma_a", 1.0}}}));
  CHECK(empty("gauss1.yield") == 0);
  CHECK(empty("components") == 0);
}

DEVICE_TEST_CASE("trust: the covariances of the closed form are the inverse Hessian's") {
  Dice dice(4);
  Table columns{dice.normals(60, 0, 1), dice.normals(60, 1, 2), dice.normals(60, 2, 1),
                dice.normals(60, 0, 3)};
  for (std::size_t c = 1; c < columns.size(); ++c)
    std::ranges::transform(columns[c], columns[c - 1], columns[c].begin(), std::minus());
  FitOptions options;
  options.covariances = true;
  const Row closed = fit(device, events_of(columns), model_of("gauss", true), options);
  const Row stepped =
      fit(device, events_of(columns), model_of("gauss", true, {.limit = {{"mean_a", {-9, 9}}}}), options);
  for (const std::string& name : closed.table.names()) {
    CAPTURE(name);
    if (name.starts_with("cov_")) CHECK(closed(name) == Near{stepped(name), 1e-7});
  }
}

TEST_CASE("trust: --gof resolves a narrow peak, and passes counts however large") {
  FitOptions options;
  options.gof = true;
  const auto doublet = [](Real x) {
    return 0.1L + 0.5L * normal(x, 37, 0.03) + 0.5L * normal(x, 37.12, 0.03);
  };
  const Row wrong = fit(Device::cpu(), events_of({quantiles_of(doublet, 4000)}, {kRange}),
                        model_of("gauss+flat", false), options);
  CHECK(wrong("chi2") > 30);  // which is all misfit, since these events have no noise

  Events counts = events_of({evenly(20, 0, 100)}, {kRange});
  Values contents;
  for (const double centre : counts.values[0])
    contents.push_back(static_cast<double>(
        std::round(1e9L * integral([](Real x) { return normal(x, 47, 7); }, centre - 2.5, centre + 2.5))));
  set_weights(counts, Weighting::kCounts, contents);
  CHECK(fit(Device::cpu(), counts, model_of("gauss", false), options)("chi2") < 0.1);
}

}  // namespace
}  // namespace bellfit::test::analysis
