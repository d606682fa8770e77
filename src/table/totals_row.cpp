#include "table/totals_row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "table/escape.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

bool is_totals_label(std::string_view cell) {
  static constexpr std::array<std::string_view, 10> kLabels = {
      "total", "totals", "grand total", "subtotal", "sum", "mean", "average", "summe", "gesamt", "totale"};
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return std::ranges::any_of(kLabels, [&](auto label) { return text::equal_ignoring_case(cell, label); });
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
  constexpr std::size_t kMostSummaryRows = 3;
  for (const ClosingRow& row : rows.first(std::min(rows.size(), kMostSummaryRows))) {
    if (!row.is_event) continue;
    const std::vector<std::string> cells = reader.cells_at(row.offset);
    const auto label = std::ranges::find_if(cells, is_totals_label);
    const std::size_t column = label - cells.begin();
    if (label == cells.end() || std::ranges::count(key_columns, column) > 0) continue;
    const auto has_label = [&](const ClosingRow& other) {
      return reader.cells_at(other.offset)[column] == *label;
    };
    if (std::ranges::count_if(rows, has_label) > 1) continue;
    return fmt::format(
        "{}: the row {} looks like totals, not an event. Remove it, or leave it out with --where '@{}!={}'; "
        "if it "
        "is an event, give it another label",
        reader.locate(row.offset), excerpt(*label), column + 1, *label);
  }
  return std::nullopt;
}

bool ends_with_sums(std::span<const std::span<const double>> columns) {
  constexpr std::size_t kFewestRows = 5;  // with fewer it is often chance, as in 1, 2, 3
  return columns[0].size() >= kFewestRows && std::ranges::any_of(columns, ends_with_largest) &&
         std::ranges::all_of(columns, ends_with_sum);
}

}  // namespace bellfit::table
