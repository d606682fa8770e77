// Templates, `conv` and `shift`.

#include <algorithm>

#include "inference/formula_checks.hpp"

namespace bellfit::test::analysis {
namespace {

using RealFunction = std::function<Real(Real)>;

Real normal_below(Real z) { return std::erfc(-z / std::sqrt(2.0L)) / 2; }

Values spaced(double lo, double hi, int count) {
  Values places(count);
  for (int i = 0; i < count; ++i) places[i] = std::lerp(lo, hi, i / (count - 1.0));
  return places;
}

/// To 1e-7 of the peak, which is ten times better than is promised.
void check_density(Device device, const ModelOptions& model, const Values& set, Interval window,
                   const Values& places, const RealFunction& expected, Real mass) {
  const Values logs = log_densities(device, events_in({places}, {window}), model, set);
  Real peak = 0;
  for (const double x : places) peak = std::max(peak, expected(x) / mass);
  for (std::size_t i = 0; i < places.size(); ++i) {
    CAPTURE(places[i]);
    CHECK(std::exp(logs[i]) == Near{expected(places[i]) / mass, 1e-7 * peak});
  }
}

ModelOptions with_template(ModelOptions model, const Values& edges, const Values& counts) {
  model.templates.push_back(
      {"mc", {edges.begin(), edges.end() - 1}, {edges.begin() + 1, edges.end()}, counts});
  return model;
}

/// The manual's definition.
RealFunction curve_of(const Values& edges, const Values& counts, bool is_linear) {
  return [=](Real x) -> Real {
    if (x < edges.front() || x >= edges.back()) return 0;
    const auto height = [&](std::size_t i) { return counts[i] / (edges[i + 1] - edges[i]); };
    const auto centre = [&](std::size_t i) { return (edges[i] + edges[i + 1]) / 2; };
    const std::size_t bin = std::ranges::upper_bound(edges, x) - edges.begin() - 1;
    const std::size_t other = x < centre(bin) ? bin - 1 : bin + 1;
    if (!is_linear || other >= counts.size()) return height(bin);
    return height(bin) + (height(other) - height(bin)) * (x - centre(bin)) / (centre(other) - centre(bin));
  };
}

/// Of a function that is smooth between the breaks, by Gauss's rule of three nodes on each of so many steps.
Real integral_between(const RealFunction& function, Reals breaks, Real lo, Real hi, int steps) {
  breaks.insert(breaks.end(), {lo, hi});
  for (Real& place : breaks) place = std::clamp(place, lo, hi);
  std::ranges::sort(breaks);
  Real sum = 0;
  for (std::size_t i = 1; i < breaks.size(); ++i) {
    const Real half = (breaks[i] - breaks[i - 1]) / steps / 2;
    for (int step = 0; step < steps && half > 0; ++step) {
      const Real middle = breaks[i - 1] + (2 * step + 1) * half;
      const Real side = half * std::sqrt(0.6L);
      sum += half * (5 * function(middle - side) + 8 * function(middle) + 5 * function(middle + side)) / 9;
    }
  }
  return sum;
}

DEVICE_TEST_CASE("conv: two Gaussians make one, however different their widths") {
  for (const auto& widths : {std::pair(0.6, 0.8), {1.0, 1e-6}, {1e-4, 1.0}}) {
    const auto [first, second] = widths;
    CAPTURE(widths.first);
    const Real sigma = std::hypot(first, second);
    const Real mass = normal_below((96 - 91.5) / sigma) - normal_below((90 - 91.5) / sigma);
    check_density(
        device, model_of("conv(gauss,gauss)", false), {91, first, 0.5, second}, {90, 96}, spaced(90, 96, 25),
        [&](Real x) { return normal(x, 91.5, sigma); }, mass);
  }
}

DEVICE_TEST_CASE("conv: a Breit-Wigner and a Gaussian make the Voigt profile, with its derivatives") {
  const Values x = spaced(60, 120, 41);
  const Values counts = spaced(3, 42, 40);
  for (const auto& widths : {std::pair(2.5, 1.5), {1e-3, 2.0}, {4.0, 2e-3}}) {
    const auto [width, sigma] = widths;
    CAPTURE(widths.first);
    for (const Events& events : {events_in({x}, {{60, 120}}), histogram_of(x, counts)}) {
      ModelSettings settings;
      settings.fix = {{"gauss.mean_x", 0.0}};
      Likelihood convolved(events, model_of("conv(breitwigner,gauss)", false, settings), run_on(device));
      Likelihood closed(events, model_of("voigt", false), run_on(device));
      const Row got = score(convolved, {91.2, width, sigma}, {.hessian = true});
      const Row wanted = score(closed, {91.2, width, sigma}, {.hessian = true});
      REQUIRE(got.table.names().size() == wanted.table.names().size());
      for (std::size_t i = 0; i < got.table.names().size(); ++i) {
        const double value = wanted(wanted.table.names()[i]);
        INFO(got.table.names()[i]);
        CHECK(got(got.table.names()[i]) ==
              Near{value, (got.table.names()[i].starts_with("d") ? 1e-4 : 1e-8) * (1 + std::abs(value))});
      }
    }
  }
}

DEVICE_TEST_CASE("conv: a decay and a Gaussian make the closed form, without wrapping around") {
  for (const auto& widths : {std::pair(2.0, 0.3), {30.0, 1e-3}, {0.05, 0.5}}) {
    const auto [tau, sigma] = widths;
    CAPTURE(widths.first);
    const auto smeared = [tau = Real{tau}, sigma = Real{sigma}](Real x) {
      return std::exp(sigma * sigma / (2 * tau * tau) - (x - 1) / tau) *
             normal_below((x - 1) / sigma - sigma / tau) / tau;
    };
    const auto below = [&, tau = tau, sigma = sigma](Real x) {
      return normal_below((x - 1) / sigma) - tau * smeared(x);
    };
    check_density(device, model_of("conv(decay,gauss)", false), {tau, 1, sigma}, {0, 5},
                  joined({spaced(0, 5, 11), spaced(1 - 2 * sigma, 1 + 2 * sigma, 9)}), smeared,
                  below(5) - below(0));
  }
}

DEVICE_TEST_CASE("conv: a step that moves has its part in the derivatives, whichever part is the narrower") {
  const Values edges = spaced(0, 6, 9);
  const Values counts{1, 9, 14, 11, 8, 4, 3, 1};
  Likelihood likelihood(histogram_of(edges, counts), model_of("conv(shift(decay),gauss)", false),
                        run_on(device));
  for (const Values& set : {Values{1.7, 0.9, 0.1, 0.4}, Values{0.6, 0.9, 0.1, 0.8}}) {
    check_derivatives(likelihood, set, [&](const Reals& own) {
      const auto below = [&](Real x) {
        const Real z = (x - own[1] - own[2]) / own[3];
        const Real ratio = own[3] / own[0];
        return normal_below(z) - std::exp(ratio * ratio / 2 - z * ratio) * normal_below(z - ratio);
      };
      Real sum = 0;
      for (std::size_t bin = 0; bin < counts.size(); ++bin)
        sum += counts[bin] * std::log((below(edges[bin + 1]) - below(edges[bin])) / (below(6) - below(0)));
      return sum;
    });
  }
}

struct KernelCase {
  std::string model;
  Values set;
  bool is_linear;
  /// The kernel's mass below a place, and where that has a kink. Without a kernel, it is a step.
  std::function<Real(Real, const Reals&)> below;
  std::function<Reals(const Reals&)> kinks;
};

std::vector<KernelCase> kernel_cases() {
  const auto at = [](std::size_t place) { return [place](const Reals& set) { return Reals{set[place]}; }; };
  const auto decay_from = [](Real u, Real tau) { return u > 0 ? -std::expm1(-u / tau) : 0; };
  return {
      {"conv(mc,gauss)",
       {0, 0.4},
       false,
       [](Real u, const Reals& set) { return normal_below((u - set[0]) / set[1]); },
       at(0)},
      {"conv(breitwigner,mc)",
       {0.13, 0.7},
       false,
       [](Real u, const Reals& set) { return std::atan(2 * (u - set[0]) / set[1]); },
       at(0)},
      {"conv(decay,mc)",
       {1.3},
       false,
       [=](Real u, const Reals& set) { return decay_from(u, set[0]); },
       [](const Reals&) { return Reals{0}; }},
      {"conv(shift(decay),mc)",
       {1.3, 0.11},
       false,
       [=](Real u, const Reals& set) { return decay_from(u - set[1], set[0]); },
       at(1)},
      {"conv(decay,shift(mc))",
       {1.3, -0.11},
       true,
       [=](Real u, const Reals& set) { return decay_from(u - set[1], set[0]); },
       at(1)},
      {"shift(mc)", {0.11}, true, [](Real u, const Reals& set) -> Real { return u > set[0] ? 1 : 0; }, at(0)},
      {"conv(mc,tent)",
       {0.11, 0.6},
       false,
       [](Real u, const Reals& set) {
         return std::copysign(-std::expm1(-std::abs(u - set[0]) / set[1]), u - set[0]);
       },
       at(0)},
      {"conv(conv(gauss,gauss),mc)",
       {0.1, 0.3, 0.1, 0.4},
       false,
       [](Real u, const Reals& set) {
         return normal_below((u - set[0] - set[2]) / std::hypot(set[1], set[3]));
       },
       at(0)}};
}

DEVICE_TEST_CASE("templates: the masses of bins and their derivatives, on a lattice and off it") {
  const Values heights{2, 7, 30, 41, 0, 12, 5, 3};
  const Values counts{4, 9, 20, 11, 7, 3};
  for (const Values& knots : {spaced(-2, 2, 9), Values{-2, -1.4, -1, -0.33, 0, 0.2, 0.9, 1.7, 2}}) {
    const Values edges = spaced(-1.75, 2.75, 7);
    for (const KernelCase& own : kernel_cases()) {
      CAPTURE(own.model);
      CAPTURE(knots[1]);
      const RealFunction curve = curve_of(knots, heights, own.is_linear);
      const ModelOptions model =
          with_template(with_shape(own.model, {"tent(m=0,b=1)=exp(-abs(x-m)/b)"}), knots, heights);
      Likelihood likelihood(histogram_of(edges, counts), model, run_on(device));
      check_derivatives(likelihood, own.set, [&](const Reals& set) {
        Reals below;
        for (const double edge : edges) {
          Reals breaks(knots.begin(), knots.end());
          for (std::size_t i = 1; i < knots.size(); ++i) breaks.push_back((knots[i - 1] + knots[i]) / 2);
          for (const Real kink : own.kinks(set)) breaks.push_back(edge - kink);
          below.push_back(integral_between([&](Real t) { return curve(t) * own.below(edge - t, set); },
                                           breaks, -2, 2, 6));
        }
        Real sum = 0;
        for (std::size_t bin = 0; bin < counts.size(); ++bin)
          sum += counts[bin] * std::log((below[bin + 1] - below[bin]) / (below.back() - below.front()));
        return sum;
      });
    }
  }
}

DEVICE_TEST_CASE("templates: events see the density, under a kernel of any width and far out in its tail") {
  const Values knots = spaced(-2, 2, 5);
  const Values heights{1, 8, 0, 3};
  for (const double sigma : {1e-5, 0.3, 50.0}) {
    CAPTURE(sigma);
    const auto sum_of = [&](const RealFunction& of_z, Real x) {
      Real sum = 0;
      for (std::size_t i = 0; i < heights.size(); ++i)
        sum += heights[i] * (of_z((x - knots[i]) / sigma) - of_z((x - knots[i + 1]) / sigma));
      return sum;
    };
    const RealFunction twice = [&](Real z) { return sigma * (z * normal_below(z) + normal(z, 0, 1)); };
    const Real mass = sum_of(twice, 3) - sum_of(twice, -4);
    const ModelOptions model = with_template(model_of("conv(mc,gauss)", false), knots, heights);
    const RealFunction density = [&](Real x) { return sum_of(normal_below, x); };
    check_density(device, model, {0, sigma}, {-4, 3}, spaced(-4, 3, 29), density, mass);
    if (sigma == 0.3)
      CHECK(log_likelihood(device, events_in({{-4}}, {{-4, 3}}), model, {0, sigma}) ==
            Near{std::log(density(-4) / mass), 1e-5});
  }
  check_density(
      device, with_template(model_of("mc", false), knots, heights), {}, {}, {-2, -1, -0.5, 1.5, 2},
      [&](Real x) { return curve_of(knots, heights, false)(std::min(x, 1.9L)); }, 12);
}

DEVICE_TEST_CASE("shift: a formula is moved as a whole") {
  check_density(
      device, model_of("shift(decay)", false), {2, -1}, {}, {-0.5, 0, 3},
      [](Real x) { return std::exp(-(x + 1) / 2); }, 2);
  check_density(
      device, with_shape("shift(ramp)", {"ramp=x>0&&x<2?x:0"}), {1}, {0, 2.5}, {1.2, 2.4},
      [](Real x) { return x - 1; }, 1.125);
}

DEVICE_TEST_CASE("templates and convolutions are drawn from") {
  const Values knots = spaced(-2, 2, 5);
  const Events like = events_in({{-0.5}}, {{-3, 3}});
  const auto check = [&](const std::string& shapes, const Values& truth, double place, double share) {
    CAPTURE(shapes);
    const Row drawn =
        draw(device, like, with_template(model_of(shapes, false), knots, {1, 8, 0, 3}), truth, 40'000);
    check_share(
        drawn, [&](std::size_t row) { return drawn("x", row) < place; }, share);
  };
  check("mc", {}, -0.5, 5.0 / 12);
  check("shift(mc)", {0.5}, -0.5, (0.5 + 0.5 * 2.75) / 12);
  check("conv(mc,gauss)", {0.5, 0.01}, 1, 9.0 / 12);
  check("conv(gauss,gauss)", {0.2, 0.3, -0.2, 0.4}, 0.5, static_cast<double>(normal_below(1)));
}

DEVICE_TEST_CASE("a convolution beside a polynomial is still probed for negative sums") {
  const Events events = events_in({{0.1, 0.5}}, {{-1, 1}});
  const ModelOptions model = with_template(model_of("conv(mc,gauss)+chebyshev(1)", false), {-1, -0.5}, {1});
  // The line is negative below -2/3, where only a peak that stays in place makes up for it.
  CHECK(std::isfinite(log_likelihood(device, events, model, {0, 0.1, 0.5, 1.5})));
  CHECK(log_likelihood(device, events, model, {0.8, 0.1, 0.5, 1.5}) ==
        -std::numeric_limits<double>::infinity());
}

DEVICE_TEST_CASE("a template with peaks of its own hides neither a line nor its shift from the search") {
  const Values knots = spaced(-200, 1300, 751);
  Values heights;
  for (std::size_t i = 1; i < knots.size(); ++i)
    heights.push_back(1e6 *
                      static_cast<double>(std::exp(-knots[i] / 400) / 400 + 0.2 * normal(knots[i], 300, 6) +
                                          0.1 * normal(knots[i], 511, 8)));
  const auto fit_drawn = [&](const std::string& shapes, const Values& truth) {
    const ModelOptions model = with_template(model_of(shapes, false), knots, heights);
    const Row drawn = draw(device, events_in({{500}}, {{100, 1000}}), model, truth, 3000);
    const std::span<const double> x = drawn.table.numbers("x");
    return fit(device, events_in({{x.begin(), x.end()}}, {{100, 1000}}), model);
  };
  for (const double place : {180.0, 662.0, 900.0}) {
    const Row row = fit_drawn("sig:gauss+mc", {place, 6, 0.06});
    CHECK(row("sig.mean_x") == Near{place, 4});
  }
  for (const double shift : {-90.0, 45.0, 200.0}) {
    CHECK(fit_drawn("shift(mc)", {shift})("shift_x") == Near{shift, 2});
    const Row row = fit_drawn("sig:gauss+bkg:conv(mc,gauss)", {820, 6, 0.06, shift, 4});
    CHECK(row("bkg.gauss.mean_x") == Near{shift, 3});
    CHECK(row("sig.mean_x") == Near{820, 4});
  }
}

DEVICE_TEST_CASE("convolutions are fitted without starts, with pulls of width 1") {
  constexpr int kToys = 300;
  const Values knots = spaced(50, 130, 81);
  Values heights;
  for (std::size_t i = 1; i < knots.size(); ++i)
    heights.push_back(1e6 / (std::pow(knots[i] - 91.5, 2) + 1.5));
  SimulationOptions options;
  options.columns = {"x"};
  options.window = {{60, 120}};
  options.binned = {60};
  options.model = with_template(model_of("sig:conv(mc,res:gauss)+bkg:exp", true), knots, heights);
  options.true_values = {{"sig.res.mean_x", -3},
                         {"sig.res.sigma_x", 2},
                         {"sig.yield", 4000},
                         {"bkg.slope_x", -0.03},
                         {"bkg.yield", 3000}};
  options.sets = kToys;
  Row fits;
  toys(options, {}, run_on(device), &fits.table);
  for (const auto& parameter : options.true_values) {
    const auto& [name, truth] = parameter;
    double sum = 0;
    double squares = 0;
    for (int toy = 0; toy < kToys; ++toy) {
      REQUIRE(fits.status(toy) == "ok");
      const double pull = (fits(name, toy) - truth) / fits(name + "_err", toy);
      sum += pull;
      squares += pull * pull;
    }
    INFO(parameter.name);
    CHECK(sum / kToys == Near{0, 0.25});
    CHECK(std::sqrt(squares / kToys) == Near{1, 0.15});
  }
}

}  // namespace
}  // namespace bellfit::test::analysis
