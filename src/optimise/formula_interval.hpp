#pragma once

// One end of the profile-likelihood interval of a formula or a derived quantity, g. It cannot be fixed as a
// variable is, so a spring pulls it outwards while all variables are maximised. Wherever g comes to rest, no
// other parameters with that g have a higher log L, so each round gives an exact point of the profile, and
// the spring's force is its slope there. Newton's method on the root of twice the drop chooses the next pull.

#include "optimise/interval.hpp"

namespace bellfit::optimise {

/// Starts at `trial`, which is the best fit, where the formula has that value.
template <class Manifold>
BELLFIT_HD inline void begin_formula_search(const Problem& problem, int formula, double value,
                                            const SearchGoal& goal) {
  const Interval limits = problem.map().output(formula).limits;
  if (is_settled_at_once(problem, goal, value, goal.direction < 0 ? limits.lo : limits.hi)) return;
  problem.progress.search.formula = formula;
  begin<Manifold>(problem);
}

/// The search's brackets are distances of the spring's far end, which the profile's points follow.
template <class Manifold>
class FormulaIntervalEnd {
 public:
  BELLFIT_HD explicit FormulaIntervalEnd(const Problem& problem)
      : problem_(problem), search_(problem.progress.search), goal_(std::sqrt(2 * search_.drop)) {}

  /// As IntervalEnd::resume.
  BELLFIT_OUTLINED void resume() const {
    constexpr double kTolerance = 1e-3;  // in errors, before Newton's last step
    constexpr double kRestOfWay = 1e-4;  // the same without one
    const Progress& progress = problem_.progress;
    if (++search_.rounds > kMostSearchRounds || progress.fresh || is_useless(problem_)) return;
    problem_.differentiate_formulas(problem_.point(), /*with_derived=*/true);
    if (search_.rounds == 1) return make_first_pull();

    const double stretch = spring_stretch(problem_);
    const double distance = formula_distance(problem_);
    const double slope = stretch / search_.spring_width;
    const double dropped =
        math::max(search_.best_log_likelihood - progress.log_likelihood - stretch * stretch / 2, 0.0);
    const double root = std::sqrt(2 * dropped);
    const double newton = root > 0 && slope > 0 ? distance + (goal_ - root) * root / slope : math::kInfinity;
    const bool is_inside = root < goal_;
    if (is_inside && (distance > kFurthestEnd * search_.first_distance ||
                      distance > room() - kRestOfWay * search_.first_distance))
      return finish(math::kInfinity);
    if (progress.status != Status::kNotConverged && std::abs(root - goal_) < kTolerance &&
        newton < math::kInfinity)
      return finish(newton);
    // So steep a profile is the end of the formula's range, unless the refit has only stalled.
    if (is_inside && search_.drop - dropped < kRestOfWay * search_.first_distance * slope) {
      if (progress.has_errors || is_on_kink()) finish(distance);
      return;
    }
    (is_inside ? search_.inside : search_.outside) = search_.spring_distance;
    pull_again(distance, newton, slope, root);
  }

 private:
  /// In errors. The spring must be stiffer than the profile is concave, and no more, or its valley is hard to
  /// follow.
  static constexpr double kSpringWidth = 0.3;

  BELLFIT_HD int parameter() const { return problem_.map().output(search_.formula).parameter; }

  /// The distance to the formula's own limit.
  BELLFIT_HD double room() const {
    const Interval limits = problem_.map().output(search_.formula).limits;
    return search_.direction * ((search_.direction < 0 ? limits.lo : limits.hi) - search_.best_value);
  }

  /// Whether no step, however short, gains what the definite Hessian promises. That is the tip of `abs` or
  /// `min`.
  BELLFIT_HD bool is_on_kink() const {
    constexpr double kNoRadius = 1e-6;
    return problem_.progress.definite && problem_.progress.radius < kNoRadius;
  }

  /// Roughly a variable's error with the others fixed, which it also has on a bound.
  BELLFIT_HD double reach_of(int j) const {
    return 1 / std::sqrt(math::max(problem_.hessian()(j, j), problem_.metric()[j]));
  }

