#include "cli/program.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "text/option_text.hpp"

namespace bellfit::test {

std::vector<std::string> Outcome::texts(const std::string& name) const {
  const auto lines = text::split(out, '\n');
  const auto names = text::split(lines.front(), ',');
  const std::size_t column = std::ranges::find(names, name) - names.begin();
  std::vector<std::string> cells;
  for (std::size_t line = 1; line + 1 < lines.size(); ++line)
    cells.emplace_back(text::split(lines[line], ',').at(column));
  return cells;
}

Shell::Shell() { folder.write("d.csv", "run,x\na,1\nb,10\na,2\na,NA\na,3\nb,14\na,6\n"); }

Outcome Shell::run(const std::string& line) const {
  const table::test::ScratchFolder streams;
  const std::string programs = std::filesystem::path(BELLFIT_PROGRAM).parent_path();
  const std::string script =
      streams.write("script", "PATH='" + programs + "':$PATH\ncd '" + folder.path("") + "'\n" + line);
  const std::string command =
      "sh '" + script + "' </dev/null >'" + streams.path("out") + "' 2>'" + streams.path("err") + "'";
  const int status = std::system(command.c_str());
  return {WEXITSTATUS(status), streams.read("out"), streams.read("err")};
}

}  // namespace bellfit::test
