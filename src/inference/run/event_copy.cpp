#include "inference/run/event_copy.hpp"

#include <cmath>

#include "math/cholesky.hpp"

namespace bellfit::inference {

EventCopy::EventCopy(const model::Layout& layout)
    : are_bins_(layout.is_binned()),
      values_(layout.columns),
      errors_(layout.errors ? layout.columns : 0),
      correlations_(layout.errors ? math::triangle(layout.columns - 1) : 0),
      covariates_(layout.covariates) {}

void EventCopy::add_row(const GroupView& source, std::size_t row, double weight) {
  for (std::size_t c = 0; c < values_.size(); ++c) values_[c].push_back(source.values[c][row]);
  if (!errors_.empty()) add_errors(source, row);
  for (std::size_t c = 0; c < covariates_.size(); ++c)
    covariates_[c].push_back((are_bins_ ? source.bins : source.covariates)[c][row]);
  weights_.push_back(weight);
}

void EventCopy::add_errors(const GroupView& source, std::size_t row) {
  double covariance[math::kMaxTriangle] = {};
  source.copy_covariance(row, covariance);
  const auto columns = static_cast<int>(errors_.size());
  for (int a = 0; a < columns; ++a) {
    errors_[a].push_back(std::sqrt(covariance[math::lower(a, a)]));
    for (int b = 0; b < a; ++b) {
      const double product = errors_[a].back() * errors_[b].back();
      correlations_[math::pair_index(a, b, columns)].push_back(
          product > 0 ? covariance[math::lower(a, b)] / product : 0);
    }
  }
}

void EventCopy::add_rows(const GroupView& source) {
  for (std::size_t row = 0; row < source.size(); ++row) add_row(source, row, source.weight(row));
}

void EventCopy::add_bin(std::span<const Interval> sides, double count) {
  const auto columns = static_cast<int>(values_.size());
  for (int c = 0; c < columns; ++c) values_[c].push_back((sides[c].lo + sides[c].hi) / 2);
  weights_.push_back(count);
  if (!are_bins_) return;
  for (int c = 0; c < columns; ++c) {
    covariates_[model::bins::lo(c)].push_back(sides[c].lo);
    covariates_[model::bins::hi(c)].push_back(sides[c].hi);
  }
  covariates_[model::bins::variance(columns)].push_back(count);
}

void EventCopy::add_groups(const EventCopy& other) {
  for (const std::int64_t end : other.starts().subspan(1)) starts_.push_back(std::ssize(weights_) + end);
  const auto append = [](std::vector<double>& to, const std::vector<double>& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  for (Columns EventCopy::*kind :
       {&EventCopy::values_, &EventCopy::errors_, &EventCopy::correlations_, &EventCopy::covariates_}) {
    for (std::size_t c = 0; c < (this->*kind).size(); ++c) append((this->*kind)[c], (other.*kind)[c]);
  }
  append(weights_, other.weights_);
}

GroupView EventCopy::group(std::int64_t number) const {
  const auto rows_of = [&](const std::vector<double>& column) {
    return std::span(column).subspan(starts_[number], starts_[number + 1] - starts_[number]);
  };
  GroupView view;
  std::ranges::transform(values_, std::back_inserter(view.values), rows_of);
  std::ranges::transform(errors_, std::back_inserter(view.errors), rows_of);
  std::ranges::transform(correlations_, std::back_inserter(view.correlations), rows_of);
  std::ranges::transform(covariates_, std::back_inserter(are_bins_ ? view.bins : view.covariates), rows_of);
  view.weights = rows_of(weights_);
  return view;
}

engine::EventViews EventCopy::views(std::span<const double> constraint_shifts) const {
  // A back end tells whether there are weights by their pointer, which an empty vector does not have.
  static constexpr double kNoWeight = 0;
  const auto first_of = [](const std::vector<double>& column) { return column.data(); };
  engine::EventViews views;
  std::ranges::transform(values_, std::back_inserter(views.values), first_of);
  std::ranges::transform(errors_, std::back_inserter(views.errors), first_of);
  std::ranges::transform(correlations_, std::back_inserter(views.correlations), first_of);
  std::ranges::transform(covariates_, std::back_inserter(views.covariates), first_of);
  views.weights = weights_.empty() ? &kNoWeight : weights_.data();
  views.group_starts = starts_;
  views.are_bins = are_bins_;
  views.constraint_shifts = constraint_shifts;
  return views;
}

}  // namespace bellfit::inference
