#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/scratch.hpp"

namespace bellfit::table::test {
namespace {

using Positions = std::vector<std::int64_t>;

constexpr std::string_view kStars =
    "x,ruwe,limit,kind,id\n"
    "1,1.0,2,dwarf,9007199254740992\n"
    "2,1.4,1,giant,9007199254740993\n"
    "3,2.0,2,dwarf,007\n"
    "4,NA,2,,7\n";

Table& with_cuts(Table&& table, Strings cuts) {
  table.selection.where = std::move(cuts);
  return table;
}

Values stars_where(Strings cuts) { return with_cuts(Table(kStars, {"x"}), std::move(cuts)).column(); }

TEST_CASE("rows with a missing cell in a used column are left out and counted") {
  Table table("x,y,unused\n1,,a\n2,NA,a\n3,n/a,a\n4,nan,a\n5,NULL,a\n6, -- ,a\n,7,a\n8,9,NA\n");
  CHECK(table.column() == Values{8});
  CHECK(table.noted("left out 6 of 8 rows for a missing cell in column 'y'"));
  CHECK(table.noted("left out 1 of 8 rows for a missing cell in column 'x'"));
}

TEST_CASE("--where compares with a number, a text or another column") {
  CHECK(stars_where({"ruwe<1.4"}) == Values{1});
  CHECK(stars_where({"ruwe <= 1.4"}) == Values{1, 2});
  CHECK(stars_where({"ruwe>1.4"}) == Values{3});
  CHECK(stars_where({"RUWE>=1.4"}) == Values{2, 3});
  CHECK(stars_where({"@2==1"}) == Values{1});
  CHECK(stars_where({"ruwe!=1"}) == Values{2, 3});
  CHECK(stars_where({"kind==dwarf"}) == Values{1, 3});
  CHECK(stars_where({"kind!='dwarf'"}) == Values{2});
  CHECK(stars_where({"ruwe<limit"}) == Values{1});
  CHECK(stars_where({"kind==dwarf", "ruwe>1"}) == Values{3});
}

TEST_CASE("--where tells identifiers apart that a double cannot") {
  CHECK(stars_where({"id==9007199254740993"}) == Values{2});
  CHECK(stars_where({"id==7"}) == Values{3, 4});
  CHECK(stars_where({"id==\"007\""}) == Values{3});
}

TEST_CASE("a --where that makes no sense is refused") {
  const auto check = [](const char* cut, std::string_view part) {
    with_cuts(Table(kStars, {"x"}), {cut}).check_refused({part});
  };
  check("ruwe==good", "compares text with numbers");
  check("ruwe<limt", "Did you mean 'limit'");
  check("kind>1", "'dwarf' is not a finite number");
  check("ruwe=1", "write ==");
  check("ruwe<", "expected a number");
  check("1<ruwe<2", "with &&");
  check("rowe<2", "no column 'rowe'");
}

TEST_CASE("a cut on an observed column points to --window") {
  Table table(kStars, {"m=x"});
  table.selection.where = {"m<3"};
  CHECK(table.column() == Values{1, 2});
  CHECK(table.noted("--window m=LO:HI"));
  CHECK(table.noted("left out 2 of 4 rows by --where 'm<3'"));
}

TEST_CASE("a window includes its ends, and several on one column all apply") {
  Table table(kStars, {"m=x", "limit"});
  table.selection.windows = {"m=2:", "@1=:3"};
  const Events events = table.read();
  CHECK(values_of(events.values[0]) == Values{2, 3});
  CHECK(events.window[0].lo == 2);
  CHECK(events.window[0].hi == 3);
  CHECK(std::isinf(events.window[1].hi));
  CHECK(table.noted("2 of 4 rows for a value outside the window of 'm'"));
  table.selection.windows = {"m=1:2", "m=3:4"};
  table.check_refused({"nothing in common"});
  table.selection.windows = {"ruwe=1:2"};
  table.check_refused({"no observed column 'ruwe'"});
}

TEST_CASE("groups keep their keys as written and come in order of first appearance") {
  Table table("k,x\n07,1\n7,2\n07,3\nempty,NA\nnan,4\n7.0,5\n7,6\n", {"x"});
  table.selection.group_by = {"@1"};
  SourceRows source;
  const Events events = table.read(&source);
  CHECK(events.key_names == Strings{"k"});
  CHECK(strings_of(events.keys[0]) == Strings{"07", "7", "empty", "7.0"});
  CHECK(events.group_starts == Positions{0, 2, 4, 4, 5});
  CHECK(values_of(events.values[0]) == Values{1, 3, 2, 6, 5});
  CHECK(source.event_of_row == Positions{0, 2, 1, -1, -1, 4, 3});
}

TEST_CASE("a key of several columns keeps its parts apart") {
  Table table("a,b,x\np,qr,1\npq,r,2\np,qr,3\n", {"x"});
  table.selection.group_by = {"a", "b"};
  const Events events = table.read();
  CHECK(strings_of(events.keys[0]) == Strings{"p", "pq"});
  CHECK(strings_of(events.keys[1]) == Strings{"qr", "r"});
  CHECK(events.group_starts == Positions{0, 2, 3});
}

TEST_CASE("many interleaved groups are sorted alike by any number of threads") {
  constexpr int kGroups = 1000;
  constexpr int kRounds = 140;
  std::string text = "k,x\n";
  Values expected(kGroups * kRounds);
  for (int row = 0; row < kGroups * kRounds; ++row) {
    text += std::to_string(row % kGroups) + ',' + std::to_string(row) + "\n";
    expected[row % kGroups * kRounds + row / kGroups] = row;
  }
  Table table(text, {"x"});
  table.selection.group_by = {"k"};
  table.options = {{}, /*block_bytes=*/200'000, /*piece_bytes=*/3000};
  for (const int threads : {1, 3}) {
    table.threads = threads;
    CHECK(table.column() == expected);
  }
}

TEST_CASE("a table that is sorted by group may cease to be so at any row") {
  constexpr int kRows = 400;
  constexpr int kRowsOfGroup = 7;
  for (int stray = kRowsOfGroup; stray <= kRows; stray += 3) {
    INFO("row ", stray, " belongs to the first group");
    std::string text = "k,x\n";
    for (int row = 0; row < kRows; ++row)
      text += std::to_string(row == stray ? 0 : row / kRowsOfGroup) + ',' + std::to_string(row) + "\n";
    Values expected(kRows);
    std::iota(expected.begin(), expected.end(), 0);
    std::stable_partition(expected.begin(), expected.end(),
                          [&](double row) { return row < kRowsOfGroup || row == stray; });

    Table table(text, {"x"});
    table.selection.group_by = {"k"};
    table.options = {{}, /*block_bytes=*/500, /*piece_bytes=*/100};
    SourceRows source;
    const Events events = table.read(&source);
    CHECK(values_of(events.values[0]) == expected);
    CHECK(events.group_starts[1] == kRowsOfGroup + (stray < kRows ? 1 : 0));
    CHECK(events.values[0][source.event_of_row[kRows / 2]] == kRows / 2);
  }
}

TEST_CASE("bins hold their lower edge, and each key has all of them") {
  Table table("k,pt,x\na,5,1\nb,0,2\na,10,3\na,-1,4\na,4.9,5\n", {"x"});
  table.selection.group_by = {"k"};
  table.selection.bin_by = {"pt=0,5,10"};
  const Events events = table.read();
  CHECK(events.key_names == Strings{"k", "pt_lo", "pt_hi"});
  CHECK(strings_of(events.keys[0]) == Strings{"a", "a", "b", "b"});
  CHECK(strings_of(events.keys[1]) == Strings{"0", "5", "0", "5"});
  CHECK(strings_of(events.keys[2]) == Strings{"5", "10", "5", "10"});
  CHECK(events.group_starts == Positions{0, 1, 2, 3, 3});
  CHECK(values_of(events.values[0]) == Values{5, 1, 2});
  CHECK(table.noted("2 of 5 rows for a value outside --bin-by"));
  table.selection.bin_by = {"pt=5,0"};
  table.check_refused({"rising order"});
}

TEST_CASE("too many bins are refused") {
  std::string edges = "=0";
  for (int edge = 1; edge <= 3000; ++edge) edges.append(",").append(std::to_string(edge));
  Table table("k,x,y\na,1,2\nb,3,4\n");
  table.selection.group_by = {"k"};
  table.selection.bin_by = {"x" + edges, "y" + edges};
  table.check_refused({"18000000 data sets", "10000000"});
}

TEST_CASE("errors, correlations and weights stay with their events") {
  Table table("k,x,y,ex,ey,r,w\na,1,2,0,0.2,-1,-3\nb,3,4,0.3,0.4,0.5,4\na,5,6,0.5,0.6,1,5\n");
  EventSelection& selection = table.selection;
  selection.group_by = {"k"};
  selection.errors = {"ex", "ey"};
  selection.correlations = {"r"};
  selection.weights = "w";
  const Events events = table.read();
  CHECK(values_of(events.errors[1]) == Values{0.2, 0.6, 0.4});
  CHECK(values_of(events.correlations[0]) == Values{-1, 1, 0.5});
  CHECK(values_of(events.weights) == Values{-3, 5, 4});
  CHECK(events.weighting == Weighting::kWeights);

  selection.counts = "w";
  table.check_refused({"--counts and --weights"});
  selection.weights = "";
  table.check_refused({"line 2", "'-3' is a negative count"});
  selection.correlations = {"y"};
  table.check_refused({"line 2", "'2' is no correlation"});
  selection.errors = {"ex", "r"};
  table.check_refused({"line 2", "column 'r'", "is negative"});
  selection.errors = {"ex"};
  table.check_refused({"--errors names 1 column, but needs 2"});
  selection.errors = {};
  table.check_refused({"need --errors"});
}

TEST_CASE("correlations must form a valid matrix") {
  Table table("x,y,z,p,q\n1,2,3,1,1\n1,2,3,0.9,-0.9\n", {"x", "y", "z"});
  table.selection.errors = {"x", "y", "z"};
  table.selection.correlations = {"p", "p", "q"};
  table.check_refused({"line 3", "no valid matrix"});
}

}  // namespace
}  // namespace bellfit::table::test
