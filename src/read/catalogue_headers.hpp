#pragma once

// The headers of astronomers' catalogues, which say how the rows are written instead of leaving it to be
// guessed. `head` is the start of a table, fit for RowSplitter.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bellfit::table {

/// IPAC's: lines of keywords that begin with a backslash, and then up to four lines of cells between bars,
/// with the names, types, units and null values. The bars give the columns their widths.
struct IpacHeader {
  const char* names_line = nullptr;
  const char* end = nullptr;
  std::vector<std::string> names;
  std::vector<std::string> nulls;  ///< one for each name, or none
  std::vector<std::uint32_t> cell_ends;
};
std::optional<IpacHeader> read_ipac_header(std::string_view head);

/// SExtractor's: a line such as "#   3 FLUX_APER  Flux vector" for each column. A column that is a vector
/// takes all the numbers up to the next line's.
struct NumberedHeader {
  struct Line {
    const char* begin = nullptr;
    std::size_t number = 0;
    std::string_view name;
  };
  std::vector<Line> lines;  ///< with rising numbers from 1

  /// Whether the text at that place belongs to one of the lines.
  bool holds(const char* place) const;
  /// The further elements of a vector are NAME_1, NAME_2, ..., as astropy calls them.
  std::vector<std::string> names(std::size_t width) const;
};
std::optional<NumberedHeader::Line> read_numbered_line(std::string_view line);
std::optional<NumberedHeader> read_numbered_header(std::string_view head);

}  // namespace bellfit::table
