#pragma once

#include "engine/ops/minimise.hpp"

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

/// Starts, intervals, significances and profiles are all just more problems for the Minimiser.
class Fitter {
 public:
  Fitter(Context& context, Evaluator& evaluator)
      : context_(context), evaluator_(evaluator), minimiser_(context, evaluator) {}

  void fit(const FitPlan& plan, Range groups, double* columns);
  void refit(const Sets& sets, double* columns);

 private:
  int start_count(const FitPlan& plan) const;
  std::int64_t batch_size(const FitPlan& plan, Range groups);
  /// Slot `start * groups + group`. With `without`, that variable is fixed at 0 and start 0 is the best fit.
  Fits maximise(const FitPlan& plan, const Results& results, int without);
  void report(const FitPlan& plan, const Fits& fits, const Results& results);
  void find_intervals(const FitPlan& plan, const Results& results);
  void find_significance(const FitPlan& plan, const Results& results);
  void score(const FitPlan& plan, const Results& results);

  Context& context_;
  Evaluator& evaluator_;
  Minimiser minimiser_;
  Buffer results_, winners_, matches_;
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
