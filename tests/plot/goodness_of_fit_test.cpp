#include <algorithm>
#include <cmath>
#include <map>

#include "inference/checks/expectation.hpp"
#include "plot/samples.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

using inference::GoodnessOfFit;

GoodnessOfFit goodness(const Sample& sample, const model::Model& model,
                       const std::vector<double>& parameters) {
  return inference::goodness_of_fit(*model.layout, sample.view(), parameters);
}

GoodnessOfFit as_gaussian(const Sample& sample, Weighting weighting = Weighting::kNone) {
  return goodness(sample, model_for(sample, {}, {}, weighting), fitted_gaussian(sample));
}

void check_uniform_p_values(int toys, const std::function<GoodnessOfFit(std::mt19937_64&)>& toy) {
  std::mt19937_64 random(7);
  std::vector<double> p_values(toys);
  std::ranges::generate(p_values, [&] { return toy(random).p_value; });
  REQUIRE(std::ranges::none_of(p_values, [](double p) { return std::isnan(p); }));
  check_uniform(p_values);
}

TEST_CASE("the chi-square tail agrees with scipy.stats.chi2.sf") {
  CHECK(inference::chi_square_tail(0.5, 1) == relative(0.47950012218695337, 1e-13));
  CHECK(inference::chi_square_tail(3, 2) == relative(0.22313016014842982, 1e-13));
  CHECK(inference::chi_square_tail(7.5, 3) == relative(0.0575584519726364, 1e-13));
  CHECK(inference::chi_square_tail(61.2, 41) == relative(0.021984977776830446, 1e-12));
  CHECK(inference::chi_square_tail(420, 397) == relative(0.2048167906782974, 1e-11));
  CHECK(inference::chi_square_tail(1600, 398) == relative(1.5939828921300943e-143, 1e-10));
  CHECK(inference::chi_square_tail(0, 5) == 1);
}

TEST_CASE("p-values are uniform for a fitted Gaussian") {
  SUBCASE("of so few events that an uncorrected chi-square is too large") {
    check_uniform_p_values(3000, [](auto& random) { return as_gaussian(normal_sample(random, 40)); });
  }
  SUBCASE("in two correlated columns") {
    check_uniform_p_values(300, [](auto& random) { return as_gaussian(normal_sample(random, 300, 2, 0.6)); });
  }
  SUBCASE("of values rounded to a fifth of the width") {
    check_uniform_p_values(300, [](auto& random) {
      Sample sample = normal_sample(random, 1000);
      for (double& value : sample.values[0]) value = std::round(5 * value);
      return as_gaussian(sample);
    });
  }
  SUBCASE("with weights of both signs") {
    check_uniform_p_values(500, [](auto& random) {
      Sample sample = normal_sample(random, 1500);
      sample.weights.resize(1500);
      std::ranges::generate(sample.weights,
                            [&] { return std::uniform_real_distribution(-0.5, 2.0)(random); });
      return as_gaussian(sample, Weighting::kWeights);
    });
  }
}

TEST_CASE("p-values are uniform for a known peak and background with Poisson yields") {
  ModelOptions options;
  options.model = "gauss+flat";
  options.extended = true;
  options.fix = {"gauss.mean_x=0", "gauss.sigma_x=1", "gauss.yield=100", "flat.yield=200"};
  check_uniform_p_values(500, [&](auto& random) {
    Sample sample = normal_sample(random, std::poisson_distribution(100)(random));
    for (int left = std::poisson_distribution(200)(random); left > 0; --left) {
      sample.values[0].push_back(std::uniform_real_distribution(-10.0, 30.0)(random));
    }
    return goodness(sample, model_for(sample, options, {{-10, 30}}), {0, 1, 100, 200});
  });
}

