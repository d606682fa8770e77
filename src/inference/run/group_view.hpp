#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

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

  std::size_t size() const { return values.front().size(); }
  double weight(std::size_t event) const { return weights.empty() ? 1 : weights[event]; }
};

}  // namespace bellfit::inference
