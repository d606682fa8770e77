#include <doctest/doctest.h>

#include "cli/program.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

using Strings = std::vector<std::string>;

// Of run a at its best fit: -2 (log(2 pi 3.5) + 1).
constexpr double kBest = -8.181280069809427;

TEST_CASE_FIXTURE(Shell, "the output of fit, given to eval, reproduces its log-likelihood") {
  const Outcome fit = run("bellfit fit d.csv -c x --group-by run | tee fits.csv");
  CHECK(fit.number("log_likelihood") == Near{kBest, 1e-12});
  CHECK(fit.said("2 ok"));
  const Outcome eval = run("bellfit eval d.csv -c x --group-by run --params fits.csv --gradient");
  CHECK(eval.header() ==
        "run,status,events,mean_x,mean_x_err,sigma_x,sigma_x_err,aic,bic,edm,iterations,reason,log_"
        "likelihood,d_"
        "mean_x,d_sigma_x");
  CHECK(eval.texts("log_likelihood") == fit.texts("log_likelihood"));
  CHECK(eval.number("d_sigma_x", 1) == Near{0, 1e-12});
}

TEST_CASE_FIXTURE(Shell, "eval copies the table, maps its columns and lets a fix win") {
  folder.write("p.csv", "note,m,sigma_x\nfirst,3.0,9\nsecond,,9\n");
  const Outcome eval =
      run("bellfit eval d.csv -c x --group-by run --params p.csv --map mean_x=m --fix "
          "sigma_x=1.8708286933869707");
  CHECK(eval.header() == "run,note,m,sigma_x,log_likelihood");
  CHECK(eval.texts("run") == Strings{"a", "b", "a", "b"});
  CHECK(eval.texts("m") == Strings{"3.0", "3.0", "", ""});
  CHECK(eval.number("log_likelihood") == Near{kBest, 1e-12});
  CHECK(eval.texts("log_likelihood")[2] == "-inf");
  CHECK(eval.said("2 of 4"));
  CHECK(eval.said("no parameter: note"));
  CHECK(eval.said("overrule these columns: sigma_x"));
}

TEST_CASE_FIXTURE(Shell,
                  "eval matches bins by the value of their edges, and refuses a key that the data lack") {
  folder.write("p.csv", "x_lo,x_hi,run,mean_x,sigma_x\n0.0,8.00,c,3,1.8708286933869707\n");
  CHECK(run("bellfit eval d.csv -c x --bin-by x=0,8,20 --params p.csv").number("log_likelihood") ==
        Near{kBest, 1e-12});
  CHECK(run("bellfit eval d.csv -c x --group-by run --params p.csv").said("run = c"));
}

TEST_CASE_FIXTURE(Shell, "the options that describe DATA reach TABLE only where it needs them") {
  folder.write("bare.txt", "1|0\n2|0\n3|0\n6,0|0\n");
  folder.write("plain.csv", "mean_x,sigma_x\n3,1.8708286933869707\n");
  folder.write("alike.txt", "3|1,8708286933869707\n");
  const std::string eval = "bellfit eval bare.txt -c x=@1 --no-header --separator '|' --decimal , --params ";
  CHECK(run(eval + "plain.csv").number("log_likelihood") == Near{kBest, 1e-12});
  CHECK(run(eval + "alike.txt --map mean_x=@1 --map sigma_x=@2").number("log_likelihood") ==
        Near{kBest, 1e-12});
}

TEST_CASE_FIXTURE(Shell, "a single fit is reported in words and rounded to its errors") {
  CHECK(run("bellfit fit d.csv -c x --where run==a --format table").out ==
        "status ok: the fit found a maximum.\n"
        "\n"
        "parameter  value  error\n"
        "mean_x      3.00   0.94\n"
        "sigma_x     1.87   0.66\n"
        "\n"
        "events              4\n"
        "log_likelihood  -8.18\n"
        "aic             20.36\n"
        "bic             19.14\n");
  CHECK(run("bellfit fit d.csv -c x --where 'x>12' --format table").out ==
        "status too_few: nothing was fitted.\n"
        "reason: too few events for the free parameters.\n"
        "Check --window and --where, or hold some parameters with --fix.\n"
        "\n"
        "events  1\n");
}

