#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bellfit::cli {

/// One key of a config file, with its values as the command line would give them.
struct Setting {
  std::vector<std::string> path;  ///< any sections, and then the key
  std::vector<std::string> values;
};

/// Reads TOML, or the looser format of bellfit 0.1. Throws InputError.
std::vector<Setting> read_config(std::string_view text);

}  // namespace bellfit::cli
