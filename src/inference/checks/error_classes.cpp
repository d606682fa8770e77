#include "inference/checks/error_classes.hpp"

#include <algorithm>
#include <array>
#include <map>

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

double covariance_entry(const GroupView& events, std::size_t event, int row, int column) {
  if (!events.covariances.empty()) return events.covariances[math::lower(row, column)][event];
  const double product = events.errors[row][event] * events.errors[column][event];
  if (row == column) return product;
  if (events.correlations.empty()) return 0;
  return product * events.correlations[math::pair_index(row, column, events.values.size())][event];
}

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
    for (int row = 0; row < columns; ++row) {
      for (int column = 0; column <= row; ++column) {
        covariance[math::lower(row, column)] = covariance_entry(events, event, row, column);
      }
    }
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

}  // namespace

std::vector<ErrorClass> classify_errors(const GroupView& events, std::span<const double> narrowest) {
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
