#include "select/event_columns.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "bellfit/errors.hpp"
#include "select/bin_options.hpp"
#include "select/error_names.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

void check_column_counts(const Selection& selection, std::size_t values) {
  const std::size_t pairs = values * (values - 1) / 2;
  if (!selection.counts.empty() && !selection.weights.empty()) {
    throw InputError("--counts and --weights cannot be used together; choose one");
  }
  if (selection.correlations.empty()) return;
  if (selection.errors.empty())
    throw InputError("--correlations are those of the errors, so they need --errors");
  if (selection.errors.size() != values)
    throw InputError("--correlations need --errors for every observed column");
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

EventColumns::EventColumns(const Selection& selection, const ColumnNames& names, Quantities& quantities)
    : names_(names),
      values_(names.observed_columns().size()),
      error_columns_(find_error_columns(selection.errors, names)),
      correlations_(selection.correlations.size()),
      columns_(names.observed_columns()) {
  check_column_counts(selection, values_);
  for (const std::optional<std::size_t>& column : error_columns_) {
    if (column) columns_.push_back(*column);
  }
  errors_ = columns_.size() - values_;
  for (const std::string& name : selection.correlations) columns_.push_back(names.find(name));
  for (const std::string& name : selection.covariates) {
    const auto column =
        static_cast<std::size_t>(std::ranges::find(names.headers(), name) - names.headers().begin());
    if (column == names.headers().size() || names.observed_name(column) ||
        std::ranges::count(covariate_names_, name) > 0)
      continue;
    covariate_names_.push_back(name);
    const std::vector<std::size_t> behind = quantities.columns_behind(quantities.of_column(column));
    unsigned& sources = covariate_sources_.emplace_back();
    for (std::size_t c = 0; c < values_; ++c)
      sources |= std::ranges::count(behind, columns_[c]) > 0 ? 1U << c : 0;
    columns_.push_back(names.find(name));
  }
  if (!covariate_names_.empty() && (lists_bins(selection) || !selection.binned.empty())) {
    throw InputError(
        fmt::format("a binned fit has no covariates, but a formula names the column {}. Fit the events, or "
                    "rename what the formula means",
                    text::excerpt(covariate_names_.front())));
  }
  if (lists_bins(selection)) add_bins(selection);
  if (!selection.counts.empty() || !selection.weights.empty()) {
    weighting_ = selection.counts.empty() ? Weighting::kWeights : Weighting::kCounts;
    columns_.push_back(names.find(selection.counts.empty() ? selection.weights : selection.counts));
    weights_name_ = names.headers()[columns_.back()];
  }
  for (const std::size_t column : columns_)
    quantities_.push_back(quantities.required(quantities.of_column(column)));
  find_optional(selection);
}

void EventColumns::add_bins(const Selection& selection) {
  const std::vector<std::string>& observed = names_.observed_names();
  for (const double width : sizes_by_column("--bin-width", selection.bin_width, observed))
    sides_.push_back({width});
  std::vector<const Selection::Edges*> edges_of(values_);
  for (const Selection::Edges& edges : selection.edges)
    edges_of[text::find_name(edges.name, observed, "observed column", "--edges")] = &edges;
  for (std::size_t c = 0; c < values_; ++c) {
    if (edges_of[c] != nullptr) {
      sides_[c].first_edge = columns_.size();
      columns_.insert(columns_.end(), {names_.find(edges_of[c]->lo), names_.find(edges_of[c]->hi)});
    } else if (sides_[c].width == 0) {
      throw InputError(fmt::format(
          "a bin needs its edges in every observed column; add --edges {0}=LO,HI or --bin-width {0}=W",
          observed[c]));
    }
  }
  first_content_ = columns_.size();
  if (!selection.variances.empty()) columns_.push_back(names_.find(selection.variances));
}

Interval EventColumns::side_of(const Rows& rows, std::size_t row, std::size_t column) const {
  const auto number = [&](std::size_t place) { return rows.values[quantities_[place]][row]; };
  const auto [width, first_edge] = sides_[column];
  if (first_edge) return {number(*first_edge), number(*first_edge + 1)};
  return {number(column) - width / 2, number(column) + width / 2};
}

void EventColumns::find_optional(const Selection& selection) {
  excuses_.resize(columns_.size());
  if (selection.optional.empty()) return;
  optional_.resize(values_);
  for (const std::string& name : selection.optional) {
    const auto column =
        std::ranges::count(names_.observed_names(), name) > 0 ? std::nullopt : names_.try_find(name);
    const std::string observed = column ? names_.observed_name(*column).value_or(name) : name;
    optional_[text::find_name(observed, names_.observed_names(), "observed column", "--optional " + name)] =
        true;
  }
  const auto excuse = [&](std::size_t number, std::size_t c) {
    if (optional_[c]) excuses_[number].push_back(c);
  };
  std::size_t error = values_;
  std::size_t correlation = values_ + errors_;
  for (std::size_t c = 0; c < values_; ++c) {
    excuse(c, c);
    if (!error_columns_.empty() && error_columns_[c]) excuse(error++, c);
    for (std::size_t other = c + 1; other < values_ && correlations_ > 0; ++other, ++correlation) {
      excuse(correlation, c);
      excuse(correlation, other);
    }
  }
}

bool EventColumns::is_optional(std::string_view observed) const {
  const std::vector<std::string>& names = names_.observed_names();
  return !optional_.empty() && optional_[std::ranges::find(names, observed) - names.begin()];
}

std::vector<Quantity> EventColumns::excuses_of(std::size_t number) const {
  std::vector<Quantity> values;
  for (const std::size_t c : excuses_[number]) values.push_back(quantities_[c]);
  return values;
}

bool EventColumns::is_excused(const Rows& rows, std::size_t row, std::size_t number) const {
  return std::ranges::any_of(excuses_[number],
                             [&](std::size_t c) { return std::isnan(rows.values[quantities_[c]][row]); });
}

std::vector<Column*> EventColumns::create_in(Events& events) const {
  events.values.resize(values_);
  events.errors.resize(errors_);
  events.correlations.resize(correlations_);
  events.covariate_names = covariate_names_;
  events.covariate_sources = covariate_sources_;
  events.covariates.resize(covariate_names_.size());
  events.weighting = weighting_;
  events.weights_name = weights_name_;
  events.optional = optional_;
  std::vector<Column*> columns;
  for (std::vector<Column>* kind :
       {&events.values, &events.errors, &events.correlations, &events.covariates}) {
    for (Column& column : *kind) columns.push_back(&column);
  }
  events.lower_edges.resize(sides_.size());
  events.upper_edges.resize(sides_.size());
  for (std::size_t c = 0; c < sides_.size(); ++c) {
    if (sides_[c].first_edge) columns.insert(columns.end(), {&events.lower_edges[c], &events.upper_edges[c]});
  }
  if (are_bins() && weighting_ == Weighting::kWeights) columns.push_back(&events.variances);
  if (weighting_ != Weighting::kNone) columns.push_back(&events.weights);
  return columns;
}

void EventColumns::complete(Events& events) const {
  for (std::size_t c = 0; c < sides_.size(); ++c) {
    if (sides_[c].first_edge) continue;
    events.lower_edges[c] = events.upper_edges[c] = events.values[c];
    for (std::size_t row = 0; row < events.values[c].size(); ++row) {
      events.lower_edges[c][row] -= sides_[c].width / 2;
      events.upper_edges[c][row] += sides_[c].width / 2;
    }
  }
  if (errors_ == error_columns_.size()) return;
  for (const std::optional<std::size_t>& column : error_columns_) {
    if (!column) {
      Column& zeros = *events.errors.emplace(events.errors.begin() + std::ssize(events.has_errors));
      zeros.resize(events.values.front().size());
      std::fill_n(zeros.data(), zeros.size(), 0.0);
    }
    events.has_errors.push_back(column.has_value());
  }
}

void EventColumns::check_bins(const Rows& rows, const Region& region, std::size_t column) const {
  const std::string& name = names_.observed_names()[column];
  for (const std::uint32_t row : rows.kept) {
    const Interval side = side_of(rows, row, column);
    const auto refuse = [&](std::string_view complaint) {
      throw InputError(fmt::format("{}: the bin {}={}:{} {}", names_.source().locate(*rows.batch, row), name,
                                   side.lo, side.hi, complaint));
    };
    const auto is_cut_by = [&, rounding = kRoundingOfEdges * (side.hi - side.lo)](Interval range) {
      const auto is_inside = [&](double end) { return end > side.lo + rounding && end < side.hi - rounding; };
      return is_inside(range.lo) || is_inside(range.hi);
    };
    if (!(side.lo < side.hi && std::isfinite(side.hi - side.lo)))
      refuse("needs finite edges, with the lower one first; correct it, or drop it with --where");
    if (is_cut_by(region.window[column])) refuse("is cut by the window; put the ends of --window on edges");
    for (const Gap& gap : region.excluded) {
      if (gap.column == name && is_cut_by(gap.range))
        refuse("is cut by a gap in the window; put the ends of --exclude on edges");
    }
  }
}

void EventColumns::check(const Rows& rows, const Region& region) const {
  for (std::size_t c = 0; c < sides_.size(); ++c) check_bins(rows, region, c);
  if (are_bins() && weighting_ == Weighting::kWeights)
    check_range(rows, first_content_, {.lo = 0},
                "is a negative variance. It should be the bin's sum of squared weights");
  for (std::size_t i = 0; i < rows.kept.size() && are_bins() && weighting_ == Weighting::kWeights; ++i) {
    const std::uint32_t row = rows.kept[i];
    if (rows.values[quantities_[first_content_]][row] != 0 ||
        !(std::abs(rows.values[quantities_.back()][row]) > 0))
      continue;
    throw InputError(fmt::format(
        "{}: the bin has a content, but a variance of 0. --variances takes each bin's sum of squared weights",
        names_.source().locate(*rows.batch, row)));
  }
  for (std::size_t i = 0; i < errors_; ++i) {
    check_range(rows, values_ + i, {.lo = 0},
                "is negative, but an error column holds standard deviations. Correct it, or drop such rows "
                "with --where");
  }
  for (std::size_t i = 0; i < correlations_; ++i) {
    check_range(rows, values_ + errors_ + i, {-1, 1},
                "is no correlation, which lies between -1 and 1. Is the column a covariance?");
  }
  if (correlations_ > 1) check_matrices(rows);
  if (weighting_ == Weighting::kCounts)
    check_range(rows, columns_.size() - 1, {.lo = 0}, "is a negative count. Only --weights may be negative");
}

std::string EventColumns::quote(const Rows& rows, std::size_t row, std::size_t number) const {
  const std::size_t column = columns_[number];
  const auto written =
      names_.definition_of(column) ? std::nullopt : names_.source().spelling_of(*rows.batch, row, column);
  return written ? text::excerpt(*written) : fmt::format("{}", rows.values[quantities_[number]][row]);
}

void EventColumns::check_range(const Rows& rows, std::size_t number, Interval range,
                               std::string_view complaint) const {
  const double* const values = rows.values[quantities_[number]];
  for (const std::uint32_t row : rows.kept) {
    if ((values[row] >= range.lo && values[row] <= range.hi) || is_excused(rows, row, number) ||
        (may_be_masked(number) && std::isnan(values[row])))
      continue;
    throw InputError(fmt::format("{}, {}: {} {}", names_.source().locate(*rows.batch, row),
                                 names_.describe(columns_[number]), quote(rows, row, number), complaint));
  }
}

void EventColumns::check_matrices(const Rows& rows) const {
  constexpr double kRounding = 1e-12;  // lets a semidefinite matrix pass
  const std::size_t first = values_ + errors_;
  Matrix matrix{};
  for (const std::uint32_t row : rows.kept) {
    std::size_t number = first;
    for (std::size_t i = 0; i < values_; ++i) {
      matrix[i][i] = 1 + kRounding;
      for (std::size_t j = i + 1; j < values_; ++j, ++number)
        matrix[i][j] = is_excused(rows, row, number) ? 0 : rows.values[quantities_[number]][row];
    }
    if (is_positive_definite(matrix, values_)) continue;
    std::string given;
    for (number = first; number < first + correlations_; ++number)
      given += fmt::format("{}{} in {}", given.empty() ? "" : ", ", quote(rows, row, number),
                           names_.describe(columns_[number]));
    throw InputError(
        fmt::format("{}: the correlations {} form no valid matrix. --correlations takes them in the order "
                    "(1,2), (1,3), ... (2,3), ...",
                    names_.source().locate(*rows.batch, row), given));
  }
}

}  // namespace bellfit::table
