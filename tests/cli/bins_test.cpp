// Histograms, through the program.

#include <doctest/doctest.h>

#include <cmath>

#include "cli/program.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

using Texts = std::vector<std::string>;

TEST_CASE("a bin is empty if no row lists it, and masked if its count is missing or --where leaves it out") {
  const Shell shell;
  shell.folder.write(
      "h.csv",
      "g,lo,hi,n,good\nb,9,10,99,0\na,0,1,4,1\na,1,2,99,0\na,2,3,,1\na,4,5,5,1\na,5,6,99,0\nb,0,2,8,1\n");
  const Outcome fit = shell.run(
      "bellfit fit h.csv --edges x=lo,hi --counts n --where good==1 --group-by g --model flat --extended "
      "--members m.csv");
  CHECK(fit.texts("g") == Texts{"a", "b"});
  CHECK(fit.texts("events") == Texts{"2", "1"});
  // In a, three of the window's five bins are seen, and hold 9.
  CHECK(fit.number("yield", 0) == relative(15, 1e-3));
  CHECK(fit.number("yield", 1) == relative(8, 1e-3));
  CHECK(fit.said("masked 2 bins"));
  CHECK(shell.run("cat m.csv").texts("p_flat") == Texts{"", "1", "", "1", "1", "", "1"});
}

TEST_CASE("an event on an edge goes to the bin above, and the last bin holds its upper edge") {
  const Shell shell;
  shell.folder.write("e.csv", "x\n0\n0.3\n0.3\n0.6\n");
  // Two bins of 0.3 hold 1 and 3.
  const Outcome fit = shell.run("bellfit fit e.csv --window x=0:0.6 --binned 2 --model exp");
  CHECK(fit.number("slope_x") == relative(std::log(3) / 0.3, 1e-3));
  CHECK(fit.number("events") == 4);
}

TEST_CASE("edges that differ by rounding are equal, and each sample has its own window") {
  const Shell shell;
  shell.folder.write("h.csv", "s,x,n\na,0.16667,3\na,0.5,3\na,0.83333,3\nb,7.5,2\n");
  const Outcome fit =
      shell.run("bellfit fit h.csv --bin-width x=0.33334 --counts n --split-by s --model flat");
  CHECK(fit.number("log_likelihood", 0) == relative(9 * std::log(1.0 / 3), 1e-6));
  CHECK(fit.number("log_likelihood", 1) == 0);
}

TEST_CASE("the goodness of a binned fit is Pearson's, over listed and unlisted bins") {
  const Shell shell;
  shell.folder.write("h.csv", "x,n\n0,14\n1,6\n3,20\n4,\n");
  const Outcome fit =
      shell.run("bellfit fit h.csv -c x --bin-width 1 --counts n --model flat --gof --plot h.svg");
  CHECK(fit.number("chi2") == relative((16 + 16 + 100 + 100) / 10.0, 1e-6));
  CHECK(fit.number("ndf") == 3);
  CHECK(shell.run("grep -c -i nan h.svg").out == "0\n");
}

TEST_CASE("a stray count that drags a binned fit away shows in its goodness") {
  const Shell shell;
  shell.folder.write("h.csv", "x,n\n-14,1\n-3,1\n-2,30\n-1,120\n0,200\n1,120\n2,30\n3,1\n");
  CHECK(shell.run("bellfit fit h.csv -c x --bin-width 1 --counts n --window x=-14.5:14.5 --gof")
            .number("p_value") < 0.01);
}

TEST_CASE("a note tells of unlisted bins, of an efficiency's two windows, and of a free step") {
  const Shell shell;
  shell.folder.write("h.csv", "p,x,n\n1,0,5\n1,1,6\n1,2,20\n1,3,30\n0,0,4\n0,2,6\n");
  const std::string fit = "bellfit fit h.csv -c x --bin-width 1 --counts n --extended ";
  const Outcome pair = shell.run(fit + "--model flat --split-by p --efficiency flat");
  CHECK(pair.said("no row lists up to 33% of the window"));
  CHECK(pair.said("span different windows"));
  const Outcome step = shell.run(fit + "--where p==1 --shape 'f(m=1.8)=x>m?1:0' --model f+flat");
  CHECK(step.said("a maximum in every bin"));
  CHECK_FALSE(step.said("no row lists"));
}

TEST_CASE("binned toys are the fits of simulate's histograms, and an image has three panels") {
  const Shell shell;
  const std::string model = " -c x,y --model gauss+flat --extended --covariance spherical";
  const std::string draw = model +
                           " --window x=0:7 --window y=0:7 --binned 7 --true gauss.mean_x=3 --true "
                           "gauss.mean_y=4 --true gauss.sigma_x=1 "
                           "--true gauss.yield=500 --true flat.yield=200 --sets 3";
  const Outcome toys = shell.run("bellfit toys" + draw);
  REQUIRE(shell.run("bellfit simulate" + draw + " -o h.csv").status == 0);
  CHECK(shell.run("cat h.csv").header() == "set,x,y,x_lo,x_hi,y_lo,y_hi,count");
  const std::string fit = "bellfit fit h.csv --counts count --bin-width 1" + model;
  CHECK(shell.run(fit + " --window x=0:7 --window y=0:7 --group-by set").texts("gauss.mean_x") ==
        toys.texts("gauss.mean_x"));
  REQUIRE(shell.run(fit + " --where set==0 --plot h.svg").status == 0);
  for (const std::string title : {"Data", "Model", "Residual"})
    CHECK(shell.run("grep -q " + title + " h.svg").status == 0);
}

TEST_CASE("bad bins are refused, with the row and the way out") {
  const Shell shell;
  shell.folder.write("h.csv", "lo,hi,n,m,c\n-1,0,3,1,0\n0,1,4,-1,1\n1,2,5,1,1.5\n");
  const std::pair<std::string, std::string> cases[] = {
      {"--edges x=lo,hi --counts n --window x=0.5:2", "line 3: the bin x=0:1 is cut by the window"},
      {"--edges x=lo,hi --counts n --exclude x=0:1.5", "put the ends of --exclude on edges"},
      {"--edges x=hi,lo --counts n", "with the lower one first"},
      {"--edges x=lo,hi --counts m", "is a negative count"},
      {"--edges x=lo,hi --weights m", "needs --variances"},
      {"--edges x=lo,hi --weights n --variances m", "is a negative variance"},
      {"--edges x=lo,hi --weights n --variances c", "a variance of 0"},
      {"--edges x=lo,hi", "needs --counts"},
      {"--edges x=lo --counts n", "expected NAME=LO,HI"},
      {"--edges x=lo,hi --counts n --model decay", "the bin x=-1:0 holds 3"},
      {"--edges x=lo,hi --counts n --parameter a=1 --tie mean_x=a*c", "has no covariates"},
      {"-c c --bin-width 1 --counts n", "row 2 (c=0.5:1.5) and row 3 (c=1:2) overlap"},
      {"-c c,lo --bin-width c=0.5 --counts n", "--bin-width lo=W"},
      {"-c c --binned 4", "add --window c=LO:HI"},
      {"-c c --binned 2.5 --window c=0:2", "a whole number"}};
  for (const auto& [options, complaint] : cases) {
    const Outcome fit = shell.run("bellfit fit h.csv " + options);
    CHECK_MESSAGE((fit.status == 2 && fit.said(complaint)), fit.err);
  }
}

}  // namespace
}  // namespace bellfit::test
