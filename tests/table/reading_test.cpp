#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include <cmath>
#include <thread>

#include "read/descriptor.hpp"
#include "support/scratch.hpp"

namespace bellfit::table::test {
namespace {

/// Each text holds x = 1.5, -2, 3.25 and y = 10, 20.5, 30. Returns the notes.
std::string check_reads_the_usual_events(const std::string& text) {
  CAPTURE(text);
  Table table(text);
  CHECK(table.column(0) == Values{1.5, -2, 3.25});
  CHECK(table.column(1) == Values{10, 20.5, 30});
  table.options.piece_bytes = 1;
  CHECK(table.column(1) == Values{10, 20.5, 30});
  return table.notes;
}

void append_gzip_member(const std::string& path, const std::string& text) {
  gzFile file = gzopen(path.c_str(), "ab");
  REQUIRE(gzputs(file, text.c_str()) > 0);
  REQUIRE(gzclose(file) == Z_OK);
}

TEST_CASE("ordinary tables are read without a note") {
  for (const char* text : {
           "x,y\n1.5,10\n-2,20.5\n3.25,30\n",
           "x,y\r\n1.5,10\r\n-2,20.5\r\n3.25,30",
           "\xef\xbb\xbfx,y\r1.5,10\r-2,20.5\r3.25,30\r",
           "x;y\n1.5;10\n-2;20.5\n3.25;30\n",
           "x;y\n1,5;10\n-2;20,5\n325e-2;3,0E1\n",
           "x\ty\n1,5\t10\n-2\t20,5\n3,25\t30\n",
           "   x     y\n 1.5    10\n  -2  20.5 \n3.25 \t  30\n",
           "x y\n1,5 10\n-2 20,5\n3,25 30\n",
           " X , Y \n +1.5 ,\t10\n-2., 20.5\n.325e1,+30\n",
           "\"x\",\"y\"\n\"1.5\",\"10\"\n\"-2\", \"20.5\" \n3.25,30\n",
           "\n\nx,y\n\n1.5,10\n,\n-2,20.5\n  \n3.25,30\n,\n\n",
           "x,y,,\n1.5,10,,\n-2,20.5,,\n3.25,30,,\n",
           "x,y\n1.5,10,\n-2,20.5,\n3.25,30,\n",
           "x,y,\n1.5,10\n-2,20.5\n3.25,30\n",
           "# made by a \"script, today\n#\nx,y\n1.5,10\n-2,20.5\n3.25,30\n",
           "# y x\nx y\n--- ---\n1.5 10\n-2 20.5\n3.25 30\n",
           "sep=|\r\nx|y\r\n1.5|10\r\n-2|20.5\r\n3.25|30\r\n",
           "\xef\xbb\xbf\"sep=;\"\nx;y\n1,5;10\n-2;20,5\n3,25;30\n",
           "x,y\r\n1.5,10\r\n-2,20.5\r\n3.25,30\x1a",
           "x,y\r\n1.5,10\r\n-2,20.5\r\n3.25,30\r\n\x1a\x1a\r\n",
           "x y\n 0.15D+01 1.d1\n-0.2D+01 205d-1\n 3.25D0 3.0D+01\n",
           "\"x\"\t\"y\"\t\"note\"\n\"1\"\t1.5\t10\t\n\"2\"\t-2\t20.5\t\n\"5\"\t3.25\t30\t\n",
           "\"id\",\"x\",\"y\"\n\"1\",\"1.5\",\"10\",\n\"3\",\"-2\",\"20.5\",\n\"4\",\"3.25\",\"30\",\n",
           ("\\key = 1\n|--x--|    n|   y|\n| d   | char|real|\n   1.5  \"a b   10 \n    -2       20.5\n  "
            "3.25     c   30\n"),
           "#Title: VizieR\n\nx\tn\ty\ndeg\t \tmas\n----\t-\t----\n+1.5\ta\t10\n  -2\t \t20.5\n3.25\tc\t30\n",
           ",x,y\n0,1.5,10\n1,-2,20.5\n2,3.25,30\n",
           "\"x\" \"y\"\n\"1\" 1.5 10\n\"2\" -2 20.5\n\"3\" 3.25 30\n",
           "n,x,y\r\n\"a, \"\"b\"\"\r\n7,8,9\",1.5,10\r\n5\" disk,-2,20.5\r\n\xb5m,3.25,30\r\n",
           "n,n,x,y\na;b;c,inf,1.5,10\nd;e;f,?,-2,20.5\ng;h;i,-,3.25,30\n",
       }) {
    CHECK(check_reads_the_usual_events(text).empty());
  }
}

TEST_CASE("lines that are no rows are skipped with a note") {
  const std::string rows = "x,y\n1.5,10\n-2,20.5\n3.25,30\n";
  for (const std::string& text : {"Beam run 7\n\n" + rows, "Beam run 7,\n" + rows, "Run 7, Monday\n" + rows,
                                  "\"Unclosed title\n" + rows, "Exposure,0.5\nGain,2\n\n" + rows,
                                  "1,2\n" + rows, rows + "VoxelSize : 0.1\nend\n", rows + "#4,40\n"}) {
    CHECK(check_reads_the_usual_events(text).find("skipped") != std::string::npos);
  }
}

TEST_CASE("a row whose text begins with # is kept with a note, unless a space follows") {
  const std::string notes =
      check_reads_the_usual_events("id,x,y\n#1,1.5,10\nb,-2,20.5\n# c,9,9\n#3,3.25,30\n");
  CHECK(notes.find("kept 2 lines") != std::string::npos);
  CHECK(notes.find("skipped 1 line") != std::string::npos);
}

TEST_CASE("a table of one column needs no names") {
  CHECK(Table("mass [GeV]\n1.5\n2\n", {}).read().names == Strings{"mass [GeV]"});
  Table commas("m\n1,5\n2,25\n", {});
  CHECK(commas.column() == Values{1.5, 2.25});
  CHECK(commas.noted("one column with decimal commas"));
  Table("x,y\n1,2\n", {}).check_refused({"2 columns", "-c"});
}

TEST_CASE("the dialect options overrule the file") {
  Table("x|y\n1|2\n").check_refused({"--separator"});
  Table bars("1,234|2\n3,500|4\n", {"a=@1"});
  bars.selection.dialect = {.separator = '|', .decimal = ',', .header = false};
  CHECK(bars.column() == Values{1.234, 3.5});
  Table points("x;y\n1.234;2\n");
  points.selection.dialect.decimal = '.';
  CHECK(points.column() == Values{1.234});
  points.selection.dialect.separator = '"';
  points.check_refused({"--separator"});
}

TEST_CASE("names match whatever their case unless that is ambiguous") {
  const std::string text = "m,M,Pt,id,id,a=b,x [nm]\n1,2,3,4,5,6,7\n";
  const Events events = Table(text, {"M", "pt", "@5", "a=b", "x=X [nm]"}).read();
  CHECK(events.names == Strings{"M", "pt", "@5", "a=b", "x"});
  Values row;
  for (const Column& column : events.values) row.push_back(column[0]);
  CHECK(row == Values{2, 3, 5, 6, 7});
  Table(text, {"id"}).check_refused({"'id'", "@4 or @5"});
  Table("Ab,aB\n1,2\n", {"ab"}).check_refused({"@1 or @2"});
  Table(text, {"ptt"}).check_refused({"no column 'ptt'", "Did you mean 'Pt'"});
  Table(text, {"@8"}).check_refused({"@1 to @7"});
  Table(text, {"m", "m"}).check_refused({"twice"});
}

TEST_CASE("a header of numbers is taken only if it is asked for") {
  Table table("0,1\n5,6\n", {"1"});
  CHECK(table.column() == Values{6});
  CHECK(table.noted("--no-header"));
}

TEST_CASE("a header that may be a row of data gets a note") {
  Table table("a,2\n3,4\n", {"@2"});
  CHECK(table.column() == Values{4});
  CHECK(table.noted("took line 1, 'a,2', as the header"));
}

TEST_CASE("a table with only a header has no events") {
  CHECK(Table("x,y\n").read().group_starts == std::vector<std::int64_t>{0, 0});
}

TEST_CASE("gzip is read as it is, and refused if it is not whole") {
  Table table("");
  append_gzip_member(table.selection.path, "x,y\n1,2\n");
  const std::size_t first_member = table.folder.read("d.csv").size();
  append_gzip_member(table.selection.path, "3,4\n");
  CHECK(table.column(1) == Values{2, 4});

  std::string packed = table.folder.read("d.csv").substr(0, first_member);
  for (std::size_t size = 2; size < packed.size(); ++size) {
    Table(packed.substr(0, size)).check_refused({"d.csv", "gzip stream is cut off"});
  }
  for (const std::size_t place : {first_member, first_member + 1}) {
    std::string both = table.folder.read("d.csv");
    both[place] = 0;
    Table(both).check_refused({"gzip stream is damaged"});
  }
  Table(packed + "\x1f").check_refused({"gzip stream is cut off"});
  packed[packed.size() - 5] ^= 1;  // in the checksum
  Table(packed).check_refused({"gzip stream is damaged"});
}

TEST_CASE("a pipe is read to its end") {
  Table table("");
  table.selection.path = table.folder.path("pipe");
  table.options.block_bytes = 4096;
  REQUIRE(::mkfifo(table.selection.path.c_str(), 0600) == 0);
  const std::jthread sender([&] { table.folder.write("pipe", "x,y\n" + repeated("1.5,2\n", 50'000)); });
  CHECK(table.column() == Values(50'000, 1.5));
}

TEST_CASE("standard input is read from where it stands") {
  Table table("a line that a script took\nx,y\n1,2\n");
  const Descriptor saved(::dup(STDIN_FILENO));
  const Descriptor file(::open(table.selection.path.c_str(), O_RDONLY));
  ::lseek(file.get(), 26, SEEK_SET);
  ::dup2(file.get(), STDIN_FILENO);
  table.selection.path = std::string("-");
  CHECK(table.column(1) == Values{2});
  CHECK(table.notes.empty());
  ::dup2(saved.get(), STDIN_FILENO);
}

TEST_CASE("a reader streams blocks and reports its progress") {
  const Table table("k,x\n" + repeated("a,1\nb,NA\n", 100));
  std::int64_t bytes_done = 0;
  Observer observer;
  observer.progress = [&](std::string_view, std::int64_t done, std::int64_t) { bytes_done = done; };
  Reader reader(table.selection.path, {}, 2, observer, {{}, /*block_bytes=*/64, /*piece_bytes=*/16});
  CHECK_FALSE(reader.try_find("y"));
  std::string seen;
  while (const auto block = reader.next({.numbers = {reader.find("X")}, .texts = {0}})) {
    CHECK(block->rows <= 16);
    for (std::int64_t row = 0; row < block->rows; ++row) {
      seen.append(block->texts[0][row]).append(std::isnan(block->numbers[0][row]) ? "?" : "!");
    }
  }
  CHECK(seen == repeated("a!b?", 100));
  CHECK(bytes_done == 904);
}

}  // namespace
}  // namespace bellfit::table::test
