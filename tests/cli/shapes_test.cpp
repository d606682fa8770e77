// Shapes, products and covariates, through the program.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "cli/program.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

TEST_CASE("bellfit shapes lists the parameters and their limits") {
  const Outcome outcome = Shell().run("bellfit shapes");
  CHECK(outcome.header() == "shape,parameters,density,limits,errors");
  CHECK(outcome.out.find("\nvoigt,mean_x width_x sigma_x,") != std::string::npos);
  CHECK(outcome.out.find("b1...bN >= 0") != std::string::npos);
}

TEST_CASE("a shape where it has no meaning is refused with the cause") {
  const Shell shell;
  const std::string two = "-c x,y --define y=x-3 --window x=0:20 ";
  for (const auto& [options, cause] : std::vector<std::pair<std::string, std::string>>{
           {"-c y --define y=x-3 --model power", "'y' goes down to -2"},
           {"-c y --define y=x-3 --model lognormal", "'y' goes down to -2"},
           {"-c x --window x=-1:20 --model power", "no meaning below 0"},
           {"-c x --model doublecb", "needs a window"},
           {"-c x --model f --shape 'f(a=1)=a+x'", "needs a window"},
           {"-c x --define e=1 --errors e --model voigt", "not defined with --errors"},
           {"-c x --model chebyshev", "needs an order"},
           {two + "--model 'gauss(x)'", "leaves out the observed column 'y'"},
           {two + "--model 'gauss(x)*exp(x)'", "twice"},
           {two + "--model voigt", "at most 1 column"},
           {two + "--define e=1 --errors e", "--errors x=e"},
           {"-c x --window x=0:20 --model f --shape 'f(a=1)=a+b*x'", "'b' is neither a column"},
           {"-c x --define 's=x^2' --window x=0:20 --model f --shape 'f(a=1)=a+s'",
            "'s' is computed from the observed 'x'"},
           {"-c x --define z=x/2 --parameter k=1 --tie 'sigma_x=k*z'",
            "'z' is computed from the observed 'x'"},
           {"-c x --model gauss --shape 'gauss(a=1)=a+x'", "that name already"}}) {
    const Outcome outcome = shell.run("bellfit fit d.csv " + options);
    const std::string context = options + ": " + outcome.err;
    INFO(context);
    CHECK(outcome.status == 2);
    CHECK(outcome.said(cause));
  }
}

TEST_CASE("simulate prints the covariates and errors that it draws, and a fit reads back") {
  const Shell shell;
  shell.folder.write("pool.csv", "z,e,unused\n1,0.1,0\n2,0.2,0\n4,0.3,0\n");
  const std::string model =
      " -c x,y --window y=0:9 --model 'gauss(x)*decay(y)' --errors y=e --parameter k=1 --tie 'mean_x=k*z'";
  const std::string pool = " --errors-from pool.csv --events 2000";
  REQUIRE(
      shell.run("bellfit simulate" + model + pool + " --true k=3 --true sigma_x=0.5 --true tau_y=1 -o e.csv")
          .status == 0);
  CHECK(shell.run("cat e.csv").header() == "set,x,y,e,z");
  const Outcome fit =
      shell.run("bellfit fit e.csv" + model + " --gof --plot fit.svg -o fit.csv; cat fit.csv");
  CHECK(fit.texts("mean_x").front().empty());
  CHECK(fit.number("k") == Near{3, 4 * fit.number("k_err")});
  CHECK(fit.number("p_value") > 1e-3);
  CHECK(shell.run("bellfit eval e.csv" + model + " --params fit.csv").texts("log_likelihood") ==
        fit.texts("log_likelihood"));
  const Outcome toys = shell.run("bellfit toys" + model + pool + " --true-from fit.csv --sets 5");
  CHECK(std::ranges::count(toys.texts("status"), "ok") == 5);
}

