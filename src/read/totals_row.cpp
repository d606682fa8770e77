#include "read/totals_row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

bool is_one_of(std::string_view cell, std::initializer_list<std::string_view> labels) {
  if (cell.ends_with(':') || cell.ends_with('.')) cell.remove_suffix(1);
  return std::ranges::any_of(labels, [&](auto label) { return text::equal_ignoring_case(cell, label); });
}

bool is_totals_label(std::string_view cell) {
  return is_one_of(cell, {"total", "totals", "grand total", "subtotal", "sum", "mean", "average", "summe",
                          "gesamt", "totale", "mittelwert", "moyenne"});
}

/// These could be names too, and count only in a closing block that also has one of the labels above.
bool is_statistic_label(std::string_view cell) {
  return is_totals_label(cell) ||
         is_one_of(cell, {"sd", "std", "stdev", "std dev", "standard deviation", "se", "sem", "cv", "var",
                          "variance", "median", "min", "minimum", "max", "maximum", "range", "n", "count"});
}

/// The labels of the events that sum up the others, if the totals in `rows[place]` show that there are any.
std::vector<std::string> summary_labels(const Reader& reader, std::span<const ClosingRow> rows,
                                        std::size_t place, std::size_t column) {
  constexpr std::size_t kMostUnknownRows = 2;
  std::vector<std::string> labels;
  for (const ClosingRow& row : rows) labels.push_back(reader.pieces().cells_at(row.offset)[column]);
  const auto unknown = std::ranges::count_if(std::span(labels).first(place), std::not_fn(is_statistic_label));
  if (std::ranges::count(labels, labels[place]) > 1 || unknown > std::ptrdiff_t{kMostUnknownRows}) return {};
  std::vector<std::string> found;
  for (std::size_t i = 0; i < rows.size() && (i <= place || is_statistic_label(labels[i])); ++i) {
    if (rows[i].is_event && is_statistic_label(labels[i])) found.push_back(labels[i]);
  }
  return found;
}

/// For ordinary data this ends after a few rows.
bool ends_with_largest(std::span<const double> column) {
  const double last = std::abs(column[column.size() - 1]);
  return std::all_of(column.begin(), column.end() - 1, [&](double value) { return std::abs(value) < last; });
}

bool ends_with_sum(std::span<const double> column) {
  constexpr double kRounding = 1e-4;
  const double last = column[column.size() - 1];
  return std::abs(std::accumulate(column.begin(), column.end() - 1, -last)) <= kRounding * std::abs(last);
}

}  // namespace

std::optional<std::string> find_labelled_totals(const Reader& reader, std::span<const ClosingRow> rows,
                                                std::span<const std::size_t> key_columns) {
  for (std::size_t place = 0; place < rows.size(); ++place) {
    const std::vector<std::string> cells = reader.pieces().cells_at(rows[place].offset);
    const std::size_t column = std::ranges::find_if(cells, is_totals_label) - cells.begin();
    if (column == cells.size() || std::ranges::count(key_columns, column) > 0) continue;
    const std::vector<std::string> labels = summary_labels(reader, rows, place, column);
    if (labels.empty()) continue;
    const bool is_named = reader.layout().has_names() && !reader.names()[column].empty();
    const std::string name = is_named ? reader.names()[column] : fmt::format("@{}", column + 1);
    std::string cuts;
    for (const std::string& label : labels) cuts += fmt::format(" --where '{}!={}'", name, label);
    return fmt::format(
        "{}: the row {} looks like totals, not an event. Remove such rows, or leave them out with{}; if they "
        "are "
        "events, give them other labels",
        reader.pieces().locate(rows[place].offset), text::excerpt(cells[column]), cuts);
  }
  return std::nullopt;
}

bool ends_with_sums(std::span<const std::span<const double>> columns) {
  constexpr std::size_t kFewestRows = 5;  // with fewer it is often chance, as in 1, 2, 3
  return columns[0].size() >= kFewestRows && std::ranges::any_of(columns, ends_with_largest) &&
         std::ranges::all_of(columns, ends_with_sum);
}

}  // namespace bellfit::table
