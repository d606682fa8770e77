// Ties by formula and derived quantities, against closed forms.

#include "inference/analysis.hpp"

namespace bellfit::test::analysis {
namespace {

const Values kFour{1, 2, 3, 6};  // mean 3, variance 3.5

Real profile_of_variance(Real variance) { return -2 * std::log(variance) - 2 * 3.5L / variance; }

/// Two peaks so far apart that their yields are two counts.
Events two_counts(int first, int second) {
  Dice dice(1);
  return events_of({joined({dice.normals(first, 0, 1), dice.normals(second, 100, 1)})});
}
const std::vector<ModelSettings::Value> kKnownPeaks{
    {"*.sigma_a", 1.0}, {"p.mean_a", 0.0}, {"q.mean_a", 100.0}};

DEVICE_TEST_CASE("ties: derivatives go through formulas, equalities, constraints and the last fraction") {
  const Values x = Dice(1).normals(30, 0.5, 1.5);
  Likelihood likelihood(events_of({x}),
                        model_of("p:gauss+q:gauss+r:gauss", false,
                                 {.parameter = {{"k", 1}},
                                  .tie = {{"q.mean_a", "p.mean_a+k^2"},
                                          {"q.sigma_a", "p.sigma_a*exp(q.mean_a/k)"},
                                          {"r.sigma_a", "q.sigma_a"},
                                          {"q.fraction", "p.fraction"}},
                                  .fix = {{"r.mean_a", -1.0}},
                                  .constrain = {{"k", ModelSettings::Normal{1, 0.5}},
                                                {"q.mean_a", ModelSettings::Normal{2, 1}}}}),
                        run_on(device));
  check_derivatives(likelihood, {0.1, 0.7, 0.3, 0.9}, [&](const Reals& set) {
    const Real mean = set[0] + set[3] * set[3];
    const Real sigma = set[1] * std::exp(mean / set[3]);
    Real sum = -2 * (set[3] - 1) * (set[3] - 1) - (mean - 2) * (mean - 2) / 2;
    for (const double event : x)
      sum += std::log(set[2] * (normal(event, set[0], set[1]) + normal(event, mean, sigma)) +
                      (1 - 2 * set[2]) * normal(event, -1, sigma));
    return sum;
  });
}

DEVICE_TEST_CASE("ties: a fit through a formula has the closed form's values, errors and intervals") {
  const Row row = fit(device, events_of({kFour}),
                      model_of("gauss", false, {.parameter = {{"t", 3}}, .tie = {{"sigma_a", "exp(t)"}}}),
                      deriving({"variance=sigma_a^2", "ratio=mean_a/sqrt(variance)"}, true));
  REQUIRE(row.status() == "ok");
  CHECK(row("sigma_a") == relative(std::sqrt(3.5), 1e-5));
  CHECK(row("t_err") == relative(std::sqrt(1.0 / 8), 2e-3));
  CHECK(row("sigma_a_err") == relative(std::sqrt(3.5 / 8), 2e-3));
  CHECK(row("ratio_err") == relative(std::sqrt((1 + 9 / 3.5 / 2) / 4), 2e-3));
  for (const auto& [suffix, far] : {std::pair{"_lo", 0.1L}, std::pair{"_hi", 100.0L}}) {
    const Real end = end_of_interval(profile_of_variance, 3.5, far);
    CHECK(row(std::string("variance") + suffix) == relative(end, 1e-3));
    CHECK(row(std::string("sigma_a") + suffix) == relative(std::sqrt(end), 1e-3));
  }
}

DEVICE_TEST_CASE("ties: the interval of a ratio of yields is the binomial's, also at 0 and up to infinity") {
  const ModelOptions model = model_of("p:gauss+q:gauss", true, {.fix = kKnownPeaks});
  for (const auto& [first, second] : {std::pair{40, 7}, std::pair{3, 2}, std::pair{25, 0}}) {
    const auto profile = [a = first, b = second](Real ratio) {
      return (b > 0 ? b * std::log(ratio) : 0) - (a + b) * std::log1p(ratio);
    };
    const Real best = Real(second) / first;
    const Row row = fit(device, two_counts(first, second), model,
                        deriving({"ratio=q.yield/p.yield", "excess=max(0, q.yield-1)^0.5"}, true));
    const std::string counts = std::to_string(first) + " and " + std::to_string(second);
    INFO(counts);
    CHECK(row.status() == (second > 0 ? "ok" : "at_limit"));
    CHECK(row("ratio") == Near{best, 1e-5});
    CHECK(row("ratio_lo") == Near{second > 0 ? end_of_interval(profile, best, 0) : 0, 3e-4});
    CHECK(row("ratio_hi") == relative(end_of_interval(profile, best, 100), 2e-3));
  }
  // The mean is within one error of 0, so its inverse has no upper end.
  const Row row = fit(device, events_of({{-1, 2, -2, 3}}), {}, deriving({"inverse=1/mean_a"}, true));
  CHECK(row("inverse_hi") == math::kInfinity);
  CHECK(row("inverse_lo") == relative(1 / row("mean_a_hi"), 2e-3));
}

DEVICE_TEST_CASE("ties: an interval leaves a point where its formula is stationary, and stops at a kink") {
  // The width would like to be below 2, so `extra` ends at 0, where the formula has no slope.
  const Real upper = std::sqrt(end_of_interval(profile_of_variance, 4, 100));
  for (const Interval limit : {Interval{}, Interval{.lo = 0}}) {
    const ModelSettings settings{
        .parameter = {{"extra", 1}}, .tie = {{"sigma_a", "hypot(extra,2)"}}, .limit = {{"extra", limit}}};
    const Row row = fit(device, events_of({kFour}), model_of("gauss", false, settings),
                        deriving({"shift=abs(mean_a-3.3)"}, true));
    CHECK(std::isnan(row("sigma_a_err")));
    CHECK(row("sigma_a_lo") == Near{2, 1e-4});
    CHECK(row("sigma_a_hi") == relative(upper, 1e-3));
    CHECK(row("shift_lo") == Near{0, 1e-4});
  }
  // The errors explain all of the spread, so the intrinsic sigma is 0.
  Events events = events_of({kFour});
  events.errors = columns_of({Values(4, 2)});
  const Row row = fit(device, events, {}, deriving({"mass=3*sigma_a^2"}, true));
  CHECK(row("mass_lo") == 0);
  CHECK(row("mass_hi") == relative(3 * (upper * upper - 4), 2e-3));
}

DEVICE_TEST_CASE("ties: a product of two free parameters determines neither") {
  const Events events = events_of({Dice(5).normals(2000, 0, 7)});
  for (const auto& [u, v] :
       {std::pair{1.0, 1.0}, std::pair{2.0, 3.0}, std::pair{1.0, 7.0}, std::pair{3.0, 3.0}})
    CHECK(fit(device, events,
              model_of("gauss", false, {.parameter = {{"u", u}, {"v", v}}, .tie = {{"sigma_a", "u*v"}}}))
              .status() == "singular");
}

DEVICE_TEST_CASE("ties: a limit on a formula holds, and one that cannot hold is no maximum") {
  ModelSettings settings{
      .parameter = {{"m", 0}}, .tie = {{"mean_a", "sinh(m)"}}, .limit = {{"mean_a", {.hi = 2}}}};
  const Row row = fit(device, events_of({kFour}), model_of("gauss", false, settings), deriving({}, true));
  CHECK(row.status() == "at_limit");
  CHECK(row("mean_a") == 2);
  CHECK(std::isnan(row("mean_a_err")));
  CHECK(std::isnan(row("m_err")));
  CHECK(row("m") == Near{std::asinh(2.0), 1e-6});
  CHECK(row("sigma_a") == relative(std::sqrt(4.5), 1e-5));
  const Real lower =
      end_of_interval([](Real mean) { return -2 * std::log(3.5L + (mean - 3) * (mean - 3)); }, 2, -10);
  CHECK(row("mean_a_lo") == Near{lower, 2e-3});
  CHECK(row("m_lo") == Near{std::asinh(lower), 2e-3});
  CHECK(row("mean_a_hi") == 2);
  CHECK(row("m_hi") == Near{std::asinh(2.0), 2e-3});

  settings.tie = {{"mean_a", "3+m^2"}};
  settings.parameter = {{"m", 1}};
  const std::string status = fit(device, events_of({kFour}), model_of("gauss", false, settings)).status();
  CHECK((status == "singular" || status == "not_converged"));
}

DEVICE_TEST_CASE("ties: a yield that a formula gives stays at 0 or more") {
  ModelSettings settings{.parameter = {{"r", 1}}, .tie = {{"q.yield", "r*p.yield"}}, .fix = kKnownPeaks};
  const Row row = fit(device, two_counts(25, 0), model_of("p:gauss+q:gauss", true, settings));
  CHECK(row.status() == "at_limit");
  CHECK(row("q.yield") == 0);
  CHECK(row("p.yield") == relative(25, 1e-4));
  CHECK(row("p.yield_err") == relative(5, 1e-3));
  CHECK(std::isnan(row("r_err")));
}

DEVICE_TEST_CASE("ties: beside a fraction that is a formula, the last still takes the rest") {
  const ModelSettings settings{
      .parameter = {{"t", 0}}, .tie = {{"p.fraction", "1/(1+exp(-t))"}}, .fix = kKnownPeaks};
  const Row row = fit(device, two_counts(30, 10), model_of("p:gauss+q:gauss", false, settings));
  CHECK(row.status() == "ok");
  CHECK(row("t") == relative(std::log(3.0), 1e-5));
  CHECK(row("p.fraction_err") == relative(std::sqrt(0.75 * 0.25 / 40), 2e-3));
}

DEVICE_TEST_CASE("ties: what the events do not determine is never ok") {
  const auto status_with = [&](const char* formula) {
    return fit(device, events_of({kFour}),
               model_of("gauss", false,
                        {.parameter = {{"u", 1}, {"v", 1}},
                         .tie = {{"mean_a", formula}},
                         .constrain = {{"v", ModelSettings::Normal{1, 1e9}}}}))
        .status();
  };
  CHECK(status_with("u+v") == "singular");
  CHECK(status_with("2-exp(-u)") != "ok");
}

DEVICE_TEST_CASE("ties: weighted errors are corrected through a formula") {
  Events events = events_of({kFour});
  set_weights(events, Weighting::kWeights, {1, 2, 1, 4});  // The mean is 4.
  const Row row = fit(device, events,
                      model_of("gauss", false, {.parameter = {{"half", 0}}, .tie = {{"mean_a", "2*half"}}}));
  CHECK(row("half") == relative(2, 1e-5));
  CHECK(row("mean_a_err") == relative(std::sqrt(9 + 16 + 1 + 64.0) / 8, 2e-3));
}

DEVICE_TEST_CASE("ties: a constrained parameter carries its error into a derived quantity") {
  const Row row =
      fit(device, two_counts(100, 0),
          model_of("gauss", true,
                   {.parameter = {{"eff", 0.5}}, .constrain = {{"eff", ModelSettings::Normal{0.8, 0.04}}}}),
          deriving({"made=yield/eff"}));
  CHECK(row.status() == "ok");
  CHECK(row("made") == relative(125, 1e-5));
  CHECK(row("made_err") == relative(125 * std::hypot(0.1, 0.05), 2e-3));
}

DEVICE_TEST_CASE("ties: labelled Gaussians are sorted before anything is derived") {
  Dice dice(2);
  const Events events = events_of({joined({dice.normals(300, 0, 3), dice.normals(100, 100, 1)})});
  for (const char* shapes : {"p:gauss+q:gauss", "q:gauss+p:gauss"}) {
    const Row row = fit(device, events, model_of(shapes, true), deriving({"ratio=p.yield/q.yield"}));
    const double expected = shapes[0] == 'p' ? 1.0 / 3 : 3;
    CHECK(row("ratio") == relative(expected, 1e-5));
    CHECK(row("ratio_err") == relative(expected * std::sqrt(1.0 / 300 + 1.0 / 100), 2e-3));
  }
}

DEVICE_TEST_CASE("ties: a scan prints the formulas, with and without a profile") {
  Likelihood likelihood(
      events_of({kFour}),
      model_of("gauss", false,
               {.parameter = {{"m", 1}, {"s", 1}}, .tie = {{"mean_a", "2*m"}, {"sigma_a", "s*m"}}}),
      run_on(device));
  for (const bool profile : {false, true}) {
    ScanOptions options;
    options.axes = {{"m", 1, 2, 2}};
    options.profile = profile;
    Row row;
    likelihood.scan(options, row.table);
    const double sigma = profile ? std::sqrt(4.5) : std::sqrt(3.5) / 1.5 * 2;
    CHECK(row("mean_a", 1) == 4);
    CHECK(row("sigma_a", 1) == relative(sigma, 1e-4));
    CHECK(row("log_likelihood", 1) == Near{4 * std::log(normal(std::sqrt(4.5), 0, sigma)), 1e-4});
  }
}

DEVICE_TEST_CASE("ties: toys give formulas and derived quantities a truth, unit pulls and coverage") {
  SimulationOptions options;
  options.columns = {"a"};
  options.window = {{0, 10}};
  options.model = model_of("p:gauss+q:gauss+flat", true,
                           {.tie = {{"q.mean_a", "2*p.mean_a"}, {"q.sigma_a", "p.sigma_a*1.5"}}});
  options.true_values = {
      {"p.mean_a", 3}, {"p.sigma_a", 0.3}, {"p.yield", 300}, {"q.yield", 150}, {"flat.yield", 100}};
  options.sets = 600;
  const FitOptions fit_options = deriving({"ratio=q.yield/p.yield"}, true);
  Row summary;
  CHECK(toys(options, fit_options, run_on(device), nullptr, &summary.table).count(Status::kOk) == 600);
  for (const auto& [row, truth] : {std::pair{3, 6.0}, std::pair{7, 0.5}}) {
    CHECK(summary("true", row) == truth);
    CHECK(summary("pull_mean", row) == Near{0, 0.2});
    CHECK(summary("pull_width", row) == Near{1, 0.13});
    CHECK(summary("coverage", row) == Near{0.683, 0.085});
  }
}

}  // namespace
}  // namespace bellfit::test::analysis
