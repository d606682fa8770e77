// Expressions over a file's columns: compound cuts, definitions, and excluded ranges.

#include <doctest/doctest.h>

#include <cmath>

#include "support/scratch.hpp"

namespace bellfit::table::test {
namespace {

constexpr std::string_view kTracks =
    "n,p-z,rv,kind,id,day,PI\n"
    "1,3,10,pi,9007199254740992,2020-01-04,5\n"
    "2,-4,,stand alone,9007199254740993,2020-01-05,5\n"
    "3,0,70,K+,12,2020-02-01,5\n"
    "4,1,NA,pi,13,2019-12-31,5\n";

Values tracks_where(const std::string& cut) {
  Table table(kTracks, {"n"});
  table.selection.where = {cut};
  return table.column();
}

Values defined(Strings definitions) {
  Table table(kTracks, {"v"});
  table.selection.define = std::move(definitions);
  return table.column();
}

TEST_CASE("a compound cut keeps bare text, names that are no words, and 64-bit numbers") {
  CHECK(tracks_where("kind==pi && n>1") == Values{4});
  CHECK(tracks_where("kind==stand alone || kind==K+") == Values{2, 3});
  CHECK(tracks_where("p-z>0 && (n<2 || `p-z`==1)") == Values{1, 4});
  CHECK(tracks_where("id>9007199254740992 || id==12") == Values{2, 3});
  CHECK(tracks_where("9007199254740992<id") == Values{2});
  CHECK(tracks_where("day>=2020-01-05 && !(kind=='K+')") == Values{2});
  CHECK(tracks_where("n<pi") == Values{1, 2, 3});
  CHECK(tracks_where("n<PI && n>1/2+1") == Values{2, 3, 4});
}

TEST_CASE("a row is left out only if the result needs its missing cell") {
  CHECK(tracks_where("rv<50") == Values{1});
  CHECK(tracks_where("!(rv<50)") == Values{3});
  CHECK(tracks_where("missing(rv) || rv<50") == Values{1, 2, 4});
  CHECK(tracks_where("rv<50 || n==2") == Values{1, 2});
  CHECK(tracks_where("!(rv>0 && n>3)") == Values{1, 2, 3});
  CHECK(tracks_where("n==2 ? 1 : rv>50") == Values{2, 3});
  CHECK(tracks_where("missing(2*rv)") == Values{2, 4});
}

TEST_CASE("a definition is a column, and missing where it is not finite") {
  CHECK(defined({"v=12/`p-z`"}) == Values{4, -3, 12});
  CHECK(defined({"a=n>=2", "b=a==0", "v=10*a+b"}) == Values{1, 10, 10, 10});
  CHECK(defined({"v=missing(rv) ? -1 : rv"}) == Values{10, -1, 70, -1});
  CHECK(defined({"v=kind==\"pi\""}) == Values{1, 0, 0, 1});
  CHECK(defined({"N=2*n", "v=N+n"}) == Values{3, 6, 9, 12});
  CHECK(defined({"RV=Rv/10", "v=RV"}) == Values{1, 7});
}

TEST_CASE("a defined column serves as a key, a bin and a weight") {
  Table table(kTracks, {"n"});
  table.selection.define = {"sign=`p-z`<0 ? -1 : 0*-n", "w=n/2", "twice=2*n"};
  table.selection.where = {"n!=3"};
  table.selection.group_by = {"sign"};
  table.selection.bin_by = {"twice=0,5,10"};
  table.selection.weights = "w";
  const Events events = table.read();
  CHECK(strings_of(events.keys[0]) == Strings{"0", "0", "-1", "-1"});
  CHECK(events.group_starts == std::vector<std::int64_t>{0, 1, 2, 3, 3});
  CHECK(values_of(events.weights) == Values{0.5, 2, 1});
}

TEST_CASE("a bad definition is refused with its cause") {
  const auto check = [](Strings definitions, std::string_view part) {
    Table table(kTracks, {"n"});
    table.selection.define = std::move(definitions);
    table.check_refused({part});
  };
  check({"rv=1"}, "already");
  check({"a=b", "b=1"}, "earlier ones");
  check({"a=a+1"}, "earlier ones");
  check({"speed=1", "b=2*sped"}, "Did you mean 'speed'?\n  2*sped\n    ^");
  check({"sqrt(n)"}, "NAME=EXPRESSION");
}

TEST_CASE("a cut on what an observed column gives is noted") {
  Table table(kTracks, {"n"});
  table.selection.define = {"twice=2*n"};
  table.selection.where = {"twice<5"};
  CHECK(table.column() == Values{1, 2});
  CHECK(table.noted("--window n=LO:HI"));
}

TEST_CASE("a word that is its own column's name is noted") {
  Table table("n,pass\n1,pass\n2,fail\n", {"n"});
  table.selection.where = {"pass==pass"};
  CHECK(table.column() == Values{1, 2});
  CHECK(table.noted("compares a column with itself"));
}

TEST_CASE("--exclude leaves out what lies strictly between its ends") {
  Table table(kTracks, {"m=n"});
  table.selection.exclude = {"n=1:3", "m=3.5:"};
  const Events events = table.read();
  CHECK(values_of(events.values[0]) == Values{1, 3});
  CHECK(events.excluded.front().column == "m");
  CHECK(table.noted("1 of 4 rows by --exclude m=1:3"));
  table.selection.exclude = {"rv=1:2"};
  table.check_refused({"no observed column 'rv'"});
}

}  // namespace
}  // namespace bellfit::table::test
