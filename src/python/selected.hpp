#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "bellfit/selection.hpp"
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
