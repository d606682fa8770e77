// Joint fits, through the program.

#include <doctest/doctest.h>

#include <cmath>

#include "cli/program.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

using Texts = std::vector<std::string>;

TEST_CASE("samples come group after group and bin after bin, each in order of first appearance") {
  const Shell shell;
  shell.folder.write("s.csv",
                     "g,pt,s,x\nq,7,b,1\np,1,a,2\nq,2,a,3\nq,8,a,4\nq,3,c,5\nq,9,b,6\nq,20,d,7\nq,2,e,\n");
  const Outcome fit = shell.run(
      "bellfit fit s.csv -c x --group-by g --bin-by pt=0,5,10 --split-by s --fix sigma_x=1 --members m.csv");
  CHECK(
      fit.header().starts_with("g,pt_lo,pt_hi,s,status,events,log_likelihood,joint_log_likelihood,mean_x,"));
  CHECK(fit.texts("g") == Texts{"q", "q", "q", "q", "q", "p", "p"});
  CHECK(fit.texts("pt_lo") == Texts{"0", "0", "0", "5", "5", "0", "5"});
  CHECK(fit.texts("s") == Texts{"a", "c", "e", "b", "a", "a", "a"});
  CHECK(fit.texts("mean_x") == Texts{"3", "5", "", "3.5", "4", "2", ""});
  CHECK(fit.texts("status").back() == "too_few");
  CHECK(fit.said("4 fits: 3 ok, 1 too_few"));
  CHECK(shell.run("cat m.csv").texts("p_gauss") == Texts{"1", "1", "1", "1", "1", "1", "", ""});
}

TEST_CASE("with an efficiency every group has both samples") {
  const Shell shell;
  shell.folder.write("p.csv", "g,ok,x\n1,True,1\n1,True,2\n1,True,4\n2,False,1\n2,False,3\n");
  const std::string command =
      "bellfit fit p.csv -c x --extended --model s:gauss --split-by ok --share 's.*' --efficiency s";
  const Outcome fit = shell.run(command + " --group-by g");
  CHECK(fit.texts("ok") == Texts{"True", "False", "False", "True"});
  CHECK(fit.texts("s.efficiency") == Texts{"1", "1", "0", "0"});
  CHECK(shell.run(command + " --where g==1").texts("ok") == Texts{"True", "False"});
}

TEST_CASE("the report of a joint fit has what is shared once, and then each sample's own") {
  const Shell shell;
  shell.folder.write("s.csv", "s,x\na,1\na,3\nb,11\nb,13\n");
  // Every event is 1 from its sample's mean. The errors are 1 / sqrt(2 * 4) and 1 / sqrt(2).
  CHECK(shell.run("bellfit fit s.csv -c x --split-by s --share sigma_x --format table").out ==
        "status ok: the fit found a maximum.\n\n"
        "parameter  value  error\n"
        "sigma_x     1.00   0.35\n"
        "mean_x[a]   2.00   0.71\n"
        "mean_x[b]  12.00   0.71\n\n"
        "sample  events  log_likelihood\n"
        "a            2           -2.84\n"
        "b            2           -2.84\n\n"
        "joint_log_likelihood  -5.68\n"
        "aic                   17.35\n"
        "bic                   15.51\n");
}

TEST_CASE("a shared mean may follow a covariate, and the yields still start from the samples' fits") {
  const Shell shell;
  // The residuals from 1 + 2 t are 1 and -1 in one sample, and 3 and -3 in the other.
  shell.folder.write("s.csv", "s,t,x\na,0,0\na,0,2\na,1,2\na,1,4\nb,0,-2\nb,0,4\nb,2,2\nb,2,8\n");
  const Outcome fit = shell.run(
      "bellfit fit s.csv -c x --extended --split-by s --parameter a=0.5 --parameter k=1 --tie "
      "'mean_x=a+k*t'");
  CHECK(fit.texts("status") == Texts{"ok", "ok"});
  CHECK(fit.number("k") == relative(2, 1e-3));
  CHECK(fit.number("sigma_x", 1) == relative(3, 1e-3));
  CHECK(fit.number("yield", 1) == relative(4, 1e-3));
}

TEST_CASE("a joint fit says when only their widths tell its labelled peaks apart") {
  const Outcome fit = Shell().run(
      "bellfit simulate -c x --split-by s=a,b --model p:gauss+q:gauss --events 200 --true p.mean_x=0 --true "
      "q.mean_x=20 --true p.sigma_x=2 --true q.sigma_x=1 --true p.fraction=0.5 | "
      "bellfit fit - -c x --split-by s --model p:gauss+q:gauss --share '*.mean_x'");
  CHECK(fit.said("is just the narrower"));
}

