#pragma once

// What goes into a back end and what comes out.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "bellfit/events.hpp"
#include "bellfit/image_stack.hpp"
#include "bellfit/status.hpp"
#include "model/layout.hpp"

namespace bellfit::engine {

/// Where the caller's arrays are: on the host, or already on the back end's device.
enum class Memory : std::uint8_t { kHost, kDevice };

using SharedLayout = std::shared_ptr<const model::Layout>;

struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// Consecutive groups, or those at consecutive places of a list.
struct GroupList {
  std::int64_t first = 0;
  std::int64_t count = 0;
  const std::int64_t* list = nullptr;

  GroupList() = default;
  GroupList(Range range) : first(range.first), count(range.count) {}  // NOLINT(google-explicit-constructor)
  GroupList(std::int64_t first, std::int64_t count, const std::int64_t* list = nullptr)
      : first(first), count(count), list(list) {}
  static GroupList of(std::span<const std::int64_t> groups) { return {0, std::ssize(groups), groups.data()}; }

  BELLFIT_INLINE std::int64_t operator[](std::int64_t place) const {
    return list != nullptr ? list[first + place] : first + place;
  }
  GroupList part(std::int64_t offset, std::int64_t size) const { return {first + offset, size, list}; }
};

/// The columns of an `Events`, with the same promises, on the host or on the back end's device.
struct EventViews {
  std::vector<const double*> values;
  std::vector<const double*> errors;
  std::vector<const double*> correlations;
  std::vector<const double*> covariates;
  const double* weights = nullptr;
  std::span<const std::int64_t> group_starts;  ///< on the host; from 0 to the number of events
  /// If set, events are copied from the back, and this is told how many are still needed, so that the caller
  /// can give the rest of its memory back. The columns must stay where they are, or it must update the
  /// pointers.
  std::function<void(EventViews&, std::int64_t needed)> shrink;
  bool are_bins = false;  ///< whose covariates are those of model/bins.hpp
  /// For toys that were drawn on the host: as Simulation::constraint_shifts.
  std::span<const double> constraint_shifts{};
};

/// How many pixels of some images were changed on loading.
struct PixelTally {
  std::int64_t negative = 0;
  std::int64_t masked = 0;
  std::vector<std::int64_t> unmasked{};  ///< in each image, if any pixel is masked
};

/// How many columns Backend::download gives.
inline int downloaded_columns(int columns, bool errors, int covariates, bool weights) {
  return columns + (errors ? math::triangle(columns) : 0) + covariates + (weights ? 1 : 0);
}
inline int downloaded_columns(const model::Layout& layout) {
  return downloaded_columns(layout.columns, layout.errors, layout.covariates,
                            layout.weighting != Weighting::kNone);
}

/// What the values of a column must keep to.
struct Allowed {
  Interval range;
  Interval gap{0, 0};  ///< they may lie on its ends

  BELLFIT_HD bool holds(double value) const {
    return std::isfinite(value) && value >= range.lo && value <= range.hi &&
           !(value > gap.lo && value < gap.hi);
  }
};

/// A value that is not allowed.
struct Outlier {
  std::int64_t row;
  double value;
};

/// A grid has at most this many points, so that finding a point's place on each axis is exact in doubles.
inline constexpr std::int64_t kMaxGridPoints = std::int64_t{1} << 50;

/// Where one parameter's values come from: a grid axis, a column, or else a constant.
struct Source {
  double constant = 0;
  /// In a table, a value for each set; in a grid, one for each loaded group. NaN is a missing cell.
  const double* column = nullptr;
  std::int64_t column_stride = 1;
  /// Point p of the grid is number `p / axis_stride % axis_count` on this axis. A count of 0 means no axis.
  std::int64_t axis_count = 0;
  std::int64_t axis_stride = 1;
  Interval axis;

  /// The same bits as the back ends use.
  double on_axis(std::int64_t point) const;
};

/// A batch of (group, parameter set) pairs, or "problems".
struct Sets {
  /// One for each of the model's free parameters.
  std::vector<Source> sources;
  /// Of the sources' columns, of `group_of_set`, and of the results.
  Memory memory = Memory::kHost;
  bool is_grid = false;
  Range sets;  ///< rows of the columns, or points of the grid
  /// Every set meets each of these groups. A table's groups vary fastest, and a grid's points.
  Range groups{0, 1};
  /// If given, set `s` of a table meets only the group `group_of_set[s]`.
  const std::int64_t* group_of_set = nullptr;

  std::int64_t problems() const { return group_of_set != nullptr ? sets.count : sets.count * groups.count; }
};

/// Derivatives are those of log L by the free parameters. They are NaN where log L is -inf.
struct Scores {
  double* log_likelihood = nullptr;  ///< [problem]
  double* gradient = nullptr;        ///< [parameter][problem], or null
  double* hessian = nullptr;         ///< [entry of the lower triangle][problem], or null; needs `gradient`
};

struct GridPoint {
  double log_likelihood;
  std::int64_t point;

