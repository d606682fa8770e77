// The user's formulas, against closed forms.

#include "inference/formula_checks.hpp"

namespace bellfit::test::analysis::own_shapes {
namespace {

constexpr Real kPi = std::numbers::pi_v<Real>;
const Values kX{0.13, 0.31, 0.47, 0.66, 0.92};
const Values kY{0.52, 0.45, 0.85, 0.21, 0.58};
const Interval kUnit{0, 1};

/// `density` is normalised.
void check_formula(Device device, const std::string& formula, const Values& set,
                   const std::function<Real(Real, const Reals&)>& density) {
  INFO(formula);
  Likelihood likelihood(events_in({kX}, {kUnit}), with_shape("f", {formula}), run_on(device));
  check_derivatives(likelihood, set, [&](const Reals& own) {
    Real sum = 0;
    for (const double x : kX) sum += std::log(density(x, own));
    return sum;
  });
}

DEVICE_TEST_CASE("own shapes: kinks and steps that move give the normaliser its terms") {
  check_formula(device, "f(a=1,h=1)=x<a ? h : 1", {0.4, 3},
                [](Real x, const Reals& p) { return (x < p[0] ? p[1] : 1) / (p[0] * p[1] + 1 - p[0]); });
  check_formula(device, "f(a=1,h=1)=x^3<a ? h : 1", {0.2, 3}, [](Real x, const Reals& p) {
    return (x * x * x < p[0] ? p[1] : 1) / (std::cbrt(p[0]) * (p[1] - 1) + 1);
  });
  check_formula(device, "f(m=1,s=1)=exp(-abs(x-m)/s)", {0.55, 0.2}, [](Real x, const Reals& p) {
    return std::exp(-std::abs(x - p[0]) / p[1]) /
           (p[1] * (2 - std::exp(-p[0] / p[1]) - std::exp((p[0] - 1) / p[1])));
  });
  check_formula(device, "f(a=1)=max(x^2,a)", {0.3}, [](Real x, const Reals& p) {
    return std::max(x * x, p[0]) * 3 / (1 + 2 * std::pow(p[0], 1.5L));
  });
  check_formula(device, "f(a=1)=1+floor(a*x)", {2.5},
                [](Real x, const Reals& p) { return (1 + std::floor(p[0] * x)) / (3 - 3 / p[0]); });
}

DEVICE_TEST_CASE("own shapes: one whose tape is too large for a GPU's shared memory") {
  constexpr int kDegree = 32;
  std::string parameters;
  std::string terms = "1";
  for (int k = 1; k <= kDegree; ++k) {
    const std::string name = "a" + std::to_string(k);
    parameters += (k > 1 ? "," : "") + name + "=1";
    terms += "+" + name + "^2*x^" + std::to_string(k);
  }
  check_formula(device, "f(" + parameters + ")=" + terms, Values(kDegree, 0.7), [](Real x, const Reals& p) {
    Real value = 1;
    Real mass = 1;
    for (int k = 1; k <= kDegree; ++k) {
      value += p[k - 1] * p[k - 1] * std::pow(x, k);
      mass += p[k - 1] * p[k - 1] / (k + 1);
    }
    return value / mass;
  });
}

DEVICE_TEST_CASE("own shapes: waves, and a pole at the window's end that has an integral") {
  check_formula(device, "f(a=1,w=1)=1+a*cos(w*x)", {0.7, 90}, [](Real x, const Reals& p) {
    return (1 + p[0] * std::cos(p[1] * x)) / (1 + p[0] * std::sin(p[1]) / p[1]);
  });
  check_formula(device, "f(a=1)=x^a", {-0.5},
                [](Real x, const Reals& p) { return (p[0] + 1) * std::pow(x, p[0]); });
}

DEVICE_TEST_CASE("own shapes: a peak a ten-thousandth of the window wide is found wherever it is") {
  const Events event = events_in({{0.0}}, {kUnit});
  for (const double centre : {0.0123, 0.37, 0.5, 0.77777}) {
    const Real mass = 1000 * 1e-4L * std::sqrt(2 * kPi);
    for (const std::string formula : {"exp(-((x-m)/1e-4)^2/2)", "exp(-(x*x-2*m*x+m*m)/2e-8)"})
      CHECK(log_likelihood(device, event, with_shape("f", {"f(m=1)=1+1000*" + formula}), {centre}) ==
            Near{-std::log(1 + mass), 1e-9});
    const Real lorentz = 0.1L * (std::atan(centre * 1e4L) + std::atan((1 - centre) * 1e4L));
    CHECK(log_likelihood(device, event, with_shape("f", {"f(m=1)=1+1000/(1+((x-m)*1e4)^2)"}), {centre}) ==
          Near{std::log((1 + 1000 / (1 + centre * centre * 1e8L)) / (1 + lorentz)), 1e-9});
    CHECK(log_likelihood(device, event, with_shape("f", {"f(m=1)=abs(x-m)<5e-5 ? 1001 : 1"}), {centre}) ==
          Near{-std::log(1.1L), 1e-9});
  }
}

DEVICE_TEST_CASE("own shapes: two columns, with an edge that runs aslant") {
  const auto check = [&](const std::string& formula, const Values& set, const auto& density) {
    Likelihood likelihood(events_in({kX, kY}, {kUnit, kUnit}), with_shape("f", {formula}), run_on(device));
    check_derivatives(likelihood, set, [&](const Reals& own) {
      Real sum = 0;
      for (std::size_t i = 0; i < kX.size(); ++i) sum += std::log(density(kX[i], kY[i], own));
      return sum;
    });
  };
  check("f(a=1)=1/(a+x+y)^3", {0.3}, [](Real x, Real y, const Reals& p) {
    return p[0] * (p[0] + 1) * (p[0] + 2) / std::pow(p[0] + x + y, 3);
  });
  check("f(a=1,b=1,h=1)=x<a+b*y ? h : 1", {0.2, 0.5, 3}, [](Real x, Real y, const Reals& p) {
    return (x < p[0] + p[1] * y ? p[2] : 1) / (1 + (p[2] - 1) * (p[0] + p[1] / 2));
  });
  check("f(a=1,h=1)=y<a ? h*x : 1", {0.5, 3}, [](Real x, Real y, const Reals& p) {
    return (y < p[0] ? p[1] * x : 1) / (1 + p[0] * (p[1] / 2 - 1));
  });
}

DEVICE_TEST_CASE("own shapes: events in two columns follow a thin ridge") {
  const ModelOptions model = with_shape("f", {"f(s=1)=y*exp(-((x-0.3-0.4*y)/s)^2/2)"});
  const Row events = draw(device, events_in({kX, kY}, {kUnit, kUnit}), model, {0.01}, 100'000);
  const std::span<const double> x = events.table.numbers("x");
  const std::span<const double> y = events.table.numbers("y");
  check_share(
      events, [&](std::size_t i) { return y[i] < 0.6; }, 0.36);
  check_share(
      events, [&](std::size_t i) { return std::abs(x[i] - 0.3 - 0.4 * y[i]) < 0.01; },
      std::erf(std::sqrt(0.5)));
}

DEVICE_TEST_CASE("own shapes: gaps and weights") {
  Events events = events_in({kX}, {kUnit});
  events.excluded = {{"x", {0.5, 0.6}}};
  events.weighting = Weighting::kWeights;
  events.weights = {1, 2, 0, -0.5, 3};
  Likelihood likelihood(events, with_shape("f", {"f(a=1)=a+x"}), run_on(device));
  check_derivatives(likelihood, {0.4}, [&](const Reals& p) {
    Real sum = 0;
    for (std::size_t i = 0; i < kX.size(); ++i)
      sum += events.weights[i] * std::log((p[0] + kX[i]) / (0.9L * p[0] + 0.445L));
    return sum;
  });
  events.weighting = Weighting::kNone;
  events.weights = {};
  const Row drawn = draw(device, events, with_shape("f", {"f(a=1)=a+x"}), {0.4}, 20'000);
  check_share(
      drawn, [&](std::size_t i) { return drawn("x", i) < 0.6; }, 0.325 / 0.805);
}

DEVICE_TEST_CASE(
    "own shapes: one that is negative, not finite or without an integral is no model, and says so") {
  const Events events = events_in({kX}, {kUnit});
  for (const auto& [formula, reason] : {std::pair("f(a=1.0001)=1-a*exp(-((x-0.555)/0.001)^2)", "negative"),
                                        {"f(a=1)=(x-0.777)^2-1e-7*a", "negative"},
                                        {"f(a=1.0001)=x<0.5 ? 0.5-a*x : 1", "negative"},
                                        {"f(a=1.0001)=-x<=-0.5 ? x-a/2 : 1", "negative"},
                                        {"f(a=1)=sqrt(x-a/10)", "not finite"},
                                        {"f(a=1)=1/x^a", "does not converge"},
                                        {"f(a=1)=1/abs(x-a/2)", "does not converge"}}) {
    const std::string context = formula;
    INFO(context);
    const ModelOptions model = with_shape("f", {formula});
    CHECK(log_likelihood(device, events, model, {1.0001}) == -std::numeric_limits<double>::infinity());
    const Row row = fit(device, events, model);
    CHECK(row.status() == "singular");
    CHECK(row.table.texts("reason")[0].find(reason) != std::string_view::npos);
  }
  CHECK(throws_with<InputError>("is negative",
                                [&] { draw(device, events, with_shape("f", {"f(a=1)=x-a"}), {0.1}, 5); }));
}

DEVICE_TEST_CASE("own shapes: a polynomial may be negative only where others outweigh it") {
  const Events events = events_in({kX}, {kUnit});
  const ModelOptions model = model_of("chebyshev(1)+flat", true);
  Real expected = -4;
  for (const double x : kX) expected += std::log(4 + 3 * (2 * x - 1));
  CHECK(log_likelihood(device, events, model, {1.5, 2, 2}) == Near{expected, 1e-12});
  CHECK(std::isinf(log_likelihood(device, events, model, {2.001, 2, 2})));
  const ModelOptions dip = model_of("breitwigner+flat", true);
  CHECK(std::isfinite(log_likelihood(device, events, dip, {0.8, 1e-4, -1e-3, 7})));
  CHECK(std::isinf(log_likelihood(device, events, dip, {0.8, 1e-4, -1e-3, 6})));
}

DEVICE_TEST_CASE("own shapes: a kink's error has what passing the events adds") {
  // The median of a Laplace distribution has the error s / sqrt(n).
  const ModelOptions model = with_shape("f", {"f(m=0.3,s=2)=exp(-abs(x-m)/s)"});
  const Row drawn = draw(device, events_in({kX}, {{-20, 20}}), model, {0, 1}, 4001);
  Values x(drawn.table.numbers("x").begin(), drawn.table.numbers("x").end());
  const Row row = fit(device, events_in({x}, {{-20, 20}}), model);
  std::ranges::sort(x);
  CHECK(row.status() == "ok");
  CHECK(row("m") == Near{x[2000], 0.003});
  CHECK(row("m_err") == relative(row("s") / std::sqrt(4001), 0.01));
}

}  // namespace
}  // namespace bellfit::test::analysis::own_shapes
