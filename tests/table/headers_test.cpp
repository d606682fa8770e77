#include <doctest/doctest.h>

#include "support/scratch.hpp"

namespace bellfit::table::test {
namespace {

/// Each text holds x = 1.5, -2, 3.25.
void check_reads_x_with_note(const std::string& text, std::string_view note,
                             const std::string& column = "x") {
  CAPTURE(text);
  Table table(text, {column});
  CHECK(table.column() == Values{1.5, -2, 3.25});
  CHECK_MESSAGE(table.noted(note), table.notes);
}

TEST_CASE("a # line that is taken as the header is quoted in a note") {
  check_reads_x_with_note("# a catalogue\n# x y\n1.5 10\n-2 20.5\n3.25 30\n", "line 2, '# x y'");
  check_reads_x_with_note("#,x,y\n1,1.5,10\n2,-2,20.5\n3,3.25,30\n", "'#,x,y'");
  check_reads_x_with_note("Two words\n# x y\n# == ==\n1.5 10\n-2 20.5\n3.25 30\n", "'# x y'");
}

TEST_CASE("a plain line of names is the header, whatever # lines stand above it") {
  Table("# x scan\npt m\n--- ---\n1 2\n3 4\n", {"x"}).check_refused({"no column 'x'", "line 2"});
  Table("# x scan\npt m\n1 2\n3 4\n", {"x"}).check_refused({"no column 'x'", "line 2"});
  check_reads_x_with_note("# plate seven\nwell 600\nA 1.5\nB -2\nC 3.25\n", "line 2", "600");
  check_reads_x_with_note("# plate seven\n450 600\n1 1.5\n2 -2\n3 3.25\n", "line 2", "600");
}

TEST_CASE("a rule is no header, and two # lines that disagree are refused") {
  Table("# == ==\n1 2\n3 4\n", {"@1"}).check_refused({"--no-header"});
  Table("# kind pt x\n# dimuon x sample\nos 1 2\nss 3 4\n", {"x"})
      .check_refused({"line 1", "line 2", "both"});
}

TEST_CASE("a second # header is refused if it moves the columns") {
  Table("# x y\n1 10\n2 20\n# y x\n10 1\n").check_refused({"line 4", "second header"});
  Table("# 1 x a\n# 2 y b\n1 10\n# 1 y b\n# 2 x a\n10 1\n").check_refused({"line 4", "second header"});
  CHECK(Table("# x y\n1 10\n# x y\n2 20\n# y is odd\n3 31\n").column() == Values{1, 2, 3});
}

TEST_CASE("a row of units is skipped with a note, but a spoilt number is no unit") {
  check_reads_x_with_note("x,y\nmm,[km/s]\n1.5,10\n-2,20.5\n3.25,30\n", "'mm,[km/s]', as a row of units");
  check_reads_x_with_note("n,x,y,z\n,1,1/s,1\na,1.5,1,2\nb,-2,2,3\nc,3.25,3,4\n", "units");
  check_reads_x_with_note("x,y\n-,-\n1.5,1\n-2,2\n3.25,3\n", "units");
  check_reads_x_with_note("x\n\xb5m\n1.5\n-2\n3.25\n", "units");
  for (const std::string cell : {"<0.1", "2 m", "inf", "#DIV/0!", "?"})
    Table("x\n" + cell + "\n1\n2\n", {"x"}).check_refused({"line 2", cell});
  Table("x,y\nmm,2\n1,2\n3,4\n").check_refused({"line 2", "'mm'"});
}

TEST_CASE("R's row names shift no column") {
  check_reads_x_with_note("x y\n1 1.5 10\n2 -2 20.5\n3 3.25 30\n", "row names");
  check_reads_x_with_note("x\ty z\n9\t1.5\t10\n2\t-2\t20.5\n4\t3.25\t30\n", "row names");
  check_reads_x_with_note("x,y\nFiat,1.5,10\nFord,-2,20.5\nAudi,3.25,30\n", "row names");
  check_reads_x_with_note("x\n1 1.5\n2 -2\n3 3.25\n", "row names");
  check_reads_x_with_note("\"x\"\n\"1\" 1.5\n\"2\" -2\n\"3\" 3.25\n", "");
  check_reads_x_with_note("id,x\n1,1.5,\n2,-2,\n3,3.25,\n", "'id' is taken to name the first column");
  Table("x y\n1.5 2 3\n2.5 4 5\n").check_refused({"line 2", "3 cells"});
  Table("x,y\n1,10,5\n2,11,25\n").check_refused({"line 2", "decimal commas"});
  Table("x,y\n7,5,2\n3,25,4\n").check_refused({"line 2", "decimal commas"});
  Table("x,y\n" + repeated("1,2,\n", 300) + "1,2,3\n").check_refused({"line 302", "row names"});
}

TEST_CASE("SExtractor's numbered lines name the columns, and a vector takes several") {
  const std::string header =
      "#   1 NUMBER  Running number\n#   2 FLUX  Two apertures [count]\n#   4 x  Position\n";
  check_reads_x_with_note(header + "1 7 8 1.5\n2 7 8 -2\n3 7 8 3.25\n", "numbered # lines");
  check_reads_x_with_note(header + "1 7 1.5 0\n2 7 -2 0\n3 7 3.25 0\n", "numbered # lines", "FLUX_1");
  check_reads_x_with_note("# 1 first remark\n# 2 second remark\n# x y z\n1.5 1 2\n-2 1 2\n3.25 1 2\n",
                          "'# x y z'");
  CHECK(Table(header, {"x"}).column().empty());
  Table(header + "1 2 3\n", {"x"}).check_refused({"line 3", "names column 4", "3 cells"});
}

TEST_CASE("IPAC's bars give the widths, and its fourth line each column's null") {
  const std::string header =
      "|  name|   x|   y|\n|  char|   d|   d|\n|      | deg|    |\n|  none|  -9|null|\n";
  Table table(header + "   M 4     1   -9 \n   M 4    -9    2 \n   none    3    4 \n\n   M 5     5    6\n");
  table.selection.group_by = {"name"};
  const Events events = table.read();
  CHECK(strings_of(events.keys[0]) == Strings{"M 4", "M 5"});
  CHECK(values_of(events.values[1]) == Values{-9, 6});
  Table(header + "   M 4  12345   2 \n").check_refused({"line 5", "under a |"});
  Table(header + "   M 4     1    2 7\n").check_refused({"line 5", "behind the last"});
  Table(header + "   M 4     1\n").check_refused({"line 5", "2 cells"});
}

TEST_CASE("a header with no rows is a table with no events") {
  for (const char* text :
       {"# x y\n", "# made today\n#x,y\n", "x y\n", "x,y\nmm,mm\n", "x\ty\nmm\tmm\n---\t---\n", "|x|y|\n"}) {
    CAPTURE(text);
    CHECK(Table(text).column().empty());
  }
}

TEST_CASE("--table chooses among a VizieR file's tables, wherever the blocks end") {
  const auto section = [](const std::string& name, const std::string& rows) {
    return "#Table\tJ_" + name + ":\n#Name: J/" + name + "\n" + rows + "\n";
  };
  Table table("#RESOURCE=yCat\n#Name: J\n" + section("a", "x\ty\n---\t---\n" + repeated("1\t2\n", 40)) +
              section("b", "y\tx\n---\t---\n" + repeated("3\t4\n", 40)) +
              section("c", "x\ty\n5\t6\n7\tbad\n"));
  for (std::size_t block_bytes = 70; block_bytes < 500; block_bytes += block_bytes < 300 ? 1 : 150) {
    CAPTURE(block_bytes);
    table.options.block_bytes = block_bytes;
    table.selection.dialect.table = "";
    table.check_refused({"--table", "1 'J/a', 2 'J/b', 3 'J/c'"});
    table.selection.dialect.table = "1";
    CHECK(table.column() == Values(40, 1));
    table.selection.dialect.table = "J/b";
    CHECK(table.column() == Values(40, 4));
    table.selection.dialect.table = "3";
    table.check_refused({"line 97,", "'bad'"});
    table.selection.dialect.table = "4";
    table.check_refused({"no table '4'", "3 'J/c'"});
  }
  Table plain("x,y\n1,2\n");
  plain.selection.dialect.table = "2";
  plain.check_refused({"holds one table"});
}

}  // namespace
}  // namespace bellfit::table::test
