#pragma once

#include <string>
#include <vector>

#include "support/scratch.hpp"

namespace bellfit::test {

/// What a run of the program left behind.
struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  bool said(const std::string& part) const { return err.find(part) != std::string::npos; }
  std::string header() const { return out.substr(0, out.find('\n')); }
  /// A column of standard output, which must be CSV without quotes.
  std::vector<std::string> texts(const std::string& name) const;
  double number(const std::string& name, std::size_t row = 0) const { return std::stod(texts(name).at(row)); }
};

/// A folder to run commands in. It starts with d.csv, whose x is 1, 2, 3, 6 in run a and 10, 14 in run b.
class Shell {
 public:
  Shell();

  /// Runs a line of sh, in which `bellfit` is the program.
  Outcome run(const std::string& line) const;

  table::test::ScratchFolder folder;
};

}  // namespace bellfit::test
