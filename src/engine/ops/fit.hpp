#pragma once

#include "engine/ops/minimise.hpp"
#include "optimise/conclusion.hpp"
#include "starts/survey.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// The results of some groups on the device, as FitColumns. Until the end, an error of kMeaningless marks a
/// value that is to be left empty, and log L is the fitter's own.
struct Results {
  static constexpr double kMeaningless = -1;
  FitColumns columns;
  Range groups;
  double* memory;

  /// `group` counts from `groups.first`.
  BELLFIT_HD double& at(int column, std::int64_t group) const {
    return memory[column * groups.count + group];
  }
  BELLFIT_HD Status status(std::int64_t group) const {
    return static_cast<Status>(static_cast<int>(at(FitColumns::kStatus, group)));
  }
  BELLFIT_HD void read_values(const model::Layout& layout, std::int64_t group,
                              math::Vector parameters) const {
    for (int p = 0; p < layout.parameter_count; ++p) parameters[p] = at(FitColumns::kValues + p, group);
  }
};

inline constexpr int kSignificanceRefits = 4;

/// The state of a slot that holds no maximisation.
BELLFIT_INLINE optimise::Progress unused() { return {.running = false, .status = Status::kSingular}; }

BELLFIT_INLINE starts::Sample sample_of(const Columns<double>& events, const Groups& groups,
                                        std::int64_t group) {
  return {events.values, events.covariance, events.weights, groups.starts[group], groups.rows(group)};
}

/// Among a group's starts, whose slots are `start * groups.count + local`. Those that reach the same maximum
/// differ by rounding, so a later one must be better by more than that.
BELLFIT_DEVICE inline std::int64_t best_slot(const Fits& fits, Range groups, std::int64_t local) {
  constexpr double kMargin = 3 * optimise::kEdmGoal;
  const double unit = fits.groups.frame(groups.first + local).event_weight();
  std::int64_t best = local;
  for (std::int64_t slot = local + groups.count; slot < fits.count; slot += groups.count) {
    const double merit = optimise::merit_of(fits.progress[best], unit);
    if (optimise::merit_of(fits.progress[slot], unit) > merit + kMargin * unit) best = slot;
  }
  return best;
}

/// Starts, intervals, significances and profiles are all just more problems for the Minimiser.
class Fitter {
 public:
  Fitter(Context& context, Evaluator& evaluator)
      : context_(context), evaluator_(evaluator), minimiser_(context, evaluator) {}

  void fit(const FitPlan& plan, Range groups, double* columns);
  void refit(const Sets& sets, double* columns);

  /// One search for each group that needs it, which fills some of that group's slots.
  struct Round {
    enum Kind { kQuick, kThorough, kAsked } kind;  ///< kAsked is for the starts after the first of --starts
    int starts;
    std::uint64_t seed;
  };

 private:
  int start_count(const FitPlan& plan) const;
  std::int64_t batch_size(const FitPlan& plan, Range groups);
  /// Slot `start * groups + group`.
  Fits maximise(const FitPlan& plan, Range groups);
  void take_first_look(const FitPlan& plan, const Fits& fits, Range groups);
  /// False if no group needed it.
  bool search(Round round, const Fits& fits, Range groups);
  /// Runs the maximisations, and checks those that reach a maximum against the events.
  void climb(const Fits& fits, bool doubts_spikes = false);
  void report(const FitPlan& plan, const Fits& fits, const Results& results);
  void find_intervals(const FitPlan& plan, const Fits& starts, const Results& results);
  void find_significance(const FitPlan& plan, const Results& results);
  void score(const FitPlan& plan, const Results& results);

  Context& context_;
  Evaluator& evaluator_;
  Minimiser minimiser_;
  Buffer results_, winners_, matches_, search_memory_, corrections_, rivals_;
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
