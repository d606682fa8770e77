#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "bellfit/fit_summary.hpp"
#include "bellfit/model_options.hpp"
#include "bellfit/options.hpp"
#include "bellfit/results.hpp"

namespace bellfit {

/// Parameter sets in the caller's memory.
struct ParameterSets {
  std::int64_t count = 0;
  /// One for each of Likelihood::free_parameters(), with a value for each set.
  std::vector<std::span<const double>> columns;
  /// If given, set s meets only the group `groups[s]`. Otherwise it meets every group, the groups varying
  /// fastest.
  std::span<const std::int64_t> groups{};
  Device location{};  ///< where `columns` point: the host, or that GPU. `groups` is on the host.
};

/// A model and its events, which go to the devices with the first call and stay there. With "auto", that
/// call's size chooses the device. Each call selects its devices and leaves the caller's current device as it
/// was. Calls from several threads take turns; to work side by side, give each thread its own Likelihood.
///
/// Results have the columns of the command of the same name, and begin with the events' key columns.
class Likelihood {
 public:
  /// Throws InputError for a bad model or bad events, and DeviceError for a named device that is unusable.
  Likelihood(Events events, const ModelOptions& model, const RunOptions& run = {});
  /// Copies the events before it returns. Those on a GPU never leave it: the Likelihood works there, after
  /// waiting for what has been queued on any of that GPU's streams. A span that is not where `location` says
  /// is an InputError.
  Likelihood(const EventSpans& events, const ModelOptions& model, const RunOptions& run = {});
  Likelihood(Likelihood&&) noexcept;
  Likelihood& operator=(Likelihood&&) noexcept;
  ~Likelihood();

  /// The parameters that are neither fixed nor tied to another; for a range of counts, the largest model's.
  /// With samples, they are the shared ones, and then `NAME[key]` for each key. A set then meets all samples
  /// of a group at once, and its `log_likelihood` is the joint one.
  std::vector<std::string> free_parameters() const;
  /// Where a fit keeps each of those.
  std::vector<Interval> limits() const;
  /// The number of groups that a set meets. The samples of a joint fit count as one.
  std::int64_t group_count() const;

  /// `log_likelihood`, which is -inf for a set that is no model, and the derivatives asked for.
  void evaluate(const ParameterSets& sets, const EvalOptions& options, Sink& rows);
  /// Only log L, into memory at the sets' location. This is the one call that takes sets on a GPU.
  void evaluate(const ParameterSets& sets, std::span<double> log_likelihoods,
                Precision precision = Precision::kDouble);
  void scan(const ScanOptions& options, Sink& rows);
  /// `memberships` gets `p_LABEL` at the best fit, with a row for each event.
  FitSummary fit(const FitOptions& options, Sink& rows, Sink* memberships = nullptr);
  /// The same, and `sweights` gets `sw_LABEL` likewise.
  FitSummary fit(const FitOptions& options, Sink& rows, Sink* memberships, Sink* sweights);
  /// A row for each group and grid point. The summary counts those rows.
  FitSummary search(const SearchOptions& options, Sink& rows);

  /// These are --plot, --curves and --report, for the rows that `fit` has given with `options`. `row` chooses
  /// one of those. They need events that came from host memory.
  std::string plot(const Results& fits, const FitOptions& options, const PlotOptions& picture = {},
                   std::optional<std::int64_t> row = {});
  void curves(const Results& fits, const FitOptions& options, const PlotOptions& picture, Sink& bins,
              std::optional<std::int64_t> row = {});
  std::string report(const Results& fits, const FitOptions& options, const PlotOptions& picture = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bellfit
