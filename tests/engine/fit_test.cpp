// Fits against closed forms and against iminuit.

#include <cmath>

#include "engine/problems.hpp"
#include "support/devices.hpp"

namespace bellfit::test {
namespace {

struct MinuitFit {
  std::string shapes;
  bool extended;
  std::vector<Interval> window;
  Table values, event_errors, correlations, weights;
  double log_likelihood;
  std::vector<double> best, errors, lower, upper;

  Events events() const {
    Events result = events_of(values, window);
    result.errors = columns_of(event_errors);
    result.correlations = columns_of(correlations);
    if (!weights.empty()) set_weights(result, Weighting::kWeights, weights.front());
    return result;
  }
};
#include "engine/fit_references.inc"

/// An EDM of 1e-6 leaves a value within 0.002 of its error.
void check_parameter(const Fit& fit, int parameter, double value, double error) {
  CAPTURE(parameter);
  CHECK(fit.values[parameter] == Near{value, 0.002 * error});
  CHECK(fit.errors[parameter] == relative(error, 0.002));
}

/// These have a mean of 3 and a variance of 4.
const std::vector<double> kEight{0, 2, 2, 2, 3, 3, 5, 7};

DEVICE_TEST_CASE("fit: values, errors and intervals match iminuit") {
  for (const MinuitFit& minuit : kMinuitFits) {
    INFO(minuit.shapes, ", number ", &minuit - kMinuitFits.data());
    Engine engine(device, options_of(minuit.shapes, minuit.extended), minuit.events());
    const Fit fit = engine.fit({.interval_drop = minuit.lower.empty() ? 0 : 0.5});
    CHECK(fit.status == Status::kOk);
    CHECK(fit.edm < 1e-6);
    CHECK(fit.log_likelihood == Near{minuit.log_likelihood, 1e-4});
    CHECK(fit.log_likelihood == engine.score({fit.values.begin(), fit.values.begin() + minuit.best.size()}));
    for (std::size_t parameter = 0; parameter < minuit.best.size(); ++parameter) {
      CAPTURE(parameter);
      const double error = minuit.errors[parameter];
      CHECK(fit.values[parameter] == Near{minuit.best[parameter], 0.01 * error});
      CHECK(fit.errors[parameter] == relative(error, 0.01));
      if (minuit.lower.empty()) continue;
      CHECK(fit.lower[parameter] == Near{minuit.lower[parameter], 0.02 * error});
      CHECK(fit.upper[parameter] == Near{minuit.upper[parameter], 0.02 * error});
    }
  }
}

DEVICE_TEST_CASE("fit: one Gaussian has its closed form, wherever and however wide it is") {
  for (const auto& [shift, unit] : {std::pair{0.0, 1.0}, {1e9, 1.0}, {0.0, 1e-20}, {0.0, 1e20}}) {
    // Two columns with variances of 2 and a correlation of 1/2.
    Table values{{2, -2, 1, -1, 1, -1}, {1, -1, 2, -2, -1, 1}};
    for (double& x : values[0]) x = shift + unit * x;
    const Fit fit = Engine(device, options_of("gauss", true), events_of(values)).fit({.covariances = true});
    CHECK(fit.status == Status::kOk);
    check_parameter(fit, 0, shift, unit * std::sqrt(2.0 / 6));
    check_parameter(fit, 2, unit * std::sqrt(2.0), unit * std::sqrt(2.0 / 12));
    check_parameter(fit, 4, 0.5, 0.75 / std::sqrt(6.0));
    check_parameter(fit, 5, 6, std::sqrt(6.0));
    CHECK(fit.covariances.front() == relative(unit / 6, 0.002));
  }
}

DEVICE_TEST_CASE("fit: a constraint is one more measurement, and a fixed parameter stays") {
  ModelOptions options;
  options.fix = {"sigma_a=2"};
  options.constrain = {"mean_a=6:1"};
  const Fit fit = Engine(device, options, events_of({kEight})).fit();
  check_parameter(fit, 0, (2 * 3 + 6) / 3.0, 1 / std::sqrt(3.0));
  CHECK(fit.values[1] == 2);
}

DEVICE_TEST_CASE("fit: tied widths pool the columns") {
  ModelOptions options;
  options.covariance = "spherical";
  const Fit fit = Engine(device, options, events_of({kEight, {1, -1, 1, -1, 1, -1, 1, -1}})).fit();
  for (const int sigma : {2, 3}) check_parameter(fit, sigma, std::sqrt(2.5), std::sqrt(2.5 / 32));
  CHECK(fit.values[4] == 0);
}

DEVICE_TEST_CASE("fit: equal errors come off the variance") {
  Events events = events_of({kEight});
  events.errors = columns_of({std::vector(8, 1.0)});
  const Fit fit = Engine(device, {}, events).fit();
  check_parameter(fit, 0, 3, 2 / std::sqrt(8.0));
  check_parameter(fit, 1, std::sqrt(3.0), 1 / std::sqrt(3.0));
}

DEVICE_TEST_CASE("fit: weights get the sandwich errors, whatever their scale") {
  for (const double scale : {1.0, 1e-9, 1e9}) {
    CAPTURE(scale);
    // The weighted mean is 0 and the variance 2. The scores are x / 2 and (x^2 - 2) / 2^(3/2).
    Events events = events_of({{-2, -1, 1, 2}});
    set_weights(events, Weighting::kWeights, {scale, 2 * scale, 2 * scale, scale});
    const Fit fit = Engine(device, options_of("gauss", true), events).fit();
    CHECK(fit.status == Status::kOk);
    check_parameter(fit, 0, 0, 2.0 / 3);
    check_parameter(fit, 1, std::sqrt(2.0), std::sqrt(2.0) / 6);
    check_parameter(fit, 2, 6 * scale, std::sqrt(10.0) * scale);
  }
}

DEVICE_TEST_CASE("fit: intervals end where the profile has fallen") {
  for (const double drop : {0.5, 1.92}) {
    const Fit fit =
        Engine(device, options_of("gauss", true), events_of({kEight})).fit({.interval_drop = drop});
    for (const auto& ends : {fit.lower, fit.upper}) {
      CHECK(drop == Near{4 * std::log1p(math::square(ends[0] - 3) / 4), 2e-3});
      CHECK(drop == Near{8 * std::log(ends[1] / 2) + 16 / math::square(ends[1]) - 4, 2e-3});
      CHECK(drop == Near{ends[2] - 8 - 8 * std::log(ends[2] / 8), 2e-3});
    }
    for (int i = 0; i < 3; ++i) CHECK((fit.lower[i] < fit.values[i] && fit.values[i] < fit.upper[i]));
  }
}

DEVICE_TEST_CASE("fit: a fraction's interval stops where the others leave no more") {
  // Nothing is near the flat part, which so has a fraction of 0.
  Dice dice(5);
  std::vector<double> x = dice.normals(20, -3, 0.1);
  for (const double value : dice.normals(30, 3, 0.1)) x.push_back(value);
  ModelOptions options = options_of("p:gauss+q:gauss+flat");
  options.fix = {"p.fraction=0.4", "p.mean_a=-3"};
  const Fit fit = Engine(device, options, events_of({x}, {{-50, 50}})).fit({.interval_drop = 0.5});
  CHECK(fit.upper[5] == Near{0.6, 1e-12});
  CHECK(fit.lower[5] == Near{0.6 * std::exp(-0.5 / 30), 1e-3});
}

DEVICE_TEST_CASE("fit: intervals survive counts that leave log L no digits for the drop") {
  Events events = events_of({kEight});
  set_weights(events, Weighting::kCounts, std::vector(8, 5e13));
  const Fit fit = Engine(device, {}, events).fit({.interval_drop = 2});
  CHECK(fit.upper[0] - 3 == relative(2e-7, 1e-3));
  CHECK(3 - fit.lower[0] == relative(2e-7, 1e-3));
}

DEVICE_TEST_CASE("fit: significance is that of the gain over the background alone") {
  const MinuitFit& minuit = kMinuitFits.at(2);
  REQUIRE(minuit.shapes == "gauss+flat");
  const double background = -std::log(100.0) * minuit.values[0].size();
  const Fit fit = Engine(device, options_of(minuit.shapes), minuit.events()).fit({.significance_of = 0});
  CHECK(fit.significance == relative(std::sqrt(2 * (minuit.log_likelihood - background)), 1e-5));
}

DEVICE_TEST_CASE("fit: a narrow cluster is found in a wide field") {
  for (int seed = 0; seed < 5; ++seed) {
    Dice dice(seed);
    Table values{dice.normals(400, 0, 20), dice.normals(400, 0, 20)};
    for (int i = 0; i < 40; ++i) {
      values[0][i] = dice.normal(15, 1);
      values[1][i] = dice.normal(-8, 1);
    }
    const Fit fit = Engine(device, options_of("cluster:gauss+field:gauss"), events_of(values)).fit();
    CHECK(fit.status == Status::kOk);
    CHECK(fit.values[0] == Near{15, 0.7});
    CHECK(fit.values[1] == Near{-8, 0.7});
    CHECK(fit.values[5] == Near{0.1, 0.02});
  }
}

DEVICE_TEST_CASE("fit: one start finds a row of clusters beside columns that are only noise") {
  constexpr int kClusters = 5, kEvents = 500, kParameters = 10;
  for (int seed = 0; seed < 3; ++seed) {
    Dice dice(seed);
    Table values{dice.normals(kEvents, 0, 1), dice.normals(kEvents, 0, 100), dice.normals(kEvents, 5, 0.01)};
    for (int i = 0; i < kEvents; ++i) values[0][i] += 7 * (i % kClusters);
    const Fit fit = Engine(device, options_of("5gauss"), events_of(values)).fit({.starts = 1});
    CHECK(fit.status == Status::kOk);
    for (int k = 0; k < kClusters; ++k) CHECK(fit.values[k * kParameters] == Near{7.0 * k, 0.4});
  }
}

DEVICE_TEST_CASE("fit: the thorough searches of --starts seldom find more than the default") {
  Dice dice(4);
  const int groups = 400, size = 300;
  Table values(1);
  std::vector<std::int64_t> starts{0};
  for (int group = 0; group < groups; ++group) {
    const double slope = dice.uniform(0.05, 0.6);
    for (const double x :
         dice.normals(dice.roll(50, 200), dice.uniform(-3, 3), dice.uniform(0.1, 1.5), {-5, 5}))
      values[0].push_back(x);
    starts.push_back(starts.back() + size);
    while (std::ssize(values[0]) < starts.back())
      values[0].push_back(std::log(dice.uniform(std::exp(-5 * slope), std::exp(5 * slope))) / slope);
  }
  Events events = events_of(values, {{-5, 5}});
  events.group_starts = starts;
  for (const char* shapes : {"gauss+exp", "gauss+flat"}) {
    Engine engine(device, options_of(shapes), events);
    const std::vector<Fit> by_default = engine.fit_groups();
    const std::vector<Fit> by_six = engine.fit_groups({.starts = 6});
    INFO(std::string(shapes));
    int good = 0;
    int beaten = 0;
    for (int group = 0; group < groups; ++group) {
      CAPTURE(group);
      REQUIRE(std::isfinite(by_default[group].log_likelihood + by_six[group].log_likelihood));
      const bool is_spike = by_six[group].values[2] * size < 8;  // The default passes over those.
      beaten += !is_spike && by_six[group].log_likelihood - by_default[group].log_likelihood > 1e-3 ? 1 : 0;
      good += by_default[group].status == Status::kOk ? 1 : 0;
    }
    CHECK(beaten <= groups / 100);
    // A flat background is the wrong one, and often loses all its events to the peak.
    CHECK(good >= (shapes == std::string("gauss+exp") ? 0.99 : 0.7) * groups);
  }
}

DEVICE_TEST_CASE("refit: maximises the variables at each value of a fixed parameter") {
  const Events events = events_of({kEight});
  Engine engine(device, {}, events);
  const auto layout = model::layout_fixing(model_for({}, events), std::array{0});
  const double means[] = {3, 5, -1};
  engine::Sets sets = constant_set({0, 1});
  sets.sources[0].column = means;
  sets.sets.count = 3;
  std::vector<double> columns(3 * engine::FitColumns(*layout, {}).errors);
  engine.backend().refit(layout, sets, columns);
  for (int set = 0; set < 3; ++set) {
    const double sigma = std::hypot(2, means[set] - 3);
    CHECK(columns[3 * engine::FitColumns::kValues + set] == means[set]);
    CHECK(columns[3 * (engine::FitColumns::kValues + 1) + set] == relative(sigma, 1e-3));
    CHECK(columns[3 * engine::FitColumns::kLogLikelihood + set] ==
          Near{8 * std::log(normal_density(1) / sigma), 1e-5});
  }
}

}  // namespace
}  // namespace bellfit::test
