// Each end of each interval is one more problem for the Minimiser.

#include "engine/ops/fit.hpp"
#include "optimise/conclusion.hpp"
#include "optimise/formula_interval.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

/// The searches of a batch run along the variables, or with `has_springs` along the formulas. Slot
/// `(2 * quantity + end) * groups + group`.
struct BeginSearch {
  Fits fits;
  Results results;
  double drop;

  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    const std::int64_t local = slot % results.groups.count;
    const int end = static_cast<int>(slot / results.groups.count);
    const int quantity = end / 2;
    fits.group_of_slot[slot] = results.groups.first + local;
    optimise::Progress state;
    const optimise::Problem problem = fits.problem(slot, state);
    const int p = fits.has_springs ? problem.map().output(quantity).parameter : problem.place_of(quantity);
    const double value = results.at(FitColumns::kValues + p, local);
    const optimise::SearchGoal goal{end % 2 == 0 ? -1.0 : 1.0, results.at(FitColumns::kLogLikelihood, local),
                                    drop, results.at(results.columns.errors + p, local)};
    const bool is_wanted = fits.has_springs ? problem.map().output(quantity).is_shown && std::isfinite(value)
                                            : goal.error != Results::kMeaningless;
    if (optimise::is_maximum(results.status(local)) && is_wanted) {
      results.read_values(problem.frame.layout, local, problem.trial());
      fits.has_springs ? optimise::begin_formula_search<Manifold>(problem, quantity, value, goal)
                       : optimise::begin_search<Manifold>(problem, quantity, goal);
    } else {
      problem.stop(Status::kSingular);
    }
    fits.submit(slot, problem);
  }
};

struct WriteIntervals {
  Fits fits;
  Results results;

  BELLFIT_DEVICE void operator()(std::int64_t local) const {
    const model::Layout& layout = *fits.groups.layout;
    for (int p = 0; p < layout.result_count(); ++p) {
      const std::int64_t quantity = fits.has_springs             ? layout.formula_of(p)
                                    : p < layout.parameter_count ? layout.parameters[p].variable
                                                                 : model::kNone;
      if (quantity == model::kNone) continue;
      results.at(results.columns.lower + p, local) =
          fits.progress[2 * quantity * results.groups.count + local].search.result;
      results.at(results.columns.upper + p, local) =
          fits.progress[(2 * quantity + 1) * results.groups.count + local].search.result;
    }
  }
};

}  // namespace

void Fitter::find_intervals(const FitPlan& plan, const Results& results) {
  const model::Layout& layout = context_.layout();
  for (const bool has_springs : {false, true}) {
    const int quantities = has_springs ? layout.formula_count + layout.derived_count : layout.variable_count;
    if (quantities == 0) continue;
    Fits fits = minimiser_.reserve(2 * results.groups.count * quantities);
    fits.has_springs = has_springs;
    context_.stream.for_each_long(fits.count, minimiser_.step_cost(),
                                  BeginSearch{fits, results, plan.interval_drop});
    minimiser_.run(fits);
    context_.stream.for_each(results.groups.count, 100, WriteIntervals{fits, results});
  }
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
