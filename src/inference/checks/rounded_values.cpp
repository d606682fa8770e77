#include "inference/checks/rounded_values.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

namespace bellfit::inference {
namespace {

/// Rounding to more values than this is too fine for any bin to notice.
constexpr std::size_t kMostValues = 1 << 16;

/// Rounding that matters shows among a few times sqrt(n) values, as birthdays do. They are taken in adjacent
/// pairs, because in a sorted column only neighbours are equal.
bool has_repeats(std::span<const double> column) {
  const auto stride = std::max<std::size_t>(2, static_cast<std::size_t>(std::sqrt(column.size()) / 2));
  std::vector<double> sample;
  for (std::size_t row = 1; row < column.size(); row += stride) {
    sample.insert(sample.end(), {column[row - 1], column[row]});
  }
  std::ranges::sort(sample);
  return std::ranges::adjacent_find(sample) != sample.end();
}

}  // namespace

std::vector<double> rounded_values(std::span<const double> column, Weighting weighting) {
  if (weighting != Weighting::kCounts && !has_repeats(column)) return {};
  std::unordered_set<double> seen;
  for (const double value : column) {
    seen.insert(value);
    if (seen.size() > kMostValues) return {};
  }
  std::vector<double> values(seen.begin(), seen.end());
  std::ranges::sort(values);
  return values;
}

double between_values(double place, std::span<const double> rounded) {
  if (rounded.size() < 2) return place;
  const auto above = std::upper_bound(rounded.begin() + 1, rounded.end() - 1, place);
  return std::midpoint(above[-1], above[0]);
}

}  // namespace bellfit::inference
