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
    const double distance = search_.spring_distance - stretch * search_.spring_width;
    const double slope = stretch / search_.spring_width;
    const double dropped =
        math::max(search_.best_log_likelihood - progress.log_likelihood - stretch * stretch / 2, 0.0);
    const double root = std::sqrt(2 * dropped);
    const double newton = root > 0 && slope > 0 ? distance + (goal_ - root) * root / slope : math::kInfinity;
    const bool is_inside = root < goal_;
    if (is_inside && distance > kFurthestEnd * search_.first_distance) return finish(math::kInfinity);
    if (progress.status != Status::kNotConverged) {
      if (std::abs(root - goal_) < kTolerance && newton < math::kInfinity) return finish(newton);
      // So steep a profile is a bound of the formula's range.
      if (is_inside && search_.drop - dropped < kRestOfWay * search_.first_distance * slope)
        return finish(distance);
    }
    (is_inside ? search_.inside : search_.outside) = search_.spring_distance;
    pull_again(distance, newton, slope, root);
  }

 private:
  /// In errors. The spring must be stiffer than the profile is concave, and no more, or its valley is hard to
  /// follow.
  static constexpr double kSpringWidth = 0.3;

  /// A formula has no error where its variables rest on bounds. Their metric then gives its scale.
  BELLFIT_HD void make_first_pull() const {
    const model::ParameterMap map = problem_.map();
    double variance = 0;
    for (int j = 0; j < problem_.variables; ++j)
      variance += math::square(map.slope(map.output(search_.formula).parameter, j)) / problem_.metric()[j];
    const double error = math::max(search_.first_distance / goal_, std::sqrt(variance));
    if (!(error > 0 && error < math::kInfinity)) return;
    search_.first_distance = goal_ * error;
    search_.spring_width = kSpringWidth * error;
    pull_to(goal_ * error * (1 + kSpringWidth * kSpringWidth));
  }

  BELLFIT_HD void pull_again(double distance, double newton, double slope, double root) const {
    constexpr double kStalled =
        10;  // A slope this many times a parabola's is that of a bound, and grows as fast.
    const bool is_open = search_.outside == math::kInfinity;
    double force = slope * math::min(goal_ / root, kSearchGrowth);
    if (is_open && slope * math::max(distance, search_.first_distance) > kStalled * root * root)
      force = kStalled * slope;
    if (is_open && kSpringWidth * distance / goal_ > search_.spring_width) {
      search_.spring_width = kSpringWidth * distance / goal_;
      search_.inside = distance;
    }
    const double target = math::min(newton, kSearchGrowth * math::max(distance, search_.first_distance));
    const double next = target + math::max(force, 0.0) * math::square(search_.spring_width);
    if (next > search_.inside && next < search_.outside) return pull_to(next);
    pull_to(is_open ? 2 * math::max(search_.inside, search_.first_distance)
                    : (search_.inside + search_.outside) / 2);
  }

  BELLFIT_HD void pull_to(double distance) const {
    search_.spring_distance = distance;
    problem_.copy_parameters(problem_.point(), problem_.trial());
    begin_round<Manifold>(problem_);
  }

  BELLFIT_HD void finish(double distance) const {
    const Interval limits = problem_.map().output(search_.formula).limits;
    search_.result =
        math::clamp(search_.best_value + search_.direction * math::max(distance, 0.0), limits.lo, limits.hi);
  }

  const Problem& problem_;
  Search& search_;
  double goal_;  ///< the root of twice the drop
};

}  // namespace bellfit::optimise
