#include "select/quantities.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bellfit::table {

Quantity Quantities::add(Entry entry) {
  entries_.push_back(std::move(entry));
  return static_cast<Quantity>(entries_.size()) - 1;
}

Quantity Quantities::of_column(std::size_t column) {
  if (!of_column_.contains(column)) of_column_[column] = add({Cell{column}});
  return of_column_[column];
}

Quantity Quantities::add_formula(const expression::Graph& graph, expression::Node root) {
  return add({Calculation{{graph, {root}}, graph.inputs_of({&root, 1})}});
}

Quantity Quantities::add_comparison(TextComparison test, std::size_t column,
                                    std::optional<std::size_t> other) {
  return add({Comparison{std::move(test), other ? std::vector{column, *other} : std::vector{column}}});
}

Quantity Quantities::add_missing_test(std::size_t column) { return add({MissingTest{column}}); }

Quantity Quantities::required(Quantity quantity) {
  Entry& entry = entries_[quantity];
  if (std::exchange(entry.is_required, true)) return quantity;
  if (auto* cell = std::get_if<Cell>(&entry.kind)) {
    cell->slot = request_.numbers.size();
    request_.numbers.push_back(cell->column);
  } else if (const auto* formula = std::get_if<Calculation>(&entry.kind)) {
    for (const Quantity input : formula->inputs) required(input);
  } else if (auto* comparison = std::get_if<Comparison>(&entry.kind)) {
    for (const std::size_t column : comparison->columns) comparison->slots.push_back(text_of(column));
  } else {
    auto& test = std::get<MissingTest>(entry.kind);
    test.slot = text_of(test.column);
  }
  return quantity;
}

TextSlot Quantities::text_of(std::size_t column) {
  const TextSlot slot = std::ranges::find(texts_, column, &Text::column) - texts_.begin();
  if (slot < texts_.size()) return slot;
  if (names_.definition_of(column)) {
    const Quantity defined = required(of_column(column));  // which may add slots of its own
    texts_.push_back({column, 0, defined});
  } else {
    texts_.push_back({column, request_.texts.size(), std::nullopt});
    request_.texts.push_back(column);
  }
  return texts_.size() - 1;
}

bool Quantities::is_numeric(std::size_t column) const {
  return names_.definition_of(column) || std::ranges::count(request_.numbers, column) > 0 ||
         names_.source().holds_doubles(column);
}

std::vector<std::size_t> Quantities::columns_behind(Quantity quantity) const {
  std::vector<std::size_t> columns;
  std::vector<bool> is_used(entries_.size());
  is_used[quantity] = true;
  for (; quantity >= 0; --quantity) {  // inputs come before what uses them
    if (!is_used[quantity]) continue;
    if (const auto* formula = std::get_if<Calculation>(&entries_[quantity].kind)) {
      for (const Quantity input : formula->inputs) is_used[input] = true;
    } else if (const auto* comparison = std::get_if<Comparison>(&entries_[quantity].kind)) {
      columns.insert(columns.end(), comparison->columns.begin(), comparison->columns.end());
    }
  }
  for (const auto& [column, own] : of_column_) {
    if (is_used[own] && std::ranges::count(columns, column) == 0) columns.push_back(column);
  }
  return columns;
}

void Quantities::begin(const Batch& batch, Rows& rows) const {
  rows.batch = &batch;
  rows.kept.resize(batch.rows);
  std::iota(rows.kept.begin(), rows.kept.end(), 0U);
  rows.left_out.clear();
  rows.values.assign(entries_.size(), nullptr);
  rows.computed.resize(entries_.size());
  rows.seen.assign(entries_.size(), {});
  rows.texts.assign(texts_.size(), nullptr);
  rows.spelt.resize(texts_.size());
}

const double* Quantities::values(Quantity quantity, Rows& rows) const {
  if (rows.values[quantity] != nullptr) return rows.values[quantity];
  const auto& kind = entries_[quantity].kind;
  if (const auto* cell = std::get_if<Cell>(&kind))
    return rows.values[quantity] = rows.batch->numbers[cell->slot];
  rows.computed[quantity].resize(rows.batch->rows);
  double* const result = rows.computed[quantity].data();
  if (const auto* formula = std::get_if<Calculation>(&kind)) {
    calculate(*formula, rows, result);
  } else if (const auto* comparison = std::get_if<Comparison>(&kind)) {
    compare(*comparison, rows, rows.seen[quantity], result);
  } else {
    const TextColumn& cells = texts(std::get<MissingTest>(kind).slot, rows);
    for (const std::uint32_t row : rows.kept)
      result[row] = rows.batch->spelling.is_missing(cells[row]) ? 1 : 0;
  }
  return rows.values[quantity] = result;
}

void Quantities::calculate(const Calculation& formula, Rows& rows, double* result) const {
  for (const Quantity input : formula.inputs) values(input, rows);
  const std::size_t count = rows.kept.size();
  // Packing the rows that are kept costs more than computing a few that nothing will read.
  constexpr double kShareWorthPacking = 0.75;
  if (static_cast<double>(count) >= kShareWorthPacking * static_cast<double>(rows.batch->rows))
    return formula.tape.run(rows.values, rows.batch->rows, {&result, 1});
  rows.packed.resize((formula.inputs.size() + 1) * count);
  std::vector<const double*> inputs(entries_.size());
  double* next = rows.packed.data();
  for (const Quantity input : formula.inputs) {
    inputs[input] = next;
    for (const std::uint32_t row : rows.kept) *next++ = rows.values[input][row];
  }
  formula.tape.run(inputs, count, {&next, 1});
  for (const std::uint32_t row : rows.kept) result[row] = *next++;
}

void Quantities::compare(const Comparison& comparison, Rows& rows, TextComparison::Seen& seen,
                         double* result) const {
  const TextColumn& cells = texts(comparison.slots.front(), rows);
  const TextColumn* others = comparison.slots.size() > 1 ? &texts(comparison.slots.back(), rows) : nullptr;
  for (const std::uint32_t row : rows.kept) {
    result[row] =
        comparison.test.apply(cells[row], others != nullptr ? std::optional((*others)[row]) : std::nullopt,
                              rows.batch->spelling, seen);
  }
}

const TextColumn& Quantities::texts(TextSlot slot, Rows& rows) const {
  const Text& text = texts_[slot];
  if (!text.defined) return *rows.batch->texts[text.slot];
  if (rows.texts[slot] != nullptr) return *rows.texts[slot];
  const double* const numbers = values(*text.defined, rows);
  TextColumn& spelt = rows.spelt[slot] = {};
  for (const std::uint32_t row : rows.kept) {
    while (spelt.size() < row) spelt.push_back(Spelling::kMissing);
    append_spelling(numbers[row], spelt);
  }
  while (spelt.size() < rows.batch->rows) spelt.push_back(Spelling::kMissing);
  return *(rows.texts[slot] = &spelt);
}

void Quantities::count(const Rows& rows) {
  for (std::size_t quantity = 0; quantity < entries_.size(); ++quantity) {
    if (auto* comparison = std::get_if<Comparison>(&entries_[quantity].kind)) {
      comparison->seen.like_with_like |= rows.seen[quantity].like_with_like;
      comparison->seen.equal |= rows.seen[quantity].equal;
      comparison->seen.text_with_number |= rows.seen[quantity].text_with_number;
    }
  }
}

void Quantities::check_comparisons(const Observer& observer) const {
  for (const Entry& entry : entries_) {
    if (const auto* comparison = std::get_if<Comparison>(&entry.kind))
      comparison->test.check(comparison->seen, observer);
  }
}

}  // namespace bellfit::table
