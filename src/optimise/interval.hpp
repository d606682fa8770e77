#pragma once

// One end of a profile-likelihood interval. The variable is fixed at a distance from its best value while the
// others are maximised, and Newton's method on the root of twice the drop, which is nearly linear in that
// distance, chooses the next. The slope comes free: at a maximum over the others, it is the fixed variable's
// own gradient.

#include "covariance/revival.hpp"

namespace bellfit::optimise {

/// How far a variable can go. A fraction must also leave the others what their bounds and fixed values
/// demand.
BELLFIT_OUTLINED double bound_of(const Problem& problem, int variable, double direction) {
  const Structure& structure = problem.structure;
  const double copies = fraction_copies(structure, variable);
  if (copies == 0) return direction < 0 ? problem.limits(variable).lo : problem.limits(variable).hi;
  double rest = 1;
  for (int k = 0; k < structure.component_count; ++k) {
    const model::Parameter& other = structure.parameters[structure.components[k].amplitude()];
    if (other.variable == variable) continue;
    rest -= other.variable == kNone ? other.fixed_value
            : direction < 0         ? problem.limits(other.variable).hi
                                    : problem.limits(other.variable).lo;
  }
  return problem.within_limits(variable, rest / copies);
}

/// Starts at `trial`, which is the best fit. `error` may be NaN.
BELLFIT_HD inline void begin_search(const Problem& problem, int variable, double direction,
                                    double log_likelihood, double drop, double error) {
  problem.progress.fixed = kNone;
  Search& search = problem.progress.search;
  search.direction = direction;
  search.best_value = problem.trial()[problem.structure.variables[variable].parameter];
  search.best_log_likelihood = log_likelihood;
  search.drop = drop;
  search.first_distance = std::sqrt(2 * drop) * error;
  const double bound = bound_of(problem, variable, direction);
  const double room = direction * (bound - search.best_value);
  // With so many counts the drop is lost in log L's rounding, but the profile is a parabola.
  const bool is_parabola =
      std::abs(log_likelihood) + problem.frame.events.absolute_weight() > 1e11 * drop && error > 0;
  if (room <= 0 || is_parabola) {
    search.result = room > search.first_distance ? search.best_value + direction * search.first_distance
                    : room > 0                   ? bound
                                                 : search.best_value;
    return problem.stop(Status::kAtLimit);
  }
  begin(problem);
  problem.progress.fixed = variable;
}

class IntervalEnd {
 public:
  BELLFIT_HD explicit IntervalEnd(const Problem& problem)
      : problem_(problem), search_(problem.progress.search), fixed_(problem.progress.fixed) {}

  /// Takes a maximisation that has stopped, and either records the end or sets it going at a new distance.
  BELLFIT_OUTLINED void resume() const {
    Progress& progress = problem_.progress;
    if (++search_.rounds > 80 || (progress.fresh && search_.rounds == 1)) return;
    const double distance = distance_of(problem_.point());
    if (progress.fresh)
      return move_to((distance + distance_of(problem_.trial())) / 2, false);  // It was no model.
    if (progress.collapsed && !has_thin_component(problem_)) return;

    const double slope = -search_.direction *
                         Pivot(problem_, problem_.resting_freedom()).slope_along(fixed_, problem_.gradient());
    if (search_.rounds == 1) return move_to(first_distance(slope), true);
    const double goal = std::sqrt(2 * search_.drop);
    const double root = std::sqrt(2 * math::max(search_.best_log_likelihood - progress.log_likelihood, 0.0));
    (root < goal ? search_.inside : search_.outside) = distance;
    if (root < goal && (distance >= (1 - 1e-6) * room() || is_unbounded(distance))) return finish(room());

    const double newton = root > 0 && slope > 0 ? distance + (goal - root) * root / slope : math::kInfinity;
    const bool is_bracketed =
        newton >= search_.inside && newton <= search_.outside && newton < math::kInfinity;
    if (is_bracketed && std::abs(root - goal) < 0.02 && std::abs(newton - distance) < 0.03 * distance) {
      return finish(newton);
    }
    if (search_.outside - search_.inside < 1e-4 * distance) return finish(distance);
    if (search_.outside == math::kInfinity) return move_to(math::min(newton, 3 * distance), true);
    move_to(is_bracketed && search_.rounds % 8 != 0 ? newton : (search_.inside + search_.outside) / 2, true);
  }

