#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <variant>
#include <vector>

#include "expression/vector_tape.hpp"
#include "select/column_names.hpp"
#include "select/text_comparison.hpp"

namespace bellfit::table {

/// A number that each row has: a cell, a defined column, or the result of a test. NaN is missing.
using Quantity = int;
/// A column as text.
using TextSlot = std::size_t;

/// A batch on its way through a selection. It is used again for later batches, which saves allocations.
struct Rows {
  const Batch* batch = nullptr;
  std::vector<std::uint32_t> kept;     ///< the rows that are still in
  std::vector<std::int64_t> left_out;  ///< by each of the filter's tests so far

  /// For each quantity its values by row, or null until they are asked for. A computed one is valid only in
  /// the rows that were kept at that time.
  std::vector<const double*> values;
  std::vector<std::vector<double>> computed;
  std::vector<TextComparison::Seen> seen;
  std::vector<const TextColumn*> texts;  ///< for each slot, or null
  std::vector<TextColumn> spelt;
  std::vector<double> packed;  ///< the inputs and the result of a formula, without the rows that are out
};

/// Everything that a selection reads or computes for a row. Nothing is computed before it is asked for, so a
/// row that one --where leaves out costs nothing in the next, or in a --define.
class Quantities {
 public:
  explicit Quantities(const ColumnNames& names) : names_(names) {}

  // Setting up. Only what is `required`, or has a text slot, is requested from the source.
  Quantity of_column(std::size_t column);
  /// The columns of --define must be added in order, before their first use.
  void define(std::size_t column, Quantity formula) { of_column_[column] = formula; }
  bool is_available(std::size_t column) const {
    return !names_.definition_of(column) || of_column_.contains(column);
  }
  /// The graph's inputs are quantities.
  Quantity add_formula(const expression::Graph& graph, expression::Node root);
  Quantity add_comparison(TextComparison test, std::size_t column, std::optional<std::size_t> other);
  Quantity add_missing_test(std::size_t column);
  Quantity required(Quantity quantity);
  TextSlot text_of(std::size_t column);

  const Request& request() const { return request_; }
  /// Whether the column is taken as doubles anyway.
  bool is_numeric(std::size_t column) const;
  /// The columns whose values the quantity depends on, through definitions too.
  std::vector<std::size_t> columns_behind(Quantity quantity) const;

  // For each batch. These are safe from several threads.
  void begin(const Batch& batch, Rows& rows) const;
  const double* values(Quantity quantity, Rows& rows) const;
  const TextColumn& texts(TextSlot slot, Rows& rows) const;

  /// Adds a batch to the totals.
  void count(const Rows& rows);
  /// After the last batch, refuses a comparison that made no sense.
  void check_comparisons(const Observer& observer) const;

 private:
  struct Cell {
    std::size_t column = 0;
    std::size_t slot = 0;  ///< among the request's numbers, once it is required
  };
  struct Calculation {
    expression::VectorTape tape;
    std::vector<Quantity> inputs;
  };
  struct Comparison {
    TextComparison test;
    std::vector<std::size_t> columns;  ///< one or two
    std::vector<TextSlot> slots{};
    TextComparison::Seen seen{};
  };
  struct MissingTest {
    std::size_t column = 0;
    TextSlot slot = 0;
  };
  struct Entry {
    std::variant<Cell, Calculation, Comparison, MissingTest> kind;
    bool is_required = false;
  };
  struct Text {
    std::size_t column = 0;
    std::size_t slot = 0;             ///< among the request's texts
    std::optional<Quantity> defined;  ///< whose values are spelt out instead
  };

  Quantity add(Entry entry);
  void calculate(const Calculation& formula, Rows& rows, double* result) const;
  void compare(const Comparison& comparison, Rows& rows, TextComparison::Seen& seen, double* result) const;

  const ColumnNames& names_;
  std::deque<Entry> entries_;
  std::map<std::size_t, Quantity> of_column_;
  std::vector<Text> texts_;
  Request request_;
};

}  // namespace bellfit::table
