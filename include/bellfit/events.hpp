#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "bellfit/columns.hpp"

namespace bellfit {

inline constexpr int kMaxColumns = 8;

/// A closed range. An open end is infinite.
struct Interval {
  double lo = -std::numeric_limits<double>::infinity();
  double hi = std::numeric_limits<double>::infinity();
};

enum class Weighting {
  kNone,
  kCounts,   ///< a row stands for that many events
  kWeights,  ///< event weights of either sign; errors get the sandwich correction
};

/// Data sets in host memory, one after the other. Every value is finite and inside the window.
struct Events {
  std::vector<std::string> names;    ///< of the observed columns, as parameters use them
  std::vector<Column> values;        ///< one per name
  std::vector<Interval> window;      ///< one per name, or empty for no window
  std::vector<Column> errors;        ///< one per name, or empty
  std::vector<Column> correlations;  ///< of the errors: (1,2), (1,3), ... (2,3), ..., or empty
  Weighting weighting = Weighting::kNone;
  Column weights;  ///< counts or weights; empty with Weighting::kNone

  /// Group g is the rows from group_starts[g] up to group_starts[g + 1]. Empty means one group of all rows.
  std::vector<std::int64_t> group_starts;
  std::vector<std::string> key_names;
  std::vector<TextColumn> keys;  ///< one per key name, with a text for each group
};

}  // namespace bellfit
