#include "select/bin_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

void check_options(const Selection& selection) {
  const auto require = [](bool holds, const char* complaint) {
    if (!holds) throw InputError(complaint);
  };
  require(
      selection.variances.empty() || (lists_bins(selection) && !selection.weights.empty()),
      "--variances are those of a weighted histogram; give it with --weights, and --edges or --bin-width");
  if (!lists_bins(selection) && selection.binned.empty()) return;
  require(selection.errors.empty() && selection.optional.empty(),
          "bins have no --errors and no --optional columns; leave those out, or fit the events");
  if (!lists_bins(selection)) return;
  require(selection.binned.empty(),
          "--binned puts events into bins, but with --edges or --bin-width the rows are bins already; leave "
          "it out");
  require(!selection.counts.empty() || !selection.weights.empty(),
          "a table of bins needs --counts COLUMN, or --weights and --variances. To put events into bins, use "
          "--binned");
  require(selection.weights.empty() || !selection.variances.empty(),
          "a weighted histogram needs --variances, each bin's sum of squared weights. If the contents are "
          "plain counts, use --counts");
}

}  // namespace

Selection with_bin_centres(Selection selection, const Source& source) {
  check_options(selection);
  if (selection.columns.empty()) {
    for (const Selection::Edges& edges : selection.edges) selection.columns.push_back({edges.name});
    for (const auto* sizes : {&selection.bin_width, &selection.binned}) {
      for (const Selection::BinSize& size : *sizes) {
        if (!size.column.empty()) selection.columns.push_back({size.column});
      }
    }
  }
  const auto is_column = [&](const std::string& name) {
    return source.try_find(name) || std::ranges::count(selection.define, name, &Formula::name) > 0;
  };
  for (const auto& [name, lo, hi] : selection.edges) {
    for (const std::string& edge : {lo, hi}) {
      if (!is_column(edge))
        throw InputError(fmt::format("--edges {}: {}", text::printable(name), source.describe_absent(edge)));
    }
    const auto observed = std::ranges::find(selection.columns, name, &Selection::Observed::name);
    if (observed == selection.columns.end() || is_column(observed->column.empty() ? name : observed->column))
      continue;
    selection.define.push_back({name, fmt::format("(`{}`+`{}`)/2", lo, hi)});
  }
  return selection;
}

std::vector<Selection::BinSize> parse_bin_sizes(std::string_view option, std::span<const std::string> texts) {
  std::vector<Selection::BinSize> sizes;
  for (const std::string& entry : texts) {
    const std::string context = fmt::format("{} {}", option, text::printable(entry));
    const text::Assignment parts = entry.find('=') == std::string::npos
                                       ? text::Assignment{"", text::trim(entry)}
                                       : text::parse_assignment(entry, "COLUMN=NUMBER", context);
    sizes.push_back({std::string(parts.name), text::parse_number(parts.value, context)});
  }
  return sizes;
}

std::vector<double> sizes_by_column(std::string_view option, std::span<const Selection::BinSize> sizes,
                                    std::span<const std::string> observed) {
  std::vector<double> own(observed.size());
  double of_all = 0;
  for (const auto& [column, size] : sizes) {
    if (!(size > 0 && std::isfinite(size)))
      throw InputError(fmt::format("{} {}: expected a number above 0", option, size));
    (column.empty() ? of_all : own[text::find_name(column, observed, "observed column", option)]) = size;
  }
  std::ranges::replace(own, 0, of_all);
  return own;
}

std::vector<std::int64_t> bin_counts(std::span<const Selection::BinSize> binned,
                                     std::span<const std::string> observed) {
  constexpr double kMostOfColumn = 1e9;
  std::vector<std::int64_t> counts;
  if (binned.empty()) return counts;
  for (const double size : sizes_by_column("--binned", binned, observed)) {
    if (size == 0 || size != std::floor(size) || size > kMostOfColumn)
      throw InputError(
          fmt::format("--binned needs a whole number of bins for each observed column, as in --binned {}=50",
                      observed[counts.size()]));
    counts.push_back(static_cast<std::int64_t>(size));
  }
  return counts;
}

}  // namespace bellfit::table
