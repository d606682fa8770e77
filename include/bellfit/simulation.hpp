#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "bellfit/fit_summary.hpp"
#include "bellfit/model_options.hpp"
#include "bellfit/options.hpp"
#include "bellfit/results.hpp"

namespace bellfit {

/// Measurement errors and covariates, from which each simulated event takes those of one row at random.
struct ErrorPool {
  std::vector<Column> errors;        ///< one per observed column, or none
  std::vector<Column> correlations;  ///< in the order of Events::correlations, or none
  std::vector<std::string> names;    ///< of the errors and then the correlations, for `simulate`'s result
  std::vector<std::string> covariate_names{};
  std::vector<Column> covariates{};
  std::vector<bool> has_errors{};  ///< as in Events; `names` then has none for the others
};

struct SimulationOptions {
  std::vector<std::string> columns;
  std::vector<Interval> window;  ///< one per column, or empty
  ModelOptions model;
  /// "NAME=V"; the last for a name counts. The model's fixes and ties supply what is left out.
  std::vector<std::string> truth;
  std::optional<std::int64_t> events;  ///< in each set or sample, unless the model is extended
  std::int64_t sets = 1;
  std::uint64_t seed = 0;
  ErrorPool error_pool;
  std::vector<NamedValue> true_values{};  ///< come before those of `truth`
  std::vector<Gap> excluded{};            ///< where no event is drawn
  /// The name of a key column, for sets of several samples. A true value may then be that of `NAME[key]`.
  std::string split_by{};
  /// Their keys. If there are none, they are those that the true values name, or with an efficiency pass and
  /// fail.
  std::vector<std::string> samples{};
  /// For each column, or none: a set is then a histogram with so many equal bins of the window.
  std::vector<std::int64_t> binned{};
  /// If given, the sets are drawn from this sum, which the true values then describe, and toys fit `model`.
  std::string true_model{};
};

/// The parameters that take true values, since no formula gives them. With samples, each has its key. Throws
/// InputError.
std::vector<std::string> drawn_parameters(const SimulationOptions& given);

/// Draws events: `set`, counted from 0, then any sample's key, then the columns, then any errors and
/// covariates. A histogram has a row for each bin, with its centre, `X_lo` and `X_hi` for each column, and
/// `count`. A set depends on the seed and its number alone.
void simulate(const SimulationOptions& options, const RunOptions& run, Sink& rows);

/// Draws the same sets and fits each. `rows` gets `set`, the columns of a fit and `NAME_pull`; `summary` gets
/// a row for each parameter. Either may be null.
FitSummary toys(const SimulationOptions& options, const FitOptions& fit, const RunOptions& run, Sink* rows,
                Sink* summary = nullptr);

}  // namespace bellfit
