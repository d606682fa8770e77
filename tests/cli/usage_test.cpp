#include <doctest/doctest.h>

#include "cli/program.hpp"

namespace bellfit::test {
namespace {

using Strings = std::vector<std::string>;

const std::string kEndless = "bellfit simulate -c x --true mean_x=0 --true sigma_x=1 --events 1e13";

TEST_CASE_FIXTURE(Shell, "help has examples, and devices lists the CPU") {
  for (const std::string command : {"", "fit", "eval", "scan", "simulate", "toys", "devices"}) {
    const Outcome help = run("bellfit " + command + " --help");
    CHECK(help.status == 0);
    CHECK(help.out.find("Examples:\n  bellfit " + command) != std::string::npos);
  }
  CHECK(run("bellfit --version").out == "bellfit " BELLFIT_VERSION "\n");
  CHECK(run("bellfit devices").out.find("\ncpu,yes,") != std::string::npos);
}

TEST_CASE_FIXTURE(Shell, "bad usage is exit status 2, with the cause and no rows") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "command"},
      {"fitt d.csv", "fitt"},
      {"fit d.csv -c x --nonsense", "--nonsense"},
      {"fit d.csv -c x --threads 0", "--threads"},
      {"fit d.csv -c x --seed -1", "--seed"},
      {"fit d.csv -c x --intervals --level 90", "--level"},
      {"fit d.csv -c x --weights x --intervals", "--weights"},
      {"fit d.csv -c x --significance gauss", "another component"},
      {"fit d.csv -c x -o ./d.csv", "d.csv"},
      {"fit d.csv -c x --plot p.png", "SVG"},
      {"eval d.csv -c x --params d.csv", "mean_x"},
      {"eval - --params -", "standard input"},
      {"scan d.csv -c x --grid mean_x=0:1:2 --fix mean_x=0", "--fix"},
  };
  for (const auto& entry : cases) {
    CAPTURE(entry.first);
    const Outcome outcome = run("bellfit " + entry.first);
    CHECK(outcome.status == 2);
    CHECK(outcome.said(entry.second));
    CHECK(outcome.out.empty());
  }
}

TEST_CASE_FIXTURE(Shell, "a failed run is exit status 1, and a run with no maximum 3") {
  CHECK(run("bellfit fit d.csv -c x >/dev/full").status == 1);
  CHECK(run("bellfit fit d.csv -c x --device cuda:63").status == 1);
  const Outcome few = run("bellfit fit d.csv -c x --where 'x>12'");
  CHECK(few.status == 3);
  CHECK(few.texts("status") == Strings{"too_few"});
}

TEST_CASE_FIXTURE(Shell, "--quiet silences notes, --verbose names the device, and text stays text") {
  CHECK(run("bellfit --quiet fit d.csv -c x").err.empty());
  CHECK(run("bellfit fit d.csv -c x --verbose").said("device: cpu"));
  const Outcome escaped = run("bellfit fit d.csv -c x --fix '\x1b[2J=1'");
  CHECK(escaped.said("\\x1b[2J"));
}

TEST_CASE_FIXTURE(Shell, "the command line wins over a config file's section, and that over its top") {
  folder.write("c.toml",
               "columns = [\"x\"]\nbin_by = \"x=0,8,20\"\nfix = [\"sigma_x=1\"]\nextended = true\n"
               "[fit]\nfix = [\"sigma_x=2\", \"yield=5\"]\n[scan]\ntop = 1\n");
  CHECK(run("bellfit fit d.csv --config c.toml").texts("sigma_x") == Strings{"2", "2"});
  CHECK(run("bellfit fit --fix sigma_x=3 d.csv --config c.toml").texts("sigma_x") == Strings{"3", "3"});
  CHECK(run("bellfit fit d.csv --config c.toml -o c.toml").status == 2);
  folder.write("c.toml", "colums = \"x\"\n");
  CHECK(run("bellfit fit d.csv --config c.toml").said("colums"));
}

TEST_CASE_FIXTURE(Shell, "a closed pipe ends the run quietly") {
  const Outcome outcome = run("{ " + kEndless + "; echo $? >status; } | head -n 1");
  CHECK(outcome.out == "set,x\n");
  CHECK(outcome.err.empty());
  CHECK(folder.read("status") == "0\n");
}

TEST_CASE_FIXTURE(Shell, "a signal or a full disk leaves the earlier file and no other") {
  folder.write("o.csv", "earlier");
  const std::string until_it_writes = "while kill -0 $! && [ $(ls -A | wc -l) = 2 ]; do sleep 0.01; done";
  CHECK(run(kEndless + " -o o.csv &\n" + until_it_writes + "; kill $!; wait $!").status == 143);
  CHECK(run("ulimit -f 8; " + kEndless + " -o o.csv").status == 1);
  CHECK(folder.entries() == Strings{"d.csv", "o.csv"});
  CHECK(folder.read("o.csv") == "earlier");
}

}  // namespace
}  // namespace bellfit::test
