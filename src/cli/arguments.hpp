#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bellfit/commands.hpp"

namespace bellfit::cli {

enum ExitStatus { kDone = 0, kRunFailed = 1, kBadInput = 2, kNoMaximum = 3 };

/// What the command line asks for.
struct Invocation {
  std::string text;  ///< help or the version, to print instead of running a command
  CommandOptions common;
  bool quiet = false;
  bool verbose = false;
  std::function<ExitStatus(const CommandOptions&)> command;
};

/// Takes the arguments after the program's name. Throws InputError.
Invocation parse_arguments(std::vector<std::string> arguments);

}  // namespace bellfit::cli
