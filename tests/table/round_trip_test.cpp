// Random tables in random dialects are read, written as CSV and read again. Pieces of a few bytes and small
// blocks put the boundaries between threads on the line breaks inside quoted cells.

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <random>

#include "support/scratch.hpp"
#include "write/writer.hpp"

namespace bellfit::table::test {
namespace {

struct Rows {
  Strings keys;
  Values values;
};

class RandomTable {
 public:
  explicit RandomTable(unsigned seed) : random_(seed) {
    text =
        pick({"", "\xef\xbb\xbf"}) + pick({"", "# a comment" + line_end_, "A title" + line_end_ + line_end_});
    text += "key" + separator_ + "x" + line_end_;
    for (std::size_t count = 1 + random_() % 60; count > 0; --count) add_row();
  }

  ReaderOptions small_parts() { return {{"key", "x"}, 400 + random_() % 400, 1 + random_() % 40}; }

  std::string text;
  Rows rows;

 private:
  std::string pick(const Strings& choices) { return choices[random_() % choices.size()]; }

  /// Some fragments look like whole rows to a thread that starts inside the cell.
  std::string random_key() {
    std::string key;
    for (std::size_t count = random_() % 5; count > 0; --count) {
      key += pick({"a", " ", ",", ";", "\t", "\"", "\n", "\r\n", "\r", "#", "=", "-", "\xb5",
                   "\nb" + separator_ + "7\n"});
    }
    return key;
  }

  static std::string quoted(const std::string& key) {
    std::string cell = "\"";
    for (const char c : key) cell.append(c == '"' ? 2 : 1, c);
    return cell + '"';
  }

  std::string number_cell(double value) {
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), random_() % 2 == 0 ? "%.17g" : "%+.16e", value);
    std::ranges::replace(digits, '.', decimal_);
    return digits.data();
  }

  void add_row() {
    rows.keys.push_back(random_key());
    rows.values.push_back(
        std::ldexp(std::normal_distribution()(random_), static_cast<int>(random_() % 60) - 30));
    text += quoted(rows.keys.back()) + separator_ + pick({"", " "});
    text += number_cell(rows.values.back()) + repeated(line_end_, random_() % 8 == 0 ? 2 : 1);
  }

  std::mt19937_64 random_;
  std::string separator_ = pick({",", ";", "\t", "  "});
  std::string line_end_ = pick({"\n", "\r\n", "\r"});
  char decimal_ = separator_ != "," && random_() % 2 == 0 ? ',' : '.';
};

/// Checks the table at `path`, and writes its keys and values to `copy`.
void check_and_copy(const std::string& path, const std::string& copy, const ReaderOptions& options,
                    const Rows& expected) {
  Reader reader(path, {}, 2, {}, options);
  REQUIRE(reader.names() == Strings{"key", "x"});
  Writer writer({copy, {}}, reader.names(), 2);
  Rows rows;
  while (const auto block = reader.next({.numbers = {1}, .texts = {0}, .keep_rows = true})) {
    const Values values = values_of(block->numbers[0]);
    std::ranges::copy(values, std::back_inserter(rows.values));
    std::ranges::copy(strings_of(block->texts[0]), std::back_inserter(rows.keys));
    writer.write(block->rows, {{Copied{&*block, {0}}, Numbers{values}}});
  }
  writer.finish();
  CHECK(rows.keys == expected.keys);
  CHECK(rows.values == expected.values);
}

TEST_CASE("a table in any dialect survives reading, writing and reading again") {
  const ScratchFolder folder;
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    RandomTable table(seed);
    check_and_copy(folder.write("in", table.text), folder.path("copy"), table.small_parts(), table.rows);
    check_and_copy(folder.path("copy"), "/dev/null", table.small_parts(), table.rows);
  }
}

}  // namespace
}  // namespace bellfit::table::test
