// What only the events, or the density between them, can say against a maximum.

#include "engine/ops/fit.hpp"
#include "model/least_density.hpp"
#include "starts/chance.hpp"
#include "starts/spacing.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

struct CheckMaximum {
  Fits fits;
  Columns<double> events;
  bool doubts_spikes;

  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    optimise::Progress& state = fits.progress[slot];
    if (!optimise::is_maximum(state.status) || state.is_checked) return;
    state.is_checked = true;
    const optimise::Problem problem = fits.problem(slot, state);
    const auto refuse = [&](optimise::Cause cause, int parameter) {
      if (parameter == model::kNone) return;
      state.has_errors = false;
      problem.stop(Status::kSingular, cause, parameter);
    };
    refuse(optimise::Cause::kCollapsed, width_on_tied_values(problem));
    refuse(optimise::Cause::kNegativeDensity,
           model::amplitude_that_outweighs(problem.frame, problem.point(), fits.records.constants[slot]));
    if (doubts_spikes) state.handicap = static_cast<float>(handicap_of_spikes(problem));
  }

  BELLFIT_DEVICE static double handicap_of_spikes(const optimise::Problem& problem) {
    double handicap = 0;
    for (int p = 0; p < problem.structure.component_parameter_count; ++p) {
      const model::Parameter& parameter = problem.structure.parameters[p];
      if (starts::is_left_to_chance(problem.frame.layout, p) && is_faint(problem, parameter.component))
        handicap +=
            starts::handicap_of_spike(problem.frame.events.spread(parameter.column) / problem.point()[p]);
    }
    return handicap;
  }

  /// The curvature by an amplitude is the sum of the squared memberships, over the amplitude's square.
  BELLFIT_DEVICE static bool is_faint(const optimise::Problem& problem, int component) {
    const int j = problem.structure.parameters[problem.structure.components[component].amplitude()].variable;
    const double sum = j != model::kNone ? math::square(problem.value(j)) * problem.hessian()(j, j)
                                         : problem.component_events()[component];
    return !problem.has_vanished(component) && sum < starts::kFaint * problem.unit;
  }

  BELLFIT_DEVICE int width_on_tied_values(const optimise::Problem& problem) const {
    const starts::Sample sample = sample_of(events, fits.groups, problem.frame.group);
    for (int p = 0; p < problem.structure.component_parameter_count; ++p) {
      const model::Parameter& parameter = problem.structure.parameters[p];
      if (parameter.role != model::Role::kWidth || problem.has_vanished(parameter.component)) continue;
      const double width = std::hypot(problem.point()[p], problem.blur_of(p));
      if (starts::sits_on_tied_values(sample, parameter.column, problem.location_of(p), width,
                                      problem.structure.weighting == Weighting::kCounts))
        return p;
    }
    return model::kNone;
  }
};

}  // namespace

void Fitter::climb(const Fits& fits, bool doubts_spikes) {
  minimiser_.run(fits);
  check_maxima(fits, doubts_spikes);
}

void Fitter::check_maxima(const Fits& fits, bool doubts_spikes) {
  if (context_.layout().component_count > 1)
    context_.stream.for_each_long(fits.count, 100,
                                  CheckMaximum{fits, context_.events.columns(), doubts_spikes});
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
