// The significance of one term: the fit without it, from the best fit. No search is made, since that would
// let another peak leave its own events for the term's.

#include "engine/ops/fit.hpp"
#include "model/start.hpp"
#include "optimise/interval.hpp"
#include "starts/survey.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

/// The refits of a group, in the order of their slots.
enum Refit {
  kToBackgrounds,  ///< the backgrounds start with the term's events
  kAsItIs,
  kWithPeaksHeld,  ///< like the first, but the peaks that are apart from the term keep their places and
                   ///< widths
  kRestarted,      ///< like the first, but a curved background starts afresh, since alone it may be negative
  kRefits
};
static_assert(kRefits == kSignificanceRefits);

/// The term in the best fit, beside the other components.
class Tested {
 public:
  BELLFIT_DEVICE Tested(const model::Frame& frame, const Results& results, std::int64_t local, int term)
      : frame_(frame), layout_(frame.layout), results_(results), local_(local), term_(term) {}

  BELLFIT_DEVICE double best(int p) const { return results_.at(FitColumns::kValues + p, local_); }
  BELLFIT_DEVICE double amplitude() const { return best(layout_.terms[term_]); }

  /// The first that can take the term's events, or kNone.
  BELLFIT_DEVICE int background_variable() const {
    for (int k = 0; k < layout_.component_count; ++k) {
      const int variable = optimise::amplitude_variable(layout_, layout_.term_of(k));
      if (!is_own(k) && !starts::is_peak(layout_.components[k]) && variable != model::kNone) return variable;
    }
    return model::kNone;
  }
  BELLFIT_DEVICE bool has_other_peaks() const {
    return peaks_beyond(-1, [&](int p) { return best(p); }) != 0;
  }
  /// A bit for each other peak that shares no events with the term. With no background there is none, since
  /// the term's events must then go to the peaks.
  BELLFIT_DEVICE unsigned peaks_apart() const {
    constexpr double kApart = 9;
    return background_variable() == model::kNone ? 0 : peaks_beyond(kApart, [&](int p) { return best(p); });
  }
  /// Whether one of those has come to cover the term's place.
  BELLFIT_DEVICE bool is_replaced(math::Vector refit) const {
    constexpr double kStillApart = 4;
    return (peaks_apart() & ~peaks_beyond(kStillApart, [&](int p) { return refit[p]; })) != 0;
  }

 private:
  BELLFIT_DEVICE bool is_own(int k) const { return layout_.term_of(k) == term_; }

  /// A bit for each other peak whose distance from all of the term's is above `least`, squared and in their
  /// combined widths.
  template <class Values>
  BELLFIT_DEVICE unsigned peaks_beyond(double least, const Values& value) const {
    unsigned peaks = 0;
    for (int k = 0; k < layout_.component_count; ++k) {
      bool is_beyond = !is_own(k) && starts::is_peak(layout_.components[k]);
      for (int own = 0; own < layout_.component_count && is_beyond; ++own) {
        if (is_own(own))
          is_beyond = starts::is_peak(layout_.components[own]) ? distance2(own, k, value) > least : least < 0;
      }
      peaks |= is_beyond ? 1U << k : 0;
    }
    return peaks;
  }
  template <class Values>
  BELLFIT_DEVICE double distance2(int own, int other, const Values& value) const {
    double sum = 0;
    for (int c = 0; c < layout_.columns; ++c) {
      const int p = layout_.traits[own].locations[c];
      const int q = layout_.traits[other].locations[c];
      if (p == model::kNone || q == model::kNone) continue;
      sum += math::square(best(p) - value(q)) /
             (variance(p, [&](int width) { return best(width); }) + variance(q, value));
    }
    return sum;
  }
  template <class Values>
  BELLFIT_DEVICE double variance(int location, const Values& value) const {
    const model::Parameter& parameter = layout_.parameters[location];
    if (parameter.partner == model::kNone) return math::square(frame_.events.spread(parameter.column));
    const int second = layout_.second_width(location);
    return math::square(value(parameter.partner)) +
           math::square(second != model::kNone ? value(second) : frame_.typical_error(parameter.column));
  }

  const model::Frame& frame_;
  const model::Layout& layout_;
  const Results& results_;
  std::int64_t local_;
  int term_;
};