  /// Higher first, and among equals the earlier.
  BELLFIT_HD bool beats(const GridPoint& other) const {
    return log_likelihood > other.log_likelihood ||
           (log_likelihood == other.log_likelihood && point < other.point);
  }
};

struct FitPlan {
  int starts = 0;  ///< for each group; 0 chooses from the model and the group's events
  std::uint64_t seed = 0;
  /// Intervals end where log L has fallen by this much; 0 for none.
  double interval_drop = 0;
  int significance_of = model::kNone;  ///< a term, whose amplitude must be a variable of its own
  bool covariances = false;
  /// Give a number even for a parameter that a bound has made meaningless, instead of NaN.
  bool keep_meaningless = false;
  bool scores = true;  ///< whether log L is wanted, which takes one more pass
};

/// The columns of a batch of fits, which is one array of doubles, [column][group]. NaN is "not known". The
/// blocks have an entry for each parameter, hidden ones included, and then for each derived quantity. Those
/// that are not asked for are empty.
struct FitColumns {
  static constexpr int kStatus = 0;  ///< a Status
  static constexpr int kLogLikelihood = 1;
  static constexpr int kEdm = 2;
  static constexpr int kIterations = 3;
  static constexpr int kValues = 4;
  int errors;
  int lower;
  int upper;
  int significance;  ///< one column
  int covariances;   ///< of the variables a < b, in the order of math::pair_index
  int reason;        ///< one column, with optimise::Reason::packed
  int runaway;       ///< one column: the parameter that ran away in a start with a higher log L, or NaN
  int count;

  FitColumns(const model::Layout& layout, const FitPlan& plan)
      : errors(kValues + layout.result_count()),
        lower(errors + layout.result_count()),
        upper(lower + (plan.interval_drop > 0 ? layout.result_count() : 0)),
        significance(upper + (upper - lower)),
        covariances(significance + (plan.significance_of != model::kNone ? 1 : 0)),
        reason(covariances + (plan.covariances ? math::triangle(layout.variable_count - 1) : 0)),
        runaway(reason + 1),
        count(runaway + 1) {}
};

/// Joint fits, each of some loaded groups: its samples. They have a row each, and a fit's rows are
/// consecutive. Samples of one kind have one layout. All layouts have the same parameters and common
/// variables.
struct JointFits {
  std::vector<SharedLayout> layouts;     ///< by kind
  std::vector<FitPlan> plans;            ///< by kind
  std::vector<std::int64_t> first_rows;  ///< of each fit, and then the end
  std::vector<std::int64_t> leads;   ///< for each fit, the row whose results hold for the repeated quantities
  std::vector<std::int64_t> groups;  ///< by row
  std::vector<int> kinds;            ///< by row
  std::vector<double> starts;        ///< [row][parameter]; the common variables start as in the lead

  /// The results are the FitColumns of each kind's rows, one kind after the other.
  std::int64_t result_size() const {
    std::vector<std::int64_t> columns(layouts.size());
    for (std::size_t kind = 0; kind < layouts.size(); ++kind)
      columns[kind] = FitColumns(*layouts[kind], plans[kind]).count;
    std::int64_t size = 0;
    for (const int kind : kinds) size += columns[kind];
    return size;
  }
};

/// What is known of a group without a model.
struct GroupInfo {
  double weight = 0;             ///< the sum of counts or weights, or else the number of events
  double event_weight = 1;       ///< as in model::Frame
  Interval extent[kMaxColumns];  ///< of the events
  double mean[kMaxColumns] = {};
  double spread[kMaxColumns] = {};
};

/// Of consecutive groups, as their model::Summary.
struct GroupInfos {
  int columns = 1;
  Column summaries{};

  bool empty() const { return summaries.size() == 0; }
  GroupInfo operator[](std::int64_t group) const;
};

struct Simulation {
  std::vector<double> truth;  ///< for each parameter; must be a model
  std::uint64_t seed = 0;
  std::int64_t first_set = 0;
  /// Where each set begins, from 0 to the number of events.
  std::vector<std::int64_t> set_starts;
  /// For a set that is too large to draw at once: the number of its events that came before.
  std::int64_t first_event = 0;
  /// Whether each set also draws the constraints' centres about the truth.
  bool redraw_constraints = false;

  // The sets of a joint simulation have several samples each, which are drawn by a call each.
  int sample = 0;
  int samples = 1;
  /// For the first sample: where each sample of each set begins, and then the end. These become the groups.
  std::vector<std::int64_t> sample_starts{};
  /// For the first sample: Frame::constraint_shifts for each of those groups, all equally many; or none.
  std::vector<double> constraint_shifts{};
};

/// In a replica, each event of the source counts a Poisson number of times, with a mean of 1. So a count n
/// becomes a Poisson number with the mean n.
struct Resampling {
  Weighting weighting = Weighting::kNone;  ///< of the source
  std::uint64_t seed = 0;
  Range replicas;
  std::int64_t first_row = 0;  ///< the number of the source's first, on which the random numbers depend
  std::vector<double> constraint_shifts{};  ///< as a Simulation's, for each group of each replica
};

}  // namespace bellfit::engine
