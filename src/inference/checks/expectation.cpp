#include "inference/checks/expectation.hpp"

#include <algorithm>
#include <numeric>

namespace bellfit::inference {
namespace {

Interval extent_of(const GroupView& events, int column) {
  Interval extent{math::kInfinity, -math::kInfinity};
  for (std::size_t event = 0; event < events.size(); ++event) {
    if (events.weight(event) == 0 && events.bins.empty()) continue;
    const double value = events.values[column][event];
    const Interval own = events.bins.empty() ? Interval{value, value} : events.side(event, column);
    extent = {std::min(extent.lo, own.lo), std::max(extent.hi, own.hi)};
  }
  return extent;
}

}  // namespace

Expectation::Expectation(const model::Layout& layout, const GroupView& events,
                         std::span<const double> parameters)
    : layout_(&layout), parameters_(parameters.begin(), parameters.begin() + layout.parameter_count) {
  weight_ = events.total_weight();
  share_ = events.share;
  for (int index = 0; index < layout.parameter_count; ++index) {
    // A correlation means nothing where a width is 0, and any value then gives the same model.
    const bool is_correlation = layout.parameters[index].role == model::Role::kCorrelation;
    if (is_correlation && std::isnan(parameters_[index])) parameters_[index] = 0;
    // Nor does a factor whose partner is infinite.
    const int partner = layout.parameters[index].partner;
    if (layout.parameters[index].role == model::Role::kFactor && partner != model::kNone &&
        std::isinf(parameters_[partner]))
      parameters_[index] = math::kInfinity;
  }
  std::vector<double> narrowest;
  for (int column = 0; column < layout.columns; ++column) {
    const Interval bounds = window_[column] = layout.bounds[column];
    extent_[column] = extent_of(events, column);
    closed_window_[column] = {std::isfinite(bounds.lo) ? bounds.lo : extent_[column].lo,
                              std::isfinite(bounds.hi) ? bounds.hi : extent_[column].hi};
    if (layout.is_binned()) window_[column] = closed_window_[column];
    narrowest.push_back(narrowest_width(column));
  }
  for (std::size_t row = 0; row < events.size() && layout.has_masks() && !layout.extended; ++row) {
    if (events.is_masked(row)) masks_.push_back(box_of(events, row));
  }
  error_classes_ = classify_errors(events, narrowest);
  normalise();
}

Expectation Expectation::with(std::span<const double> parameters) const {
  Expectation other = *this;
  other.parameters_.assign(parameters.begin(), parameters.end());
  other.normalise();
  return other;
}

double Expectation::events_of(int component) const {
  const double amplitude = parameters_[layout_->components[component].amplitude()] * inner_shares_[component];
  return amplitude * (layout_->extended ? share_ : weight_ / seen_);
}

double Expectation::share_in(const Box& box, int component) const {
  if (events_of(component) == 0) return 0;
  Box overlap = domain_of(component);
  for (int column = 0; column < layout_->columns; ++column) {
    overlap[column] = {std::max(overlap[column].lo, box[column].lo),
                       std::min(overlap[column].hi, box[column].hi)};
    if (!(overlap[column].lo < overlap[column].hi)) return 0;
  }
  std::size_t place = component * error_classes_.size();
  double share = 0;
  for (const ErrorClass& errors : error_classes_) {
    if (std::isnan(log_masses_[place])) return math::kNaN;
    const double ratio = std::exp(log_mass_in(overlap, component, errors) - log_masses_[place]);
    if (!layout_->traits[component].is_per_event) return ratio;
    share += parts_[place++] * ratio;
  }
  return share;
}

double Expectation::events_in(const Box& box) const {
  double events = 0;
  for (int component = 0; component < layout_->component_count; ++component) {
    events += events_of(component) * share_in(box, component);
  }
  return events;
}

bool Expectation::is_peak(int component, int column) const {
  return layout_->traits[component].locations[column] != model::kNone &&
         layout_->traits[component].widths[column] != model::kNone;
}

Box Expectation::domain_of(int component) const {
  Box domain = window_;
  for (int c = 0; c < layout_->columns; ++c)
    domain[c] = layout_->ends_at_events(component, c) ? closed_window_[c] : window_[c];
  return domain;
}

double Expectation::observed_width(int component, int column) const {
  double least = math::kInfinity;
  for (const ErrorClass& errors : error_classes_) {
    least = std::min(least, errors.covariance.empty() ? 0 : errors.covariance[math::lower(column, column)]);
  }
  return std::hypot(width(component, column), std::sqrt(least));
}

double Expectation::width(int component, int column) const {
  const int p = layout_->traits[component].widths[column];
  const int second = layout_->second_width(p);
  return second == model::kNone ? parameters_[p] : std::hypot(parameters_[p], parameters_[second]);
}

double Expectation::narrowest_width(int column) const {
  double narrowest = extent_[column].hi - extent_[column].lo;
  for (int component = 0; component < layout_->component_count; ++component) {
    if (is_peak(component, column)) narrowest = std::fmin(narrowest, width(component, column));
  }
  return narrowest;
}

model::Circumstances Expectation::circumstances_of(const ErrorClass& errors) const {
  return {parameters_, closed_window_, errors.covariance, errors.covariates};
}

double Expectation::log_mass_in(const Box& box, int component, const ErrorClass& errors) const {
  return model::log_mass_in(std::span(box).first(layout_->columns), *layout_, component,
                            circumstances_of(errors));
}

void Expectation::normalise() {
  const std::size_t classes = error_classes_.size();
  log_masses_.assign(layout_->component_count * classes, math::kNaN);
  parts_ = log_masses_;
  inner_shares_.assign(layout_->component_count, 1);
  for (int k = 0; k < layout_->component_count; ++k) {
    const model::Traits& traits = layout_->traits[k];
    const auto shape = parameters().subspan(layout_->components[k].first, layout_->components[k].size);
    const bool known = layout_->has_formula_shapes() ||
                       std::ranges::none_of(shape, [](double value) { return std::isnan(value); });
    const std::span<double> parts = std::span(parts_).subspan(k * classes, classes);
    for (std::size_t i = 0; i < classes; ++i) {
      const ErrorClass& errors = error_classes_[i];
      parts[i] = errors.share *
                 (traits.has_inner_share ? model::inner_shares_of(*layout_, circumstances_of(errors))[k] : 1);
      if (known && (i == 0 || traits.is_per_event))
        log_masses_[k * classes + i] = log_mass_in(domain_of(k), k, errors);
    }
    if (!traits.has_inner_share) continue;
    inner_shares_[k] = std::reduce(parts.begin(), parts.end());
    for (double& part : parts) part /= inner_shares_[k];
  }
  allow_for_masks();
}

void Expectation::allow_for_masks() {
  seen_ = 1;
  double masked = 0;
  for (const Box& mask : masks_) masked += events_in(mask);
  if (masked > 0) seen_ = 1 - masked / weight_;
}

}  // namespace bellfit::inference
