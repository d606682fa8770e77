#include <doctest/doctest.h>

#include "cli/program.hpp"

namespace bellfit::test {
namespace {

/// Checks that each file gives what these options give.
void check_configs(const std::string& options, std::initializer_list<const char*> files) {
  const Shell shell;
  const Outcome expected = shell.run("bellfit fit d.csv " + options);
  REQUIRE(expected.status == 0);
  for (const char* text : files) {
    CAPTURE(text);
    shell.folder.write("c.toml", text);
    const Outcome outcome = shell.run("bellfit fit d.csv --config c.toml");
    CHECK_MESSAGE(outcome.out == expected.out, outcome.err);
  }
}

const std::string kOptions = "-c x --where 'x>1' --where 'run!=b' --extended --seed 1000";

TEST_CASE("--config reads all of TOML") {
  check_configs(
      kOptions,
      {"columns = ['x']\nwhere = [\n 'x>1', # first\n # 'x>2',\n \"run!=\\u0062\",\n]\nextended = true\nseed "
       "= 1_000",
       "fit = { columns = 'x', where = ['x>1', '''run!=b'''], extended = true }\ntoys = { sets = 5 }\n",
       "\xef\xbb\xbf\"columns\" = 'x'\r\nfit . extended = true\r\nwhere = ['x>1', 'run!=b', "
       "'run!=\"#\"']\r\n",
       "columns = 'x'\nwhere = ['x>1', 'run!=b']\nfix = 'mean_x=0'\n[fit]\nfix = []\nextended = true\n"});
}

TEST_CASE("--config opens the looser files of bellfit 0.1") {
  check_configs(
      kOptions,
      {"columns = x\nmodel = gauss # a remark\nwhere = [x>1, run!=b]\nextended = yes\nseed = 1e3\n",
       "; a remark\n[default]\ncolumns=x\nwhere = x>1\nwhere = 'run!=b'\n[fit]\nextended\n[toys]\nsets=2",
       "[[fit]]\ncolumns = x\nwhere = \"x>1\", run!=b\nextended = True\n",
       "columns = x\r\nwhere = x>1 run!=b\r\nfit.extended = on\r\n",
       "columns = [\n  x\n]\nwhere = [x>1,\n  run!=b]\nextended = true\n"});
}

TEST_CASE_FIXTURE(Shell, "--config refuses a file that is malformed or cut off") {
  for (const std::string rest :
       {"where = [\"x>1\",\n", "where = [x>1,", "where = \"x>1", "where =", "[fit", "fit = { extended = true",
        "where = [\"x>1\" \"x>2\"]", "where = [[\"x>1\"]]", "where = '''x>1\n", "seed = 1\ncolumns = 'y'"}) {
    CAPTURE(rest);
    folder.write("c.toml", "columns = 'x'\n" + rest);
    const Outcome outcome = run("bellfit fit d.csv --config c.toml");
    CHECK(outcome.status == 2);
    CHECK(outcome.said("--config"));
  }
}

TEST_CASE_FIXTURE(Shell, "--config shows how to write an option that was given as a table") {
  folder.write("c.toml", "fix = { mean_x = 3 }");
  CHECK(run("bellfit fit d.csv -c x --config c.toml").said(R"(such as fix = [")"));
}

}  // namespace
}  // namespace bellfit::test
