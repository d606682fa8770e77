#pragma once

// The state of one maximisation. It lives on the device between the passes over the events.

#include "bellfit/status.hpp"
#include "model/chain_rule.hpp"

namespace bellfit::optimise {

using math::Matrix;
using math::Vector;
using model::Component;
using model::Frame;
using model::kNone;
using model::Layout;
using model::Role;

/// How a variable's step becomes a new value. Newton's method is much better in the curved ones, which also
/// cannot leave the role's range.
enum Chart : int {
  kLinear,
  kLogarithm,
  kTanh,
  kPrecision,  ///< a width, linear in 1 / sigma^2
  kPulled,     ///< a location whose width is kPrecision, linear in mean / sigma^2
};

enum Freedom : int {
  kMoving,
  kPinned,   ///< by a bound, or held
  kDormant,  ///< it has no effect: its component's amplitude is 0, or for a correlation, one of its widths
};

/// The search for one end of an interval. Distances are from the best value, outwards.
struct Search {
  double direction = 0;  ///< -1 or 1; 0 if this is no search
  double best_value = 0;
  double best_log_likelihood = 0;
  double drop = 0;
  double first_distance = 0;
  double inside = 0;
  double outside = math::kInfinity;
  double result = math::kNaN;
  int rounds = 0;
};

struct Progress {
  bool running = true;
  bool fresh = true;  ///< the trial is a starting point, not a step that must prove itself
  bool collapsed = false;
  bool ran_away = false;
  bool definite = false;  ///< the undamped Hessian of the moving variables, at the point
  bool has_errors = false;
  bool suffices = false;    ///< its group needs no further starts
  bool is_probing = false;  ///< the trial is the probe of optimise/revival.hpp
  Status status = Status::kNotConverged;
  int held = kNone;  ///< a variable that may not move
  int iterations = 0;
  int revivals = 0;
  int idle_steps = 0;
  int thin_steps = 0;
  int narrow_steps = 0;
  unsigned low_rank = 0;  ///< a bit for each component whose correlations have reached their boundary
  double log_likelihood = -math::kInfinity;
  double objective = -math::kInfinity;  ///< log L and the barrier
  double edm = math::kNaN;
  double predicted = 0;  ///< the trial's gain
  double step_size = 0;  ///< the trial's largest move, in scales
  double radius = 1;     ///< the largest move that is trusted
  double damping = 0.1;  ///< the last that was needed
  double barrier = 0;
  double least_information = 0;  ///< the last factorisation's smallest pivot, in scales
  Search search{};
};

struct Workspace {
  Vector trial;                   ///< the parameters to evaluate
  model::Derivatives evaluation;  ///< at the trial
  Vector point;                   ///< the best parameters so far; all that follows belongs to them
  Vector held_events;             ///< by component
  Vector last_determinant;        ///< by component
  // By variable, in the charts:
  Vector gradient;  ///< of the objective
  Vector scale;     ///< a move of this size changes the model noticeably
  Vector metric;    ///< what damping adds to the Hessian's diagonal
  Vector step, target, lowest_step, highest_step, pivot_shares;
  Matrix hessian;  ///< of minus the objective
  Matrix factor;
  math::Fields<int> chart, resting_freedom, freedom, order;

  static constexpr int kIntegersPerVariable = 4;
  BELLFIT_HD static int size(const Layout& layout) {
    const int all = layout.parameter_count;
    const int free = layout.variable_count;
    return all * (3 + all) + 3 * layout.component_count + free * (8 + 2 * free);
  }