BELLFIT_DEVICE void restart_curved_backgrounds(const optimise::Problem& problem) {
  const model::Frame& frame = problem.frame;
  model::Guess guess{};
  for (int c = 0; c < frame.columns(); ++c) {
    guess.centre[c] = frame.events.mean(c);
    guess.width[c] = frame.events.spread(c);
  }
  for (int k = 0; k < frame.layout.component_count; ++k) {
    if (!frame.layout.traits[k].is_curved) continue;
    const model::Component& component = frame.layout.components[k];
    double started[model::kMaxShapeParameters];
    model::start_component(frame, k, guess, math::Vector(started));
    for (int i = 0; i < component.size; ++i) {
      const int j = frame.layout.parameters[component.first + i].variable;
      if (j != model::kNone && frame.layout.variables[j].copies == 1)
        problem.try_value(j, problem.within_limits(j, started[i]));
    }
  }
}

/// A joint fit tests an amplitude that its samples share only once.
BELLFIT_DEVICE bool is_tested(const Results& results, std::int64_t local, const model::Layout& layout,
                              int term) {
  return results.speaks_for_all == nullptr || results.speaks_for_all[local] != 0 ||
         !layout.kinship(layout.terms[term]).is_repeated;
}

struct StartWithout {
  Fits fits;
  Results results;
  int term;

  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    const std::int64_t local = slot % results.groups.count;
    const auto refit = static_cast<Refit>(slot / results.groups.count);
    fits.group_of_slot[slot] = results.groups[local];
    optimise::Progress state;
    const optimise::Problem problem = fits.problem(slot, state);
    const Tested tested(problem.frame, results, local, term);
    const int background = tested.background_variable();
    const bool is_needed =
        refit == kToBackgrounds ||
        (refit == kAsItIs      ? background != model::kNone && tested.has_other_peaks()
         : refit == kRestarted ? starts::curved_background(problem.frame.layout) != model::kNone
                               : tested.peaks_apart() != 0);
    if (optimise::is_maximum(results.status(local)) && is_needed &&
        is_tested(results, local, problem.frame.layout, term)) {
      results.read_values(problem.frame.layout, local, problem.trial());
      if (refit != kAsItIs && background != model::kNone && tested.amplitude() > 0)
        problem.try_value(background,
                          problem.within_limits(
                              background, tested.best(problem.place_of(background)) + tested.amplitude()));
      if (refit == kRestarted) restart_curved_backgrounds(problem);
      state.fixed = optimise::amplitude_variable(problem.structure, term);
      state.fixed_peaks = refit == kWithPeaksHeld ? tested.peaks_apart() : 0;
      problem.try_value(state.fixed, 0);
      optimise::begin_again<Manifold>(problem);
    } else {
      state = unused();
    }
    fits.submit(slot, problem);
  }
};

struct WriteSignificance {
  Fits fits;
  Results results;
  int term;
  const double* corrections;

  BELLFIT_DEVICE void operator()(std::int64_t local) const {
    if (!optimise::is_maximum(results.status(local)) || !is_tested(results, local, *fits.groups.layout, term))
      return;
    const model::Frame frame = fits.groups.frame(results.groups[local]);
    const Tested tested(frame, results, local, term);
    // Here a supremum at infinity is as good as a maximum. With no finite log L, the term is indispensable.
    double without = -math::kInfinity;
    bool is_doubtful = false;
    for (int refit = 0; refit < kRefits; ++refit) {
      const std::int64_t slot = refit * results.groups.count + local;
      const optimise::Problem problem = fits.problem(slot, fits.progress[slot]);
      is_doubtful |= problem.progress.obstacle.cause != optimise::Cause::kNone;
      if (!std::isfinite(problem.progress.log_likelihood)) continue;
      const bool counts =
          !optimise::is_useless(problem) && (refit == kWithPeaksHeld || !tested.is_replaced(problem.point()));
      is_doubtful |= !counts;
      if (counts) without = math::max(without, problem.progress.log_likelihood);
    }
    if (is_doubtful && without == -math::kInfinity) return;
    const double gain = results.at(FitColumns::kLogLikelihood, local) - without;
    const double correction = corrections != nullptr ? corrections[local] : 1;
    results.at(results.columns.significance, local) =
        gain > optimise::kEdmGoal * frame.event_weight()
            ? std::copysign(std::sqrt(2 * gain * correction), tested.amplitude())
            : 0;
  }
};

}  // namespace

void Fitter::find_significance(const FitPlan& plan, const Results& results) {
  const std::int64_t count = results.groups.count;
  const Fits fits = reserve(kRefits * count);
  context_.stream.for_each_long(fits.count, minimiser_.step_cost(),
                                StartWithout{fits, results, plan.significance_of});
  run_to_end(fits);
  const double* corrections =
      context_.layout().weighting == Weighting::kWeights ? corrections_.reserve<double>(count) : nullptr;
  context_.stream.for_each_long(count, 100,
                                WriteSignificance{fits, results, plan.significance_of, corrections});
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
