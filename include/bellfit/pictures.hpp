#pragma once

// What --plot draws, from the rows of a result, as SVG. Fits need their events too, so Likelihood draws
// those. Each function throws InputError if the rows are of another kind.

#include <string>

#include "bellfit/options.hpp"
#include "bellfit/results.hpp"

namespace bellfit {

/// Of the first group of a scan that has kept every point. A weighted log L has no confidence regions.
std::string scan_plot(const Results& rows, const ScanOptions& scan, const PlotOptions& options = {},
                      bool has_weights = false);
/// Of the first group of a search.
std::string limit_plot(const Results& rows, const SearchOptions& search, const PlotOptions& options = {});
/// Of the rows of `toys`.
std::string pull_plot(const Results& rows, const PlotOptions& options = {});

/// Rounded to the second digit of the error, as in "3.0969 ± 0.0012"; or the value alone if that is NaN.
std::string rounded_to_error(double value, double error);

}  // namespace bellfit