TEST_CASE("the events' own errors widen what is expected") {
  std::mt19937_64 random(3);
  Sample sample = normal_sample(random, 100'000);
  sample.errors.resize(1);
  double beyond = 0;
  for (double& value : sample.values[0]) {
    const double error = sample.errors[0].emplace_back(std::lognormal_distribution(0.0, 1.0)(random));
    value += std::normal_distribution(0.0, error)(random);
    beyond += std::erfc(20 / std::sqrt(2 * (1 + error * error))) / 2;
  }
  const model::Model model = model_for(sample);
  const std::vector<double> truth{0, 1, 1};
  CHECK(inference::Expectation(*model.layout, sample.view(), truth)
            .events_in({Interval{20, math::kInfinity}}) == relative(beyond, 1e-3));
  CHECK(goodness(sample, model, truth).p_value > 1e-3);
  sample.errors.clear();
  CHECK(as_gaussian(sample).p_value < 1e-12);
}

TEST_CASE("one Gaussian is rejected for two peaks") {
  std::mt19937_64 random(5);
  for (const int columns : {1, 2}) {
    Sample sample = normal_sample(random, 600, columns);
    for (int event = 0; event < 300; ++event) sample.values.back()[event] += 4;
    CHECK(as_gaussian(sample).p_value < 1e-6);
  }
}

TEST_CASE("only free parameters cost a degree of freedom, and a wrong fixed one is rejected") {
  std::mt19937_64 random(5);
  const Sample sample = normal_sample(random, 1000);
  constexpr int kBins = 31;  // 2 * 1000^0.4
  CHECK(as_gaussian(sample).ndf == kBins - 1 - 2);

  ModelOptions options;
  SUBCASE("fixed") { options.fix = {"mean_x=0.5"}; }
  SUBCASE("on a limit") { options.limit = {"mean_x=0.5:"}; }
  SUBCASE("constrained") { options.constrain = {"mean_x=0.5:0.001"}; }
  const GoodnessOfFit off_centre = goodness(sample, model_for(sample, options), {0.5, std::sqrt(1.25), 1});
  CHECK(off_centre.ndf == kBins - 1 - 1);
  CHECK(off_centre.p_value < 1e-12);
}

TEST_CASE("fractions cost one degree of freedom less than there are components") {
  std::mt19937_64 random(5);
  Sample sample = normal_sample(random, 1000);
  for (int event = 0; event < 300; ++event) sample.values[0][event] += 6;
  ModelOptions options;
  options.model = "2gauss";
  const int bins =
      static_cast<int>(2 * std::pow(700, 0.4) + 2 * std::pow(300, 0.4));  // Each peak gets its own.
  CHECK(goodness(sample, model_for(sample, options), {0, 1, 0.7, 6, 1, 0.3}).ndf == bins - 1 - 5);
}

TEST_CASE("goodness of fit does not depend on how the same events are written") {
  std::mt19937_64 random(9);
  Sample sample = normal_sample(random, 2000);
  for (double& value : sample.values[0]) value = std::round(8 * value) / 8;
  const GoodnessOfFit plain = as_gaussian(sample);

  GoodnessOfFit rewritten;
  SUBCASE("far from 0") {
    for (double& value : sample.values[0]) value += 1e9;
    rewritten = as_gaussian(sample);
  }
  SUBCASE("in tiny units") {
    for (double& value : sample.values[0]) value *= 1e-9;
    rewritten = as_gaussian(sample);
  }
  SUBCASE("as a histogram") {
    std::map<double, double> counts;
    for (const double value : sample.values[0]) counts[value] += 1;
    Sample histogram{{{}}};
    for (const auto& [value, count] : counts) {
      histogram.values[0].push_back(value);
      histogram.weights.push_back(count);
    }
    rewritten = as_gaussian(histogram, Weighting::kCounts);
  }
  CHECK(rewritten.ndf == plain.ndf);
  CHECK(rewritten.chi2 == relative(plain.chi2, 1e-4));
}

TEST_CASE("goodness of fit is not known without enough events or a model") {
  std::mt19937_64 random(1);
  for (const int events : {0, 1, 15}) CHECK(std::isnan(as_gaussian(normal_sample(random, events)).p_value));
  CHECK(std::isnan(as_gaussian(normal_sample(random, 500, 3)).p_value));
  CHECK(std::isnan(as_gaussian({{std::vector<double>(100, 4.0)}}).p_value));
  const Sample sample = normal_sample(random, 500);
  CHECK(std::isnan(goodness(sample, model_for(sample), {math::kNaN, math::kNaN, 1}).p_value));
}

}  // namespace
}  // namespace bellfit::test
