// Joint fits, against closed forms, ordinary fits and dense algebra.

#include <numeric>

#include "inference/samples.hpp"

namespace bellfit::test::analysis {
namespace {

using Square = std::vector<Reals>;

/// By Gauss and Jordan, for a positive definite matrix.
Square inverse_of(Square matrix) {
  for (std::size_t pivot = 0; pivot < matrix.size(); ++pivot) {
    const Real scale = 1 / std::exchange(matrix[pivot][pivot], 1);
    for (Real& entry : matrix[pivot]) entry *= scale;
    for (std::size_t row = 0; row < matrix.size(); ++row) {
      const Real factor = row == pivot ? 0 : std::exchange(matrix[row][pivot], 0);
      for (std::size_t column = 0; column < matrix.size(); ++column)
        matrix[row][column] -= factor * matrix[pivot][column];
    }
  }
  return matrix;
}

/// The inverse of minus the Hessian, by differences with these steps.
Square covariance_at(const Reals& best, const Reals& steps,
                     const std::function<Real(const Reals&)>& log_likelihood) {
  Square information(best.size(), Reals(best.size()));
  for (std::size_t a = 0; a < best.size(); ++a) {
    for (std::size_t b = 0; b < best.size(); ++b) {
      for (const auto& [first, second] : {std::pair{1, 1}, {1, -1}, {-1, 1}, {-1, -1}}) {
        Reals set = best;
        set[a] += first * steps[a];
        set[b] += second * steps[b];
        information[a][b] -= first * second * log_likelihood(set) / (4 * steps[a] * steps[b]);
      }
    }
  }
  return inverse_of(information);
}

Real peak_in_window(Real x, Real mean, Real sigma) {
  const auto below = [&](Real end) { return std::erfc((mean - end) / (sigma * std::sqrt(2.0L))) / 2; };
  return normal(x, mean, sigma) / (below(5) - below(-5));
}

Real mean_of(const Values& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<Real>(values.size());
}

/// About each sample's own mean.
Real sum_of_squares(const std::vector<Values>& samples) {
  Real sum = 0;
  for (const Values& sample : samples) {
    for (const double x : sample) sum += (x - mean_of(sample)) * (x - mean_of(sample));
  }
  return sum;
}

void check_same_fit(const Row& joint, std::size_t row, const Row& other, std::size_t other_row) {
  for (const std::string& name : other.table.names()) {
    if (!name.ends_with("_err")) continue;
    const std::string parameter = name.substr(0, name.size() - 4);
    const double error = other(name, other_row);
    INFO(parameter, " in row ", row);
    CHECK(joint(name, row) == relative(error, 3e-3));
    for (const char* suffix : {"", "_lo", "_hi"})
      CHECK(joint(parameter + suffix, row) == Near{other(parameter + suffix, other_row), 5e-3 * error});
  }
}

DEVICE_TEST_CASE("joint: sharing nothing gives the separate fits") {
  Dice dice(1);
  Events events = samples_of(
      {peak_on_flat(dice, 80, 100), peak_on_flat(dice, 200, 50, 2), peak_on_flat(dice, 60, 60, -1, 0.3)},
      {{-5, 5}});
  FitOptions options = deriving({"purity=sig.yield/(sig.yield+bkg.yield)"}, true);
  options.significance = "sig";
  const Row together = fit(device, events, model_of("sig:gauss+bkg:exp", true), options);
  events.has_samples = false;
  const Row apart = fit(device, events, model_of("sig:gauss+bkg:exp", true), options);
  double sum = 0;
  for (std::size_t row = 0; row < 3; ++row) {
    REQUIRE(together.status(row) == "ok");
    check_same_fit(together, row, apart, row);
    CHECK(together("log_likelihood", row) == Near{apart("log_likelihood", row), 1e-6});
    CHECK(together("significance", row) == Near{apart("significance", row), 1e-4});
    sum += apart("log_likelihood", row);
  }
  CHECK(together("joint_log_likelihood") == Near{sum, 1e-6});
  CHECK(together("bic", 2) == Near{15 * std::log(550.0) - 2 * sum, 1e-5});
}

DEVICE_TEST_CASE("joint: sharing everything gives the fit of the pooled events") {
  Dice dice(2);
  const std::vector samples{peak_on_flat(dice, 60, 40), Values{0.3}, Values{}, peak_on_flat(dice, 90, 70),
                            peak_on_flat(dice, 3, 2)};
  const Events pooled = events_of({joined({samples[0], samples[1], samples[3], samples[4]})}, {{-5, 5}});
  for (const char* shapes : {"sig:gauss+bkg:exp", "sig:breitwigner+bkg:chebyshev(1)"}) {
    INFO(shapes);
    FitOptions options = deriving({}, true);
    options.significance = "sig";
    const Row together = fit(device, samples_of(samples, {{-5, 5}}),
                             sharing(model_of(shapes, false), {"*", "*fraction"}), options);
    const Row as_one = fit(device, pooled, model_of(shapes, false), options);
    for (std::size_t row = 0; row < samples.size(); ++row) {
      REQUIRE(together.status(row) == "ok");
      check_same_fit(together, row, as_one, 0);
      CHECK(together("joint_log_likelihood", row) == Near{as_one("log_likelihood"), 1e-6});
      CHECK(together("aic", row) == Near{as_one("aic"), 1e-5});
      CHECK(together("significance", row) == Near{as_one("significance"), 1e-4});
    }
  }
}

DEVICE_TEST_CASE("joint: the errors by the Schur complement are those of the dense Hessian") {
  Dice dice(3);
  const std::vector samples{peak_on_flat(dice, 50, 100), peak_on_flat(dice, 30, 150, 0.2),
                            peak_on_flat(dice, 120, 80, 1)};
  const ModelSettings settings{.parameter = {{"shift", 0}},
                               .tie = {{"sig.mean_a[1]", "sig.mean_a[0]+shift"}},
                               .constrain = {{"shift", ModelSettings::Normal{0.1, 0.1}},
                                             {"sig.fraction[2]", ModelSettings::Normal{0.5, 0.05}}}};
  FitOptions options = deriving({"ratio=sig.fraction/sig.fraction[2]"});
  options.covariances = true;
  const Row row = fit(device, samples_of(samples, {{-5, 5}}),
                      sharing(model_of("sig:gauss+bkg:flat", false, settings), {"sig.sigma_a"}), options);
  REQUIRE(row.status() == "ok");
  const std::vector<std::pair<std::string, std::size_t>> cells{
      {"sig.sigma_a", 1},  {"shift", 2},        {"sig.mean_a", 0},  {"sig.mean_a", 2},
      {"sig.fraction", 0}, {"sig.fraction", 1}, {"sig.fraction", 2}};
  const auto log_likelihood = [&](const Reals& set) {
    const Reals means{set[2], set[2] + set[1], set[3]};
    Real sum = -std::pow((set[1] - 0.1L) / 0.1L, 2) / 2 - std::pow((set[6] - 0.5L) / 0.05L, 2) / 2;
    for (std::size_t s = 0; s < 3; ++s) {
      for (const double x : samples[s])
        sum += std::log(set[4 + s] * peak_in_window(x, means[s], set[0]) + (1 - set[4 + s]) / 10);
    }
    return sum;
  };
  Reals best;
  for (const auto& [name, sample] : cells) best.push_back(row(name, sample));
  CHECK(row("joint_log_likelihood") == Near{log_likelihood(best), 1e-9});
  const Square covariance = covariance_at(best, Reals(best.size(), 1e-4L), log_likelihood);
  for (std::size_t i = 0; i < cells.size(); ++i)
    CHECK(row(cells[i].first + "_err", cells[i].second) == relative(std::sqrt(covariance[i][i]), 1e-3));
  CHECK(row("sig.mean_a_err", 1) ==
        relative(std::sqrt(covariance[1][1] + 2 * covariance[1][2] + covariance[2][2]), 1e-3));
  CHECK(row("cov_sig.sigma_a__sig.fraction", 1) == relative(covariance[0][5], 2e-3));
  const Real ratio = best[5] / best[6];
  const Real variance = covariance[5][5] - 2 * ratio * covariance[5][6] + ratio * ratio * covariance[6][6];
  CHECK(row("ratio_err", 1) == relative(std::sqrt(variance) / best[6], 1e-3));
}

DEVICE_TEST_CASE("joint: a width that many small samples share has the closed form's errors and intervals") {
  for (const int count : {3, 300}) {  // With many, a sample's companions are a parabola.
    Dice dice(count);
    std::vector<Values> samples;
    Real events = 0;
    for (int site = 0; site < count; ++site)
      events += static_cast<Real>(samples.emplace_back(dice.normals(1 + site % 5, 100.0 * site, 2)).size());
    const Row row =
        fit(device, samples_of(samples), sharing(model_of("gauss", false), {"sigma_a"}), deriving({}, true));
    REQUIRE(row.status() == "ok");
    const Real squares = sum_of_squares(samples);
    const Real sigma = std::sqrt(squares / events);
    CHECK(row("sigma_a", 2) == relative(sigma, 1e-6));
    CHECK(row("sigma_a_err", 2) == relative(sigma / std::sqrt(2 * events), 2e-3));
    const auto of_width = [&](Real width) {
      return -events * std::log(width) - squares / (2 * width * width);
    };
    CHECK(row("sigma_a_hi", 1) - sigma == relative(end_of_interval(of_width, sigma, 100) - sigma, 3e-3));
    for (std::size_t s = 0; s < 3; ++s) {
      const auto size = static_cast<Real>(samples[s].size());
      // With a mean moved by d, the width follows, and log L falls by N/2 log(1 + n d^2 / squares).
      CHECK(row("mean_a_hi", s) - row("mean_a", s) ==
            relative(std::sqrt(std::expm1(1 / events) * squares / size), 3e-3));
      CHECK(row("mean_a_err", s) == relative(sigma / std::sqrt(size), 2e-3));
    }
  }
}

DEVICE_TEST_CASE("joint: an interval ends where a fit with that copy fixed loses the level") {
  Dice dice(4);
  std::vector<Values> samples{peak_on_flat(dice, 400, 400)};
  for (int s = 0; s < 40; ++s) samples.push_back(peak_on_flat(dice, 15, 40));
  const Events events = samples_of(samples, {{-5, 5}});
  const Row best =
      fit(device, events, sharing(model_of("sig:gauss+bkg:flat", true), {"sig.*"}), deriving({}, true));
  REQUIRE(best.status() == "ok");
  for (const std::size_t s : {0, 7}) {
    for (const char* end : {"sig.yield_lo", "sig.yield_hi"}) {
      const ModelSettings fixed{.fix = {{"sig.yield[" + std::to_string(s) + "]", best(end, s)}}};
      const Row held = fit(device, events, sharing(model_of("sig:gauss+bkg:flat", true, fixed), {"sig.*"}));
      CHECK(best("joint_log_likelihood") - held("joint_log_likelihood") == Near{0.5, 3e-3});
    }
  }
}

DEVICE_TEST_CASE("joint: weighted samples get the sandwich of the whole fit") {
  Dice dice(5);
  const std::vector samples{dice.normals(40, 0, 1), dice.normals(25, 0, 3), dice.normals(60, 0, 2)};
  const Values weights = dice.uniforms(125, -0.2, 2);
  Events events = samples_of(samples);
  set_weights(events, Weighting::kWeights, weights);
  const Row row = fit(device, events, sharing(model_of("gauss", false), {"mean_a"}));
  REQUIRE(row.status() == "ok");
  const Reals best{row("mean_a"), row("sigma_a", 0), row("sigma_a", 1), row("sigma_a", 2)};
  const auto each_event = [&](const auto& function) {
    for (std::size_t s = 0, event = 0; s < 3; ++s) {
      for (const double x : samples[s]) function(s, x, weights[event++]);
    }
  };
  const Square plain = covariance_at(best, Reals(4, 1e-4L), [&](const Reals& set) {
    Real sum = 0;
    each_event(
        [&](std::size_t s, Real x, Real weight) { sum += weight * std::log(normal(x, set[0], set[1 + s])); });
    return sum;
  });
  Reals variances(4);
  each_event([&](std::size_t s, Real x, Real weight) {
    const Real z = (x - best[0]) / best[1 + s];
    for (std::size_t i = 0; i < 4; ++i)
      variances[i] += std::pow(weight * (plain[i][0] * z + plain[i][1 + s] * (z * z - 1)) / best[1 + s], 2);
  });
  CHECK(row("mean_a_err", 2) == relative(std::sqrt(variances[0]), 2e-3));
  for (std::size_t s = 0; s < 3; ++s)
    CHECK(row("sigma_a_err", s) == relative(std::sqrt(variances[1 + s]), 2e-3));
}

DEVICE_TEST_CASE("joint: an efficiency without background has the binomial's interval, up to 1") {
  Dice dice(6);
  ModelOptions model = sharing(model_of("sig:gauss", true), {"sig.*"});
  model.efficiency = "sig";
  for (const int failing : {7, 0}) {
    Events events = samples_of({dice.normals(failing, 0, 1), dice.normals(50, 0, 1)});
    const Row row = fit(device, events, model, deriving({}, true));
    const auto profile = [&](Real p) {
      return 50 * std::log(p) + (failing > 0 ? failing * std::log1p(-p) : 0);
    };
    const Real best = 50.0L / (50 + failing);
    CHECK(row.status() == (failing > 0 ? "ok" : "at_limit"));
    CHECK(row("sig.efficiency") == Near{best, 1e-7});
    CHECK(row("sig.efficiency_lo") == Near{end_of_interval(profile, best, 0.1), 1e-4});
    CHECK(row("sig.efficiency_hi", 1) ==
          Near{failing > 0 ? end_of_interval(profile, best, 1 - 1e-9L) : 1, 1e-4});
    CHECK(row("sig.total_err") == relative(std::sqrt(50.0 + failing), 2e-3));
  }
}

DEVICE_TEST_CASE("joint: a strength that scales the samples' yields stops at 0, whichever sample leads") {
  Dice dice(7);
  const ModelSettings settings{.parameter = {{"mu", 1}},
                               .tie = {{"sig.yield[1]", "10*mu"}},
                               .fix = {{"sig.yield[0]", 0.0}, {"sig.mean_a", 0.0}, {"sig.sigma_a", 0.1}}};
  const Events events = samples_of({dice.uniforms(200, -5, 5), dice.uniforms(30, 2, 5)}, {{-5, 5}});
  const Row row = fit(device, events, model_of("sig:gauss+bkg:flat", true, settings), deriving({}, true));
  CHECK(row.status() == "at_limit");
  CHECK(row.table.texts("reason")[0] == "sig.yield[1] at its lower limit");
  CHECK(row("mu") == Near{0, 1e-5});
  CHECK(row("mu_hi") == relative(0.05, 3e-3));  // No event is near the peak, so log L is -10 mu.
}

DEVICE_TEST_CASE("joint: a peak that no sample shows alone is found") {
  Dice dice(8);
  std::vector<Values> samples(150);
  for (Values& sample : samples) sample = peak_on_flat(dice, 2, 30, 1.5, 0.2);
  const Row row =
      fit(device, samples_of(samples, {{-5, 5}}), sharing(model_of("sig:gauss+bkg:flat", true), {"sig.*"}));
  CHECK(row.status() == "at_limit");
  CHECK(row("sig.mean_a") == Near{1.5, 0.08});
  CHECK(row("sig.sigma_a") == Near{0.2, 0.06});
}

DEVICE_TEST_CASE("joint: the shared peak is the one that the samples have in common, be it the wider") {
  Dice dice(9);
  std::vector<Values> samples;
  for (const double place : {2.0, 3.0, 4.0})
    samples.push_back(joined({dice.normals(200, -1, 0.6), dice.normals(150, place, 0.2)}));
  const Row row =
      fit(device, samples_of(samples), sharing(model_of("same:gauss+own:gauss", false), {"same.*"}));
  REQUIRE(row.status() == "ok");
  CHECK(row("same.mean_a") == Near{-1, 0.1});
  CHECK(row("own.mean_a", 2) == Near{4, 0.1});
}

DEVICE_TEST_CASE("joint: the reason names the sample whose own parameter collapses") {
  Dice dice(10);
  const Values good = dice.normals(30, 3, 1);
  for (const char* shared : {"mean_a", "rest"}) {
    ModelSettings settings{.parameter = {{"rest", 0}}, .constrain = {{"rest", ModelSettings::Normal{0, 1}}}};
    const Row row = fit(device, samples_of({good, {3, 3}, dice.normals(9, 3, 1)}),
                        sharing(model_of("gauss", false, settings), {shared}));
    CHECK(row.status(2) == "singular");
    CHECK(row.table.texts("reason")[0] == "sigma_a[1] collapsed");
    CHECK(std::isnan(row("mean_a_err")));
  }
}

DEVICE_TEST_CASE("joint: a set of all samples' parameters has the joint derivatives") {
  const std::vector<Values> samples{{1, 2, 4}, {5}, {0, 3}};
  const ModelSettings settings{.tie = {{"mean_a[2]", "mean_a[0]*sigma_a"}},
                               .constrain = {{"sigma_a", ModelSettings::Normal{1, 0.5}}}};
  Likelihood likelihood(samples_of(samples), sharing(model_of("gauss", false, settings), {"sigma_a"}),
                        run_on(device));
  CHECK(likelihood.free_parameters() == std::vector<std::string>{"sigma_a", "mean_a[0]", "mean_a[1]"});
  check_derivatives(likelihood, {1.3, 2, 4}, [&](const Reals& set) {
    const Reals means{set[1], set[2], set[1] * set[0]};
    Real sum = -2 * (set[0] - 1) * (set[0] - 1);
    for (std::size_t s = 0; s < 3; ++s) {
      for (const double x : samples[s]) sum += std::log(normal(x, means[s], set[0]));
    }
    return sum;
  });
}

DEVICE_TEST_CASE("joint: a profile over a shared width is the closed form") {
  const std::vector<Values> samples{{1, 2, 4}, {5}, {0, 3}};
  Row row;
  Likelihood(samples_of(samples), sharing(model_of("gauss", false), {"sigma_a"}), run_on(device))
      .scan({.grid = {"mean_a[0]=1:3:3"}, .profile = true, .search = {}}, row.table);
  REQUIRE(row.table.rows() == 9);
  for (std::size_t point = 0; point < 3; ++point) {
    const Real variance =
        (sum_of_squares(samples) + 3 * std::pow(1 + static_cast<Real>(point) - 7 / 3.0L, 2)) / 6;
    CHECK(row("sigma_a", 3 * point + 1) == relative(std::sqrt(variance), 1e-5));
    CHECK(row("joint_log_likelihood", 3 * point) ==
          Near{-3 * std::log(2 * std::numbers::pi_v<Real> * variance) - 3, 1e-8});
  }
}

SimulationOptions probes(double efficiency, std::int64_t sets) {
  SimulationOptions study;
  study.columns = {"x"};
  study.window = {{-5, 5}};
  study.model = sharing(model_of("sig:gauss+bkg:flat", true), {"sig.*"});
  study.model.efficiency = "sig";
  study.split_by = "probe";
  study.true_values = {{"sig.mean_x", 0},
                       {"sig.sigma_x", 0.5},
                       {"bkg.yield", 200},
                       {"sig.efficiency", efficiency},
                       {"sig.total", 2000}};
  study.sets = sets;
  return study;
}

// With 200,000 toys the share is known to 0.001. A CPU has time for a rougher look.
DEVICE_TEST_CASE("joint: the intervals of an efficiency cover") {
  const std::int64_t sets = device.is_cuda() ? 200'000 : 100;
  for (const double efficiency : {0.5, 0.9, 0.99}) {
    Row summary;
    const FitSummary statuses =
        toys(probes(efficiency, sets), deriving({}, true), run_on(device), nullptr, &summary.table);
    CHECK(statuses.maxima() == sets);
    const auto line = static_cast<std::size_t>(summary.table.rows() - 2);
    REQUIRE(summary.table.texts("parameter")[line] == "sig.efficiency");
    CHECK(summary("true", line) == Near{efficiency, 1e-12});
    CHECK(summary("coverage", line) == Near{0.6827, device.is_cuda() ? 0.02 : 0.15});
  }
}

DEVICE_TEST_CASE(
    "joint: a toy does not depend on the rest of its batch, and a shared constraint is drawn once") {
  SimulationOptions study = probes(0.9, 3);
  study.model.constrain = {"sig.mean_x=0:0.001", "bkg.yield[fail]=200:2"};
  Row few;
  Row many;
  toys(study, {}, run_on(device), &few.table);
  study.sets = 200;
  toys(study, {}, run_on(device), &many.table);
  for (const std::string& name : few.table.names()) {
    const auto first_rows = [&](const Row& row) {
      const std::span<const double> cells = row.table.numbers(name);
      return Values(cells.begin(), cells.begin() + (cells.empty() ? 0 : 6));
    };
    CHECK_MESSAGE(same_bytes(first_rows(few), first_rows(many)), name);
  }
  for (const auto& [name, sample] : {std::pair{"sig.mean_x_pull", 0}, {"bkg.yield_pull", 1}}) {
    double squares = 0;
    for (std::size_t toy = 0; toy < 200; ++toy) squares += std::pow(many(name, 2 * toy + sample), 2);
    CHECK(std::sqrt(squares / 200) == Near{1, 0.18});
  }
}

}  // namespace
}  // namespace bellfit::test::analysis
