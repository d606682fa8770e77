// Products and covariates, against plain sums.

#include "inference/formula_checks.hpp"
#include "support/integrals.hpp"

namespace bellfit::test::analysis::covariates {
namespace {

const Values kX{-0.8, 0.1, 0.4, 1.3, 1.9, -0.2};
const Values kY{0.2, 1.4, 0.05, 2.7, 0.9, 0.6};
const Values kZ{-1, 0.5, 0, 2, 1.5, -0.3};
const Values kErrors{0.1, 0.3, 0.2, 0.05, 0.5, 0};

Real sum_over_events(const std::function<Real(std::size_t)>& density) {
  Real sum = 0;
  for (std::size_t i = 0; i < kX.size(); ++i) sum += std::log(density(i));
  return sum;
}

Real windowed_normal(Real x, Real mean, Real sigma) {
  return normal(x, mean, sigma) / normal_mass((-1 - mean) / sigma, (2 - mean) / sigma);
}

Real smeared_decay(Real t, Real tau, Real error) {
  if (error == 0) return t < 0 ? 0 : std::exp(-t / tau) / tau;
  return std::exp(error * error / (2 * tau * tau) - t / tau) *
         std::erfc((error / tau - t / error) / std::numbers::sqrt2_v<Real>) / (2 * tau);
}

ModelOptions tied(const std::string& shapes, std::vector<std::string> parameters,
                  std::vector<std::string> ties) {
  ModelOptions options = model_of(shapes, false);
  options.parameter = std::move(parameters);
  options.tie = std::move(ties);
  return options;
}

DEVICE_TEST_CASE("products: a sum times a shape, with errors in one column") {
  Events events = events_in({kX, kY}, {{-1, 2}, {0, 3}});
  events.errors = columns_of({Values(kX.size()), kErrors});
  events.has_errors = {false, true};
  Likelihood likelihood(
      events, model_of("sig:(a:gauss(x)+b:breitwigner(x))*decay(y)+bkg:chebyshev(1,x)*flat(y)", true),
      run_on(device));
  CHECK(likelihood.free_parameters() ==
        std::vector<std::string>{"sig.a.mean_x", "sig.a.sigma_x", "sig.tau_y", "sig.a.fraction",
                                 "sig.b.mean_x", "sig.b.width_x", "sig.yield", "bkg.c1", "bkg.yield"});
  check_derivatives(likelihood, {0.2, 0.5, 0.8, 0.6, 0.7, 0.9, 4, 0.3, 3}, [](const Reals& p) {
    return -p[6] - p[8] + sum_over_events([&](std::size_t i) {
      const Real half = p[5] / 2;
      const Real lorentz = half / (half * half + (kX[i] - p[4]) * (kX[i] - p[4])) /
                           (std::atan((2 - p[4]) / half) + std::atan((1 + p[4]) / half));
      const Real decay = smeared_decay(kY[i], p[2], kErrors[i]) /
                         integral([&](Real t) { return smeared_decay(t, p[2], kErrors[i]); }, 0, 3, 6000);
      return p[6] * (p[3] * windowed_normal(kX[i], p[0], p[1]) + (1 - p[3]) * lorentz) * decay +
             p[8] * (1 + p[7] * (kX[i] - 0.5L) / 1.5L) / 9;
    });
  });
}

DEVICE_TEST_CASE("covariates: each event has its own density and fraction, normalised in the window") {
  const Events events = with_covariate(events_in({kX}, {{-1, 2}}), "z", kZ);
  Likelihood likelihood(
      events,
      tied("gauss+flat", {"a=0", "b=0", "c=0"}, {"gauss.mean_x=a+b*z", "gauss.fraction=1/(1+exp(c*z))"}),
      run_on(device));
  check_derivatives(likelihood, {0.6, 0.1, 0.5, 0.7}, [](const Reals& p) {
    return sum_over_events([&](std::size_t i) {
      const Real share = 1 / (1 + std::exp(p[3] * kZ[i]));
      return share * windowed_normal(kX[i], p[1] + p[2] * kZ[i], p[0]) + (1 - share) / 3;
    });
  });
}

DEVICE_TEST_CASE("covariates: a formula is integrated for each event") {
  const Events events = with_covariate(events_in({kY}, {{-2, 3}}), "z", kZ);
  Likelihood likelihood(events, with_shape("f", {"f(k=1,a=1)=x>z-a ? exp(-k*x) : 0"}), run_on(device));
  check_derivatives(likelihood, {0.7, 0.8}, [](const Reals& p) {
    return sum_over_events([&](std::size_t i) {
      return p[0] * std::exp(-p[0] * kY[i]) / (std::exp(-p[0] * (kZ[i] - p[1])) - std::exp(-3 * p[0]));
    });
  });
}

DEVICE_TEST_CASE(
    "covariates: a width, a fraction or a polynomial that goes negative for one event is no model") {
  const Events events = with_covariate(events_in({kX}, {{-1, 2}}), "z", kZ);
  for (const auto& [shapes, tie] : {std::pair("gauss", "sigma_x=1-a*z"),
                                    {"gauss+flat", "gauss.fraction=0.6*(1-a*z)"},
                                    {"chebyshev(1)", "c1=a*z"}}) {
    const std::string context = tie;
    INFO(context);
    Likelihood likelihood(events, tied(shapes, {"a=0"}, {tie}), run_on(device));
    Values set(likelihood.free_parameters().size(), 0.49);
    CHECK(std::isfinite(score(likelihood, set)("log_likelihood")));
    set.back() = 0.51;
    CHECK(std::isinf(score(likelihood, set)("log_likelihood")));
  }
}

DEVICE_TEST_CASE("covariates: a line through points with errors is the weighted least squares one") {
  Events events = with_covariate(events_in({kX}, {}), "z", kZ);
  const Values errors{0.1, 0.3, 0.2, 0.05, 0.5, 0.4};
  events.errors = columns_of({errors});
  ModelOptions model = tied("gauss", {"a=0", "b=0"}, {"mean_x=a+b*z"});
  model.fix = {"sigma_x=0"};
  const auto sum = [&](int z_power, int x_power) {
    Real total = 0;
    for (std::size_t i = 0; i < kX.size(); ++i)
      total += std::pow(kZ[i], z_power) * std::pow(kX[i], x_power) / (errors[i] * errors[i]);
    return total;
  };
  const Real determinant = sum(0, 0) * sum(2, 0) - sum(1, 0) * sum(1, 0);
  const Real error = std::sqrt(sum(0, 0) / determinant);
  const Row row = fit(device, events, model, deriving({}, true));
  CHECK(row.status() == "ok");
  CHECK(std::isnan(row("mean_x")));
  CHECK(row("b") == Near{(sum(0, 0) * sum(1, 1) - sum(1, 0) * sum(0, 1)) / determinant, 1e-3 * error});
  CHECK(row("b_err") == relative(error, 1e-6));
  CHECK(row("b_hi") - row("b_lo") == relative(2 * error, 1e-2));
}

DEVICE_TEST_CASE("covariates: events are drawn for the rows of the pool") {
  const Events pool = with_covariate(events_in({{0, 0}}, {{0, 4}}), "z", {1, 3});
  const Row events =
      draw(device, pool, tied("a:decay+b:gauss", {"k=1"}, {"a.tau_x=k*z", "b.mean_x=z", "a.fraction=z/4"}),
           {0.01, 0.5}, 50'000);
  const std::span<const double> x = events.table.numbers("x");
  const std::span<const double> z = events.table.numbers("z");
  const auto decayed = [](double tau) { return std::expm1(-0.9 / tau) / std::expm1(-4 / tau); };
  check_share(
      events, [&](std::size_t i) { return z[i] == 1 && x[i] < 0.9; }, 0.5 * 0.25 * decayed(0.5));
  check_share(
      events, [&](std::size_t i) { return z[i] == 3 && x[i] < 0.9; }, 0.5 * 0.75 * decayed(1.5));
}

DEVICE_TEST_CASE("products: a decay is drawn with each event's error") {
  Events pool = events_in({{0, 0}}, {});
  pool.errors = columns_of({{0.1, 1}});
  const Row events = draw(device, pool, model_of("decay", false), {0.7}, 50'000);
  const auto below_zero = [](Real error) {
    return integral([&](Real t) { return smeared_decay(t, 0.7, error); }, -8 * error, 0);
  };
  const std::span<const double> x = events.table.numbers("x");
  check_share(
      events, [&](std::size_t i) { return x[i] < 0; },
      static_cast<double>(below_zero(0.1) + below_zero(1)) / 2);
}

DEVICE_TEST_CASE("products: memberships are the components' shares of the density") {
  ModelOptions model = model_of("a:gauss(x)*exp(y)+b:flat", false);
  model.fix = {"a.mean_x=0", "a.sigma_x=0.5", "a.slope_y=-1"};
  Row row;
  Row members;
  Likelihood(events_in({kX, kY}, {{-1, 2}, {0, 3}}), model, run_on(device))
      .fit({}, row.table, &members.table);
  for (std::size_t i = 0; i < kX.size(); ++i) {
    const Real own =
        row("a.fraction") * windowed_normal(kX[i], 0, 0.5) * std::exp(-kY[i]) / -std::expm1(-3.0);
    CHECK(members("p_a", i) == Near{own / (own + (1 - row("a.fraction")) / 9), 1e-12});
  }
}

}  // namespace
}  // namespace bellfit::test::analysis::covariates
