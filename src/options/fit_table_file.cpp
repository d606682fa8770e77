#include "options/fit_table_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "bellfit/errors.hpp"
#include "read/whole_table.hpp"
#include "text/option_text.hpp"

namespace bellfit::options {

Results read_fit_table(const std::string& path, const Observer& observer) {
  return table::read_as_texts({{path}}, observer);
}

Template read_template(const std::string& name, const std::string& path, const Observer& observer) {
  const Results table = read_fit_table(path, observer);
  Template read{.name = name, .lo = {}, .hi = {}, .count = {}};
  for (const auto& [header, numbers] :
       {std::pair("lo", &read.lo), {"hi", &read.hi}, {"count", &read.count}}) {
    const auto place = text::try_find_name(header, table.names());
    if (!place) {
      throw InputError(
          fmt::format("--template {}={}: the table needs the columns lo, hi and count, but has {}", name,
                      path, fmt::join(table.names(), ", ")));
    }
    const TextColumn& cells = table.texts(table.names()[*place]);
    for (std::size_t row = 0; row < cells.size(); ++row)
      numbers->push_back(text::parse_number(
          cells[row], fmt::format("--template {}={}, {} in row {}", name, path, header, row + 1)));
  }
  for (const std::string& header : table.names()) {
    if (text::try_find_name(header, std::array<std::string, 3>{"lo", "hi", "count"})) continue;
    read.key_names.push_back(header);
    read.keys.push_back(table.texts(header));
  }
  return read;
}

}  // namespace bellfit::options
