// The notes on doubtful fits, each beside a fit that must not get it.

#include <doctest/doctest.h>

#include <cmath>

#include "cli/program.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

/// Writes e.csv: a wide peak at 30 and a narrow one at 73, on a flat background.
void draw_two_peaks(const Shell& shell) {
  REQUIRE(
      shell
          .run(
              "bellfit simulate -c x --window x=0:100 --model 2gauss+flat --extended --true gauss1.mean_x=30 "
              "--true gauss1.sigma_x=3 --true gauss1.yield=900 --true gauss2.mean_x=73.3 --true "
              "gauss2.sigma_x=0.4 "
              "--true gauss2.yield=70 --true flat.yield=400 -o e.csv")
          .status == 0);
}

TEST_CASE("notes: an excess that is left, and labels that went by width") {
  const Shell shell;
  draw_two_peaks(shell);
  const std::string fit = "bellfit fit e.csv -c x --window x=0:100 --model ";
  const Outcome one = shell.run(fit + "gauss+flat");
  CHECK(one.said("an excess of"));
  CHECK(one.said("near x = 73."));
  CHECK(shell.run(fit + "2gauss+flat").err == "bellfit: note: 1 fit: 1 ok\n");
  CHECK(shell.run(fit + "low:gauss+high:gauss+flat").said("'low' is just the narrower"));
  CHECK_FALSE(shell.run(fit + "low:gauss+high:gauss+flat --limit low.mean_x=:50").said("narrower"));
}

TEST_CASE("notes: a peak that the data cut but the model does not, and a constraint beside large weights") {
  const Shell shell;
  draw_two_peaks(shell);
  const std::string fit = "bellfit fit e.csv -c x --model 2gauss+flat ";
  CHECK(shell.run(fit + "--where 'x>28' --fix gauss1.mean_x=30").said("beyond the outermost"));
  CHECK_FALSE(shell.run(fit + "--where 'x>5'").said("beyond the outermost"));
  const std::string constrained = fit + "--constrain gauss1.mean_x=30:1 --weights w --define w=";
  CHECK(shell.run(constrained + "200+0*x").said("against --constrain"));
  CHECK_FALSE(shell.run(constrained + "1.2+0*x").said("against --constrain"));
}

TEST_CASE("notes: a peak that a tie puts far outside the window") {
  const Shell shell;
  draw_two_peaks(shell);
  const std::string fit =
      "bellfit fit e.csv -c x --window x=0:100 --model a:gauss+b:gauss+flat --fix b.sigma_x=0.4 "
      "--tie b.mean_x=a.mean_x+";
  CHECK(shell.run(fit + "433").said("far outside the window"));
  CHECK_FALSE(shell.run(fit + "43.3").said("outside the window"));
  CHECK(shell.run(fit + "gap").said("--parameter gap=START"));
}

TEST_CASE("notes: a start that ran away to a higher log L") {
  const Shell shell;
  const std::string model =
      " -c x --window x=0:40 --extended --model 'a:crystalball+b:crystalball+bkg:chebyshev(2)' "
      "--tie b.mean_x=a.mean_x+5 --tie b.sigma_x=a.sigma_x --tie b.alpha=a.alpha --tie b.n=a.n ";
  shell.run("bellfit simulate" + model +
            "--true a.mean_x=16 --true a.sigma_x=1 --true a.alpha=1.4 --true a.n=3 --true a.yield=400 "
            "--true b.yield=40 --true bkg.yield=700 --true bkg.c1=-0.5 --true bkg.c2=0.15 --seed 2 -o e.csv");
  const Outcome free = shell.run("bellfit fit e.csv" + model + "--fix a.alpha=2.5");
  const Outcome limited = shell.run("bellfit fit e.csv" + model + "--fix a.alpha=2.5 --limit a.n=0.01:");
  CHECK(limited.number("log_likelihood") > free.number("log_likelihood") + 1);
  CHECK(free.said("since a.n ran away"));
  CHECK_FALSE(limited.said("ran away"));
}

