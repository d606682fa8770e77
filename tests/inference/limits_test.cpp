// Significances and limits. The references are Poisson sums, the formulae of Cowan et al. on a plain
// likelihood, and the shares that p-values and bands promise.

#include <algorithm>
#include <numeric>

#include "inference/formula_checks.hpp"
#include "inference/samples.hpp"

namespace bellfit::test::analysis {
namespace {

constexpr Interval kSearched{-5, 5};
const std::vector<std::pair<std::string, Real>> kBandSigmas{
    {"expected_m2", -2}, {"expected_m1", -1}, {"expected", 0}, {"expected_p1", 1}, {"expected_p2", 2}};

Row hunt(Device device, const Events& events, const ModelOptions& model,
         const SearchOptions& options = {"sig"}) {
  Row row;
  Likelihood(events, model, run_on(device)).search(options, row.table);
  return row;
}

Real above(Real z) { return std::erfc(z / std::sqrt(2.0L)) / 2; }

/// Where a rising function passes 0.
Real root_between(Real lo, Real hi, const std::function<Real(Real)>& function) {
  for (int halving = 0; halving < 36; ++halving) (function((lo + hi) / 2) < 0 ? lo : hi) = (lo + hi) / 2;
  return lo;
}

Real poisson_up_to(int count, Real mean) {
  Real sum = 0;
  for (int n = 0; n <= count; ++n) sum += std::exp(n * std::log(mean) - mean - std::lgamma(n + 1.0L));
  return sum;
}

Real poisson_limit(int count, Real background, Real level = 0.95L) {
  return root_between(0, 100, [&](Real signal) {
    return 1 - level - poisson_up_to(count, signal + background) / poisson_up_to(count, background);
  });
}

ModelOptions counting(double background) {
  ModelOptions model = model_of("sig:flat+bkg:flat", true);
  model.settings.fix = {{"bkg.yield", background}};
  return model;
}

/// A peak of width 0.5 at 0 on a flat background.
ModelOptions fixed_peak(const std::string& shapes = "sig:gauss+bkg:flat") {
  ModelOptions model = model_of(shapes, true);
  model.fix = {"sig.mean_*=0", "sig.sigma_*=0.5"};
  return model;
}

/// Weighted events at which the signal has these densities, on a flat background of that density and a free
/// yield.
struct PlainSearch {
  Reals signal;
  Reals weights;
  Real flat;

