#pragma once

// One end of a profile-likelihood interval. The variable is fixed at a distance from its best value while the
// others are maximised, and Newton's method on the root of twice the drop, which is nearly linear in that
// distance, chooses the next. The slope comes free: at a maximum over the others, it is the fixed variable's
// own gradient.

#include "optimise/step.hpp"

namespace bellfit::optimise {

/// How far a variable can go. A fraction must also leave the others what their bounds and fixed values
/// demand.
BELLFIT_OUTLINED double bound_of(const Problem& problem, int variable, double direction) {
  const Structure& structure = problem.structure;
  const double copies = fraction_copies(structure, variable);
  if (copies == 0) return direction < 0 ? problem.limits(variable).lo : problem.limits(variable).hi;
  double rest = 1;
  for (int term = 0; term < structure.term_count; ++term) {
    const model::Parameter& other = structure.parameters[structure.terms[term]];
    if (other.variable == variable) continue;
    rest -= other.variable == kNone ? other.fixed_value
            : direction < 0         ? problem.limits(other.variable).hi
                                    : problem.limits(other.variable).lo;
  }
  return problem.within_limits(variable, rest / copies);
}

inline constexpr int kMostSearchRounds = 120;
/// Without a point beyond the end, a search goes at most this many times as far in its next round.
inline constexpr double kSearchGrowth = 3;
/// An end that is this many times further away than the error suggests is taken to be infinite.
inline constexpr double kFurthestEnd = 1e6;

/// What the best fit says of one end. `error` may be NaN.
struct SearchGoal {
  double direction;
  double log_likelihood;
  double drop;
  double error;
};

/// Sets up the search from the best value. If that settles the end, it stops the problem and says so.
BELLFIT_HD inline bool is_settled_at_once(const Problem& problem, const SearchGoal& goal, double best_value,
                                          double bound) {
  // Where log L is more than this many drops, rounding hides the drop. So many events make the profile a
  // parabola, and the error gives the end.
  constexpr double kLargestSum = 1e11;
  Search& search = problem.progress.search = {goal.direction, best_value, goal.log_likelihood, goal.drop,
                                              std::sqrt(2 * goal.drop) * goal.error};
  const double room = goal.direction * (bound - best_value);
  const bool is_parabola =
      std::abs(goal.log_likelihood) + problem.frame.events.absolute_weight() > kLargestSum * goal.drop &&
      goal.error > 0;
  if (room > 0 && !is_parabola) return false;
  search.result = room > search.first_distance ? best_value + goal.direction * search.first_distance
                  : room > 0                   ? bound
                                               : best_value;
  problem.stop(Status::kAtLimit);
  return true;
}

/// Starts at `trial`, which is the best fit. From a best value of infinity, the search inwards begins at one
/// that is as good.
template <class Manifold>
BELLFIT_HD inline void begin_search(const Problem& problem, int variable, const SearchGoal& goal) {
  constexpr double kAsGoodAsInfinity = 1e3;
  double best = problem.trial()[problem.place_of(variable)];
  if (std::isinf(best) && best * goal.direction < 0)
    problem.try_value(variable, best = std::copysign(kAsGoodAsInfinity, best));
  if (is_settled_at_once(problem, goal, best, bound_of(problem, variable, goal.direction))) return;
  problem.progress.fixed = variable;
  begin_again<Manifold>(problem);
}

/// Refits from `trial`, which is another maximum or begins with NaN, with the variable at the end that was
/// `found`. If that shows the end to be inside, the search goes on from there.
template <class Manifold>
BELLFIT_HD inline void begin_confirming(const Problem& problem, int variable, const SearchGoal& goal,
                                        double best_value, double found) {
  const double distance = goal.direction * (found - best_value);
  Search& search =
      problem.progress.search = {goal.direction, best_value, goal.log_likelihood, goal.drop, distance};
  search.result = found;
  if (std::isnan(problem.trial()[0]) || !(distance > 0 && distance < math::kInfinity) ||
      found == bound_of(problem, variable, goal.direction))
    return problem.stop(Status::kAtLimit);
  search.rounds = 1;
  problem.try_value(variable, found);
  problem.progress.fixed = variable;
  begin_again<Manifold>(problem);
}

/// Sets a search going again from its trial.
template <class Manifold>
BELLFIT_HD inline void begin_round(const Problem& problem) {
  const Progress before = problem.progress;
  problem.progress = {.fixed = before.fixed, .search = before.search};
  begin_again<Manifold>(problem);
}

/// Whether a refit has ended where its log L means nothing. That of a thin component is still finite and near
/// its limit.
BELLFIT_HD inline bool is_useless(const Problem& problem) {
  return problem.progress.has_collapsed() && thin_amplitude(problem) == kNone;
}

template <class Manifold>
class IntervalEnd {
 public:
  BELLFIT_HD explicit IntervalEnd(const Problem& problem)
      : problem_(problem), search_(problem.progress.search), fixed_(problem.progress.fixed) {}