  /// A formula has no error where its variables rest on bounds, or where it is stationary, as a square is at
  /// 0. What it does within their reach then gives its scale.
  BELLFIT_HD void make_first_pull() const {
    const model::ParameterMap map = problem_.map();
    double variance = 0;
    for (int j = 0; j < problem_.variables; ++j) {
      const double reach = reach_of(j);
      variance += math::square(map.slope(parameter(), j) * reach) +
                  math::square(map.curvature(parameter(), j, j) * reach * reach / 2);
    }
    const double error = math::max(search_.first_distance / goal_, std::sqrt(variance));
    if (!(error > 0 && error < math::kInfinity)) return;
    search_.first_distance = goal_ * error;
    search_.spring_width = kSpringWidth * error;
    pull_to(math::min(goal_ * error, room()) * (1 + kSpringWidth * kSpringWidth));
  }

  BELLFIT_HD void pull_again(double distance, double newton, double slope, double root) const {
    // A slope this many times a parabola's is that of a bound, and so is one that Newton's method has not got
    // past in a few rounds. The force then grows as fast.
    constexpr double kStalled = 10;
    constexpr int kPatientRounds = 8;
    double force = slope * math::min(goal_ / root, kSearchGrowth);
    if (search_.outside == math::kInfinity &&
        (search_.rounds > kPatientRounds ||
         slope * math::max(distance, search_.first_distance) > kStalled * root * root))
      force = kStalled * slope;
    fit_spring_to(distance, root);
    const bool is_open = search_.outside == math::kInfinity;
    const double target =
        math::min(math::min(newton, room()), kSearchGrowth * math::max(distance, search_.first_distance));
    const double next = target + math::max(force, 0.0) * math::square(search_.spring_width);
    if (next > search_.inside && next < search_.outside) return pull_to(next);
    pull_to(is_open ? 2 * math::max(search_.inside, search_.first_distance)
                    : (search_.inside + search_.outside) / 2);
  }

  /// The error may have been a poor guide to where the end is. Another width gives the brackets another
  /// meaning.
  BELLFIT_HD void fit_spring_to(double distance, double root) const {
    const double width = kSpringWidth * distance / goal_;
    const bool is_too_stiff = search_.outside == math::kInfinity && width > search_.spring_width;
    const bool is_too_soft = root >= goal_ && width > 0 && kSearchGrowth * width < search_.spring_width;
    if (!is_too_stiff && !is_too_soft) return;
    search_.spring_width = width;
    search_.inside = is_too_stiff ? distance : 0;
    search_.outside = math::kInfinity;
    if (is_too_soft) search_.first_distance = distance;
  }

  /// Where the formula is stationary the spring has no grip on a variable, which is therefore given a push.
  BELLFIT_HD double pushed(int j) const {
    constexpr double kFlat = 0.1;  // of its reach, from the stationary point
    const model::ParameterMap map = problem_.map();
    const double reach = math::min(reach_of(j), problem_.scale()[j] / 2);
    const double rise = search_.direction * map.slope(parameter(), j);
    const double value = problem_.value(j);
    if (!(std::abs(rise) < kFlat * reach * search_.direction * map.curvature(parameter(), j, j)))
      return value;
    const bool goes_down = value >= problem_.limits(j).hi || (rise < 0 && value > problem_.limits(j).lo);
    return problem_.within_limits(j, value + (goes_down ? -reach : reach));
  }

  BELLFIT_HD void pull_to(double distance) const {
    search_.spring_distance = distance;
    problem_.copy_parameters(problem_.point(), problem_.trial());
    problem_.each_variable([&](int j) { problem_.try_value(j, pushed(j)); });
    begin_round<Manifold>(problem_);
  }

  BELLFIT_HD void finish(double distance) const {
    constexpr double kZero = 1e-6;  // in errors; less is what rounding leaves of an end at 0
    const Interval limits = problem_.map().output(search_.formula).limits;
    const double end = search_.best_value + search_.direction * math::max(distance, 0.0);
    search_.result = math::clamp(std::abs(end) < kZero * search_.first_distance && distance > 0 ? 0 : end,
                                 limits.lo, limits.hi);
  }

  const Problem& problem_;
  Search& search_;
  double goal_;  ///< the root of twice the drop
};

}  // namespace bellfit::optimise
