#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "bellfit/events.hpp"
#include "model/bins.hpp"

namespace bellfit::inference {

/// One group's events in host memory, as `Events` lays them out. The layout that it is used with says what
/// the weights mean.
struct GroupView {
  using Columns = std::vector<std::span<const double>>;

  Columns values;
  std::span<const double> weights;        ///< counts or weights, or empty
  Columns errors;                         ///< one per column, or none
  Columns correlations;                   ///< (1,2), (1,3), ... (2,3), ..., or none
  Columns covariances;                    ///< the errors as a packed lower triangle, in place of those two
  std::vector<double> constraint_shifts;  ///< a toy's, or none; see model::draw_constraint_shifts
  std::int64_t group = 0;                 ///< by which it finds its row of Layout::group_values
  Columns covariates{};
  double share = 1;  ///< of the weight of all the events that were fitted, if these are only some
  std::shared_ptr<const void> memory{};  ///< that the columns need, if it is their own
  /// Whether other samples had the greater part in fitting the common variables.
  bool is_minor = false;
  Columns bins{};  ///< the columns of model/bins.hpp, if the rows are bins

  Interval side(std::size_t bin, int column) const {
    return {bins[model::bins::lo(column)][bin], bins[model::bins::hi(column)][bin]};
  }
  double variance(std::size_t bin) const { return bins.back()[bin]; }
  bool is_masked(std::size_t bin) const { return variance(bin) == model::bins::kMasked; }
  std::size_t size() const { return values.front().size(); }
  double weight(std::size_t event) const { return weights.empty() ? 1 : weights[event]; }
  double total_weight() const {
    return weights.empty() ? static_cast<double>(size()) : std::reduce(weights.begin(), weights.end());
  }
  /// An event's errors, as a packed lower triangle.
  void copy_covariance(std::size_t event, std::span<double> packed) const {
    for (std::size_t entry = 0; entry < covariances.size(); ++entry)
      packed[entry] = covariances[entry][event];
    const int columns = static_cast<int>(errors.size());
    for (int a = 0; a < columns; ++a) {
      for (int b = 0; b <= a; ++b) {
        const double correlation = a == b ? 1
                                   : correlations.empty()
                                       ? 0
                                       : correlations[math::pair_index(a, b, columns)][event];
        packed[math::lower(a, b)] = errors[a][event] * errors[b][event] * correlation;
      }
    }
  }
};

}  // namespace bellfit::inference
