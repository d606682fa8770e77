#pragma once

// What --edges, --bin-width and --binned say of the observed columns.

#include <span>
#include <string>
#include <vector>

#include "bellfit/selection.hpp"
#include "select/source.hpp"

namespace bellfit::table {

/// Edges are equal if they differ by less than this part of a bin, as those in single precision or of few
/// digits do.
inline constexpr double kRoundingOfEdges = 1e-3;

inline bool lists_bins(const Selection& selection) {
  return !selection.edges.empty() || !selection.bin_width.empty();
}

/// The same selection, in which -c has what the bins name if it was left out, and a column that has only
/// edges is defined as their middle. Throws InputError for options that do not go with bins.
Selection with_bin_centres(Selection selection, const Source& source);

/// Each text is "x=2", or "2" for all columns.
std::vector<Selection::BinSize> parse_bin_sizes(std::string_view option, std::span<const std::string> texts);
/// For each observed column, or 0 if it has none.
std::vector<double> sizes_by_column(std::string_view option, std::span<const Selection::BinSize> sizes,
                                    std::span<const std::string> observed);
/// Those of --binned, which every column needs; or none.
std::vector<std::int64_t> bin_counts(std::span<const Selection::BinSize> binned,
                                     std::span<const std::string> observed);

}  // namespace bellfit::table