TEST_CASE_FIXTURE(Shell,
                  "--members keeps the rows in their order, and leaves those that are no event empty") {
  const Outcome members = run(
      "bellfit fit d.csv -c x --group-by run --window x=0:20 --model low:gauss+high:gauss --fix low.mean_x=3 "
      "--fix high.mean_x=12 --fix low.sigma_x=0.3 --fix high.sigma_x=0.3 --fix low.fraction=0.5 --members "
      "m.csv "
      "-o /dev/null && cat m.csv");
  CHECK(members.header() == "run,x,p_low,p_high");
  CHECK(members.texts("x") == Strings{"1", "10", "2", "NA", "3", "14", "6"});
  CHECK(members.number("p_low", 0) == Near{1, 1e-12});
  CHECK(members.number("p_high", 1) == Near{1, 1e-12});
  CHECK(members.texts("p_low")[3].empty());
}

TEST_CASE_FIXTURE(Shell, "simulate piped into fit agrees with toys") {
  folder.write("truth.csv", "status,gauss.mean_x,gauss.sigma_x,gauss.fraction\nok,5,0.5,0.6\n");
  const std::string model = " -c x --model gauss+flat --window x=0:10 --seed 3 --device cpu";
  const std::string sets = model + " --true-from truth.csv --events 200 --sets 4";
  const Outcome piped = run("bellfit simulate" + sets + " | bellfit fit - --group-by set --gof" + model);
  const Outcome toys = run("bellfit toys --gof" + sets);
  CHECK(toys.texts("set") == Strings{"0", "1", "2", "3"});
  CHECK(toys.texts("gauss.mean_x") == piped.texts("gauss.mean_x"));
  CHECK(toys.texts("p_value") == piped.texts("p_value"));
  CHECK(toys.number("gauss.mean_x_pull") ==
        Near{(toys.number("gauss.mean_x") - 5) / toys.number("gauss.mean_x_err"), 1e-12});
  CHECK(run("bellfit toys --gof --threads 1" + sets).out == run("bellfit toys --gof --threads 3" + sets).out);
}

TEST_CASE_FIXTURE(Shell, "a toy's chi-square is against its own centre of a constraint") {
  const Outcome toys =
      run("bellfit toys -c x --events 100 --true mean_x=0 --true sigma_x=1 --constrain mean_x=5:0.2 "
          "--sets 400 --gof");
  double excess = 0;
  for (std::size_t row = 0; row < 400; ++row) excess += toys.number("chi2", row) - toys.number("ndf", row);
  CHECK(std::abs(excess / 400) < 0.8);
}

TEST_CASE_FIXTURE(Shell, "a range's fit with ties and constraints reads back, though a component is absent") {
  const std::string model =
      " s.csv -c x --model 1..2gauss+flat --window x=-9:9 --covariance tied --constrain gauss2.mean_x=3:1";
  run("bellfit simulate -c x --true mean_x=0 --true sigma_x=1 --events 200 -o s.csv");
  const Outcome fit = run("bellfit fit" + model + " | tee f.csv");
  CHECK(fit.number("components") == 1);
  CHECK(run("bellfit eval" + model + " --params f.csv").number("log_likelihood") ==
        doctest::Approx(fit.number("log_likelihood")));
}

TEST_CASE_FIXTURE(Shell, "a table with only some of the keys is not matched, and says so") {
  folder.write("q.csv", "g,run,x\na,1,1\nb,1,5\n");
  folder.write("p.csv", "g,mean_x,sigma_x\na,1,1\n");
  CHECK(run("bellfit eval q.csv -c x --group-by g,run --params p.csv").said("to groups, add run"));
}

TEST_CASE_FIXTURE(Shell, "columns whose results would share a name are refused") {
  const Outcome fit = run("printf 'x,x_err\\n1,2\\n2,1\\n4,4\\n' | bellfit fit - -c x,x_err");
  CHECK(fit.status == 2);
  CHECK(fit.said("two columns called 'mean_x_err'"));
}

TEST_CASE_FIXTURE(Shell, "every kind of cut on an observed column points to --window") {
  for (const std::string cut : {"--where 'y<x'", "--bin-by x=0,9"}) {
    CHECK(run("printf 'x,y\\n1,0\\n2,1\\n' | bellfit fit - -c x " + cut).said("--window x=LO:HI"));
  }
}

TEST_CASE_FIXTURE(Shell, "fit, scan and toys draw their plots") {
  for (const std::string command :
       {"fit d.csv -c x", "scan d.csv -c x --grid mean_x=0:9:10",
        "toys -c x --true mean_x=0 --true sigma_x=1 --events 9 --sets 9 --summary"}) {
    CHECK(run("bellfit " + command + " --plot p.svg").status == 0);
    CHECK(folder.read("p.svg").find("mean_x") != std::string::npos);
  }
}

}  // namespace
}  // namespace bellfit::test