  Real best_background(Real yield) const {
    return root_between(1e-6L, 1e4L, [&](Real background) {
      Real slope = 1;
      for (std::size_t i = 0; i < signal.size(); ++i)
        slope -= weights[i] * flat / std::max(yield * signal[i] + background * flat, 1e-30L);
      return slope;
    });
  }
  Real profile(Real yield) const {
    const Real background = best_background(yield);
    Real sum = -yield - background;
    for (std::size_t i = 0; i < signal.size(); ++i)
      sum += weights[i] * std::log(yield * signal[i] + background * flat);
    return sum;
  }
};

/// `asimov` has weights that add up to 1.
void check_asymptotics(const Row& found, const PlainSearch& data, PlainSearch asimov, Real tolerance) {
  for (Real& weight : asimov.weights) weight *= static_cast<Real>(data.signal.size());
  const Real best = found("sig.yield");
  const Real error = found("sig.yield_err");
  CHECK(found.status() == "ok");
  CHECK(data.profile(best) > std::max(data.profile(best + error / 100), data.profile(best - error / 100)));
  const Real significance = std::copysign(std::sqrt(2 * (data.profile(best) - data.profile(0))), best);
  CHECK(found("significance") == Near{significance, 1e-4});
  CHECK(found("p_local") == relative(above(significance), 1e-3));
  const Real asimov_null = asimov.profile(0);
  const auto separation = [&](Real yield) { return std::sqrt(2 * (asimov_null - asimov.profile(yield))); };
  for (const auto& band : kBandSigmas) {
    const Real goal =
        root_between(-9, 9, [&](Real z) { return 0.05L * above(-band.second) - above(z); }) + band.second;
    CHECK(static_cast<double>(separation(found(band.first))) == relative(goal, tolerance));
  }
  const Real q = 2 * (data.profile(std::max(best, 0.0L)) - data.profile(found("limit")));
  const Real apart = separation(found("limit"));
  const Real z = q < apart * apart ? std::sqrt(q) : (q + apart * apart) / (2 * apart);
  CHECK(static_cast<double>(above(z) / above(z - apart)) == relative(0.05, 5 * tolerance));
}

Reals peak_at(const Values& places, Real sigma = 0.5L) {
  Reals densities;
  for (const double x : places) densities.push_back(normal(x, 0, sigma));
  return densities;
}

Values midpoints(int count) {
  Values places(count);
  for (int i = 0; i < count; ++i) places[i] = -5 + 10 * (i + 0.5) / count;
  return places;
}

/// Each has a Poisson number of events, about so many of the peak and of the background.
Events experiments(int count, double signal, double background) {
  Dice dice(7);
  std::mt19937_64 bits(7);
  const auto poisson = [&](double mean) { return mean > 0 ? std::poisson_distribution<int>(mean)(bits) : 0; };
  Values all;
  std::vector<std::int64_t> starts{0};
  while (std::ssize(starts) <= count) {
    const int in_peak = poisson(signal);
    const Values own = peak_on_flat(dice, in_peak, poisson(background));
    all.insert(all.end(), own.begin(), own.end());
    starts.push_back(std::ssize(all));
  }
  Events events = events_in({all}, {kSearched});
  events.group_starts = starts;
  return events;
}

DEVICE_TEST_CASE("limits: toys give a single bin's Poisson limits, bands and p-value") {
  const SearchOptions options{.signal = "sig", .toys = 4000};
  for (const double background : {0.01, 3.0, 50.0}) {
    const Row none = hunt(device, histogram_of({0, 1}, {0}), counting(background), options);
    CHECK(none("limit") == relative(-std::log(0.05L), 1e-3));
    CHECK(none.status() == "at_limit");
    CHECK(none("sig.yield") == Near{-background, 1e-3});
    CHECK(none("p_local") == 1);
  }
  const Row five = hunt(device, histogram_of({0, 1}, {5}), counting(3), options);
  CHECK(five("limit") == relative(poisson_limit(5, 3), 0.02));
  CHECK(five("p_local") == Near{1 - poisson_up_to(4, 3), 0.025});
  CHECK(five("p_global") == five("p_local"));
  // These are the counts at Phi(-2) to Phi(2) of a Poisson distribution with a mean of 3.
  const std::vector<int> counts{0, 1, 3, 5, 7};
  for (std::size_t band = 0; band < counts.size(); ++band)
    CHECK(five(kBandSigmas[band].first) == relative(poisson_limit(counts[band], 3), 0.04));
  CHECK(five("toys") == 4000);
  CHECK(five("toys_failed") == 0);
  const Row unbinned = hunt(device, events_in({{0.1, 0.7}}, {{0, 1}}), counting(1.5),
                            {.signal = "sig", .level = 0.9, .toys = 4000});
  CHECK(unbinned("limit") == relative(poisson_limit(2, 1.5, 0.9L), 0.02));
}

DEVICE_TEST_CASE("limits: a window without events has the limit of 3 events") {
  const Row found = hunt(device, events_in({{}}, {kSearched}), fixed_peak("sig:gauss+bkg:exp"),
                         {.signal = "sig", .toys = 300});
  CHECK(found("limit") == relative(-std::log(0.05L), 1e-3));
  CHECK(found("significance") == 0);
}

DEVICE_TEST_CASE(
    "limits: where the peak is often empty, the lower bands are 3 events, whatever the data have") {
  const Values data{-4.5, -3, -0.2, 0.1, 2.5, 4};
  const Row found =
      hunt(device, events_in({data}, {kSearched}), fixed_peak(), {.signal = "sig", .toys = 1000});
  CHECK(found("expected_m2") == relative(-std::log(0.05L), 0.005));
  for (std::size_t band = 1; band < kBandSigmas.size(); ++band)
    CHECK(found(kBandSigmas[band].first) > found(kBandSigmas[band - 1].first));
}

DEVICE_TEST_CASE("limits: a peak of the background that has covered the signal gives it up") {
  Dice dice(3);
  const Events events =
      events_in({joined({dice.normals(400, 0, 0.5, kSearched), dice.normals(400, 2.5, 0.5, kSearched),
                         dice.uniforms(3000, -5, 5)})},
                {kSearched});
  const ModelOptions model = fixed_peak("sig:gauss+other:gauss+bkg:flat");
  const Row found = hunt(device, events, model);
  CHECK(found("sig.yield") == Near{400, 100});
  CHECK(found("sig.yield") == relative(fit(device, events, model)("sig.yield"), 1e-4));
  CHECK(found("limit") > found("sig.yield") + found("sig.yield_err"));
}

DEVICE_TEST_CASE("limits: an excess and a deficit follow the asymptotic formulae") {
  const PlainSearch asimov{peak_at(midpoints(100)), Reals(100, 0.01L), 0.1L};
  Dice dice(3);
  Values thinned = dice.uniforms(200, -5, 5);
  std::erase_if(thinned, [&](double x) { return std::abs(x) < 0.7 && dice.chance(0.4); });
  for (const Values& data : {peak_on_flat(dice, 20, 150), thinned}) {
    const Row found = hunt(device, events_in({data}, {kSearched}), fixed_peak());
    CHECK((found("sig.yield") < 0) == (data == thinned));
    check_asymptotics(found, {peak_at(data), Reals(data.size(), 1), 0.1L}, asimov, 1e-3);
  }
}

DEVICE_TEST_CASE("limits: with each event's error, the Asimov set has the data's errors") {
  Dice dice(4);
  const Values data = peak_on_flat(dice, 15, 145);
  Events events = events_in({data}, {kSearched});
  PlainSearch plain{{}, Reals(data.size(), 1), 0.1L};
  Values errors;
  for (const double x : data) {
    errors.push_back(errors.size() % 4 == 0 ? 0.1 : 0.8);
    plain.signal.push_back(normal(x, 0, std::hypot(0.5, errors.back())));
  }
  events.errors = {Column(errors)};
  PlainSearch asimov{peak_at(midpoints(50), std::hypot(0.5, 0.1)), Reals(50, 0.25L / 50), 0.1L};
  std::ranges::copy(peak_at(midpoints(50), std::hypot(0.5, 0.8)), std::back_inserter(asimov.signal));
  asimov.weights.resize(100, 0.75L / 50);
  check_asymptotics(hunt(device, events, fixed_peak()), plain, asimov, 6e-3);
}

DEVICE_TEST_CASE("limits: a gap in the events takes the density to 0 and keeps its limits") {
  Dice dice(5);
  const Values data = joined({dice.uniforms(20, -5, -2), dice.uniforms(20, 2, 5)});
  // At the boundary the yield is -c B, with c the background's density over the peak's, so B = N / (1 - c).
  const Real c = 0.1L / normal(0, 0, 0.5L);
  Real gain = -40 * std::log(1 - c);
  for (const double x : data) gain += std::log(1 - normal(x, 0, 0.5L) / normal(0, 0, 0.5L));
  ModelOptions typed = with_shape("sig:bell+bkg:flat", {"bell=exp(-2*x^2)"}, true);
  for (const ModelOptions& model : {fixed_peak(), typed}) {
    const Row found = hunt(device, events_in({data}, {kSearched}), model);
    CHECK(found.status() == "at_limit");
    CHECK(found.table.texts("reason")[0] == "sig.yield takes the density to 0");
    CHECK(found("sig.yield") == relative(-40 * c / (1 - c), 1e-3));
    CHECK(found("significance") == Near{-std::sqrt(2 * gain), 2e-3});
    CHECK(found("limit") > 2);
    CHECK(found("limit") < found("expected_m1"));
  }
  ModelOptions bounded = fixed_peak();
  bounded.limit = {"sig.yield=0:"};
  CHECK(hunt(device, events_in({data}, {kSearched}), bounded)("significance") == 0);
}

DEVICE_TEST_CASE("limits: without a signal, p-values are uniform and the bands hold their shares") {
  const Row found = hunt(device, experiments(600, 0, 400), fixed_peak());
  const std::span<const double> p_values = found.table.numbers("p_local");
  check_uniform({p_values.begin(), p_values.end()});
  for (const auto& band : kBandSigmas) {
    CAPTURE(band.first);
    check_share(
        found, [&](std::size_t row) { return found("limit", row) < found(band.first, row); },
        static_cast<double>(above(-band.second)));
  }
}

DEVICE_TEST_CASE("limits: with few events, those from toys cover, and their p-values are uniform") {
  const SearchOptions options{.signal = "sig", .level = 0.8, .toys = 60};
  const Row empty = hunt(device, experiments(100, 0, 20), fixed_peak(), options);
  const std::span<const double> p_values = empty.table.numbers("p_local");
  check_uniform({p_values.begin(), p_values.end()});
  const Row found = hunt(device, experiments(60, 6, 20), fixed_peak(), options);
  const auto covering =
      std::ranges::count_if(found.table.numbers("limit"), [](double limit) { return limit >= 6; });
  CHECK(covering >= 0.8 * 60 - 2.5 * std::sqrt(60 * 0.8 * 0.2));
}

DEVICE_TEST_CASE("limits: with a signal, the asymptotic ones cover at their level") {
  const Row found = hunt(device, experiments(600, 50, 400), fixed_peak());
  check_share(
      found, [&](std::size_t row) { return found("limit", row) >= 50; }, 0.95);
}

DEVICE_TEST_CASE(
    "limits: far apart, three places look elsewhere three times, and a large excess has a bound") {
  Dice dice(6);
  ModelOptions model = model_of("sig:gauss+bkg:flat", true);
  model.fix = {"sig.sigma_x=0.2", "bkg.yield=300"};
  const Events events =
      events_in({joined({peak_on_flat(dice, 8, 300, 0, 0.2), dice.normals(60, 3, 0.2)})}, {kSearched});
  const Row found =
      hunt(device, events, model, {.signal = "sig", .grid = {"sig.mean_x=-3:3:3"}, .toys = 1000});
  for (const std::size_t row : {0, 1})
    CHECK(found("p_global", row) == Near{1 - std::pow(1 - found("p_local", row), 3), 0.07});
  CHECK(found("p_local", 2) == 1e-3);
  CHECK(found("p_global", 2) == 1e-3);
  CHECK(found.table.texts("reason")[2] == "p_local is an upper bound; p_global is an upper bound");
}

DEVICE_TEST_CASE("limits: a constrained efficiency widens a counting limit as its profile says") {
  ModelOptions model = counting(400);
  model.parameter = {"mu=1", "efficiency=1"};
  model.tie = {"sig.yield=10*mu*efficiency"};
  model.constrain = {"efficiency=1:0.2"};
  const Row found = hunt(device, histogram_of({0, 1}, {400}), model, {"mu"});
  const Real mu = found("expected");
  Real q = 1e9;
  for (int step = 0; step < 10'000; ++step) {
    const Real efficiency = step / 1e4L;
    const Real signal = 10 * mu * efficiency;
    q = std::min(q, 2 * (signal - 400 * std::log1p(signal / 400)) + std::pow((efficiency - 1) / 0.2L, 2));
  }
  CHECK(static_cast<double>(std::sqrt(q)) == relative(1.959964, 5e-4));
  CHECK(found("limit") == relative(mu, 1e-3));
  CHECK(hunt(device, histogram_of({0, 1}, {400}), model, {.signal = "mu", .toys = 2000})("limit") ==
        relative(mu, 0.06));
}

DEVICE_TEST_CASE("limits: two halves with a shared strength give the search of the whole") {
  Dice dice(8);
  const Values first = peak_on_flat(dice, 10, 100);
  const Values second = peak_on_flat(dice, 10, 100);
  const Row whole = hunt(device, events_in({joined({first, second})}, {kSearched}), fixed_peak());
  const Row joint =
      hunt(device, samples_of({first, second}, {kSearched}), sharing(fixed_peak(), {"*.yield"}));
  CHECK(joint("significance") == Near{whole("significance"), 1e-4});
  for (const std::string name : {"sig.yield", "limit", "expected_m2", "expected_p2"})
    CHECK(2 * joint(name) == relative(whole(name), 1e-3));
  ModelOptions controlled = sharing(fixed_peak(), {"bkg.yield"});
  controlled.fix.emplace_back("sig.yield[1]=0");
  const Events counts = samples_of({first, dice.uniforms(100, -5, 5)}, {kSearched});
  const Row asymptotic = hunt(device, counts, controlled);
  CHECK(asymptotic("expected") < hunt(device, events_in({first}, {kSearched}), fixed_peak())("expected"));
  CHECK(hunt(device, counts, controlled, {.signal = "sig", .toys = 300})("limit") ==
        relative(asymptotic("limit"), 0.1));
}

DEVICE_TEST_CASE("limits: bins that no row lists are empty in the data, but not in the Asimov set or a toy") {
  Events sparse = histogram_of({-5, -4, -3, -2}, {2, 1, 3});
  sparse.window = {kSearched};
  const Events full = histogram_of({-5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5}, {2, 1, 3, 0, 0, 0, 0, 0, 0, 0});
  for (const std::int64_t toys : {0, 300}) {
    const SearchOptions options{.signal = "sig", .toys = toys};
    const Row wanted = hunt(device, full, fixed_peak(), options);
    const Row found = hunt(device, sparse, fixed_peak(), options);
    for (const std::string name : {"significance", "limit", "expected_p1"})
      CHECK(found(name) == relative(wanted(name), 1e-3));
  }
}

DEVICE_TEST_CASE("limits: a search leaves the events as they were") {
  Likelihood likelihood(experiments(3, 30, 50), fixed_peak(), run_on(device));
  Row before;
  Row after;
  likelihood.fit({}, before.table);
  likelihood.search({.signal = "sig", .toys = 20}, after.table);
  likelihood.fit({}, after.table);
  for (const std::size_t row : {0, 1, 2})
    CHECK(after("log_likelihood", row) == before("log_likelihood", row));
}

}  // namespace
}  // namespace bellfit::test::analysis