TEST_CASE("a joint fit reads back into eval, simulate and toys") {
  const Shell shell;
  const std::string model =
      " -c x --split-by run --share sigma_x --constrain sigma_x=2:0.5 --parameter d=9 --tie "
      "'mean_x[b]=mean_x[a]+d'";
  REQUIRE(shell.run("bellfit fit d.csv" + model + " -o fit.csv --plot fit.svg").status == 0);
  const Outcome fit = shell.run("cat fit.csv");
  CHECK(fit.number("d") == relative(9, 1e-6));
  CHECK(shell.run("grep -c 'run = ' fit.svg").out == "2\n");
  const double pull = (fit.number("sigma_x") - 2) / 0.5;
  CHECK(fit.number("joint_log_likelihood") ==
        Near{fit.number("log_likelihood") + fit.number("log_likelihood", 1) - pull * pull / 2, 1e-12});
  const Outcome scores =
      shell.run("(cat fit.csv; tail -n 2 fit.csv) | bellfit eval d.csv" + model + " --params - --gradient");
  CHECK(scores.texts("joint_log_likelihood") == Texts(4, fit.texts("joint_log_likelihood")[0]));
  CHECK(scores.texts("log_likelihood")[3] == fit.texts("log_likelihood")[1]);
  CHECK(scores.number("d_sigma_x", 1) == Near{0, 1e-5});
  CHECK(shell.run("head -n 2 fit.csv | bellfit eval d.csv" + model + " --params -")
            .said("one for each sample"));

  const std::string study = model + " --true-from fit.csv --events 40 --sets 2";
  const Outcome toys = shell.run("bellfit toys" + study);
  CHECK(toys.texts("run") == Texts{"a", "b", "a", "b"});
  const Outcome refit = shell.run("bellfit simulate" + study +
                                  " | bellfit fit - -c x --group-by set --split-by run --share sigma_x");
  CHECK(refit.number("mean_x", 3) == Near{toys.number("mean_x", 3), 1e-5});
  CHECK(shell.run("bellfit toys" + study + " --summary").texts("parameter") ==
        Texts{"mean_x[a]", "mean_x[b]", "sigma_x", "d"});
}

TEST_CASE("a truth that names only the failing sample draws the passing one too") {
  const Outcome toy = Shell().run(
      "bellfit toys -c x --extended --model s:gauss --split-by probe --efficiency s --true s.mean_x=0 "
      "--true s.sigma_x=1 --true s.yield=900 --true 's.yield[fail]=100' --sets 1");
  CHECK(toy.texts("probe") == Texts{"pass", "fail"});
  CHECK(toy.number("events", 0) == Near{900, 150});
  CHECK(toy.number("events", 1) == Near{100, 50});
}

TEST_CASE("a shared width gets a note where the samples' own means bias it") {
  const Shell shell;
  const auto fit = [&](const std::string& events) {
    return shell.run("bellfit simulate -c x --true mean_x=0 --true sigma_x=1 --split-by s=1..100 --events " +
                     events + " | bellfit fit - -c x --split-by s --share sigma_x");
  };
  CHECK(fit("4").said("multiplying by about 1.155"));
  CHECK_FALSE(fit("400").said("too small"));
}

TEST_CASE("a joint option that cannot be met is refused with the way out") {
  const Shell shell;
  shell.folder.write("three.csv", "run,x\n1,1\n0,2\n2,3\n");
  shell.folder.write("sets.csv", "run,mean_x,sigma_x\na,1,1\nb,1,2\n");
  const std::string yields = " --extended --model s:gauss --efficiency s";
  for (const auto& [options, way_out] : std::vector<std::pair<std::string, std::string>>{
           {"fit d.csv --share sigma_x", "add --split-by"},
           {"fit d.csv --split-by run --fix 'mean_x[c]=1'", "gives a, b"},
           {"fit d.csv --split-by run --derive 'r=mean_x[c]'", "no sample has the key 'c'"},
           {"fit three.csv --split-by run" + yields, "Make two of them"},
           {"fit d.csv --split-by run" + yields, "Say which passes"},
           {"fit d.csv --split-by run --efficiency t" + yields, "--efficiency takes one value"},
           {"fit three.csv --where 'run<2' --split-by run --model s:gauss --efficiency s", "add --extended"},
           {"fit three.csv --where 'run<2' --split-by run --share s.yield" + yields, "cannot be shared"},
           {"fit d.csv --group-by run --tie 'mean_x[a]=mean_x[b]'", "--split-by in place of --group-by"},
           {"fit d.csv --group-by run --tie 'mean_x=mean_x[b]+1'", "--split-by in place of --group-by"},
           {"fit d.csv --group-by run --define 'k=x>2' --split-by k --tie 'mean_x[a]=mean_x[b]'",
            "groups are fitted apart"},
           {"fit d.csv --split-by run --share sigma_x --fix 'sigma_x[a]=1'", "Leave out the key"},
           {"fit d.csv --split-by run --share sigma_x --tie 'sigma_x=mean_x/2'", "share what that uses"},
           {"fit d.csv --split-by run --tie 'mean_x[a]=mean_x[b]' --tie 'mean_x[b]=mean_x[a]+1'", "cycle"},
           {"fit d.csv --split-by run --model 1..2gauss", "one count"},
           {"fit d.csv --optional x", "only observed column"},
           {"eval d.csv --split-by run --share sigma_x --params sets.csv", "make them equal"},
           {"simulate --split-by run --true mean_x=0 --true sigma_x=1 --events 1", "name the samples"}}) {
    const std::string command = "bellfit " + options + " -c x";
    const Outcome outcome = shell.run(command);
    CHECK_MESSAGE(outcome.status == 2, command);
    CHECK_MESSAGE(outcome.said(way_out), command, ": ", outcome.err);
  }
}

TEST_CASE("a row without an optional column is kept, but not one that has it without its error") {
  const Shell shell;
  shell.folder.write("o.csv",
                     "x,y,ex,ey\n1,2,0.1,0.1\n2,,0.1,-99\n4,NA,0.1,\n3,5,0.1,\n6,3,0.1,0.2\n,1,0.1,0.1\n");
  const Outcome fit =
      shell.run("bellfit fit o.csv -c x,y --errors ex,ey --optional y --covariance diag --gof --plot o.svg");
  CHECK(fit.number("events") == 4);
  CHECK(fit.number("mean_x") == relative(3.25, 1e-6));
  CHECK(fit.said("left out 1 of 6 rows for a missing cell in column 'ey'"));
}

}  // namespace
}  // namespace bellfit::test
