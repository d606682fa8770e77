#include "inference/checks/error_classes.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <numeric>

#include "bellfit/events.hpp"
#include "math/portable.hpp"

namespace bellfit::inference {
namespace {

constexpr std::size_t kMostEventsVisited = 1 << 20;
constexpr double kFinestStep = 1.0 / 16;  // in the logarithm of a variance, and in a correlation

/// The step of each column's variance, then that of the correlation of the first two.
using Key = std::array<int, kMaxColumns + 1>;

struct Sums {
  double weight = 0;
  double magnitude = 0;  // weights without their signs, so that a mean of covariances is one too
  std::vector<double> covariance;

  void add(double more_weight, double more_magnitude, std::span<const double> terms, double factor) {
    weight += more_weight;
    magnitude += more_magnitude;
    covariance.resize(terms.size());
    for (std::size_t entry = 0; entry < terms.size(); ++entry) covariance[entry] += factor * terms[entry];
  }
};
using Classes = std::map<Key, Sums>;

Key key_of(std::span<const double> covariance, std::span<const double> narrowest) {
  const auto variance = [&](int column) {
    return covariance[math::lower(column, column)] + math::square(narrowest[column]);
  };
  // Steps count from an end of the range, so that halving them often enough makes all equal.
  const auto step = [](double value, double bound) {
    return static_cast<int>((math::clamp(value, -bound, bound) + bound) / kFinestStep);
  };
  Key key{};
  for (std::size_t column = 0; column < narrowest.size(); ++column) {
    key[column] = step(std::log(variance(column)), 1000);
  }
  if (narrowest.size() > 1) key.back() = step(covariance[1] / std::sqrt(variance(0) * variance(1)), 1);
  return key;
}

Classes finest_classes(const GroupView& events, std::span<const double> narrowest) {
  const int columns = events.values.size();
  std::vector<double> covariance(math::triangle(columns));
  Classes classes;
  for (std::size_t event = 0; event < events.size(); event += 1 + events.size() / kMostEventsVisited) {
    const double weight = events.weight(event);
    if (weight == 0) continue;
    events.copy_covariance(event, covariance);
    classes[key_of(covariance, narrowest)].add(weight, std::abs(weight), covariance, std::abs(weight));
  }
  return classes;
}

Classes coarsened(const Classes& fine) {
  Classes coarse;
  for (const auto& [fine_key, sums] : fine) {
    Key key = fine_key;
    for (int& step : key) step /= 2;
    coarse[key].add(sums.weight, sums.magnitude, sums.covariance, 1);
  }
  return coarse;
}

ErrorClass class_of(const GroupView& events, std::span<const std::size_t> members, std::size_t entries) {
  Sums sums;
  std::vector<double> numbers(entries + events.covariates.size());
  for (const std::size_t event : members) {
    events.copy_covariance(event, numbers);
    for (std::size_t c = 0; c < events.covariates.size(); ++c)
      numbers[entries + c] = events.covariates[c][event];
    sums.add(events.weight(event), std::abs(events.weight(event)), numbers, std::abs(events.weight(event)));
  }
  for (double& sum : sums.covariance) sum /= sums.magnitude;
  const auto middle = sums.covariance.begin() + static_cast<std::ptrdiff_t>(entries);
  return {sums.weight, {sums.covariance.begin(), middle}, {middle, sums.covariance.end()}};
}

/// Nothing is known of how a density depends on a covariate. So the events are halved by each in turn, and by
/// their errors, at the middle of its range and at its median by turns.
std::vector<ErrorClass> classify_with_covariates(const GroupView& events) {
  constexpr std::size_t kMostClasses = 256;
  GroupView::Columns columns = events.covariates;
  columns.insert(columns.end(), events.errors.begin(), events.errors.end());
  for (int c = 0; c < std::ssize(events.values) && !events.covariances.empty(); ++c)
    columns.push_back(events.covariances[math::lower(c, c)]);
  std::vector<std::size_t> order;
  for (std::size_t event = 0; event < events.size(); event += 1 + events.size() / kMostEventsVisited) {
    if (events.weight(event) != 0) order.push_back(event);
  }
  std::deque<std::pair<std::span<std::size_t>, std::size_t>> parts{{order, 0}};
  const std::size_t most_turns = 2 * columns.size() * kMostClasses;
  for (std::size_t step = 0; step < most_turns && parts.size() < kMostClasses && !order.empty(); ++step) {
    const auto [part, turn] = parts.front();
    parts.pop_front();
    const auto value = [&column = columns[turn % columns.size()]](std::size_t event) {
      return column[event];
    };
    std::ranges::sort(part, {}, value);
    const double cut = turn / columns.size() % 2 == 0 ? std::midpoint(value(part.front()), value(part.back()))
                                                      : value(part[part.size() / 2]);
    const auto below =
        static_cast<std::size_t>(std::ranges::lower_bound(part, cut, {}, value) - part.begin());
    if (below > 0) parts.emplace_back(part.first(below), turn + 1);
    parts.emplace_back(part.subspan(below), turn + 1);
  }
  const bool has_errors = !events.errors.empty() || !events.covariances.empty();
  std::vector<ErrorClass> classes;
  double total = 0;
  for (const auto& [part, turn] : parts) {
    if (!part.empty())
      total += classes
                   .emplace_back(class_of(
                       events, part, has_errors ? math::triangle(static_cast<int>(events.values.size())) : 0))
                   .share;
  }
  for (ErrorClass& own : classes) own.share /= total;
  return classes;
}

}  // namespace

std::vector<ErrorClass> classify_errors(const GroupView& events, std::span<const double> narrowest) {
  if (!events.covariates.empty()) return classify_with_covariates(events);
  if (events.errors.empty() && events.covariances.empty()) return {ErrorClass{}};
  // More events can tell a smaller error in the expected counts.
  const double most = std::clamp(std::sqrt(events.size()), 16.0, 128.0);
  Classes classes = finest_classes(events, narrowest);
  while (classes.size() > most) classes = coarsened(classes);

  double total = 0;
  for (const auto& [key, sums] : classes) total += sums.weight;
  std::vector<ErrorClass> result;
  for (auto& [key, sums] : classes) {
    for (double& entry : sums.covariance) entry /= sums.magnitude;
    result.push_back({sums.weight / total, std::move(sums.covariance)});
  }
  return result;
}

}  // namespace bellfit::inference
