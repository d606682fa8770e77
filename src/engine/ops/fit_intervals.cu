// Each end of each interval is one more problem for the Minimiser.

#include <array>

#include "engine/ops/fit.hpp"
#include "model/start.hpp"
#include "optimise/formula_interval.hpp"
#include "optimise/report.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

/// Where a variable is fixed at an end, another branch may be higher than the one that was followed. These
/// are the starts from which that is tried: the group's other maxima that lie within the intervals' drop, and
/// then the best fit with other tails, since log L has a kink wherever an event passes a tail's joint.
struct Rivals {
  static constexpr int kMaxima = 2;
  static constexpr int kMost = kMaxima + 1 + static_cast<int>(model::Tail::kCount);
  double* sets;  ///< [group][rival][parameter]; NaN at first if there is none
  int parameters;

  BELLFIT_DEVICE double* of(std::int64_t local, int rival) const {
    return sets + (local * kMost + rival) * parameters;
  }
};

struct KeepRivals {
  Fits fits;
  Results results;
  double drop;
  Rivals rivals;
  std::int64_t* are_any;  ///< a flag for each rank

  BELLFIT_DEVICE void operator()(std::int64_t local) const {
    constexpr double kSameMaximum = 1e-4;
    const double best = results.at(FitColumns::kLogLikelihood, local);
    double ceiling = best;
    for (int rival = Rivals::kMaxima; rival < Rivals::kMost; ++rival) change_tails(local, rival);
    for (int rival = 0; rival < Rivals::kMaxima; ++rival) {
      std::int64_t found = -1;
      double floor = best - drop;
      for (std::int64_t slot = local; slot < fits.count; slot += results.groups.count) {
        const optimise::Progress& state = fits.progress[slot];
        if (state.has_collapsed() ||
            !(state.log_likelihood > floor && state.log_likelihood < ceiling - kSameMaximum))
          continue;
        floor = state.log_likelihood;
        found = slot;
      }
      *rivals.of(local, rival) = math::kNaN;
      if (found < 0) continue;
      ceiling = floor;
      const optimise::Problem problem = fits.problem(found, fits.progress[found]);
      const model::ComponentOrder order = optimise::order_of(problem);
      for (int p = 0; p < rivals.parameters; ++p)
        rivals.of(local, rival)[p] = problem.point()[order.source(p)];
      raise_flag(are_any + rival);
    }
  }

  /// Its factors are those that a shape starts from for each kind of tail, and at last for the other side.
  BELLFIT_DEVICE void change_tails(std::int64_t local, int rival) const {
    const model::Frame frame = fits.groups.frame(results.groups[local]);
    const bool turns = rival == Rivals::kMost - 1;
    model::Guess guess{};
    guess.tail = turns ? model::Tail::kSteep : static_cast<model::Tail>(rival - Rivals::kMaxima);
    const math::Vector set(rivals.of(local, rival));
    results.read_values(frame.layout, local, set);
    bool has_changed = false;
    for (int k = 0; k < frame.layout.component_count; ++k) {
      const model::Component& component = frame.layout.components[k];
      double started[model::kMaxShapeParameters];
      model::start_component(frame, k, guess, math::Vector(started));
      for (int p = component.first; p < component.amplitude(); ++p) {
        const model::Parameter& parameter = frame.layout.parameters[p];
        if (parameter.role != model::Role::kFactor || parameter.variable == model::kNone) continue;
        const auto [lo, hi] = frame.layout.limits[parameter.variable];
        const bool is_turned = turns && lo < 0 && hi > 0;
        set[p] =
            math::clamp(std::copysign(started[p - component.first], is_turned ? -set[p] : set[p]), lo, hi);
        has_changed |= !turns || is_turned;
      }
    }
    if (has_changed && optimise::is_maximum(results.status(local))) return raise_flag(are_any + rival);
    set[0] = math::kNaN;
  }
};

/// The searches of a batch run along the variables, or with `has_springs` along the formulas. Slot
/// `(2 * quantity + end) * groups + group`.
struct BeginSearch {
  Fits fits;
  Results results;
  double drop;
  Rivals rivals{};
  int rival = model::kNone;  ///< from which the ends that have been found are to be confirmed

  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    const std::int64_t local = slot % results.groups.count;
    const int end = static_cast<int>(slot / results.groups.count);
    const int quantity = end / 2;
    fits.group_of_slot[slot] = results.groups[local];
    optimise::Progress state;
    const optimise::Problem problem = fits.problem(slot, state);
    const int p = fits.has_springs ? problem.map().output(quantity).parameter : problem.place_of(quantity);
    const double value = results.at(FitColumns::kValues + p, local);
    const optimise::SearchGoal goal{end % 2 == 0 ? -1.0 : 1.0, results.at(FitColumns::kLogLikelihood, local),
                                    drop, results.at(results.columns.errors + p, local)};
    const bool is_wanted = is_reported(p, local) &&
                           (fits.has_springs ? problem.map().output(quantity).is_shown && std::isfinite(value)
                                             : goal.error != Results::kMeaningless);
    if (rival != model::kNone) {
      const double found =
          results.at((end % 2 == 0 ? results.columns.lower : results.columns.upper) + p, local);
      for (int q = 0; q < rivals.parameters; ++q) problem.trial()[q] = rivals.of(local, rival)[q];
      optimise::begin_confirming<Manifold>(problem, quantity, goal, value, found);
    } else if (optimise::is_maximum(results.status(local)) && is_wanted) {
      results.read_values(problem.frame.layout, local, problem.trial());
      fits.has_springs ? optimise::begin_formula_search<Manifold>(problem, quantity, value, goal)
                       : optimise::begin_search<Manifold>(problem, quantity, goal);
    } else {
      problem.stop(Status::kSingular);
    }
    fits.submit(slot, problem);
  }

  /// A joint fit searches only once for what all its samples repeat.
  BELLFIT_DEVICE bool is_reported(int p, std::int64_t local) const {
    if (results.speaks_for_all == nullptr) return true;
    const model::Kinship& kinship = fits.groups.layout->kinship(p);
    return !kinship.is_hidden && (!kinship.is_repeated || results.speaks_for_all[local] != 0);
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

void Fitter::find_intervals(const FitPlan& plan, const Fits& starts, const Results& results) {
  const model::Layout& layout = context_.layout();
  const std::int64_t count = results.groups.count;
  const Rivals rivals{rivals_.reserve<double>(count * Rivals::kMost * layout.parameter_count),
                      layout.parameter_count};
  std::array<std::int64_t, Rivals::kMost> are_any{};
  std::int64_t* flags = context_.fresh_counters(Rivals::kMost);
  context_.stream.for_each_long(count, 200, KeepRivals{starts, results, plan.interval_drop, rivals, flags});
  context_.stream.copy(flags, Rivals::kMost, are_any.data());
  context_.stream.wait();
  const auto run = [&](bool has_springs, int rival) {
    const int quantities = has_springs ? layout.formula_count + layout.derived_count : layout.variable_count;
    if (quantities == 0) return;
    Fits fits = reserve(2 * count * quantities);
    fits.has_springs = has_springs;
    context_.stream.for_each_long(fits.count, minimiser_.step_cost(),
                                  BeginSearch{fits, results, plan.interval_drop, rivals, rival});
    run_to_end(fits);
    context_.stream.for_each(count, 100, WriteIntervals{fits, results});
  };
  run(/*has_springs=*/false, model::kNone);
  for (int rival = 0; rival < Rivals::kMost; ++rival) {
    if (are_any[rival] != 0) run(/*has_springs=*/false, rival);
  }
  run(/*has_springs=*/true, model::kNone);
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
