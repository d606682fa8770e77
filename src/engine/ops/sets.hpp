#pragma once

// A batch of sets as functors see it.

#include <vector>

#include "engine/axis.hpp"
#include "engine/ops/context.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// A problem's parameter set and its group.
struct Pair {
  std::int64_t row;  ///< of the sources' columns
  std::int64_t point;
  std::int64_t group;
};

struct Pairing {
  bool is_grid;
  Range sets;
  Range groups;
  std::int64_t point_step;
  const std::int64_t* group_of_set;

  BELLFIT_INLINE Pair in_table(std::int64_t problem) const {
    if (group_of_set != nullptr) return {problem, 0, group_of_set[problem]};
    if (groups.count == 1) return {problem, 0, groups.first};
    return {problem / groups.count, 0, groups.first + problem % groups.count};
  }
  BELLFIT_INLINE Pair in_grid(std::int64_t problem) const {
    const std::int64_t row = groups.count == 1 ? 0 : problem / sets.count;
    return {row, sets.first + (problem - row * sets.count) * point_step, groups.first + row};
  }
  BELLFIT_INLINE Pair operator()(std::int64_t problem) const {
    return is_grid ? in_grid(problem) : in_table(problem);
  }
};

struct Cells {
  const double* column;
  std::int64_t stride;
  Axis axis;

  template <bool IsGrid>
  BELLFIT_INLINE double at(const Pair& pair) const {
    if (column != nullptr) return column[pair.row * stride];
    return IsGrid ? axis.at(static_cast<double>(pair.point)) : axis.constant();
  }
};

/// Sets whose columns are on the device.
struct ResidentSets {
  Pairing pairing;
  std::vector<Cells> cells;
  std::int64_t problems;
};

/// Fills records with the free and the fixed parameters of sets. The formulas are left at 0.
struct SetReader {
  Pairing pairing;
  const Cells* cells;

  /// Returns the problem's group.
  BELLFIT_HD std::int64_t read(const model::Layout& layout, std::int64_t problem,
                               math::Vector parameters) const {
    const Pair pair = pairing(problem);
    for (int p = 0; p < layout.parameter_count; ++p) {
      const int source = layout.origins[p].source;
      if (source != model::kNone) {
        parameters[p] = pairing.is_grid ? cells[source].at<true>(pair) : cells[source].at<false>(pair);
      } else {
        parameters[p] = layout.parameters[p].is_fixed() ? layout.fixed_value(pair.group, p) : 0;
      }
    }
    return pair.group;
  }
};

/// Collects the grid points that beat a floor, in no particular order. `count` also counts those without
/// room.
struct Shortlist {
  GridPoint floor;
  GridPoint* points;
  std::int64_t room;
  std::int64_t* count;

  BELLFIT_DEVICE void offer(GridPoint point) const {
    if (!point.beats(floor)) return;
    const std::int64_t place = take_ticket(count);
    if (place < room) points[place] = point;
  }
};

/// For model::is_plain_gauss.
void score_plain_gauss(Context& context, const ResidentSets& sets, double* scores);
void shortlist_plain_gauss(Context& context, const ResidentSets& grid, const Shortlist& shortlist);

}  // namespace bellfit::engine::BELLFIT_SYSTEM
