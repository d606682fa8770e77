// Searches, sWeights, the bootstrap and toys from another model, through the program.

#include <doctest/doctest.h>

#include "cli/program.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

const std::string kSpectrum = " -c m --window m=0:10 --extended --model sig:gauss+bkg:exp";
const std::string kHunt = "bellfit search s.csv" + kSpectrum + " --signal sig --fix sig.sigma_m=0.3";

/// s.csv gets two sets.
void draw_spectra(const Shell& shell, int signal, int background) {
  REQUIRE(shell
              .run("bellfit simulate" + kSpectrum +
                   " --true sig.mean_m=5 --true sig.sigma_m=0.3 --true bkg.slope_m=-0.1 --sets 2 -o s.csv" +
                   " --true sig.yield=" + std::to_string(signal) +
                   " --true bkg.yield=" + std::to_string(background))
              .status == 0);
}

TEST_CASE("a search has a row for each group and point, and draws the first group") {
  const Shell shell;
  draw_spectra(shell, 15, 60);
  const std::string command = kHunt + " --group-by set --grid sig.mean_m=3:7:3";
  const Outcome plain = shell.run(command + " --plot p.svg");
  CHECK(plain.header() ==
        "set,sig.mean_m,status,sig.yield,sig.yield_err,significance,p_local,limit,expected_m2,expected_m1,"
        "expected,expected_p1,expected_p2,reason");
  CHECK(plain.texts("sig.mean_m") == std::vector<std::string>{"3", "5", "7", "3", "5", "7"});
  CHECK(plain.said("--toys"));
  const std::string picture = shell.run("cat p.svg").out;
  for (const char* part : {"95% upper limit on sig.yield", "set = 0", "#2fb344", "#ffd43b", "p-value"})
    CHECK(picture.find(part) != std::string::npos);
  const Outcome toys = shell.run(command + " --toys 50 --threads 1");
  CHECK(toys.header().ends_with("expected_p2,p_global,toys,toys_failed,reason"));
  CHECK(toys.said("so the p-value is below 0.02"));
  CHECK_FALSE(toys.said("doubtful"));
  CHECK(shell.run(command + " --toys 50 --threads 3").out == toys.out);
  CHECK(shell.run(command + " --toys 50 --where set==1").number("limit", 1) == toys.number("limit", 4));
  CHECK(shell.run(command + " --toys 50 --seed 1").out != toys.out);
}

TEST_CASE("in a search each group keeps its own values from an earlier fit, in its Asimov set and toys too") {
  const Shell shell;
  draw_spectra(shell, 0, 300);
  shell.folder.write("widths.csv", "set,sig.sigma_m\n0,0.2\n1,0.7\n");
  const std::string command =
      "bellfit search s.csv" + kSpectrum + " --signal sig --grid sig.mean_m=4:6:2 --group-by set";
  for (const std::string more : {"", " --toys 40", " --binned 20 --toys 40"}) {
    const Outcome both = shell.run(command + more + " --fix sig.sigma_m=@widths.csv");
    const Outcome second = shell.run(command + more + " --fix sig.sigma_m=0.7 --where set==1");
    for (const char* name : {"limit", "expected"})
      CHECK(both.number(name, 3) == relative(second.number(name, 1), 1e-6));
  }
}

TEST_CASE("a search that has no meaning is refused with the way out") {
  const Shell shell;
  draw_spectra(shell, 15, 60);
  const std::string bare = "bellfit search s.csv -c m --window m=0:10 ";
  const std::string placed = kHunt + " --fix sig.mean_m=5";
  const std::string scaled =
      bare + "--extended --model sig:gauss+bkg:exp --fix sig.sigma_m=1 --fix sig.mean_m=5 --parameter mu=1 ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {bare + "--extended --model sig:gauss+bkg:exp --signal sgi", "'sig'"},
      {bare + "--extended --model sig:gauss --signal sig", "has no background"},
      {bare + "--model sig:gauss+bkg:exp --signal sig", "add --extended"},
      {"bellfit search s.csv -c m --extended --model sig:gauss+bkg:exp --signal sig", "--window"},
      {kHunt, "--grid sig.mean_m=LO:HI:COUNT"},
      {kHunt + " --grid sig.mean_m=5:12:8", "outside the window m=0:10"},
      {kHunt + " --grid sig.mean_m=5:12:8 --binned 10", "outside the window m=0:10"},
      {bare + "--extended --model sig:gauss+bkg:exp --signal sig --grid sig.mean_m=3:7:3",
       "only the signal determines sig.sigma_m"},
      {bare + "--extended --model sig:gauss+bkg:exp --signal sig --fix sig.mean_m=5 --grid sig.sigma_m=0:1:3",
       "change the grid"},
      {placed + " --grid bkg.slope_m=-1:0:3", "scan --profile"},
      {placed + " --grid sig.yield=0:9:3", "the signal's position"},
      {placed + " --fix sig.yield=3", "leave out that --fix"},
      {placed + " --limit sig.yield=1:", "change its --limit"},
      {placed + " --level 0.3", "between 0.5 and 1"},
      {placed + " --weights m", "--counts"},
      {placed + " --plot p.svg", "exactly one --grid"},
      {placed + " --split-by set", "--signal 'sig[0]'"},
      {scaled + "--tie sig.yield=10*mu --signal sig", "name the --parameter"},
      {scaled + "--tie sig.yield=10*mu+1 --signal mu", "not proportional"},
      {scaled + "--tie sig.yield=10*mu --constrain mu=1:1 --signal mu", "and nothing else"},
  };
  for (const auto& refusal : cases) {
    const Outcome outcome = shell.run(refusal.first);
    INFO(refusal.first, ": ", outcome.err);
    CHECK(outcome.status == 2);
    CHECK(outcome.said(refusal.second));
    CHECK(outcome.out.empty());
  }
}