  BELLFIT_HD Workspace(const Layout& layout, Vector numbers, math::Fields<int> integers) {
    const int all = layout.parameter_count;
    const int free = layout.variable_count;
    const auto take = [&](int count) { return (numbers = numbers + count) + -count; };
    trial = take(all);
    evaluation = {take(all), take(layout.component_count), {take(all * all), all}};
    point = take(all);
    held_events = take(layout.component_count);
    last_determinant = take(layout.component_count);
    gradient = take(free);
    scale = take(free);
    metric = take(free);
    step = take(free);
    target = take(free);
    lowest_step = take(free);
    highest_step = take(free);
    pivot_shares = take(free);
    hessian = {take(free * free), free};
    factor = {take(free * free), free};
    chart = integers;
    resting_freedom = integers + free;
    freedom = integers + 2 * free;
    order = integers + 3 * free;
  }
};

/// A variable's weight in the sum of the fractions, which must stay 1.
BELLFIT_INLINE double fraction_copies(const Layout& layout, int variable) {
  const model::Variable& own = layout.variables[variable];
  return !layout.extended && layout.parameters[own.parameter].role == Role::kAmplitude ? own.copies : 0;
}

struct Problem : Workspace {
  Frame frame;
  const Layout& layout;
  Progress& progress;
  int variables;
  double unit;  ///< of log L; see Frame::event_weight

  BELLFIT_HD Problem(const Workspace& workspace, const Frame& frame, Progress& progress)
      : Workspace(workspace),
        frame(frame),
        layout(frame.layout),
        progress(progress),
        variables(layout.variable_count),
        unit(frame.event_weight()) {}

  BELLFIT_HD const model::Parameter& parameter_of(int variable) const {
    return layout.parameters[layout.variables[variable].parameter];
  }
  BELLFIT_HD double value(int variable) const { return point[layout.variables[variable].parameter]; }
  BELLFIT_HD bool is_on_bound(int variable) const {
    return value(variable) <= layout.variables[variable].lo ||
           value(variable) >= layout.variables[variable].hi;
  }
  /// The parameter that is a peak's width in a column.
  BELLFIT_HD int width_parameter(int component, int column) const {
    return layout.components[component].first + layout.columns + column;
  }

  /// Sets the trial's free parameters from `target`, which holds a value for each variable.
  BELLFIT_HD void set_trial() const {
    for (int p = 0; p < layout.parameter_count; ++p) {
      if (layout.parameters[p].variable != kNone) trial[p] = target[layout.parameters[p].variable];
    }
  }
  BELLFIT_HD void stop(Status status) const {
    progress.status = status;
    progress.running = false;
  }
};

/// Sums a matrix by parameters into one by variables.
BELLFIT_HD inline void fold(const Layout& layout, Matrix by_parameters, double sign, Matrix by_variables) {
  math::fill(by_variables.entries, math::square(layout.variable_count), 0);
  for (int p = 0; p < layout.parameter_count; ++p) {
    const int row = layout.parameters[p].variable;
    for (int q = 0; q < layout.parameter_count && row != kNone; ++q) {
      const int column = layout.parameters[q].variable;
      if (column != kNone) by_variables(row, column) += sign * by_parameters(p, q);
    }
  }
}

/// Makes the trial's fractions sum to 1. The free ones inside their bounds share the difference in
/// proportion; those on a bound leave it only if they must.
BELLFIT_HD inline void balance_fractions(const Problem& problem) {
  const Layout& layout = problem.layout;
  for (int round = 0; round <= layout.component_count && !layout.extended; ++round) {
    double missing = 1;
    for (int k = 0; k < layout.component_count; ++k)
      missing -= problem.trial[layout.components[k].amplitude()];
    if (std::abs(missing) < 5e-16) return;
    const auto share = [&](int k) {
      const int variable = layout.parameters[layout.components[k].amplitude()].variable;
      if (variable == kNone || variable == problem.progress.held) return 0.0;
      const double value = problem.trial[layout.components[k].amplitude()];
      const model::Variable& bounds = layout.variables[variable];
      if (value > bounds.lo && value < bounds.hi) return math::max(std::abs(value), 1e-50);
      return (missing > 0 ? value < bounds.hi : value > bounds.lo) ? 1e-200 : 0;
    };
    double shares = 0;
    for (int k = 0; k < layout.component_count; ++k) shares += share(k);
    for (int k = 0; k < layout.component_count; ++k) {
      if (share(k) == 0) continue;
      const int amplitude = layout.components[k].amplitude();
      const model::Variable& bounds = layout.variables[layout.parameters[amplitude].variable];
      problem.trial[amplitude] =
          math::clamp(problem.trial[amplitude] + missing * (share(k) / shares), bounds.lo, bounds.hi);
    }
  }
}

}  // namespace bellfit::optimise