TEST_CASE("notes: counts on a coarse lattice, and errors in another order") {
  const Shell shell;
  shell.folder.write("h.csv", "x,n\n1,1\n2,4\n3,6\n4,4\n5,1\n");
  CHECK(shell.run("bellfit fit h.csv -c x --counts n").said("--bin-width"));
  CHECK_FALSE(shell.run("bellfit fit h.csv -c x --counts n --fix sigma_x=3.1").said("--bin-width"));

  shell.folder.write("s.csv",
                     "ra,pmra,e_ra,pmra_error\n1,2,0.1,0.2\n4,1,0.1,0.2\n2,7,0.1,0.2\n8,3,0.1,0.2\n");
  const std::string fit = "bellfit fit s.csv -c ra,pmra --errors ";
  CHECK(shell.run(fit + "pmra_error,e_ra").said("--errors gives 'pmra_error' to 'ra'"));
  CHECK_FALSE(shell.run(fit + "e_ra,pmra_error").said("--errors"));
  CHECK_FALSE(shell.run(fit + "e_ra,e_ra").said("--errors"));
}

TEST_CASE("notes: rounded values on a window's end") {
  const Shell shell;
  draw_two_peaks(shell);
  const std::string fit = "bellfit fit e.csv --define 'r=floor(x+0.5)' -c r --model gauss --window r=";
  CHECK(shell.run(fit + "28:40").said("exactly on the window's end at r = 28"));
  CHECK_FALSE(shell.run(fit + "27.5:40.5").said("window's end"));
}

TEST_CASE("tied tails are tried on both sides, so a limit to one finds nothing higher") {
  const Shell shell;
  const std::string toys =
      "bellfit toys -c x --window x=0:40 --extended --model a:crystalball+b:crystalball+flat --sets 44 "
      "--tie b.mean_x=a.mean_x+5 --tie b.sigma_x=a.sigma_x --tie b.alpha=a.alpha --tie b.n=a.n --fix a.n=3 "
      "--true a.mean_x=16 --true a.sigma_x=1 --true a.alpha=1.4 --true a.yield=400 --true b.yield=40 "
      "--true flat.yield=700";
  const Outcome either = shell.run(toys);
  const Outcome low = shell.run(toys + " --limit a.alpha=0:");
  for (std::size_t row = 0; row < 44; ++row)
    CHECK(either.number("log_likelihood", row) > low.number("log_likelihood", row) - 0.01);
}

TEST_CASE("reason ends each row, and a report's advice fits it") {
  const Shell shell;
  const std::string fit = "bellfit fit d.csv -c x --limit sigma_x=0:1.9 ";
  const Outcome rows = shell.run(fit + "--group-by run");
  CHECK(rows.header().ends_with(",iterations,reason"));
  CHECK(rows.out.find(",sigma_x at its upper limit\n") != std::string::npos);
  CHECK(shell.run(fit + "--format table").out.find("--limit moves the bound") != std::string::npos);
  CHECK(shell.run(fit + "--define 'reason=x>5' --group-by reason")
            .header()
            .ends_with(",iterations,fit_reason"));
  shell.folder.write("same.csv", "x\n5\n5\n5\n");
  CHECK(shell.run("bellfit fit same.csv -c x").out.ends_with(",sigma_x collapsed\n"));
}

TEST_CASE("an infinite tail reads back, and --true-from refuses what the model lacks") {
  const Shell shell;
  shell.folder.write("p.csv", "mean_x,sigma_x,alpha,n\n5,4,inf,\n");
  const std::string ball = " -c x --window x=-99:99 --model crystalball ";
  const double plain = shell.run("bellfit eval d.csv -c x --params p.csv").number("log_likelihood");
  CHECK(shell.run("bellfit eval d.csv --params p.csv" + ball).number("log_likelihood") ==
        relative(plain, 1e-12));
  CHECK(shell.run("bellfit fit d.csv --fix mean_x=5 --fix sigma_x=4 --fix alpha=inf --fix n=inf" + ball)
            .number("log_likelihood") == relative(plain, 1e-12));
  CHECK(shell.run("bellfit simulate --true-from p.csv --events 3" + ball).texts("x").size() == 3);
  CHECK(
      shell.run("bellfit simulate -c x --true-from p.csv --events 3").said("alpha, which this model lacks"));
  shell.folder.write("d2.csv", "n,status,mean_x,sigma_x,sigma_eff,sigma_eff_err\n7,ok,0,1,2,0.1\n");
  CHECK(shell.run("bellfit simulate -c x --true-from d2.csv --events 3").status == 0);
  shell.folder.write("q.csv", "mean_x,sigma_x\ninf,4\n");
  CHECK(shell.run("bellfit eval d.csv -c x --params q.csv").said("not a finite number"));
  CHECK(shell.run("bellfit simulate -c x --true-from q.csv --events 3").status == 2);
}

}  // namespace
}  // namespace bellfit::test
