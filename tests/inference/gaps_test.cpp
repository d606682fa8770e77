// Excluded ranges, and yields in a range, against numerical integrals.

#include "inference/analysis.hpp"

namespace bellfit::test::analysis {
namespace {

const Interval kWhole{-3, 4};
const std::vector<Gap> kGaps{{"a", {1.5, 2}}, {"a", {-1, 0}}, {"a", {-0.5, 0.5}}, {"a", {3.5, 9}}};
const std::vector<Interval> kLeft{{-3, -1}, {0.5, 1.5}, {2, 3.5}};

struct Curve {
  std::string shape;
  Values set;
  std::function<Real(Real, const Reals&)> density;  ///< up to a factor
};

Real crystal_ball(Real x, const Reals& set) {
  const Real z = (x - set[0]) / set[1] * (set[2] < 0 ? -1 : 1);
  const Real a = std::abs(set[2]);
  return z > -a ? std::exp(-z * z / 2) : std::exp(-a * a / 2) * std::pow(1 - (z + a) * a / set[3], -set[3]);
}

const std::vector<Curve> kCurves{
    {"gauss", {0.2, 1.1}, [](Real x, const Reals& set) { return normal(x, set[0], set[1]); }},
    {"gauss",
     {-0.2, 0.15},
     [](Real x, const Reals& set) { return normal(x, set[0], set[1]); }},  // nearly all in a gap
    {"exp", {0.7}, [](Real x, const Reals& set) { return std::exp(set[0] * x); }},
    {"exp", {-1.5}, [](Real x, const Reals& set) { return std::exp(set[0] * x); }},
    {"flat", {}, [](Real, const Reals&) { return 1.0L; }},
    {"crystalball", {1, 0.8, 0.9, 2.5}, crystal_ball},
    {"crystalball", {-1.2, 0.6, -1.4, 0.7}, crystal_ball}};

Real mass_below(const Curve& curve, const Reals& set, Real top, int steps = 2000) {
  Real sum = 0;
  for (const auto [lo, hi] : kLeft)
    sum += lo < top
               ? integral([&](Real x) { return curve.density(x, set); }, lo, std::min<Real>(hi, top), steps)
               : 0;
  return sum;
}

Events in_sidebands(const Values& x) {
  Events events = events_of({x}, {kWhole});
  events.excluded = kGaps;
  return events;
}

DEVICE_TEST_CASE("gaps: each shape is normalised in what is left, with its derivatives") {
  const Values x{-2.5, -1, 0.5, 1.2, 2, 3.1};
  for (const Curve& curve : kCurves) {
    INFO(curve.shape);
    Likelihood likelihood(in_sidebands(x), model_of(curve.shape, true), run_on(device));
    check_derivatives(likelihood, joined({curve.set, {5}}), [&](const Reals& set) {
      Real sum = -set.back() + x.size() * std::log(set.back() / mass_below(curve, set, 9, 4000));
      for (const double event : x) sum += std::log(curve.density(event, set));
      return sum;
    });
  }
}

DEVICE_TEST_CASE("gaps: correlated columns are normalised over rectangles, with and without errors") {
  for (const double error : {0.0, 0.4}) {
    Events events = events_of({{-2, 1, 3}, {-1, 2, 0}}, {kWhole, {}});
    events.excluded = kGaps;
    events.excluded.push_back({"b", {0, 1}});
    if (error > 0) events.errors = columns_of({Values(3, error), Values(3, error)});
    Likelihood likelihood(events, {}, run_on(device));
    check_derivatives(likelihood, {0.3, 0.2, 1.2, 0.9, 0.5}, [&](const Reals& set) {
      const Real first = std::hypot(set[2], error);
      const Real slope = set[4] * set[2] * set[3] / (first * first);
      const Real rest = std::sqrt(set[3] * set[3] + error * error - slope * slope * first * first);
      const auto centre = [&](Real a) { return set[1] + slope * (a - set[0]); };
      const auto below = [&](Real a, Real b) {
        return std::erfc((centre(a) - b) / rest / std::sqrt(2.0L)) / 2;
      };
      const Curve marginal{"", {}, [&](Real a, const Reals&) {
                             return normal(a, set[0], first) * (1 - below(a, 1) + below(a, 0));
                           }};
      Real sum = -3 * std::log(mass_below(marginal, {}, 9, 400));
      for (int i = 0; i < 3; ++i)
        sum += std::log(normal(events.values[0][i], set[0], first) *
                        normal(events.values[1][i], centre(events.values[0][i]), rest));
      return sum;
    });
  }
}

DEVICE_TEST_CASE("gaps: events are drawn from what is left") {
  for (const Curve& curve : kCurves) {
    INFO(curve.shape);
    SimulationOptions options;
    options.columns = {"a"};
    options.window = {kWhole};
    options.excluded = kGaps;
    options.model = model_of(curve.shape, false);
    options.events = 1000;
    const std::vector<std::string> names =
        Likelihood(in_sidebands({}), options.model, run_on(Device::cpu())).free_parameters();
    for (std::size_t p = 0; p < names.size(); ++p) options.true_values.push_back({names[p], curve.set[p]});
    Results drawn;
    simulate(options, run_on(device), drawn);
    const Values x(drawn.numbers("a").begin(), drawn.numbers("a").end());
    CHECK_NOTHROW(Likelihood(in_sidebands(x), options.model, run_on(Device::cpu())));
    const Reals set(curve.set.begin(), curve.set.end());
    const Real total = mass_below(curve, set, 9, 100);
    Values shares;
    for (const double event : x)
      shares.push_back(static_cast<double>(mass_below(curve, set, event, 100) / total));
    check_uniform(shares);
  }
}

DEVICE_TEST_CASE("gaps: yield_in reaches into a gap and beyond the window") {
  for (const Curve& curve : kCurves) {
    const Events events = in_sidebands({-2.5, -1, 0.5, 1.2, 2, 3.1});
    ModelOptions model = model_of("c:" + curve.shape, true);
    const std::vector<std::string> names = Likelihood(events, model, run_on(Device::cpu())).free_parameters();
    for (std::size_t p = 0; p < curve.set.size(); ++p) model.settings.fix.push_back({names[p], curve.set[p]});
    const Reals set(curve.set.begin(), curve.set.end());
    const Row row =
        fit(device, events, model,
            deriving({"gap=yield_in(c,a,-1,0.5)", "wide=yield_in(c,a,-5,2*3)", "none=yield_in(c,a,1,0)"}));
    for (const auto& range : {std::tuple{"gap", -1.0, 0.5}, std::tuple{"wide", -5.0, 6.0}}) {
      INFO(curve.shape, ", ", std::get<0>(range));
      const auto& [name, lo, hi] = range;
      const Real share =
          integral([&](Real x) { return curve.density(x, set); }, lo, hi, 20'000) / mass_below(curve, set, 9);
      CHECK(row(name) == relative(6 * share, 1e-5));
      CHECK(row(std::string(name) + "_err") == relative(std::sqrt(6.0) * share, 2e-3));
    }
    CHECK(std::isnan(row("none")));
  }
}

DEVICE_TEST_CASE(
    "gaps: without --extended, yield_in counts the events, and follows the parameters in its ends") {
  const Row row =
      fit(device, events_of({{1, 2, 3, 6}, {2, 1, 5, 3}}), {},
          deriving({"core=yield_in(gauss,b,mean_b-sigma_b,mean_b+sigma_b)", "half=yield_in(gauss,a,3,1/0)"}));
  CHECK(row("core") == relative(4 * std::erf(std::sqrt(0.5)), 1e-9));
  CHECK(row("half") == relative(2, 1e-4));
  CHECK(row("half_err") == relative(4 * normal(0, 0, 1) / 2, 2e-3));
}

TEST_CASE("gaps: events in a gap, and gaps that leave nothing, are refused") {
  CHECK(throws_with<InputError>("row 1 of a is 0, but -0.5:0.5 is excluded", [] {
    Likelihood(in_sidebands({1, 0}), {});
  }));
  Events events = in_sidebands({});
  events.excluded = {{"a", {-5, 5}}};
  CHECK(throws_with<InputError>("leaves nothing", [&] { Likelihood(events, {}); }));
}

}  // namespace
}  // namespace bellfit::test::analysis
