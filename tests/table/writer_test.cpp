#include "write/writer.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>

#include <cmath>
#include <numeric>
#include <stdexcept>

#include "support/scratch.hpp"
#include "text/messages.hpp"
#include "write/formats.hpp"

namespace bellfit::table::test {
namespace {

std::string written(OutputOptions options, Strings names, std::int64_t rows,
                    const std::vector<Cells>& columns, int threads = 2) {
  const ScratchFolder folder;
  options.path = folder.path("out");
  Writer writer(options, std::move(names), threads);
  writer.write(rows, columns);
  writer.finish();
  return folder.read("out");
}

std::string as_csv_cell(const std::string& text, bool raw_text = false) {
  const TextColumn column = text_column({text});
  const std::string table = written({"", {}, raw_text}, {"k"}, 1, {Texts{&column}});
  return table.substr(2, table.size() - 3);
}

TEST_CASE("each format shows texts, numbers and unknown values") {
  const TextColumn keys = text_column({"a\"b", "µ\x1b"});
  const std::vector<std::int64_t> index = {1, 0, 0};
  const Values values = {1.23456789, NAN, -HUGE_VAL};
  const auto in = [&](Format format, std::int64_t rows) {
    return written({"", format}, {"key", "x"}, rows, {Texts{&keys, index}, Numbers{values}});
  };
  CHECK(in(Format::kCsv, 3) == "key,x\nµ\x1b,1.23456789\n\"a\"\"b\",\n\"a\"\"b\",-inf\n");
  CHECK(in(Format::kTable, 3) == "key          x\nµ\\x1b  1.23457\na\"b\na\"b       -inf\n");
  CHECK(in(Format::kJson, 3) == R"([
  {"key": "\u00b5\u001b", "x": 1.23456789},
  {"key": "a\"b", "x": null},
  {"key": "a\"b", "x": "-inf"}
]
)");
  CHECK(in(Format::kCsv, 0) == "key,x\n");
  CHECK(in(Format::kJson, 0) == "[]\n");
}

TEST_CASE("a CSV cell that a spreadsheet would run gets an apostrophe") {
  for (const std::string formula : {"=1+1", "+A1", "-2+3", "@SUM(A1)", "'=1"}) {
    CHECK(as_csv_cell(formula) == "'" + formula);
    CHECK(as_csv_cell(formula, /*raw_text=*/true) == formula);
  }
  for (const std::string harmless : {"+", "-", "-1.5", "+2e3", "'quoted'", "a=b"}) {
    CHECK(as_csv_cell(harmless) == harmless);
  }
  CHECK(as_csv_cell("=F(1,2)") == "\"'=F(1,2)\"");
}

TEST_CASE("the reader takes the apostrophe off unless the text is raw") {
  Table table("k,x\n'=1,1\n'a,2\n", {"x"});
  table.selection.group_by = {"k"};
  CHECK(strings_of(table.read().keys[0]) == Strings{"=1", "'a"});
  table.selection.dialect.raw_text = true;
  CHECK(strings_of(table.read().keys[0]) == Strings{"'=1", "'a"});
}

TEST_CASE("a CSV row is never taken for a blank line or a comment") {
  const Values unknown = {NAN};
  CHECK(written({}, {"a", "b"}, 1, {Numbers{unknown}, Numbers{unknown}}) == "a,b\n\"\",\n");
  CHECK(as_csv_cell("") == "\"\"");
  CHECK(as_csv_cell("# 1") == "\"# 1\"");
}

TEST_CASE("copied rows come out as they came, but with decimal points") {
  SourceRows source;
  Table("id;x;note\n007; 1,50 ;a,b\n9007199254740993;NA;\"c\"\"\"\n", {"x"}).read(&source);
  const std::vector<Cells> all = {Copied{&source.files[0].blocks.at(0), {0, 1, 2}}};
  CHECK(written({}, source.files[0].names, 2, all) ==
        "id,x,note\n007,1.50,\"a,b\"\n9007199254740993,NA,\"c\"\"\"\n");
  CHECK(written({"", Format::kJson}, source.files[0].names, 2, all) == R"([
  {"id": "007", "x": 1.5, "note": "a,b"},
  {"id": 9007199254740993, "x": null, "note": "c\""}
]
)");
  const std::vector<std::int64_t> picks = {1, 1, 0};
  CHECK(written({}, {"x"}, 3, {Copied{&source.files[0].blocks[0], {1}, picks}}) == "x\nNA\nNA\n1.50\n");
}

TEST_CASE("rows stay in order for any number of threads") {
  Values values(600'000);  // more than one round of slices
  std::iota(values.begin(), values.end(), 0);
  std::string expected = "n\n";
  for (std::size_t row = 0; row < values.size(); ++row) expected += std::to_string(row) + '\n';
  for (const int threads : {1, 4})
    CHECK((written({}, {"n"}, std::ssize(values), {Numbers{values}}, threads) == expected));
}

TEST_CASE("columns that do not fit the names or the rows are a programming error") {
  const Values one = {1};
  CHECK_THROWS_AS(written({}, {"a", "b"}, 1, {Numbers{one}}), std::invalid_argument);
  CHECK_THROWS_AS(written({}, {"a"}, 2, {Numbers{one}}), std::invalid_argument);
}

/// A bare chroot has none.
bool has_terminals() { return Descriptor(::posix_openpt(O_RDWR | O_NOCTTY)).is_open(); }

TEST_CASE("a terminal gets the rounded table by default" * doctest::skip(!has_terminals())) {
  const Descriptor terminal(::posix_openpt(O_RDWR | O_NOCTTY));
  REQUIRE(::unlockpt(terminal.get()) == 0);
  CHECK(Writer({::ptsname(terminal.get()), {}}, {"x"}, 1).format() == Format::kTable);
  CHECK(Writer({"/dev/null", {}}, {"x"}, 1).format() == Format::kCsv);
}

TEST_CASE("text is made safe for terminals and JSON") {
  CHECK(text::printable("µ \"a\" C:\\b") == "µ \"a\" C:\\b");
  CHECK(text::printable("\x1b[0m\x7f\n") == "\\x1b[0m\\x7f\\n");
  CHECK(text::printable("\xb5m \xc2\x9b") == "\\xb5m \\x9b");
  std::string json;
  append_json_string(json, "\xb5m\\");
  CHECK(json == R"("\ufffdm\\")");
}

}  // namespace
}  // namespace bellfit::table::test
