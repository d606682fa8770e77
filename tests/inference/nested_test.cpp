// Sums inside sums.

#include "inference/analysis.hpp"

namespace bellfit::test::analysis {
namespace {

/// Peaks so far apart that their yields are counts.
Events counts_at(std::initializer_list<std::tuple<int, double, double>> peaks) {
  Dice dice(3);
  Values x;
  for (const auto& [count, mean, sigma] : peaks) x = joined({x, dice.normals(count, mean, sigma)});
  return events_of({x});
}

DEVICE_TEST_CASE("nested: a part's amplitude is the product of the shares above it") {
  const Values x = Dice(1).normals(30, 0.5, 1.5);
  const ModelSettings known{.fix = {{"*.sigma_a", 1.0},
                                    {"s.u.mean_a", -1.0},
                                    {"s.t.v.mean_a", 0.0},
                                    {"s.t.w.mean_a", 1.0},
                                    {"b.mean_a", 2.0}}};
  Likelihood likelihood(events_of({x}), model_of("b:gauss+s:(u:gauss+t:(v:gauss+w:gauss))", false, known),
                        run_on(device));
  CHECK(likelihood.free_parameters() ==
        std::vector<std::string>{"b.fraction", "s.u.fraction", "s.t.v.fraction"});
  check_derivatives(likelihood, {0.2, 0.3, 0.6}, [&](const Reals& f) {
    Real sum = 0;
    for (const double event : x) {
      const Real inner = f[2] * normal(event, 0, 1) + (1 - f[2]) * normal(event, 1, 1);
      sum += std::log(f[0] * normal(event, 2, 1) +
                      (1 - f[0]) * (f[1] * normal(event, -1, 1) + (1 - f[1]) * inner));
    }
    return sum;
  });
  const Values shares{0.2, 1.1};
  Values scores(1);
  likelihood.evaluate({1, {{&shares[0], 1}, {&shares[1], 1}, {&shares[0], 1}}}, scores);
  CHECK(scores[0] == -math::kInfinity);
}

DEVICE_TEST_CASE("nested: shares are binomial, come narrowest first, and count as one component") {
  const Events events = counts_at({{90, 0, 3}, {30, 100, 1}, {50, 200, 2}});
  Likelihood likelihood(
      events, model_of("sig:(core:gauss+tail:gauss)+bkg:gauss", true, {.fix = {{"bkg.mean_a", 200.0}}}),
      run_on(device));
  Row row;
  Row members;
  likelihood.fit(
      deriving({"core=yield_in(sig.core,a,50,150)", "all=yield_in(sig,a,-50,150)", "tail=sig.tail.fraction"}),
      row.table, &members.table);
  REQUIRE(row.status() == "ok");
  CHECK(row("sig.core.mean_a") == Near{100, 1});
  CHECK(row("sig.yield") == relative(120, 1e-5));
  CHECK(row("sig.core.fraction") == relative(0.25, 1e-5));
  CHECK(row("sig.core.fraction_err") == relative(std::sqrt(0.25 * 0.75 / 120), 2e-3));
  CHECK(row("tail") == relative(0.75, 1e-5));
  CHECK(row("core_err") == relative(std::sqrt(30.0), 2e-3));
  CHECK(row("all_err") == relative(std::sqrt(120.0), 2e-3));
  CHECK(members.table.names() == std::vector<std::string>{"p_sig", "p_bkg"});
  for (const int event : {0, 100, 150}) CHECK(members("p_sig", event) == Near{event < 120 ? 1.0 : 0.0, 1e-9});
}

DEVICE_TEST_CASE("nested: the last of three parts may be empty, and so may the whole sum") {
  const ModelSettings known{.fix = {{"*.sigma_a", 1.0},
                                    {"s.u.mean_a", 0.0},
                                    {"s.v.mean_a", 100.0},
                                    {"s.w.mean_a", 200.0},
                                    {"b.mean_a", 300.0}}};
  const ModelOptions model = model_of("s:(u:gauss+v:gauss+w:gauss)+b:gauss", true, known);
  const Row row = fit(device, counts_at({{30, 0, 1}, {10, 100, 1}, {20, 300, 1}}), model);
  CHECK(row.status() == "at_limit");
  CHECK(row("s.u.fraction") == Near{0.75, 1e-5});
  CHECK(row("s.v.fraction") == Near{0.25, 1e-5});
  CHECK(row("s.u.fraction_err") == relative(std::sqrt(0.25 * 0.75 / 40), 2e-3));
  CHECK(std::isfinite(row("log_likelihood")));

  const Row empty = fit(device, counts_at({{20, 300, 1}}), model);
  CHECK(empty.status() == "at_limit");
  CHECK(empty("s.yield") == 0);
  CHECK(std::isnan(empty("s.u.fraction")));
  CHECK(std::isfinite(empty("log_likelihood")));
}

DEVICE_TEST_CASE("nested: a sum's significance is that of all its parts") {
  Dice dice(4);
  const Events events = events_of({joined({dice.normals(40, 5, 0.2), dice.uniforms(200, 0, 10)})}, {{0, 10}});
  FitOptions options;
  options.significance = "sig";
  const Row row = fit(device, events,
                      model_of("sig:(u:gauss+v:gauss)+flat", true,
                               {.fix = {{"*.mean_a", 5.0}, {"sig.u.sigma_a", 0.1}, {"sig.v.sigma_a", 0.3}}}),
                      options);
  CHECK(row("significance") ==
        relative(std::sqrt(2 * (row("log_likelihood") - (240 * std::log(24.0) - 240))), 1e-5));
}

}  // namespace
}  // namespace bellfit::test::analysis