 private:
  BELLFIT_HD double distance_of(Vector parameters) const {
    return search_.direction *
           (parameters[problem_.structure.variables[fixed_].parameter] - search_.best_value);
  }
  BELLFIT_HD double bound() const {
    const double limit = bound_of(problem_, fixed_, search_.direction);
    const bool keeps_sign =
        problem_.parameter_of(fixed_).role == Role::kFactor && limit * search_.best_value < 0;
    return keeps_sign ? 0 : limit;
  }
  BELLFIT_HD double room() const { return search_.direction * (bound() - search_.best_value); }
  /// Whether the model exists only short of the bound.
  BELLFIT_HD bool is_open() const {
    const Role role = problem_.parameter_of(fixed_).role;
    if (role == Role::kCorrelation) return std::abs(bound()) == 1;
    return bound() == 0 && (role == Role::kFactor || (role == Role::kWidth && !problem_.structure.errors));
  }
  BELLFIT_HD bool is_unbounded(double distance) const {
    if (room() < math::kInfinity) return false;
    const Role role = problem_.parameter_of(fixed_).role;
    const bool went_along = role == Role::kLocation && problem_.progress.ran_away;
    return went_along || has_run_away(problem_, fixed_) || distance > 1e6 * search_.first_distance;
  }

  /// Without an error, where the slope and the curvature at the point would reach the drop.
  BELLFIT_HD double first_distance(double slope) const {
    if (!(search_.first_distance > 0)) {
      const double curvature = math::max(problem_.hessian()(fixed_, fixed_), 0.0);
      const double rise = math::max(slope, 0.0);
      const double reach = 2 * search_.drop / (rise + std::sqrt(rise * rise + 2 * curvature * search_.drop));
      search_.first_distance = math::min(reach, 2 * problem_.scale()[fixed_]);
    }
    return search_.first_distance = math::min(search_.first_distance, 4 * problem_.scale()[fixed_]);
  }

  BELLFIT_HD void finish(double distance) const {
    search_.result = distance >= room() ? bound() : search_.best_value + search_.direction * distance;
  }

  /// Sets `step` to the others' first-order response to a move of the fixed variable.
  BELLFIT_HD void plan_response(double move) const {
    clear_step(problem_);
    const NewtonSystem system(problem_, 0);
    if (move == 0 || !system.factorise()) return;
    const Pivot& pivot = system.pivot();
    problem_.each_variable([&](int j) {
      problem_.step()[j] = j == fixed_ ? move : pivot.is(j) ? -move * pivot.share(fixed_) : 0;
    });
    system.aim(false);
    const double size = math::max(size_of(problem_, problem_.target()), 1.0);
    problem_.each_variable([&](int j) {
      const double response = problem_.step()[j] + problem_.target()[j] / size;
      problem_.step()[j] =
          math::clamp(response, 0.9 * problem_.lowest_step()[j], 0.9 * problem_.highest_step()[j]);
    });
  }

  BELLFIT_HD double value_with_response(int j) const {
    const double value = value_after(problem_, j, 1);
    const model::Parameter& parameter = problem_.parameter_of(j);
    // From a width of 0 it could not find the correlation that may now let it grow.
    if (parameter.role == Role::kWidth && value == 0 &&
        Correlations::are_free(problem_.structure, parameter.component))
      return math::min(0.3 * problem_.scale()[j], problem_.limits(j).hi);
    return value;
  }

  BELLFIT_OUTLINED void move_to(double distance, bool with_response) const {
    const double from = distance_of(problem_.point());
    distance = math::min(distance, is_open() ? from + 0.9 * (room() - from) : room());
    const double value = distance >= room() ? bound() : search_.best_value + search_.direction * distance;
    plan_response(with_response ? value - problem_.value(fixed_) : 0);
    problem_.each_variable(
        [&](int j) { problem_.try_value(j, j == fixed_ ? value : value_with_response(j)); });
    const Search search = search_;
    problem_.progress = {};
    problem_.progress.fixed = fixed_;
    search_ = search;
    begin(problem_);
  }

  const Problem& problem_;
  Search& search_;
  int fixed_;
};

/// What a problem does when `step` has stopped it. It may then be running again.
BELLFIT_INLINE void follow_up(const Problem& problem) {
  if (problem.progress.search.direction != 0) return IntervalEnd(problem).resume();
  if (problem.structure.errors) probe_vanished_widths(problem);
}

/// One iteration of a fit or of a search.
BELLFIT_HD inline void advance(const Problem& problem, double log_likelihood) {
  if (problem.progress.is_probing) return revive_widths(problem, log_likelihood);
  step(problem, log_likelihood);
  if (!problem.progress.running) follow_up(problem);
}

}  // namespace bellfit::optimise
