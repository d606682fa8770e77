// --curves, --report and the options of pictures, through the program.

#include <doctest/doctest.h>

#include <cmath>

#include "cli/program.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

/// Two groups with a peak in x and y on an even background.
void draw_spots(const Shell& shell) {
  REQUIRE(shell
              .run("bellfit simulate -c x,y --window x=0:10 --window y=0:10 --model sig:gauss+bkg:flat "
                   "--sets 2 -o s.csv"
                   " --true sig.mean_x=4 --true sig.mean_y=6 --true sig.sigma_x=0.6 --true sig.sigma_y=0.6 "
                   "--true sig.rho_x_y=0"
                   " --true sig.fraction=0.6 --events 400")
              .status == 0);
}

double sum_of(const Outcome& table, const std::string& name) {
  double sum = 0;
  for (const std::string& cell : table.texts(name)) sum += std::stod(cell);
  return sum;
}

TEST_CASE("--curves has each group's and column's bins, and the model's integrals over them") {
  const Shell shell;
  draw_spots(shell);
  const std::string fit =
      "bellfit fit s.csv -c x,y --window x=0:10 --window y=0:10 --model sig:gauss+bkg:flat "
      "--covariance diag --group-by set --bins 5 --curves c.csv";
  const Outcome fits = shell.run(fit);
  const Outcome curves = shell.run("cat c.csv");
  CHECK(curves.header() == "set,column,lo,hi,count,error,model,sig,bkg");
  REQUIRE(curves.texts("set").size() == 20);
  CHECK(sum_of(curves, "count") == 1600);
  // That is the bin from 4 to 6 of the second group's y.
  constexpr int kRow = 17;
  const auto below = [&](double y) {
    return std::erf((y - fits.number("sig.mean_y", 1)) / fits.number("sig.sigma_y", 1) / std::sqrt(2.0)) / 2;
  };
  const double fraction = fits.number("sig.fraction", 1);
  CHECK(curves.number("lo", kRow) == 4);
  CHECK(curves.number("sig", kRow) == relative(400 * fraction * (below(6) - below(4)), 1e-6));
  CHECK(curves.number("bkg", kRow) == relative(400 * (1 - fraction) / 5, 1e-9));
  CHECK(curves.number("error", kRow) == relative(std::sqrt(curves.number("count", kRow)), 1e-12));
}

TEST_CASE("the curves of a model whose table hides parameters still add up to the events") {
  const Shell shell;
  draw_spots(shell);
  for (
      const std::string options :
      {"-c x,y --window y=0:10 --model gauss+flat --covariance spherical",
       "-c x,y --window y=0:10 --model 2gauss --covariance tied",
       "-c x,y --window y=0:10 --model 'gauss(x)*gauss(y)+flat'",
       "-c x --model 1..3gauss+flat --group-by set",
       "-c x --model 's:(a:gauss+b:gauss)+flat' --fix '*a.sigma_x=0.4' --fix '*mean_x=4' --fix s.b.sigma_x=1",
       "-c x --model sig:gauss+flat --parameter k=1 --tie 'sig.sigma_x=0.5*k+0.001*y'",
       "-c x --model gauss+flat --binned 20", "-c x --model sig:gauss+flat --split-by set --share sig.mean_x",
       "-c x --model sig:gauss+flat --split-by set --tie 'sig.sigma_x[1]=1.1*sig.sigma_x[0]'",
       "-c x --model 'conv(breitwigner,gauss)+flat' --fix '*.width_x=0.1' --fix '*.gauss.mean_x=0'"}) {
    CAPTURE(options);
    const Outcome fit = shell.run("bellfit fit s.csv --curves c.csv --window x=0:10 " + options);
    REQUIRE_MESSAGE(fit.status == 0, fit.err);
    const Outcome curves = shell.run("cat c.csv");
    CHECK(sum_of(curves, "model") == relative(sum_of(curves, "count"), 1e-3));
  }
}

TEST_CASE("each picture takes a title and its other options, which need a picture") {
  const Shell shell;
  draw_spots(shell);
  const std::string model = " -c x --window x=0:10 --model sig:gauss+bkg:flat --extended";
  const std::string grid = model + " --grid sig.mean_x=3:5:3 --x-label 'a<b'";
  for (const std::string& command :
       {"fit s.csv --log-y --bins 7 --x-label 'a<b'" + model, "scan s.csv" + grid,
        "search s.csv --log-y --signal sig --fix sig.sigma_x=0.6" + grid,
        std::string("toys -c x --true mean_x=0 --true sigma_x=1 --events 20 --sets 5")}) {
    CAPTURE(command);
    const std::string svg = shell.run("bellfit " + command + " --title '<script>\"' -o o.csv --plot -").out;
    CHECK(svg.find(">&lt;script&gt;\"</text>") != std::string::npos);
    CHECK((svg.find(">a&lt;b</text>") != std::string::npos) == !command.starts_with("toys"));
    CHECK(shell.run("bellfit " + command + " --title T").said("add --plot"));
  }
  const std::string svg = shell.run("bellfit fit s.csv -o o.csv --plot - --log-y --bins 10" + model).out;
  for (const char* label : {">50<", ">100<", ">200<"}) CHECK(svg.find(label) != std::string::npos);
  CHECK(shell.run("bellfit fit s.csv -c x --curves s.csv").status == 2);
  CHECK(shell.run("bellfit fit s.csv -c x --report s.csv").status == 2);
}

TEST_CASE("the plain program points to the one that reads and writes other formats") {
  const Shell shell;
  draw_spots(shell);
  shell.folder.write("e.parquet", "PAR1\x15 and so on");
  for (const std::string files : {"e.parquet", "s.csv -o fit.parquet", "s.csv --members m.parquet"})
    CHECK(shell.run("bellfit fit -c x " + files).said("pip install 'bellfit[formats]'"));
}

}  // namespace
}  // namespace bellfit::test
