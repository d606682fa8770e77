#include <doctest/doctest.h>

#include "cli/program.hpp"

namespace bellfit::test {
namespace {

const std::string kUnitNormal = " -c x --true mean_x=0 --true sigma_x=1 ";

TEST_CASE_FIXTURE(Shell, "a name that ends in .gz is packed, and other packers' names are refused") {
  const std::string simulate = "bellfit simulate" + kUnitNormal + "--events 50000";
  CHECK(run(simulate + " -o e.csv.gz && gzip -dc e.csv.gz").out == run(simulate).out);
  CHECK(run("bellfit fit d.csv -c x --members m.GZ -o /dev/null && gzip -dc <m.GZ").header() ==
        "run,x,p_gauss");
  CHECK(run(simulate + " -o e.csv.xz").status == 2);
}

TEST_CASE_FIXTURE(Shell, "a closed pipe loses no named file") {
  REQUIRE(run("bellfit simulate" + kUnitNormal + "--events 5 --sets 5000 -o e.csv").status == 0);
  for (const std::string& command : {std::string("fit e.csv -c x --group-by set --members m.csv"),
                                     std::string("scan e.csv -c x --grid mean_x=-1:1:20000"),
                                     "toys" + kUnitNormal + "--events 9 --sets 5000"}) {
    CAPTURE(command);
    CHECK(run("bellfit " + command + " --plot whole.svg >/dev/null; rm -f m.csv cut.svg").status == 0);
    CHECK(run("{ bellfit " + command + " -q --plot cut.svg; echo $? >status; } | head -n 1").err.empty());
    CHECK(folder.read("status") == "0\n");
    CHECK(folder.read("cut.svg") == folder.read("whole.svg"));
    if (command.starts_with("fit")) CHECK(run("wc -l <m.csv").out == "25001\n");
  }
  run("bellfit fit e.csv -c x --members - -o o.csv | head -n 1");
  CHECK(folder.read("o.csv").starts_with("status,"));
}

TEST_CASE_FIXTURE(Shell, "a closed standard stream spoils no file, and loses no result in silence") {
  const std::string clean = run("bellfit fit d.csv -c x").out;
  CHECK(run("bellfit fit d.csv -c x 2>&-").out == clean);
  CHECK(run("bellfit fit d.csv -c x --plot p.svg -o o.csv <&- >&- 2>&-").status == 0);
  CHECK(folder.read("o.csv") == clean);
  CHECK(folder.read("p.svg").starts_with("<"));
  CHECK(run("bellfit fit d.csv -c x --plot p.svg >&-").status == 1);
}

#ifdef BELLFIT_FAILING_SYNC
TEST_CASE_FIXTURE(Shell, "no file replaces an earlier one before all have reached the disk") {
  for (const std::string failing_call : {"1", "2", "3"}) {
    for (const char* name : {"o.csv", "m.csv", "p.svg"}) folder.write(name, "earlier");
    const Outcome outcome = run("FAILING_SYNC=" + failing_call +
                                " LD_PRELOAD=" BELLFIT_FAILING_SYNC
                                " bellfit fit d.csv -c x -o o.csv --members m.csv --plot p.svg");
    CHECK(outcome.status == 1);
    CHECK(run("cat o.csv m.csv p.svg").out == "earlierearlierearlier");
  }
}
#endif

TEST_CASE_FIXTURE(Shell, "the plot of a weighted scan marks no confidence region, and says why") {
  for (const std::string grid : {"", " --grid sigma_x=1:9:9"}) {
    const std::string scan = "bellfit scan d.csv -c x --plot p.svg --grid mean_x=0:20:21" + grid;
    CHECK_FALSE(run(scan + " --counts x").said("no absolute scale"));
    CHECK(folder.read("p.svg").find("68% ") != std::string::npos);
    CHECK(run(scan + " --weights x").said("no absolute scale"));
    CHECK(folder.read("p.svg").find("68% ") == std::string::npos);
  }
}

TEST_CASE_FIXTURE(Shell, "--members of several files has the columns of all, and the file") {
  folder.write("a.csv", "x,tag\n1,p\n");
  folder.write("b.csv", "n;X\n7;2,5\n");
  CHECK(run("bellfit fit a.csv b.csv -c x --members - -o /dev/null").out ==
        "x,tag,n,file,p_gauss\n1,p,,a.csv,1\n2.5,,7,b.csv,1\n");
  CHECK(run("bellfit fit a.csv b.csv -c x -o b.csv").said("overwrite the input"));
}

}  // namespace
}  // namespace bellfit::test