TEST_CASE("a step that is free gets a note and no ok; a kink gets none") {
  const Shell shell;
  const std::string step = " -c x --window x=0:1 --model f --shape 'f(a=0.4,h=2)=x<a ? h : 1'";
  REQUIRE(shell.run("bellfit simulate" + step + " --true a=0.5 --true h=3 --events 500 -o e.csv").status ==
          0);
  const Outcome free = shell.run("bellfit fit e.csv" + step);
  CHECK(free.said("the density jumps at a place that 'a' moves"));
  CHECK(free.texts("status").front() != "ok");
  CHECK_FALSE(shell.run("bellfit fit e.csv" + step + " --fix a=0.5").said("jumps"));
  CHECK_FALSE(shell.run("bellfit fit e.csv -c x --window x=0:1 --model f --shape 'f(a=0.4)=max(a,1-x)'")
                  .said("jumps"));
}

TEST_CASE(
    "a polynomial that is negative under a peak gets a note, and the significance is that of fits of their "
    "own") {
  const Shell shell;
  const std::string window = " -c x --window x=-1:1 ";
  REQUIRE(shell
              .run("bellfit simulate" + window +
                   "--model f --shape 'f=exp(-3*x^2)+1.5*x^2' --events 5000 -o e.csv")
              .status == 0);
  const std::string fit = "bellfit fit e.csv" + window;
  const Outcome both = shell.run(
      fit + "--model 's:gauss+b:chebyshev(2)' --fix s.mean_x=0 --fix s.sigma_x=0.45 --significance s");
  CHECK(both.said("'b' is negative in a part of the window"));
  const double alone = shell.run(fit + "--model 'chebyshev(2)'").number("log_likelihood");
  CHECK(both.number("significance") == Near{std::sqrt(2 * (both.number("log_likelihood") - alone)), 1e-3});
}

TEST_CASE("a peak that is tied to a covariate stays where it was started") {
  const Shell shell;
  shell.folder.write("pool.csv", "z\n-1\n0\n1\n");
  const Outcome toys = shell.run(
      "bellfit toys -c v --model a:gauss+b:gauss --parameter v0=110 --parameter k=0 --tie 'a.mean_v=v0+k*z' "
      "--errors-from pool.csv --true v0=111 --true k=0 --true a.sigma_v=9 --true a.fraction=0.85 --true "
      "b.mean_v=40 --true b.sigma_v=100 --events 1000 --sets 20");
  for (std::size_t set = 0; set < 20; ++set) CHECK(toys.number("v0", set) == Near{111, 2});
}

TEST_CASE("yield_in resolves a formula's peak that is not given directly") {
  const Shell shell;
  const Outcome fit = shell.run(
      "bellfit fit d.csv -c x --window x=0:20 --model f --shape 'f(m=9)=x/((x^2-m^2)^2+25)' --fix m=9 "
      "--extended --derive 'n=yield_in(f,x,5,12)'");
  const auto below = [](double x) { return std::atan((x * x - 81) / 5); };
  CHECK(fit.number("n") ==
        relative(fit.number("yield") * (below(12) - below(5)) / (below(20) - below(0)), 1e-7));
}

TEST_CASE("a small peak is found on a power law, and on a formula that starts far off") {
  const Shell shell;
  for (const std::string model :
       {"power --true b.index=-2.2", "f --shape 'f(k=1,t=10)=x^k*exp(-x/t)' --true b.k=2.5 --true b.t=1.2"}) {
    const Outcome toys = shell.run(
        "bellfit toys -c x --window x=1:20 --extended --sets 20 --true s.mean_x=8 --true s.sigma_x=0.3 "
        "--true s.yield=200 --true b.yield=5000 --model s:gauss+b:" +
        model);
    for (std::size_t set = 0; set < 20; ++set) CHECK(toys.number("s.mean_x", set) == Near{8, 0.3});
  }
}

}  // namespace
}  // namespace bellfit::test
