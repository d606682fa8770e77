#include "select/event_columns.hpp"

#include <fmt/format.h>

#include <array>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"

namespace bellfit::table {
namespace {

void check_column_counts(const EventSelection& selection, std::size_t values) {
  const std::size_t pairs = values * (values - 1) / 2;
  if (!selection.counts.empty() && !selection.weights.empty()) {
    throw InputError("--counts and --weights cannot be used together; choose one");
  }
  if (!selection.errors.empty() && selection.errors.size() != values) {
    throw InputError(fmt::format("--errors names {}, but needs {}: one for each observed column",
                                 text::counted(selection.errors.size(), "column"), values));
  }
  if (selection.correlations.empty()) return;
  if (selection.errors.empty())
    throw InputError("--correlations are those of the errors, so they need --errors");
  if (selection.correlations.size() != pairs) {
    throw InputError(
        fmt::format("--correlations names {}, but needs {}: one for each pair of observed columns",
                    text::counted(selection.correlations.size(), "column"), pairs));
  }
}

using Matrix = std::array<std::array<double, kMaxColumns>, kMaxColumns>;

/// By Gaussian elimination on the upper triangle: all pivots are positive.
bool is_positive_definite(Matrix& matrix, std::size_t size) {
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    if (matrix[pivot][pivot] <= 0) return false;
    for (std::size_t i = pivot + 1; i < size; ++i) {
      const double factor = matrix[pivot][i] / matrix[pivot][pivot];
      for (std::size_t j = i; j < size; ++j) matrix[i][j] -= factor * matrix[pivot][j];
    }
  }
  return true;
}

}  // namespace

EventColumns::EventColumns(const EventSelection& selection, const JoinedReader& reader,
                           const ColumnNames& names, Request& request)
    : reader_(reader),
      values_(names.observed_columns().size()),
      errors_(selection.errors.size()),
      correlations_(selection.correlations.size()),
      columns_(names.observed_columns()) {
  check_column_counts(selection, values_);
  for (const std::string& name : selection.errors) columns_.push_back(names.find(name));
  for (const std::string& name : selection.correlations) columns_.push_back(names.find(name));
  if (!selection.counts.empty() || !selection.weights.empty()) {
    weighting_ = selection.counts.empty() ? Weighting::kWeights : Weighting::kCounts;
    columns_.push_back(names.find(selection.counts.empty() ? selection.weights : selection.counts));
  }
  for (const std::size_t column : columns_) slots_.push_back(slot_of(column, request.numbers));
}

std::vector<Column*> EventColumns::create_in(Events& events) const {
  events.values.resize(values_);
  events.errors.resize(errors_);
  events.correlations.resize(correlations_);
  events.weighting = weighting_;
  std::vector<Column*> columns;
  for (std::vector<Column>* kind : {&events.values, &events.errors, &events.correlations}) {
    for (Column& column : *kind) columns.push_back(&column);
  }
  if (weighting_ != Weighting::kNone) columns.push_back(&events.weights);
  return columns;
}

void EventColumns::check(const Piece& piece, std::span<const std::uint32_t> rows) const {
  for (std::size_t i = 0; i < errors_; ++i) {
    check_range(
        piece, rows, values_ + i, {.lo = 0},
        "is negative, but an error is a standard deviation. Correct it, or drop such rows with --where");
  }
  for (std::size_t i = 0; i < correlations_; ++i) {
    check_range(piece, rows, values_ + errors_ + i, {-1, 1},
                "is no correlation, which lies between -1 and 1. Is the column a covariance?");
  }
  if (correlations_ > 1) check_matrices(piece, rows);
  if (weighting_ == Weighting::kCounts) {
    check_range(piece, rows, slots_.size() - 1, {.lo = 0},
                "is a negative count. Only --weights may be negative");
  }
}

void EventColumns::check_range(const Piece& piece, std::span<const std::uint32_t> rows, std::size_t number,
                               Interval range, std::string_view complaint) const {
  const std::vector<double>& values = piece.numbers[slots_[number]];
  for (const std::uint32_t row : rows) {
    if (values[row] >= range.lo && values[row] <= range.hi) continue;
    const std::size_t offset = piece.row_starts[row];
    throw InputError(fmt::format(
        "{}, {}: {} {}", reader_.file().locate(offset), reader_.describe(columns_[number]),
        text::excerpt(reader_.file().cells_at(offset)[reader_.place_in_file(columns_[number])]), complaint));
  }
}

void EventColumns::check_matrices(const Piece& piece, std::span<const std::uint32_t> rows) const {
  constexpr double kRounding = 1e-12;  // lets a semidefinite matrix pass
  const std::size_t first = values_ + errors_;
  Matrix matrix{};
  for (const std::uint32_t row : rows) {
    std::size_t number = first;
    for (std::size_t i = 0; i < values_; ++i) {
      matrix[i][i] = 1 + kRounding;
      for (std::size_t j = i + 1; j < values_; ++j) matrix[i][j] = piece.numbers[slots_[number++]][row];
    }
    if (is_positive_definite(matrix, values_)) continue;
    const std::vector<std::string> cells = reader_.file().cells_at(piece.row_starts[row]);
    std::string given;
    for (const std::size_t column : std::span(columns_).subspan(first, correlations_)) {
      given += fmt::format("{}{} in {}", given.empty() ? "" : ", ",
                           text::excerpt(cells[reader_.place_in_file(column)]), reader_.describe(column));
    }
    throw InputError(
        fmt::format("{}: the correlations {} form no valid matrix. --correlations takes them in the order "
                    "(1,2), (1,3), ... "
                    "(2,3), ...",
                    reader_.file().locate(piece.row_starts[row]), given));
  }
}

}  // namespace bellfit::table
