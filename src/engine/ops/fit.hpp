#pragma once

#include "engine/ops/joint_minimise.hpp"
#include "optimise/conclusion.hpp"
#include "starts/survey.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// The results of some groups on the device, as FitColumns. Until the end, an error of kMeaningless marks a
/// value that is to be left empty, and log L is the fitter's own.
struct Results {
  static constexpr double kMeaningless = -1;
  FitColumns columns;
  GroupList groups;
  double* memory;
  /// In a joint fit, for each group, whether it gives the results that all samples repeat; or else null.
  const char* speaks_for_all = nullptr;

  /// `group` is a place in `groups`.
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

BELLFIT_INLINE starts::Sample sample_of(const Columns<double>& events, const Groups& groups,
                                        std::int64_t group) {
  return {events.values,
          events.covariance,
          events.weights,
          events.covariates,
          groups.starts[group],
          groups.rows(group),
          events.shift(groups.starts[group])};
}

/// Among a group's starts, whose slots are `start * groups.count + local`. Those that reach the same maximum
/// differ by rounding, so a later one must be better by more than that.
BELLFIT_DEVICE inline std::int64_t best_slot(const Fits& fits, GroupList groups, std::int64_t local) {
  constexpr double kMargin = 3 * optimise::kEdmGoal;
  const double unit = fits.groups.frame(groups[local]).event_weight();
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
      : context_(context),
        evaluator_(evaluator),
        minimiser_(context, evaluator),
        joint_(context, evaluator, minimiser_) {}

  void fit(const FitPlan& plan, GroupList groups, double* columns);
  void fit_jointly(const JointFits& fits, double* columns);
  void refit(const Sets& sets, double* columns);
  void fit_from(const FitPlan& plan, const Sets& sets, double* columns);

  /// One search for each group that needs it, which fills some of that group's slots.
  struct Round {
    enum Kind { kQuick, kThorough, kAsked } kind;  ///< kAsked is for the starts after the first of --starts
    int starts;
    std::uint64_t seed;
  };

 private:
  /// As the Minimiser's. In a joint fit, slot `s` leads for the sample in place `s % count` of the batch.
  Fits reserve(std::int64_t count) { return minimiser_.reserve(count, part_); }
  void run_to_end(const Fits& fits) { part_ == model::Part::kLead ? joint_.run(fits) : minimiser_.run(fits); }
  /// From the maximisations of some groups to all that is asked of them, but for `score`.
  void conclude(const FitPlan& plan, const Fits& fits, const Results& results);
  void conclude_samples(const FitPlan& plan, int kind, double* columns);

  /// Starts a maximisation from each set, batch by batch. `finish` also gets the number of the batch's first.
  void start_from(const Sets& sets, const std::function<void(const Fits&, std::int64_t first)>& finish);

  int start_count(const FitPlan& plan) const;
  std::int64_t batch_size(const FitPlan& plan, GroupList groups);
  /// Slot `start * groups + group`.
  Fits maximise(const FitPlan& plan, GroupList groups);
  void take_first_look(const FitPlan& plan, const Fits& fits, GroupList groups);
  /// False if no group needed it.
  bool search(Round round, const Fits& fits, GroupList groups);
  /// Runs the maximisations, and checks those that reach a maximum against the events.
  void climb(const Fits& fits, bool doubts_spikes = false);
  void check_maxima(const Fits& fits, bool doubts_spikes);
  void report(const FitPlan& plan, const Fits& fits, const Results& results);
  void find_intervals(const FitPlan& plan, const Fits& starts, const Results& results);
  void find_significance(const FitPlan& plan, const Results& results);
  /// Returns the groups, on the device.
  const std::int64_t* blank_meaningless(const FitPlan& plan, const Results& results);
  void score(const FitPlan& plan, const Results& results);

  Context& context_;
  Evaluator& evaluator_;
  Minimiser minimiser_;
  JointMinimiser joint_;
  model::Part part_ = model::Part::kAlone;
  Buffer chosen_, speakers_, results_, winners_, matches_, search_memory_, corrections_, rivals_;
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
