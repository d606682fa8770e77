#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <deque>

#include "bellfit/selection.hpp"
#include "bellfit/sources.hpp"
#include "python/arrays.hpp"
#include "python/calls.hpp"

namespace bellfit::python {

inline TextColumn text_column(const std::vector<std::string>& texts) {
  TextColumn column;
  for (const std::string& text : texts) column.push_back(text);
  return column;
}

/// The events that the library's selection takes from a Python table.
struct Selected {
  /// `fetch(column)` gives doubles, 64-bit integers, or the places of its rows among some texts, and then
  /// those texts or None. It is called only for the columns that are used.
  Selected(const std::vector<std::string>& names, const nanobind::callable& fetch, const Selection& selection,
           int threads) {
    std::deque<nanobind::object> fetched;  // keeps the arrays alive
    std::vector<TableColumn> table;
    for (std::size_t column = 0; column < names.size(); ++column) {
      table.emplace_back(names[column], [&, column] {
        const nanobind::gil_scoped_acquire acquired;
        return cells_of(fetched.emplace_back(fetch(column)));
      });
    }
    Calls calls;
    notes =
        calls.run([&] { events = select_events(table, selection, calls.options("cpu", threads), &rows); });
  }

  /// The map of rows grows with the file, and not with the events, so it is made only on demand.
  Selected(const TableSource& source, const Selection& selection, bool maps_rows, int threads) {
    Calls calls;
    notes = calls.run([&] {
      events = select_from(source, selection, calls.options("cpu", threads), maps_rows ? &rows : nullptr);
    });
  }

  /// Tells whether the data have changed, by the sizes and a sample of the values.
  std::uint64_t fingerprint() const {
    constexpr std::size_t kSampled = 4096;
    constexpr std::uint64_t kPrime = 0x100000001b3;  // that of FNV
    std::uint64_t hash = 0;
    const auto add = [&](const auto& cells) {
      hash = (hash ^ cells.size()) * kPrime;
      for (std::size_t i = 0; i < cells.size(); i += 1 + cells.size() / kSampled)
        hash = (std::rotl(hash, 1) ^ std::bit_cast<std::uint64_t>(cells[i])) * kPrime;
    };
    for (const auto* columns : {&events.values, &events.errors, &events.covariates})
      std::ranges::for_each(*columns, add);
    add(events.weights);
    add(events.group_starts);
    return hash;
  }

  /// Of one key, for each group.
  std::vector<std::string> key_texts(std::size_t key) const {
    std::vector<std::string> texts(events.keys.at(key).size());
    for (std::size_t group = 0; group < texts.size(); ++group) texts[group] = events.keys[key][group];
    return texts;
  }

  Events events;
  RowMap rows;
  std::vector<std::string> notes;

 private:
  static ColumnCells cells_of(const nanobind::object& pair) {
    if (Array doubles; nanobind::try_cast(pair[0], doubles, /*convert=*/false))
      return std::span(doubles.data(), doubles.size());
    const auto wholes = nanobind::cast<ArrayOf<const std::int64_t>>(pair[0], /*convert=*/false);
    const std::span index(wholes.data(), wholes.size());
    if (pair[1].is_none()) return index;
    return TextCells{index, text_column(nanobind::cast<std::vector<std::string>>(pair[1]))};
  }
};

}  // namespace bellfit::python
