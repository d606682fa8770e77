#include "read/catalogue_headers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "read/row_splitter.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

std::vector<std::string> cells_between_bars(std::string_view line) {
  const std::vector<std::string_view> pieces = text::split(line.substr(1, line.size() - 2), '|');
  return {pieces.begin(), pieces.end()};
}

/// The first two lines of an IPAC header may be padded with dashes.
std::string without_dashes(std::string_view cell) {
  const std::size_t first = cell.find_first_not_of("- ");
  if (first == std::string_view::npos) return {};
  return std::string(cell.substr(first, cell.find_last_not_of("- ") - first + 1));
}

/// IPAC lets a type be cut short, down to its first letter.
bool is_ipac_type(const std::string& cell) {
  const std::string type = without_dashes(cell);
  for (const std::string_view known : {"integer", "long", "double", "float", "real", "char", "date"}) {
    if (!type.empty() && text::equal_ignoring_case(known.substr(0, type.size()), type)) return true;
  }
  return false;
}

}  // namespace

std::optional<IpacHeader> read_ipac_header(std::string_view head) {
  constexpr std::size_t kTypesLine = 1;
  constexpr std::size_t kNullsLine = 3;
  while (head.starts_with('\\') || (!head.empty() && is_line_end(head[0]))) take_line(head);
  std::vector<std::string_view> lines;
  while (head.starts_with('|') && lines.size() <= kNullsLine)
    lines.push_back(without_padding(take_line(head)));
  const auto is_closed = [](std::string_view line) { return line.size() > 1 && line.ends_with('|'); };
  if (lines.empty() || head.starts_with('|') || !std::ranges::all_of(lines, is_closed)) return std::nullopt;
  if (lines.size() > kTypesLine && !std::ranges::all_of(cells_between_bars(lines[kTypesLine]), is_ipac_type))
    return std::nullopt;

  IpacHeader header{lines[0].data(), head.data(), cells_between_bars(lines[0]), {}, {}};
  for (std::string& name : header.names) name = without_dashes(name);
  if (lines.size() > kNullsLine) header.nulls = cells_between_bars(lines[kNullsLine]);
  if (header.names.size() > kMaxTableColumns ||
      (!header.nulls.empty() && header.nulls.size() != header.names.size()))
    return std::nullopt;
  for (std::uint32_t offset = 1; offset < lines[0].size(); ++offset) {
    if (lines[0][offset] == '|') header.cell_ends.push_back(offset);
  }
  return header;
}

bool NumberedHeader::holds(const char* place) const {
  return std::ranges::any_of(
      lines, [&](const Line& line) { return place >= line.begin && place <= find_line_end(line.begin); });
}

std::vector<std::string> NumberedHeader::names(std::size_t width) const {
  std::vector<std::string> all;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::size_t count = (i + 1 < lines.size() ? lines[i + 1].number : width + 1) - lines[i].number;
    all.emplace_back(lines[i].name);
    for (std::size_t element = 1; element < count; ++element)
      all.push_back(fmt::format("{}_{}", lines[i].name, element));
  }
  return all;
}

std::optional<NumberedHeader::Line> read_numbered_line(std::string_view line) {
  NumberedHeader::Line read{line.data(), 0, {}};
  line = without_padding(line.substr(line.find('#') + 1));
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), read.number);
  line.remove_prefix(end - line.data());
  if (line.starts_with(':') || line.starts_with('.')) line.remove_prefix(1);
  if (error != std::errc() || line.empty() || !is_padding(line[0])) return std::nullopt;
  line = without_padding(line);
  read.name = line.substr(0, line.find_first_of(" \t"));
  return spells_number(read.name, '.') ? std::nullopt : std::optional(read);  // a row that is commented out
}

std::optional<NumberedHeader> read_numbered_header(std::string_view head) {
  NumberedHeader header;
  while (!head.empty() && (is_line_end(head[0]) || is_marked_as_comment(head.data()))) {
    const std::string_view text = take_line(head);
    const auto line = text.empty() ? std::nullopt : read_numbered_line(text);
    if (!line || line->number > kMaxTableColumns) continue;
    if (line->number == 1) header.lines.clear();  // numbered remarks may stand above the header
    if (header.lines.empty() ? line->number == 1 : line->number > header.lines.back().number)
      header.lines.push_back(*line);
  }
  return header.lines.empty() ? std::nullopt : std::optional(std::move(header));
}

}  // namespace bellfit::table
