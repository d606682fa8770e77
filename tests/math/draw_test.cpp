#include "math/draw.hpp"

#include <numbers>
#include <random>
#include <set>

#include "support/checks.hpp"
#include "support/integrals.hpp"

namespace bellfit::math {
namespace {

using test::Real;

/// Draws each value from a stream of its own, as simulation does. `probability` is a draw's place in the
/// distribution that it should follow.
void check_draws(int count, const std::function<Real(Random&)>& probability) {
  std::vector<double> probabilities(count);
  for (int index = 0; index < count; ++index) {
    Random random(7, Purpose::kEvent, 3, index);
    probabilities[index] = static_cast<double>(probability(random));
  }
  test::check_uniform(probabilities);
}

TEST_CASE("Random: gives the published first value of Philox 4x32-10") {
  Random random(0, Purpose::kEvent, 0, 0);
  CHECK(random.uniform() == test::Near{0x6627e8d5e169c58dp-64L, 0x1p-52});
  CHECK(random.uniform() == test::Near{0xbc57ac4c9b00dbd8p-64L, 0x1p-52});
}

TEST_CASE("Random: every part of a stream's name matters") {
  constexpr std::uint64_t kHigh = std::uint64_t{1} << 32;
  std::set<double> firsts;
  for (const Purpose purpose : {Purpose::kEvent, Purpose::kSetSize, Purpose::kConstraint, Purpose::kStart}) {
    for (const std::uint64_t seed : {0UL, 1UL, kHigh}) {
      for (const std::uint64_t set : {0UL, 1UL, kHigh}) {
        for (const std::uint64_t index : {0UL, 1UL, kHigh})
          firsts.insert(Random(seed, purpose, set, index).uniform());
      }
    }
  }
  CHECK(firsts.size() == 4 * 3 * 3 * 3);
}

TEST_CASE(
    "RandomRun: its streams give what they give alone, also past the numbers that were computed ahead") {
  constexpr int kStreams = 37;
  constexpr std::uint64_t kFar = std::uint64_t{1} << 40;
  for (const int ahead : {1, 4, 100}) {
    RandomRun run(kFar + 5, Purpose::kReplica);
    for (int i = 0; i < kStreams; ++i) run.name(i, kFar * (i % 3) + 2, kFar * (i % 2) + i);
    run.compute(kStreams, ahead);
    for (int i = 0; i < kStreams; ++i) {
      Random own = run[i];
      Random alone(kFar + 5, Purpose::kReplica, kFar * (i % 3) + 2, kFar * (i % 2) + i);
      for (int draw = 0; draw < 2 * RandomRun::kMostNumbers; ++draw) CHECK(own.uniform() == alone.uniform());
    }
  }
}

TEST_CASE("Random: successive draws are independent") {
  check_draws(20000, [](Random& random) { return std::fmod(random.uniform() + random.uniform(), 1); });
  check_draws(20000, [](Random& random) {
    return test::normal_mass(-kInfinity,
                             (random.normal() + random.normal() + random.normal()) / std::sqrt(3));
  });
}

TEST_CASE("Random: the ziggurat's layers have equal areas") {
  const auto height = [](int layer) { return std::exp(-square(ziggurat_edge(layer)) / 2); };
  const double tail = std::sqrt(std::numbers::pi / 2) * std::erfc(ziggurat_edge(1) / std::sqrt(2));
  const double area = ziggurat_edge(1) * height(1) + tail;
  CHECK(ziggurat_edge(0) * height(1) == test::Near{area, 1e-15});
  for (int layer = 1; layer < kZigguratLayers; ++layer)
    CHECK(ziggurat_edge(layer) * (height(layer + 1) - height(layer)) == test::Near{area, 1e-15});
}

TEST_CASE("Random: normals are right in the middle, in the layers' wedges and in the tails") {
  constexpr int kDraws = 4'000'000;
  constexpr int kBins = 180;
  const auto edge = [](int bin) {
    return bin == 0 ? -kInfinity : bin == kBins ? kInfinity : (bin - 90) / 20.0;
  };
  std::vector<int> counts(kBins);
  Random random(11, Purpose::kEvent, 0, 0);
  for (int draw = 0; draw < kDraws; ++draw)
    ++counts[clamp(static_cast<int>(20 * random.normal() + 90), 0, kBins - 1)];
  Real chi2 = 0;
  for (int bin = 0; bin < kBins; ++bin) {
    const Real expected = kDraws * test::normal_mass(edge(bin), edge(bin + 1));
    chi2 += square(counts[bin] - expected) / expected;
  }
  CHECK(chi2 < 243);  // p = 0.001 for 179 degrees of freedom
}

TEST_CASE("draw_normal: follows the normal in any span") {
  // The span from 7.03 holds 1e-12.
  const std::pair<double, double> spans[] = {
      {-kInfinity, kInfinity}, {-1, 2},  {-0.1, 2.3},  {0, kInfinity}, {0.5, 1},
      {7.03, kInfinity},       {40, 41}, {-41, -40.5}, {3, 3.000001},  {-kInfinity, -2}};
  for (const auto& ends : spans) {
    INFO(ends.first, " to ", ends.second);
    const Span span = Span::of(ends.first, ends.second, 0, 1);
    check_draws(10000, [&](Random& random) {
      return test::normal_mass(span.lo, draw_normal(random, span)) / test::normal_mass(span.lo, span.hi);
    });
  }
}

TEST_CASE("draw_x: follows the marginal in any rectangle") {
  struct Case {
    double x_lo, x_hi, y_lo, y_hi, rho;
  };
  for (const Case& c : {Case{-1, 2, 0, 1, 0.6}, Case{-3, 3, 7, 8, -0.3}, Case{4, 5, -5, -4, 0.5},
                        Case{-1, 1, 0, 0.2, 0.99}, Case{-kInfinity, 0, 1, kInfinity, -0.8}}) {
    INFO(c.x_lo, " to ", c.x_hi, " by ", c.y_lo, " to ", c.y_hi, " with rho ", c.rho);
    const Rectangle rectangle(Span::of(c.x_lo, c.x_hi, 0, 1), Span::of(c.y_lo, c.y_hi, 0, 1), c.rho);
    const auto mass_below = [&](double x) { return test::bivariate_mass(c.x_lo, x, c.y_lo, c.y_hi, c.rho); };
    const Real whole = mass_below(c.x_hi);
    check_draws(1000, [&](Random& random) { return mass_below(draw_x(random, rectangle)) / whole; });
  }
}

TEST_CASE("draw_poisson: follows the distribution for small and large means") {
  std::mt19937_64 jitter(2);
  for (const double mean : {0.0, 0.3, 9.9, 10.0, 47.5, 2000.0}) {
    CAPTURE(mean);
    std::vector<Real> below{0};
    Real term = std::exp(-Real{mean});
    for (int count = 1; count < 3000; term *= Real{mean} / count++) below.push_back(below.back() + term);
    // Spreading each count over its step of the distribution makes that continuous.
    check_draws(20000, [&](Random& random) {
      const std::int64_t count = draw_poisson(random, mean);
      return std::lerp(below.at(count), below.at(count + 1), std::generate_canonical<Real, 32>(jitter));
    });
  }
}

}  // namespace
}  // namespace bellfit::math
