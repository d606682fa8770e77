#include <doctest/doctest.h>

#include "support/scratch.hpp"

namespace bellfit::table::test {
namespace {

using namespace std::string_view_literals;

TEST_CASE("a row with the wrong number of cells is refused") {
  Table("x,y\n1,2\n3,4,5\n6,7\n").check_refused({"d.csv, line 3", "3 cells", "has 2"});
  Table("x,y,z\n1,2\n3,4,5\n6,7,8\n").check_refused({"line 2", "2 cells"});
  Table("x,y,z\n1,2,3\n4,5").check_refused({"line 3", "2 cells"});
  Table("x,y\n1,2\n3\n6,7\n").check_refused({"line 3", "1 cell"});
  Table("x,y\n1,5,2,5\n3,5,4,25\n").check_refused({"line 2", "4 cells", "decimal commas"});
  Table("x y z\n1 2 3\n4   6\n7 8 9\n").check_refused({"line 3", "2 cells"});
}

TEST_CASE("a stray quote is refused") {
  Table("x,y,n\n1,2,a\n3,4,\"b\n5,6,c\n").check_refused({"line 3", "never closed"});
  Table("x,y,n\n1,2,a\n3,4,\"b\n5,6,\"c\"\n").check_refused({"line 3", "not closed"});
  Table("x,y\n1,2\n\"3\"4,5\n").check_refused({"line 3", "text follows"});
}

TEST_CASE("a cell that is no finite number is refused, wherever it is") {
  for (const std::string cell :
       {"inf", "1.#INF", "1e999", "0x10", "1.5.2", "1e", "+-1", "-", ".", "2 m", "1d3", "#DIV/0!", "<0.1",
        "nano", "0.123456789012345x7", "0.x23456789012345678"}) {
    const std::string quoted = "'" + cell + "'";
    Table("x,y\n1,2\n3," + cell + "\n5,6\n").check_refused({"d.csv, line 3", "column 'y'", quoted});
    Table("x,y\n" + cell + ",2\n3,4\n5,6\n").check_refused({"line 2", "column 'x'", quoted});
  }
  Table("x,y\n1,2\n-,-\n3,4\n").check_refused({"line 3", "'-'"});
  Table("x,y\n1,2\nx,y\n3,4\n").check_refused({"line 3", "header seems to be repeated"});
  Table("x,y\n1,2\ncm,cm\n3,4\n").check_refused({"line 3", "--missing", "needs a # and a space in front"});
}

TEST_CASE("the first fault of the file is named, with its line, for any blocks and threads") {
  Table table("x,y,n\r\n" + repeated("1,2,\"a\r\nb\"\r\n\r\n", 100) + "1,early,c\r\nlate,2,c\r\n1,2\r\n");
  for (const std::size_t piece_bytes : {1, 7, 100'000}) {
    for (const std::size_t block_bytes : {61, 100'000}) {
      table.options = {{}, block_bytes, piece_bytes};
      table.check_refused({"line 302,", "'early'"});
    }
  }
}

TEST_CASE("thousands separators never become decimals") {
  Table("x,y\n\"1,234\",2\n5,6\n").check_refused({"'1,234'", "thousands"});
  Table("x;y\n1,234;2\n5;6\n").check_refused({"'1,234'", "--decimal ,", "thousands"});
  Table("x;y\n1.234;2\n5;6\n").check_refused({"'1.234'", "--decimal .", "thousands"});
  Table("x;y\n1.234;2,5\n5;6\n").check_refused({"'1.234'", "thousands"});
  Table("x;y\n1.234,5;2\n5;6\n").check_refused({"'1.234,5'", "thousands"});
  Table("x;y\n1 234;2\n5;6\n").check_refused({"'1 234'", "thousands"});
  Table("x\n1,234\n5,678\n", {"x"}).check_refused({"'1,234'", "thousands"});
}

TEST_CASE("one clear decimal mark settles the doubtful ones") {
  CHECK(Table("x;y\n1.234;0.500\n").column() == Values{1.234});
  CHECK(Table("x;y\n1,234;2,5\n").column() == Values{1.234});
  CHECK(Table("x;y;unused\n1;2;1.234\n").column() == Values{1});
}

TEST_CASE("lists in a column that is not used say nothing of the decimal mark") {
  Table("x\tlist\n1,234\t1,2\n987\t1,2,3\n", {"x"}).check_refused({"'1,234'", "thousands"});
  CHECK(Table("x\ta\tb\n4.94\t1,2\t1,2\n3\t1,2\t3,4\n", {"x"}).column() == Values{4.94, 3});
  Table("x;y\n1,5;2\nbad;3\n2,5;4\n").check_refused({"line 3", "'bad'"});
}

TEST_CASE("a labelled row of totals is refused, and the way out works") {
  Table table("id,x,y\n1,1,2\n2,3,4\nTotal,4,6\n");
  table.check_refused({"line 4", "totals", "--where 'id!=Total'"});
  table.selection.where = {"id!=Total"};
  CHECK(table.column() == Values{1, 3});
  CHECK(Table("kind,x,y\ntotal,1,2\npartial,3,4\ntotal,5,6\n").column() == Values{1, 3, 5});
}

TEST_CASE("a closing block of statistics is refused until all of it is left out") {
  Table table("id,x\nA,1\nN,2\nC,3\nMean,2\nSD,1\nMin,1\nMax,3\n", {"x"});
  table.check_refused({"line 5", "'id!=Mean'", "'id!=SD'", "'id!=Max'"});
  table.selection.where = {"id!=Mean"};
  table.check_refused({"'id!=SD'"});
  table.selection.where = {"id!=Mean", "id!=SD", "id!=Min", "id!=Max"};
  CHECK(table.column() == Values{1, 2, 3});
  CHECK(Table("element,x\nC,1\nN,2\nSe,3\n", {"x"}).column() == Values{1, 2, 3});
}

TEST_CASE("a row of totals without a label gets a note") {
  Table table("x,y\n1,3\n2,10\n-4,2\n7,8\n6,23\n");
  table.read();
  CHECK(table.noted("sum of all the others"));
}

TEST_CASE("a table without a header needs --no-header") {
  Table("1 2\n3 4\n", {"@1"}).check_refused({"line 1", "--no-header"});
}

TEST_CASE("what is no text table is named") {
  Table("PK\x03\x04rest").check_refused({"Excel workbook", "CSV"});
  Table("\xd0\xcf\x11\xe0\xa1\xb1").check_refused({"Excel workbook", "CSV"});
  Table("SIMPLE  =                    T").check_refused({"FITS", "CSV"});
  Table("root\0\0\xf3\x0c"sv).check_refused({"ROOT", "CSV"});
  Table("\xff\xfex\0,\0y\0"sv).check_refused({"UTF-16", "UTF-8"});
  Table("\x7f\x01\0\0"sv).check_refused({"binary"});
  Table table("");
  table.check_refused({"is empty"});
  table.selection.path = table.folder.path("absent.csv");
  table.check_refused({"cannot open", "absent.csv"});
  table.selection.path = table.folder.path("");
  table.check_refused({"is a folder"});
}

TEST_CASE("the limits on a row are enforced") {
  Table long_row("x,y\n1,2\n3," + repeated("0", 200) + "\n");
  long_row.options.block_bytes = 128;
  long_row.check_refused({"line 3", "limit of 128 bytes"});
  Table long_cell("x,y,n\n1,2,a\n3,4,\"" + repeated("a\n", 200) + "\"\n");
  long_cell.options.block_bytes = 128;
  long_cell.check_refused({"line 3", "quote", "limit"});

  const std::string widest = "x,y" + repeated(",n", 99'998) + "\n1,2" + repeated(",a", 99'998) + "\n";
  CHECK(Table(widest).column(1) == Values{2});
  Table(widest + "1" + repeated(",2", 100'000) + "\n").check_refused({"line 3", "at most 100000 cells"});
}

TEST_CASE("a message shows control characters instead of sending them") {
  Table("x,y\n1,2\n3,\x1b[2J\n").check_refused({"'\\x1b[2J'"});
  Table table("\x1b[2J\n1\n", {});
  table.selection.windows = {"\x15=0:5"};
  table.check_refused({"column '\\x15'", "'\\x1b[2J'"});
}

}  // namespace
}  // namespace bellfit::table::test
