// Bins as the measure: their integrals, masks and variances.

#include "inference/analysis.hpp"

namespace bellfit::test::analysis {
namespace {

constexpr double kMask = std::numeric_limits<double>::quiet_NaN();

/// The definition in the manual, from each bin's expected content.
Real log_likelihood_of(const Values& contents, const Reals& expected, bool extended) {
  Real seen = 0;
  for (std::size_t bin = 0; bin < contents.size(); ++bin)
    seen += std::isnan(contents[bin]) ? 0 : expected[bin];
  Real sum = extended ? -seen : 0;
  for (std::size_t bin = 0; bin < contents.size(); ++bin) {
    if (contents[bin] > 0) sum += contents[bin] * std::log(expected[bin] / (extended ? 1 : seen));
  }
  return sum;
}

Reals shares_in(const Values& edges, const std::function<Real(Real)>& density) {
  Reals shares;
  for (std::size_t bin = 0; bin + 1 < edges.size(); ++bin)
    shares.push_back(integral(density, edges[bin], edges[bin + 1], 400));
  const Real whole = std::accumulate(shares.begin(), shares.end(), Real{0});
  for (Real& share : shares) share /= whole;
  return shares;
}

DEVICE_TEST_CASE(
    "bins: log L and its derivatives are those of the integrals, closed or not, with masks or without") {
  const Values edges{-3, -1.5, -0.5, 0, 0.25, 1, 2, 4};
  for (const bool extended : {true, false}) {
    for (const Values& contents : {Values{4, 9, 20, 11.5, 0, 7, 3}, Values{kMask, 9, 20, kMask, 0, 7, 3}}) {
      CAPTURE(extended);
      CAPTURE(contents[0]);
      const auto check = [&](const std::string& model, Values set,
                             const std::function<Real(Real, const Reals&)>& peak) {
        const std::size_t amplitude = set.size();
        set.insert(set.end(), {extended ? 30 : 0.4, -0.3});
        if (extended) set.push_back(25);
        Likelihood likelihood(histogram_of(edges, contents), model_of(model, extended), run_on(device));
        check_derivatives(likelihood, set, [&](const Reals& own) {
          Reals expected = shares_in(edges, [&](Real x) { return peak(x, own); });
          const Reals slope = shares_in(edges, [&](Real x) { return std::exp(own[amplitude + 1] * x); });
          for (std::size_t bin = 0; bin < expected.size(); ++bin)
            expected[bin] =
                own[amplitude] * expected[bin] + (extended ? own.back() : 1 - own[amplitude]) * slope[bin];
          return log_likelihood_of(contents, expected, extended);
        });
      };
      check("gauss+exp", {-0.2, 0.6}, [](Real x, const Reals& set) { return normal(x, set[0], set[1]); });
      check("student+exp", {-0.2, 0.6, 3}, [](Real x, const Reals& set) {
        return std::pow(1 + std::pow((x - set[0]) / set[1], 2) / set[2], -(set[2] + 1) / 2);
      });
    }
  }
}

DEVICE_TEST_CASE("bins: a peak far narrower than its bin, and a bin far out in a tail, keep their accuracy") {
  Likelihood likelihood(histogram_of({0, 1, 2, 3}, {5, 2, 1}), model_of("gauss", false), run_on(device));
  const double mean = 0.99;
  const double sigma = 0.02;
  double score = 0;
  likelihood.evaluate({1, {{&mean, 1}, {&sigma, 1}}}, {&score, 1});
  const auto above = [&](Real x) { return std::erfc((x - mean) / sigma / std::sqrt(2.0L)) / 2; };
  CHECK(score == Near{5 * std::log(1 - above(1)) + 2 * std::log(above(1)) + std::log(above(2)), 1e-8});
}

DEVICE_TEST_CASE("bins: fine ones reach the unbinned fit") {
  Dice dice(3);
  const Values x = joined({dice.normals(400, 0.3, 0.5), dice.uniforms(300, -5, 5)});
  const std::vector<TableColumn> table{{"x", x}};
  Selection selection{.windows = {{"x", {-5, 5}}}};
  const ModelOptions model = model_of("sig:gauss+bkg:exp", true);
  const Row events = fit(device, select_events(table, selection), model);
  selection.binned = {{"", 5000}};
  const Row bins = fit(device, select_events(table, selection), model);
  CHECK(bins.status() == "ok");
  CHECK(bins("events") == 700);
  for (const std::string name : {"sig.mean_x", "sig.sigma_x", "sig.yield", "bkg.slope_x"}) {
    CHECK(bins(name) == Near{events(name), 0.01 * events(name + "_err")});
    CHECK(bins(name + "_err") == Near{events(name + "_err"), 0.001 * events(name + "_err")});
  }
}

DEVICE_TEST_CASE("bins: a weighted histogram's errors come from its variances") {
  // Two bins determine a slope: it is the logarithm of the ratio of their contents.
  const Row row = fit(device, histogram_of({0, 1, 2}, {40, 10}, {90, 50}), model_of("exp", true));
  CHECK(row("slope_x") == Near{std::log(0.25), 1e-3});
  CHECK(row("slope_x_err") == Near{std::sqrt(90.0 / 1600 + 50.0 / 100), 1e-3});
  CHECK(row("yield_err") == Near{std::sqrt(140.0), 1e-2});
}

DEVICE_TEST_CASE("bins: a yield counts the masked ones too") {
  const Row row = fit(device, histogram_of({0, 1, 3, 4}, {10, kMask, 6}), model_of("flat", true));
  CHECK(row("events") == 2);
  CHECK(row("yield") == Near{32, 1e-2});
  CHECK(row("yield_err") == Near{8, 1e-2});
}

DEVICE_TEST_CASE("bins: a peak within one or two of them is not determined") {
  for (const Values& contents : {Values{0, 0, 50, 0, 0}, Values{0, 30, 50, 0, 0}})
    CHECK(fit(device, histogram_of({0, 1, 2, 3, 4, 5}, contents), model_of("gauss", false)).status() ==
          "singular");
  CHECK(fit(device, histogram_of({0, 1, 2, 3, 4, 5}, {0, 30, 50, 1, 0}), model_of("gauss", false)).status() ==
        "ok");
}

TEST_CASE("bins that a caller fills in are checked") {
  const auto load = [](const Events& bins) { Likelihood(bins, {}); };
  Events bins = histogram_of({0, 1, 2}, {3, 4});
  bins.lower_edges[0][1] = 0.5;
  CHECK_THROWS_WITH_AS(load(bins), doctest::Contains("overlap"), InputError);
  CHECK_THROWS_WITH_AS(load(histogram_of({0, 1, 2}, {3, -4})), doctest::Contains("row 1"), InputError);
  bins = histogram_of({0, 1, 2}, {3, 4});
  bins.window = {{0, 1.5}};
  CHECK_THROWS_WITH_AS(load(bins), doctest::Contains("not wholly in the window"), InputError);
}

constexpr int kPixels = 9;
constexpr double kPhotons = 1000;
constexpr double kBackground = 10;

/// For the x of a round spot at (0.3, -0.2). The information is summed over the pixels, and inverted by
/// elimination.
Real cramer_rao_bound(double sigma) {
  const auto content = [](const Reals& set, int i, int j) {
    const auto share = [&](Real mean, int pixel) {
      const auto below = [&](Real edge) { return std::erfc((mean - edge) / set[1] / std::sqrt(2.0L)) / 2; };
      return below(pixel + 1 - kPixels / 2.0) - below(pixel - kPixels / 2.0);
    };
    return set[2] * share(set[4], i) * share(set[0], j) + set[3];
  };
  const Reals truth{-0.2, sigma, kPhotons, kBackground, 0.3};
  std::vector<Reals> information(5, Reals(5));
  for (int pixel = 0; pixel < kPixels * kPixels; ++pixel) {
    const Real expected = content(truth, pixel / kPixels, pixel % kPixels);
    Reals slopes;
    for (std::size_t p = 0; p < 5; ++p) {
      Reals moved = truth;
      moved[p] += 1e-7L;
      slopes.push_back((content(moved, pixel / kPixels, pixel % kPixels) - expected) / 1e-7L);
    }
    for (std::size_t entry = 0; entry < 25; ++entry)
      information[entry / 5][entry % 5] += slopes[entry / 5] * slopes[entry % 5] / expected;
  }
  for (std::size_t pivot = 0; pivot < 4; ++pivot) {
    for (std::size_t a = pivot + 1; a < 5; ++a) {
      for (std::size_t b = pivot + 1; b < 5; ++b)
        information[a][b] -= information[a][pivot] * information[pivot][b] / information[pivot][pivot];
    }
  }
  return 1 / std::sqrt(information[4][4]);
}

// With 50,000 toys a scatter is known to 0.3%. A CPU has time for a rougher look.
DEVICE_TEST_CASE("bins: spots on pixels are unbiased, and reach the Cramer-Rao bound") {
  for (const double sigma : {0.7, 1.0, 1.5}) {
    SimulationOptions study;
    study.columns = {"x", "y"};
    study.window.assign(2, {-kPixels / 2.0, kPixels / 2.0});
    study.binned = {kPixels, kPixels};
    study.model = model_of("psf:gauss+bkg:flat", true);
    study.model.covariance = "spherical";
    study.true_values = {{"psf.mean_x", 0.3},
                         {"psf.mean_y", -0.2},
                         {"psf.sigma_x", sigma},
                         {"psf.yield", kPhotons},
                         {"bkg.yield", kBackground * kPixels * kPixels}};
    study.sets = device.is_cuda() ? 50'000 : 1000;
    const double tolerance = device.is_cuda() ? 0.03 : 0.08;
    Row fits;
    CHECK(toys(study, {}, run_on(device), &fits.table).maxima() == study.sets);
    const auto scatter = [&](const std::string& name, double about) {
      double squares = 0;
      for (const double value : fits.table.numbers(name)) squares += (value - about) * (value - about);
      return std::sqrt(squares / static_cast<double>(study.sets));
    };
    CHECK(scatter("psf.mean_x", 0.3) / cramer_rao_bound(sigma) == Near{1, tolerance});
    for (const std::string name : {"psf.mean_x_pull", "psf.sigma_x_pull", "psf.yield_pull"}) {
      const std::span<const double> pulls = fits.table.numbers(name);
      CHECK(std::reduce(pulls.begin(), pulls.end()) / static_cast<double>(study.sets) ==
            Near{0, 0.05 + tolerance});
      CHECK(scatter(name, 0) == Near{1, tolerance});
    }
  }
}

}  // namespace
}  // namespace bellfit::test::analysis
