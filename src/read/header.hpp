#pragma once

// Which of a sample's rows is the header, how its names line up with the cells, and where the rows begin.

#include <cstddef>
#include <optional>
#include <span>

#include "read/sample.hpp"

namespace bellfit::table {

/// How the header's width relates to the rows'.
enum class HeaderFit {
  kExact,
  kLacksFirst,  ///< the rows begin with R's row names
  kLacksLast,   ///< the rows end with a separator
  kSpareLast,   ///< the header does
  kWrong,
};

/// A sample and the part that each of its rows would play. The parts are places among the sample's rows.
struct Reading {
  Reading(Sample sample_to_read, bool has_header);

  std::span<const SampleRow> body_rows() const { return std::span(sample.rows).subspan(body); }
  /// Whether the first cells of the rows count 1, 2, 3, ..., as R's row names do by default.
  bool rows_are_numbered() const;

  Sample sample;
  std::optional<std::size_t> header;
  /// Another # line that suits as well as the header does, but has a wanted name in another column.
  std::optional<std::size_t> rival_header;
  std::optional<std::size_t> units;  ///< below the header, with no rule of dashes to mark it as such
  std::size_t body = 0;              ///< the first row below the titles, the header and its units
  HeaderFit fit = HeaderFit::kWrong;
};

}  // namespace bellfit::table
