#pragma once

// Each field is the command-line option of that name, and each text has that option's form.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bellfit/cluster.hpp"
#include "bellfit/observer.hpp"
#include "bellfit/status.hpp"

namespace bellfit {

struct RunOptions {
  /// "auto", "cpu", "cuda" or a list of GPUs; if empty, the calling thread's current device.
  std::string device;
  int threads = 0;  ///< 0 is as many as the process may use
  Observer observer;
  Cluster* cluster = nullptr;  ///< whose other ranks share the work, each on one of `device`
};

struct EvalOptions {
  bool gradient = false;  ///< adds `d_NAME` for each free parameter
  bool hessian = false;   ///< adds those and `d2_A__B`, for A up to B
  Precision precision = Precision::kDouble;
  /// Gives each group only its share of the constraints that all have, so that the groups' scores add up to
  /// the log L of all of them together.
  bool shares_constraints = false;
};

/// How a maximum is searched for.
struct StartOptions {
  int starts = 0;  ///< 0 chooses from the model and each group's events
  std::uint64_t seed = 0;
};

/// `count` values of a parameter, evenly spaced from `lo` to `hi`.
struct GridAxis {
  std::string name;
  double lo = 0;
  double hi = 0;
  std::int64_t count = 1;
};

struct ScanOptions {
  std::vector<std::string> grid;  ///< "NAME=LO:HI:COUNT"
  std::int64_t top = 0;           ///< 0 keeps every point
  bool profile = false;
  Precision precision = Precision::kDouble;
  StartOptions search;
  std::vector<GridAxis> axes{};  ///< come before those of `grid`
};

struct FitOptions {
  bool intervals = false;
  std::optional<double> level;  ///< of the intervals; by default one sigma
  std::string significance;     ///< a component's label, or empty
  bool gof = false;
  bool covariances = false;
  StartOptions search;
  std::vector<std::string> derive{};  ///< "NAME=EXPRESSION"
  std::int64_t bootstrap = 0;         ///< the number of refits, whose random numbers `search.seed` gives
};

struct PlotOptions {
  bool log_y = false;
  int bins = 0;  ///< of a fit's histograms; 0 chooses them
  std::string title{};
  std::string x_label{};
};

struct SearchOptions {
  std::string signal;               ///< a component's label, or a parameter that scales the signal
  std::vector<std::string> grid{};  ///< "NAME=LO:HI:COUNT"
  std::vector<GridAxis> axes{};     ///< come before those of `grid`
  double level = 0.95;              ///< of the limits
  std::int64_t toys = 0;            ///< for each hypothesis; 0 leaves all to the asymptotic formulae
  StartOptions search{};            ///< of the fit without the signal. Its seed is also that of the toys.
};

}  // namespace bellfit
