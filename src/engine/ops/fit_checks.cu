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
    if (problem.frame.layout.is_binned()) {
      refuse(optimise::Cause::kUndetermined, lost_in_bins(problem));
    } else {
      refuse(optimise::Cause::kCollapsed, width_on_tied_values(problem));
    }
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

  /// A peak's location shows only if it spills over an edge, and its width only if it does so over two.
  /// Without that, log L rises by ever less as the peak shrinks, which would pass for a maximum. The tails
  /// are taken as normal.
  BELLFIT_DEVICE int lost_in_bins(const optimise::Problem& problem) const {
    constexpr double kLeastSpill = 0.02;  // events
    const model::Structure& structure = problem.structure;
    for (int p = 0; p < structure.component_parameter_count; ++p) {
      const model::Parameter& parameter = structure.parameters[p];
      const bool is_width = parameter.role == model::Role::kWidth;
      if ((!is_width && parameter.role != model::Role::kLocation) || !is_left_to_itself(problem, p)) continue;
      const double location = problem.location_of(p);
      const Interval bin = nearest_bin(problem.frame.group, parameter.column, location);
      const double near = math::min(location - bin.lo, bin.hi - location);
      const bool needs_both = is_width && !structure.parameters[parameter.partner].is_fixed();
      const double width = std::hypot(problem.width_of(p), problem.blur_of(is_width ? p : parameter.partner));
      const double distance = needs_both ? bin.hi - bin.lo - near : near;
      const double events = std::abs(problem.component_events()[parameter.component]) / problem.unit;
      if (near >= 0 && width < (bin.hi - bin.lo) / 2 &&
          events * math::upper_tail(distance / width) < kLeastSpill)
        return p;
    }
    return model::kNone;
  }

  /// Whether nothing but its own peak's events determines a location or a width.
  BELLFIT_DEVICE static bool is_left_to_itself(const optimise::Problem& problem, int p) {
    const model::Layout& layout = problem.frame.layout;
    const model::Parameter& parameter = layout.parameters[p];
    const int j = parameter.variable;
    if (j == model::kNone || parameter.partner == model::kNone || problem.has_vanished(parameter.component) ||
        problem.is_on_bound(j) || (problem.frame.part != model::Part::kAlone && layout.kinship(p).is_common))
      return false;
    for (int i = 0; i < layout.constraint_count; ++i) {
      if (layout.parameters[layout.constraints[i].parameter].variable == j) return false;
    }
    for (int other = 0; other < layout.component_parameter_count; ++other) {
      if (layout.parameters[other].variable == j && layout.parameters[other].component != parameter.component)
        return false;
    }
    return true;
  }

  BELLFIT_DEVICE Interval nearest_bin(std::int64_t group, int column, double place) const {
    const auto distance = [&](Interval bin) { return math::max(bin.lo - place, place - bin.hi); };
    Interval nearest{math::kInfinity, math::kInfinity};
    for (std::int64_t row = fits.groups.starts[group]; row < fits.groups.starts[group + 1]; ++row) {
      const Interval bin = events.bin(column, row, fits.groups.starts[group]);
      if (distance(bin) < distance(nearest)) nearest = bin;
      if (distance(bin) < 0) break;
    }
    return nearest;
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
  if (context_.layout().component_count > 1 || context_.layout().is_binned())
    context_.stream.for_each_long(fits.count, 100,
                                  CheckMaximum{fits, context_.events.columns(), doubts_spikes});
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
