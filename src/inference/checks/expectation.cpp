#include "inference/checks/expectation.hpp"

#include <algorithm>
#include <numeric>

#include "model/catalogue.hpp"

namespace bellfit::inference {
namespace {

Interval extent_of(const GroupView& events, int column) {
  Interval extent{math::kInfinity, -math::kInfinity};
  for (std::size_t event = 0; event < events.size(); ++event) {
    if (events.weight(event) == 0) continue;
    extent.lo = std::min(extent.lo, events.values[column][event]);
    extent.hi = std::max(extent.hi, events.values[column][event]);
  }
  return extent;
}

}  // namespace

Expectation::Expectation(const model::Layout& layout, const GroupView& events,
                         std::span<const double> parameters)
    : layout_(&layout), parameters_(parameters.begin(), parameters.begin() + layout.parameter_count) {
  weight_ =
      events.weights.empty() ? events.size() : std::reduce(events.weights.begin(), events.weights.end());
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
    narrowest.push_back(narrowest_width(column));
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
  const double amplitude = parameters_[layout_->components[component].amplitude()];
  return layout_->extended ? amplitude : amplitude * weight_;
}

double Expectation::share_in(const Box& box, int component) const {
  if (events_of(component) == 0) return 0;
  Box overlap = domain_of(component);
  for (int column = 0; column < layout_->columns; ++column) {
    overlap[column] = {std::max(overlap[column].lo, box[column].lo),
                       std::min(overlap[column].hi, box[column].hi)};
    if (!(overlap[column].lo < overlap[column].hi)) return 0;
  }
  const double* log_mass = log_masses_.data() + component * error_classes_.size();
  double share = 0;
  for (const ErrorClass& errors : error_classes_) {
    if (std::isnan(*log_mass)) return math::kNaN;
    const double ratio = std::exp(log_mass_in(overlap, component, errors) - *log_mass++);
    if (!model::shape_catalogue()[layout_->components[component].shape].feels_errors) return ratio;
    share += errors.share * ratio;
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

bool Expectation::is_peak(int component) const {
  return model::shape_catalogue()[layout_->components[component].shape].is_peak;
}

double Expectation::observed_width(int component, int column) const {
  double least = math::kInfinity;
  for (const ErrorClass& errors : error_classes_) {
    least = std::min(least, errors.covariance.empty() ? 0 : errors.covariance[math::lower(column, column)]);
  }
  return std::hypot(width(component, column), std::sqrt(least));
}

double Expectation::width(int component, int column) const {
  return parameters_[layout_->components[component].first + layout_->columns + column];
}

double Expectation::narrowest_width(int column) const {
  double narrowest = extent_[column].hi - extent_[column].lo;
  for (int component = 0; component < layout_->component_count; ++component) {
    if (is_peak(component)) narrowest = std::fmin(narrowest, width(component, column));
  }
  return narrowest;
}

double Expectation::log_mass_in(const Box& box, int component, const ErrorClass& errors) const {
  return model::log_mass_in(std::span(box).first(layout_->columns), *layout_, component, parameters_,
                            errors.covariance);
}

void Expectation::normalise() {
  log_masses_.clear();
  for (int component = 0; component < layout_->component_count; ++component) {
    const auto shape =
        parameters().subspan(layout_->components[component].first, layout_->components[component].size);
    const bool known = std::ranges::none_of(shape, [](double value) { return std::isnan(value); });
    for (const ErrorClass& errors : error_classes_) {
      log_masses_.push_back(known ? log_mass_in(domain_of(component), component, errors) : math::kNaN);
    }
  }
}

}  // namespace bellfit::inference
