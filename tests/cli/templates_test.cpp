// Templates and convolutions, through the program.

#include <doctest/doctest.h>

#include "cli/program.hpp"
#include "support/checks.hpp"

namespace bellfit::test {
namespace {

constexpr std::string_view kTwoGroups = "g,lo,hi,n\na,0,1,50\na,1,2,20\nb,0,1,10\nb,1,2,35\n";
const std::string kFitBins = "bellfit fit h.csv --edges x=lo,hi --counts n --extended --template mc=mc.csv ";

TEST_CASE("each group, sample and toy takes its own rows of a template, and a small one gets a note") {
  const Shell shell;
  shell.folder.write("h.csv", kTwoGroups);
  shell.folder.write("mc.csv", "g,lo,hi,count\nb,1,2,200\na,0,1,900\nc,5,6,1\n");
  for (const std::string keys : {"--group-by g", "--split-by g"}) {
    const Outcome fit = shell.run(kFitBins + "--model mc+flat " + keys);
    // The template takes its bin's excess over the other.
    CHECK(fit.number("mc.yield", 0) == relative(30, 1e-3));
    CHECK(fit.number("mc.yield", 1) == relative(25, 1e-3));
    CHECK(fit.said("the template mc has 200 events, and 25 are fitted to it"));
  }
  const Outcome drawn = shell.run(
      "bellfit simulate -c x --window x=0:2 --binned 2 --events 7 --split-by g=a,b --template mc=mc.csv "
      "--model mc");
  CHECK(drawn.texts("count") == std::vector<std::string>{"7", "0", "0", "7"});
}

TEST_CASE("the parts of a convolution name its parameters") {
  const Shell shell;
  shell.folder.write("mc.csv", "lo,hi,count\n0,1,900\n");
  const Outcome outcome = shell.run(
      "bellfit simulate -c t --window t=0:2 --events 1 --template mc=mc.csv --model "
      "'a:conv(z:breitwigner,gauss)+conv(decay,shift(mc))+shift(mc)+b:conv(gauss,gauss)'");
  CHECK(
      outcome.said("a.z.mean_t, a.z.width_t, a.gauss.mean_t, a.gauss.sigma_t, a.fraction, conv.decay.tau_t, "
                   "conv.mc.shift_t, conv.fraction, mc.shift_t, mc.fraction, b.gauss1.mean_t"));
}

TEST_CASE("a bad template gets a message that names the cause") {
  const Shell shell;
  shell.folder.write("h.csv", kTwoGroups);
  for (const auto& [rows, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"lo,hi,count\n0,2,5\n1,3,5\n", "rows 1 and 2 overlap"},
           {"lo,hi,count\n0,1,5\n1,2,-5\n", "the count in row 2 is -5"},
           {"lo,hi,count\n0,1,5\n1,2,\n", "count in row 2"},
           {"lo,hi,count\n1,1,5\n", "row 1 runs from 1 to 1"},
           {"lo,hi,count\n0,2,0\n", "no count above 0"},
           {"x,n\n0,2\n", "needs the columns lo, hi and count"},
           {"g,lo,hi,count\na,0,2,5\n", "no row with g = b"},
           {"lo,hi,count\n2,3,5\n", "no count in the window x=0:2 (for g = a)"},
           {"lo,hi,count\n0,1,5\n", "the bin x=1:2, which holds 20 (for g = a)"}}) {
    shell.folder.write("mc.csv", rows);
    const Outcome fit = shell.run(kFitBins + "--model mc --group-by g");
    INFO(fit.err);
    CHECK(fit.status == 2);
    CHECK(fit.said(message));
  }
}

TEST_CASE("what cannot be convolved is refused with the way out") {
  const Shell shell;
  shell.folder.write("e.csv", "x,s\n0.2,1\n0.4,2\n");
  shell.folder.write("mc.csv", "lo,hi,count\n0,1,900\n");
  for (const auto& [model, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"'conv(gauss)'", "conv takes two shapes"},
           {"'conv(mc,(gauss+gauss))'", "A sum goes outside"},
           {"'conv(mc,mc)'", "conv takes one template"},
           {"'conv(gauss,conv(gauss,decay))'", "at most two shapes"},
           {"'conv(shift(decay),decay)'", "write the convolution as a --shape"},
           {"'conv(chebyshev(2),gauss)'", "use it as it is"},
           {"'conv(mc,gauss)' --tie gauss.sigma_x=s", "cannot depend on a covariate"},
           {"'conv(mc,gauss)' --errors x=s", "not defined with --errors"},
           {"'a:conv(mc,gauss)' --extended --derive 'n=yield_in(a,x,0,1)'",
            "sum the probabilities of --members"}}) {
    const Outcome fit =
        shell.run("bellfit fit e.csv -c x --window x=0:2 --template mc=mc.csv --model " + model);
    INFO(fit.err);
    CHECK(fit.status == 2);
    CHECK(fit.said(message));
  }
}

}  // namespace
}  // namespace bellfit::test
