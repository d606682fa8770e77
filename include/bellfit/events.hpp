#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "bellfit/columns.hpp"
#include "bellfit/device.hpp"

namespace bellfit {

inline constexpr int kMaxColumns = 8;

/// A closed range. An open end is infinite.
struct Interval {
  double lo = -std::numeric_limits<double>::infinity();
  double hi = std::numeric_limits<double>::infinity();
};

/// An open range that is cut out of the window, as between sidebands.
struct Gap {
  std::string column;  ///< an observed one
  Interval range;
};

enum class Weighting {
  kNone,
  kCounts,   ///< a row stands for that many events
  kWeights,  ///< event weights of either sign; errors get the sandwich correction
};

/// Data sets, one after the other. Every value is finite and inside the window, unless it is `optional`.
template <class Numbers>
struct EventTable {
  std::vector<std::string> names;     ///< of the observed columns, as parameters use them
  std::vector<Numbers> values;        ///< one per name
  std::vector<Interval> window;       ///< one per name, or empty for no window
  std::vector<Numbers> errors;        ///< one per name, or empty
  std::vector<Numbers> correlations;  ///< of the errors: (1,2), (1,3), ... (2,3), ..., or empty
  Weighting weighting = Weighting::kNone;
  Numbers weights;  ///< counts or weights; empty with Weighting::kNone

  /// Group g is the rows from group_starts[g] up to group_starts[g + 1]. Empty means one group of all rows.
  std::vector<std::int64_t> group_starts;
  std::vector<std::string> key_names;
  std::vector<TextColumn> keys;  ///< one per key name, with a text for each group

  std::vector<Gap> excluded{};  ///< no event lies in any, and the model is normalised without them
  std::vector<std::string>
      table_columns{};  ///< all columns of the events' table, which formulas must not confuse
  std::vector<std::string> covariate_names{};  ///< of further columns, which ties and shapes may use
  std::vector<Numbers> covariates{};           ///< one per such name
  /// For each covariate, a bit for each observed column that it was computed from; or empty.
  std::vector<unsigned> covariate_sources{};
  std::vector<bool> has_errors{};  ///< for each name, if only some have errors; the others' columns hold 0
  /// For each name, or empty: whether NaN is a missing value, over which the model is integrated. Such a
  /// column has no window, and its errors and correlations mean nothing in those rows. Only for events in
  /// host memory.
  std::vector<bool> optional{};
  /// Whether the last key names a sample. Consecutive groups whose other keys are equal are then fitted
  /// together.
  bool has_samples = false;
  /// For each name, or none. Each row is then a bin, over which the model is integrated: `values` are the
  /// centres, and `weights` the contents, with NaN for a masked bin. Where the window is open, it ends at a
  /// group's outermost edges. Only for bins in host memory, without errors or covariates.
  std::vector<Numbers> lower_edges{}, upper_edges{};
  Numbers variances{};  ///< of the contents of bins with Weighting::kWeights
  /// For each group, how many events were put into its bins; or empty, if it came as bins.
  std::vector<std::int64_t> binned_events{};
  std::string weights_name{};  ///< of their column, if they come from one
};

/// Events in host memory of their own.
using Events = EventTable<Column>;

/// Events in the caller's memory.
struct EventSpans : EventTable<std::span<const double>> {
  Device location;  ///< where the spans point: the host, or that GPU
};

}  // namespace bellfit
