// Selecting from typed columns in memory.

#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "bellfit/selection.hpp"
#include "support/scratch.hpp"

namespace bellfit::table::test {
namespace {

using Wholes = std::vector<std::int64_t>;

TEST_CASE("typed columns are cut and grouped as a file's are, with exact keys") {
  constexpr std::int64_t kLarge = (std::int64_t{1} << 53) + 1;
  const Values x{1, 2, NAN, 4, 5, 6};
  const Wholes id{kLarge, kLarge - 1, 7, kLarge, kLarge - 1, kLarge};
  const Wholes country{0, 0, 1, 0, -1, 1};
  const std::vector<TableColumn> table{
      {"x", x},
      {"id", id},
      {"country", TextCells{country, text_column({"NA", ""})}},
      {"unused", []() -> ColumnCells { throw std::logic_error("fetched"); }}};
  RowMap rows;
  const Events events = select_events(table,
                                      {.columns = {{"v"}},
                                       .define = {{"v", "10*x"}},
                                       .where = {"missing(x) || x<6"},
                                       .group_by = {"id", "country"}},
                                      {}, &rows);
  CHECK(values_of(events.values[0]) == Values{10, 40, 20});
  CHECK(events.group_starts == Wholes{0, 2, 3, 3});
  CHECK(strings_of(events.keys[0]) == Strings{"9007199254740993", "9007199254740992", "7"});
  CHECK(strings_of(events.keys[1]) == Strings{"NA", "NA", ""});
  CHECK(rows.event_of_row == Wholes{0, 2, -1, 1, -1, -1});
  CHECK(rows.row_of_group == Wholes{0, 1, 2});
  CHECK(values_of(select_events(table, {.columns = {{"x"}}, .where = {"id==9007199254740992"}}).values[0]) ==
        Values{2, 5});
}

TEST_CASE("a table in memory of many batches keeps its rows in order") {
  Wholes n(1'100'000);
  std::iota(n.begin(), n.end(), 0);
  const std::vector<TableColumn> table{{"n", n}};
  RowMap rows;
  const Events events = select_events(table,
                                      {.columns = {{"n"}},
                                       .define = {{"half", "floor(n/1050000)"}},
                                       .where = {"n-2*floor(n/2)==1"},
                                       .group_by = {"half"}},
                                      {}, &rows);
  CHECK(events.group_starts == Wholes{0, 525'000, 550'000});
  CHECK(rows.row_of_group == Wholes{1, 1'050'001});
  CHECK(events.values[0][549'999] == 1'099'999);
}

TEST_CASE("columns in memory that make no table are refused") {
  const Values two{1, 2};
  const Values three{1, -2, 3};
  const Wholes index{0, 0};
  const Wholes beyond{0, 1};
  const std::vector<TableColumn> table{{"a", two},
                                       {"b", three},
                                       {"word", TextCells{index, text_column({"w"})}},
                                       {"broken", TextCells{beyond, text_column({"w"})}}};
  const auto check = [&](const Selection& selection, std::string_view part) {
    check_input_error([&] { select_events(table, selection); }, {part});
  };
  check({.columns = {{"a"}, {"b"}}}, "the 2 rows of the first");
  check({.columns = {{"word"}}}, "does not hold numbers");
  check({.columns = {{"a"}}, .group_by = {"broken"}}, "beyond its texts");
  check({.columns = {{"b"}}, .errors = {"b"}}, "row 1, column 'b': -2 is negative");
  check({.columns = {{"a"}}, .windows = {{"a", {2, 1}}}}, "LO must be below HI");
}

}  // namespace
}  // namespace bellfit::table::test
