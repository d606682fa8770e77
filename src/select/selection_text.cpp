#include "select/selection_text.hpp"

#include <algorithm>

#include "bellfit/errors.hpp"
#include "expression/scanner.hpp"
#include "select/bin_options.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

/// "x" or "x=Header text".
Selection::Observed split_observed(std::string_view entry) {
  const std::size_t sign = entry.find('=');
  return {std::string(text::trim(entry.substr(0, sign))),
          std::string(text::trim(sign == std::string_view::npos ? entry : entry.substr(sign + 1)))};
}

Formula parse_definition(std::string_view option) {
  const text::Assignment parts = text::parse_formula(option, "--define " + text::excerpt(option));
  return {std::string(parts.name), std::string(parts.value)};
}

Selection::Bins parse_bins(std::string_view option) {
  const std::string context = "--bin-by " + text::printable(option);
  const text::Assignment parts = text::parse_assignment(option, "COLUMN=EDGE,EDGE,...", context);
  Selection::Bins bins{std::string(parts.name), {}};
  for (const std::string_view edge : text::split(parts.value, ','))
    bins.edges.push_back(text::parse_number(edge, context));
  return bins;
}

Selection::Edges parse_edges(std::string_view option) {
  const std::string context = "--edges " + text::printable(option);
  const text::Assignment parts = text::parse_assignment(option, "NAME=LO,HI", context);
  const std::vector<std::string_view> columns = text::split(parts.value, ',');
  if (columns.size() != 2)
    throw InputError(context + ": expected NAME=LO,HI, with the two columns that hold each bin's edges");
  return {std::string(parts.name), std::string(columns[0]), std::string(columns[1])};
}

}  // namespace

std::vector<Selection::Range> parse_ranges(std::string_view option, std::span<const std::string> texts) {
  std::vector<Selection::Range> ranges;
  for (const std::string& range : texts) {
    const std::string context = std::string(option) + ' ' + text::printable(range);
    const text::Assignment parts = text::parse_assignment(range, "COLUMN=LO:HI", context);
    ranges.push_back({std::string(parts.name), text::parse_interval(parts.value, context)});
  }
  return ranges;
}

Selection parse_selection(const EventSelection& texts, const Source* source) {
  Selection selection{.where = texts.where,
                      .windows = parse_ranges("--window", texts.windows),
                      .exclude = parse_ranges("--exclude", texts.exclude),
                      .group_by = texts.group_by,
                      .counts = texts.counts,
                      .weights = texts.weights,
                      .errors = texts.errors,
                      .correlations = texts.correlations,
                      .covariates = texts.covariates,
                      .split_by = texts.split_by,
                      .optional = texts.optional,
                      .bin_width = parse_bin_sizes("--bin-width", texts.bin_width),
                      .binned = parse_bin_sizes("--binned", texts.binned),
                      .variances = texts.variances};
  std::ranges::transform(texts.edges, std::back_inserter(selection.edges), parse_edges);
  for (const std::string& entry : texts.columns) {
    const bool is_header =
        entry.find('=') != std::string::npos && source != nullptr && source->try_find(entry);
    selection.columns.push_back(is_header ? Selection::Observed{std::string(text::trim(entry))}
                                          : split_observed(entry));
  }
  std::ranges::transform(texts.define, std::back_inserter(selection.define), parse_definition);
  std::ranges::transform(texts.bin_by, std::back_inserter(selection.bin_by), parse_bins);
  return selection;
}

std::vector<std::string> wanted_names(const Selection& selection) {
  std::vector<std::string> names = selection.group_by;
  const auto add = [&](const std::vector<std::string>& more) {
    names.insert(names.end(), more.begin(), more.end());
  };
  for (const Selection::Observed& entry : selection.columns)
    names.push_back(entry.column.empty() ? entry.name : entry.column);
  for (const std::string& cut : selection.where) add(expression::names_in(cut));
  for (const Formula& formula : selection.define) add(expression::names_in(formula.expression));
  for (const Selection::Bins& bins : selection.bin_by) names.push_back(bins.column);
  for (const std::string& entry : selection.errors) names.push_back(split_observed(entry).column);
  add({selection.counts, selection.weights, selection.split_by, selection.variances});
  for (const Selection::Edges& edges : selection.edges) {
    std::erase(names, edges.name);
    add({edges.lo, edges.hi});
  }
  for (const Formula& formula : selection.define) std::erase(names, formula.name);
  std::erase(names, "");
  return names;
}

}  // namespace bellfit::table
