#include <fmt/format.h>

#include <doctest/doctest.h>

#include "support/scratch.hpp"

namespace bellfit::table::test {
namespace {

TEST_CASE("every spelling of NaN is a missing cell") {
  for (const std::string cell : {"-nan", "+NaN", "nan(ind)", "-nan(0x8000)", "NaNQ", "1.#QNAN", "-1.#IND",
                                 "1.#QNAN0", "-1.#IND00e+000", "#N/A", "<NA>"}) {
    CAPTURE(cell);
    CHECK(Table(fmt::format("x,y\n{0},1\n2,3\n4,{0}\n", cell)).column() == Values{2});
  }
}

TEST_CASE("--missing adds a spelling, and a number however it is written") {
  Table table("k;x;y\n?;?;?\na;-999;1\na;-999,00;1\n-999;5;1\na;-999,5;1\na;2;99,99\nb;3;1\n");
  table.selection.dialect.missing = {"?", "-999", "99.99"};
  table.selection.group_by = {"k"};
  const Events events = table.read();
  CHECK(values_of(events.values[0]) == Values{-999.5, 3});
  CHECK(strings_of(events.keys[0]) == Strings{"a", "b"});
  table.selection.dialect.missing = {"?", "-999", "99,990"};
  CHECK(table.column() == Values{-999.5, 3});
}

TEST_CASE("NA is a key where its column holds text, however late that shows") {
  Table table("k,x\n" + repeated("NA,1\n", 300) + "na,2\nZA,3\nnan,4\n", {"x"});
  table.options.block_bytes = 64;
  table.selection.group_by = {"k"};
  CHECK(strings_of(table.read().keys[0]) == Strings{"NA", "na", "ZA"});
  for (const char* cut : {"k==NA", "k!=ZA"}) {
    table.selection.where = {cut};
    CHECK(table.read().group_starts[1] == 300);
  }
  table.selection.where = {};
  table.selection.dialect.missing = {"NA"};
  CHECK(strings_of(table.read().keys[0]) == Strings{"ZA"});
}

TEST_CASE("NA among keys that are numbers is a missing cell") {
  Table table("run,side,x\nNA,a,1\n7,NA,2\n8,a,3\nNA,b,4\n7,NA,5\n", {"x"});
  table.selection.group_by = {"run", "side"};
  SourceRows source;
  const Events events = table.read(&source);
  CHECK(strings_of(events.keys[0]) == Strings{"7", "8"});
  CHECK(strings_of(events.keys[1]) == Strings{"NA", "a"});
  CHECK(values_of(events.values[0]) == Values{2, 5, 3});
  CHECK(events.group_starts == std::vector<std::int64_t>{0, 2, 3});
  CHECK(source.event_of_row == std::vector<std::int64_t>{-1, 0, 2, -1, 1});
  CHECK(table.noted("left out 2 of 5 rows for a missing cell in column 'run'"));
}

TEST_CASE("a quoted cell whose lines look like rows gets a note") {
  for (const char* text : {"x,y,n\n1,2,a\n3,4,\"big\n5,6,b\n7,8,12\"\n", "x y n\n1 2 a\n3 4 \"\n5 6 \"\n"}) {
    Table table(text);
    CHECK(table.column() == Values{1, 3});
    CHECK(table.noted("line 3"));
    CHECK(table.noted("quote"));
  }
}

TEST_CASE("several files get a note if their units differ, or if one has no rows") {
  Table table("x\nGeV\n1\n2\n", {"x"});
  table.selection.further_paths = {table.folder.write("e.csv", "x\nMeV\n3\n"),
                                   table.folder.write("f.csv", "x\n")};
  table.read();
  CHECK(table.noted("but in 'MeV'"));
  CHECK(table.noted("f.csv has no rows"));
}

TEST_CASE("several files are one table, each in its own dialect") {
  Table table("x,y,only\n1,2,a\n3,4,b\n");
  const std::string second = table.folder.write("e.csv", "# run 2\nY;frame;x\n5,5;1;6,5\n");
  table.selection.further_paths = {table.folder.write("none.csv", "x,y\n"), second};
  CHECK(table.column(0) == Values{1, 3, 6.5});
  table.selection.columns = {"b=@2"};
  table.selection.group_by = {"@file"};
  const Events events = table.read();
  CHECK(events.key_names == Strings{"file"});
  CHECK(strings_of(events.keys[0]) == Strings{table.selection.path, second});
  table.selection.where = {"@file==" + second};
  CHECK(table.column() == Values{5.5});

  table.selection.where = {"only==a"};
  table.check_refused({"none.csv", "no column 'only'"});
  table.selection.where = {};
  table.selection.further_paths = {table.folder.write("e.csv", "y,x\n1,2\nbad,3\n")};
  table.check_refused({"e.csv, line 3", "column 'y'"});
  table.selection.further_paths = {table.folder.write("e.csv", "n,y\na,1\nb,2\nTotal,3\n"),
                                   table.selection.path};
  table.check_refused({"e.csv, line 4", "totals"});
  CHECK(table.noted("count twice"));
  table.selection.columns = {"@file"};
  table.check_refused({"no numbers"});
}

}  // namespace
}  // namespace bellfit::table::test