  /// Takes a maximisation that has stopped, and either records the end or sets it going at a new distance.
  /// The log L of a refit that did not converge may be too low. It can show that a point is inside, but no
  /// end rests on it.
  BELLFIT_OUTLINED void resume() const {
    constexpr double kAtBound = 1 - 1e-6;  // of the way to it
    // A last Newton step from so near the goal, and so short, is good to a thousandth of an error.
    constexpr double kNearGoal = 0.02;
    constexpr double kNearGoalAtWall = 1e-3;  // That step may pass a formula's limit, which it cannot see.
    constexpr double kShortStep = 0.03;
    constexpr double kTightBracket = 1e-4;
    constexpr int kRoundsPerBisection = 8;  // in case Newton's method creeps
    Progress& progress = problem_.progress;
    if (++search_.rounds > kMostSearchRounds || (progress.fresh && search_.rounds == 1)) return;
    if (!std::isnan(search_.result) && !is_end_refuted()) return;
    search_.result = math::kNaN;
    const double distance = distance_of(problem_.point());
    const bool is_barred = progress.reason.cause == Cause::kUnmetLimit;  // by a formula's limit
    if (progress.fresh && !is_barred)
      return move_to((distance + distance_of(problem_.trial())) / 2, false);  // It was no model.
    if (is_useless(problem_)) return;
    const double slope = -search_.direction *
                         Pivot(problem_, problem_.resting_freedom()).slope_along(fixed_, problem_.gradient());
    if (loss() < search_.drop) problem_.copy_parameters(problem_.point(), problem_.anchor());
    if (search_.rounds == 1) return move_to(first_distance(slope), true);

    const bool has_converged = progress.status != Status::kNotConverged && !has_lost_a_factor();
    const double goal = std::sqrt(2 * search_.drop);
    const double root = std::sqrt(2 * math::max(loss(), 0.0));
    (root < goal ? search_.inside : search_.outside) = distance;
    if (root >= goal) search_.is_outside_barred = is_barred;
    if (root < goal && (distance >= kAtBound * room() || is_unbounded(distance))) return finish(room());

    const double newton =
        root > 0 && slope > 0 && !is_barred ? distance + (goal - root) * root / slope : math::kInfinity;
    const bool is_bracketed =
        newton >= search_.inside && newton <= search_.outside && newton < math::kInfinity;
    if (has_converged && is_bracketed &&
        std::abs(root - goal) <
            (root < goal && problem_.structure.formulas() > 0 ? kNearGoalAtWall : kNearGoal) &&
        std::abs(newton - distance) < kShortStep * resolution(distance))
      return finish(newton);
    if (search_.outside - search_.inside <
        kTightBracket *
            math::max(resolution(distance), search_.is_outside_barred ? search_.first_distance : 0)) {
      if (search_.is_outside_barred || (has_converged && std::abs(loss() - search_.drop) < kTolerance))
        return finish(distance);
      return step_over_jump();
    }
    if (search_.outside == math::kInfinity) return move_to(math::min(newton, kSearchGrowth * distance), true);
    move_to(is_bracketed && search_.rounds % kRoundsPerBisection != 0
                ? newton
                : (search_.inside + search_.outside) / 2,
            true);
  }

 private:
  /// A move covers at most this share of the way to where the model ends, or to where a step may go.
  static constexpr double kWayToEdge = 0.9;

  /// In log L, within which an end is confirmed.
  static constexpr double kTolerance = 0.005;