TEST_CASE("sWeights go beside their rows, and a fit in the column that made them gets a note") {
  const Shell shell;
  draw_spectra(shell, 200, 300);
  const std::string command = "bellfit fit s.csv" + kSpectrum + " --where 'm>0.1'";
  const Outcome fit = shell.run(command + " --sweights w.csv --members p.csv");
  const Outcome rows = shell.run("cat w.csv");
  CHECK(rows.header() == "set,m,sw_sig,sw_bkg");
  CHECK(shell.run("cat p.csv").header() == "set,m,p_sig,p_bkg");
  const auto total = [&](const std::string& file) {
    return shell.run("bellfit fit " + file + " -c set --extended --weights sw_sig");
  };
  CHECK(total("w.csv").number("yield") == relative(fit.number("sig.yield"), 1e-9));
  CHECK_FALSE(total("w.csv").said("function of"));
  CHECK(shell.run("bellfit fit w.csv -c m --weights sw_sig").said("the weights are a function of m"));
  const Outcome binned = shell.run("bellfit fit s.csv" + kSpectrum + " --binned 50 --sweights b.csv");
  CHECK(total("b.csv").number("yield") == relative(binned.number("sig.yield"), 1e-9));
  CHECK(shell.run(command + " --counts set --sweights x.csv").said("fit the events themselves"));
  CHECK(shell.run("bellfit fit s.csv -c m --sweights x.csv").said("add the background"));
  CHECK(shell.run("ls x.csv").status != 0);
}

TEST_CASE("the bootstrap's columns come last, and do not depend on the threads") {
  const Shell shell;
  draw_spectra(shell, 100, 100);
  const std::string command = "bellfit fit s.csv" + kSpectrum + " --fix sig.mean_m=5 --bootstrap 40";
  const Outcome fit = shell.run(command + " --group-by set --threads 1");
  CHECK(fit.header().ends_with("bkg.yield_boot_err,bkg.yield_boot_lo,bkg.yield_boot_hi,boot_failed,reason"));
  CHECK(fit.texts("sig.mean_m_boot_err").front().empty());
  CHECK(shell.run(command + " --group-by set --threads 3").out == fit.out);
  CHECK(shell.run(command + " --format table").out.find("bootstrap error") != std::string::npos);
  CHECK(shell.run("bellfit fit s.csv -c m --model 1..2gauss --bootstrap 9").said("not a range"));
}

TEST_CASE("toys from the fitted model's own text are the usual toys, and another takes what options it can") {
  const Shell shell;
  draw_spectra(shell, 100, 100);
  REQUIRE(shell.run("bellfit fit s.csv" + kSpectrum + " -o fit.csv").status == 0);
  const std::string command =
      "bellfit toys -c m --window m=0:10 --extended --true-from fit.csv --sets 5 --constrain "
      "sig.mean_m=5:0.1";
  for (const std::string more : {"", " --binned 40", " --split-by k=a,b --share 'sig.*'"}) {
    const Outcome usual = shell.run(command + more + " --model sig:gauss+bkg:exp");
    CHECK(usual.status == 0);
    CHECK(shell.run(command + more + " --model sig:gauss+bkg:exp --true-model sig:gauss+bkg:exp").out ==
          usual.out);
  }
  const Outcome other = shell.run(
      command + " --model sig:gauss+bkg:chebyshev'(2)' --fix bkg.c2=0 --true-model sig:gauss+bkg:exp");
  CHECK_FALSE(other.texts("sig.yield_pull").front().empty());
  CHECK(other.texts("bkg.c1_pull").front().empty());
  CHECK(shell.run(command + " --model sig:gauss+bkg:exp --true-model sig:guass").said("--true-model"));
}

}  // namespace
}  // namespace bellfit::test
