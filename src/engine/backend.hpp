#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bellfit/device.hpp"
#include "engine/batches.hpp"
#include "model/layout.hpp"

namespace bellfit::engine {

/// Whole-batch operations on one device, with their own stream and buffers. One thread uses it at a time,
/// with that device current. Each operation has finished when it returns, and splits its batch as it needs to
/// keep its working memory bounded. A problem's result does not depend on the rest of its batch or on the
/// threads.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Replaces the events, and reduces each group to its moments. A layout that is used with them must agree
  /// on the columns, errors and weighting.
  virtual void load(EventViews events) = 0;
  /// The same for some images of a stack, which become groups of bins that share their edges.
  virtual PixelTally load_images(const ImageStack& stack, Range images) = 0;
  /// Reduces the loaded events again, which only a benchmark has a reason to do.
  virtual void summarise() = 0;
  virtual GroupInfos describe(Range groups) = 0;

  /// One of the outliers of a column in the device's memory, if it has any.
  virtual std::optional<Outlier> find_outlier(std::span<const double> column, Allowed allowed) = 0;

  /// The primitive. A set that is no model scores -inf.
  virtual void evaluate(const SharedLayout& layout, const Sets& sets, Precision precision, Scores scores) = 0;
  /// Those of the grid's points, for one group, that beat `floor`, best first and at most `most`. Only every
  /// `step`-th point is tried, which makes a cheap floor; `grid.sets.count` is the number tried.
  virtual std::vector<GridPoint> best_points(const SharedLayout& layout, const Sets& grid, std::int64_t step,
                                             Precision precision, std::int64_t most, GridPoint floor) = 0;

  /// Writes FitColumns for these groups to host memory. The reported log L is `evaluate`'s for the values.
  virtual void fit(const SharedLayout& layout, const FitPlan& plan, GroupList groups,
                   std::span<double> columns) = 0;
  /// The same for groups that the loaded events form between these rows, which ascend.
  virtual void fit_pooled(const SharedLayout& layout, const FitPlan& plan,
                          std::span<const std::int64_t> starts, GroupList groups,
                          std::span<double> columns) = 0;
  /// Climbs from the starts. A row's errors and intervals allow for all other samples, and its log L is the
  /// joint one. Its status is its own: a fit has reached a maximum only if all its rows say so. Only the lead
  /// has the intervals of the repeated quantities.
  virtual void fit_jointly(const JointFits& fits, std::span<double> columns) = 0;
  /// Maximises over the layout's variables, starting from each set; the other parameters keep the set's
  /// values. Writes only the FitColumns of an empty plan that come before `errors`, as [column][problem].
  virtual void refit(const SharedLayout& layout, const Sets& sets, std::span<double> columns) = 0;

  /// The same with the checks and the errors of a fit: all FitColumns of the plan, which asks for no further
  /// fits.
  virtual void fit_from(const SharedLayout& layout, const FitPlan& plan, const Sets& sets,
                        std::span<double> columns) = 0;

  /// Writes to host memory [component][event] the probabilities of all events of the groups, which have one
  /// set each (`sets.group_of_set` counts up by one). They are NaN for a set that is no model.
  virtual void memberships(const SharedLayout& layout, const Sets& sets, double* probabilities) = 0;

  /// Keeps the errors, correlations and covariates of these events for `simulate` to draw from.
  virtual void load_error_pool(const EventViews& events) = 0;
  /// Replaces the events by drawn ones, a group for each set. An event depends on the seed, its set's number
  /// and its place alone. Call `summarise` before scoring or fitting them. A model of formulas must have its
  /// Sampler.
  virtual void simulate(const SharedLayout& layout, const Simulation& simulation) = 0;
  /// Replaces the events by replicas of those of `source`, with random weights, and summarises them. A
  /// replica has all groups of the source, in order.
  virtual void resample(const EventViews& source, const Resampling& resampling) = 0;
  /// Exchanges the events with a spare set, which is empty at first; see `with_spare_events`.
  virtual void swap_events() = 0;
  /// Copies events to host memory as [column][event]: the values, then, if there are errors, the lower
  /// triangle of their covariance, then any covariates and weights. If `count` is not all of them, they are
  /// those of math::thinned_row.
  virtual void download(Range events, std::int64_t count, double* columns) = 0;

  /// Whether the work to come is too little to pay for compiling a pass that the program has built in. The
  /// two passes agree to rounding. A new back end expects much work.
  virtual void expect_small_job(bool is_small) = 0;
  /// What the callback throws ends the operation, and leaves the back end usable.
  virtual void call_between_passes(std::function<void()> checkpoint) = 0;
};

/// Runs `work` on the back end's spare events, which it may replace while the loaded ones stay as they are.
void with_spare_events(Backend& backend, const std::function<void()>& work);

/// `threads` are the host's, or 0 for all. The device must be current, also when the back end is destroyed.
std::unique_ptr<Backend> make_backend(Device device, int threads);

}  // namespace bellfit::engine