  BELLFIT_HD double loss() const { return search_.best_log_likelihood - problem_.progress.log_likelihood; }
  BELLFIT_HD bool is_end_refuted() const {
    return !problem_.progress.fresh && !is_useless(problem_) && !has_lost_a_factor() &&
           loss() < search_.drop - kTolerance;
  }
  /// Whether another factor has run to 0, where a tail is a step. A fit passes over such a start too.
  BELLFIT_HD bool has_lost_a_factor() const {
    const Reason reason = problem_.progress.reason;
    return reason.cause == Cause::kRanAway && reason.parameter != kNone &&
           problem_.structure.parameters[reason.parameter].role == Role::kFactor;
  }
  /// The length against which a step is short. Near where the model ends, that is the way left.
  BELLFIT_HD double resolution(double distance) const {
    return is_open() ? math::min(distance, room() - distance) : distance;
  }

  /// The loss jumps across the drop, so the refits outside fell to a lower branch than that of the last one
  /// inside. The search follows that branch on, and leaves the end empty if that keeps happening.
  BELLFIT_HD void step_over_jump() const {
    constexpr int kMostJumps = 4;
    constexpr double kStride = 0.1;
    if (++search_.jumps > kMostJumps) return;
    search_.outside = math::kInfinity;
    problem_.copy_parameters(problem_.anchor(), problem_.point());
    move_to(search_.inside + kStride * resolution(search_.inside), false);
  }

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
    return bound() == 0 &&
           (role == Role::kFactor || role == Role::kScale ||
            (role == Role::kWidth && !problem_.structure.may_be_zero(problem_.place_of(fixed_))));
  }
  BELLFIT_HD bool is_unbounded(double distance) const {
    if (room() < math::kInfinity) return false;
    const model::Parameter& own = problem_.parameter_of(fixed_);
    const Reason reason = problem_.progress.reason;
    // Once a peak's own width has run away, its place no longer matters.
    const bool went_along =
        own.role == Role::kLocation && reason.cause == Cause::kRanAway && reason.parameter == own.partner;
    return went_along || has_run_away(problem_, problem_.place_of(fixed_), problem_.limits(fixed_)) ||
           distance > kFurthestEnd * search_.first_distance;
  }

  /// Without an error, where the slope and the curvature at the point would reach the drop.
  BELLFIT_HD double first_distance(double slope) const {
    constexpr double kLongestGuess = 2;  // in scales
    constexpr double kLongestFirstMove = 4;
    if (!(search_.first_distance > 0)) {
      const double curvature = math::max(problem_.hessian()(fixed_, fixed_), 0.0);
      const double rise = math::max(slope, 0.0);
      const double reach = 2 * search_.drop / (rise + std::sqrt(rise * rise + 2 * curvature * search_.drop));
      search_.first_distance = math::min(reach, kLongestGuess * problem_.scale()[fixed_]);
    }
    return search_.first_distance =
               math::min(search_.first_distance, kLongestFirstMove * problem_.scale()[fixed_]);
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
      problem_.step()[j] = math::clamp(response, kWayToEdge * problem_.lowest_step()[j],
                                       kWayToEdge * problem_.highest_step()[j]);
    });
  }

  BELLFIT_HD double value_with_response(int j) const {
    constexpr double kLiftedWidth =
        0.3;  // in scales. From 0 it could not find the correlation that may now let it grow.
    const double value = value_after(problem_, j, 1);
    return problem_.parameter_of(j).is_coupled && value == 0
               ? math::min(kLiftedWidth * problem_.scale()[j], problem_.limits(j).hi)
               : value;
  }

  BELLFIT_OUTLINED void move_to(double distance, bool with_response) const {
    const double from = distance_of(problem_.point());
    distance = math::min(distance, is_open() ? from + kWayToEdge * (room() - from) : room());
    const double value = distance >= room() ? bound() : search_.best_value + search_.direction * distance;
    plan_response(with_response ? value - problem_.value(fixed_) : 0);
    problem_.each_variable(
        [&](int j) { problem_.try_value(j, j == fixed_ ? value : value_with_response(j)); });
    begin_round<Manifold>(problem_);
  }

  const Problem& problem_;
  Search& search_;
  int fixed_;
};

}  // namespace bellfit::optimise
