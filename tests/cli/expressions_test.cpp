// Expressions and earlier fits, through the program.

#include <doctest/doctest.h>

#include <cmath>

#include "cli/program.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

TEST_CASE("a fit with formulas reads back into eval and simulate") {
  const Shell shell;
  const std::string model = " -c y --parameter k=1 --tie 'sigma_y=k*mean_y'";
  const std::string data = "d.csv --define 'y=x>=10 ? x/2 : x'";
  REQUIRE(shell.run("bellfit fit " + data + model + " --derive 'twice=2*k' -o fit.csv").status == 0);
  const Outcome fit = shell.run("cat fit.csv");
  CHECK(fit.header().starts_with(
      "status,events,log_likelihood,mean_y,mean_y_err,sigma_y,sigma_y_err,k,k_err,twice,twice_err,aic"));
  CHECK(fit.number("twice") == relative(2 * std::sqrt(28.0 / 6) / 4, 1e-5));
  CHECK(shell.run("bellfit eval " + data + model + " --params fit.csv").texts("log_likelihood") ==
        fit.texts("log_likelihood"));
  const Outcome toys =
      shell.run("bellfit toys" + model + " --true-from fit.csv --events 50 --sets 2 --derive 'twice=2*k'");
  CHECK(toys.header().ends_with("mean_y_pull,sigma_y_pull,k_pull,twice_pull,reason"));
}

TEST_CASE("a table gives each group its values, and no output may replace it") {
  const Shell shell;
  shell.folder.write("mc.csv", "run;sigma_x;sigma_x_err\nb;2,5;0,1\na;1,5;0,1\n");
  const std::string command = "bellfit fit d.csv -c x --group-by run --fix sigma_x=@mc.csv";
  CHECK(shell.run(command).texts("sigma_x") == std::vector<std::string>{"1.5", "2.5"});
  CHECK(shell.run(command + " -o mc.csv").status == 2);
  CHECK(shell.run("bellfit fit d.csv -c x --fix sigma_x=@none.csv").said("cannot open none.csv"));
}

TEST_CASE("an option that does less than it seems to is noted or refused") {
  const Shell shell;
  const auto fit = [&](const std::string& options) { return shell.run("bellfit fit d.csv " + options); };
  CHECK(fit("-c m=x --define m=2*x").said("both a --define and a short name"));
  CHECK(fit("-c x --window x=0:20 --exclude x=30:40").said("has no effect"));
  CHECK(fit("-c x --where 'run!=A'").said("no cell that it meets is 'A'"));
  CHECK_FALSE(fit("-c x --where 'run!=a'").said("no cell"));
  CHECK(fit("-c x --fix 'm*=1' --constrain 'm*=1:2'").said("has no effect"));
  CHECK(fit("-c x --parameter k=1 --tie sigma_x=2*k --fix '*_x=1'").said("leaves sigma_x free"));
}

TEST_CASE("a wrong expression is shown with a mark, and the report names what went wrong") {
  const Shell shell;
  const Outcome wrong = shell.run("bellfit fit d.csv -c x --derive 'r=1+mean_y'");
  CHECK(wrong.status == 2);
  CHECK(wrong.said("Did you mean 'mean_x'?\n  1+mean_y\n    ^\n"));
  CHECK(shell.run("bellfit fit d.csv -c x --derive 'aic=mean_x'").said("two columns called 'aic'"));
  const Outcome report = shell.run("bellfit fit d.csv -c x --limit mean_x=:2 --format table");
  CHECK(report.out.find("reason: mean_x at its") != std::string::npos);
}

}  // namespace
}  // namespace bellfit::test
