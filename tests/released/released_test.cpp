// The folder 1 holds config files, and what the release with format version 1 (469718f) made of them and of
// data/. Never write those files again: they stand for what users have stored.

#include <fmt/format.h>

#include <doctest/doctest.h>

#include "cli/program.hpp"
#include "support/checks.hpp"
#include "text/option_text.hpp"

namespace bellfit::test {
namespace {

Outcome run_among_stored(const std::string& line) {
  Outcome outcome = Shell().run("cd '" BELLFIT_RELEASED_FILES "/1' && " + line);
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return outcome;
}

void check_column(const Outcome& now, const Outcome& stored, const std::string& name, double tolerance) {
  CAPTURE(name);
  const std::vector<std::string> cells = now.texts(name);
  const std::vector<std::string> expected = stored.texts(name);
  REQUIRE(cells.size() == expected.size());
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (const auto number = text::to_number(expected[row])) {
      CHECK(std::stod(cells[row]) == Near{*number, tolerance * (1 + std::abs(*number))});
    } else {
      CHECK(cells[row] == expected[row]);
    }
  }
}

/// New columns may only follow the stored ones.
void check_table(const Outcome& now, const Outcome& stored, double tolerance) {
  const std::string header = stored.header();
  REQUIRE(now.header().starts_with(header));
  for (const std::string_view name : text::split(header, ',')) {
    if (name != "iterations" && name != "edm") check_column(now, stored, std::string(name), tolerance);
  }
}

TEST_CASE("released: a stored config gives the stored fit, and eval reads that back") {
  for (const std::string config : {"peak.toml", "spots.ini", "cluster.toml"}) {
    CAPTURE(config);
    const std::string table = config.substr(0, config.find('.')) + ".csv";
    const std::string input = fmt::format(" ../../../data/{} --config {}", table, config);
    const Outcome stored = run_among_stored("cat " + table);
    check_table(run_among_stored("bellfit fit" + input), stored, 1e-4);
    check_column(run_among_stored(fmt::format("bellfit eval{} --params {}", input, table)), stored,
                 "log_likelihood", 1e-11);
  }
}

TEST_CASE("released: a seed gives the stored events") {
  for (const std::string name : {"true_from", "ball", "errors"}) {
    CAPTURE(name);
    check_table(run_among_stored("bellfit simulate --config " + name + ".toml"),
                run_among_stored("cat " + name + ".csv"), 1e-13);
  }
}

}  // namespace
}  // namespace bellfit::test
