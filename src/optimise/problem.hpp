#pragma once

// The state of one maximisation. It lives on the device between the passes over the events.

#include "bellfit/status.hpp"
#include "optimise/workspace.hpp"

namespace bellfit::optimise {

using math::ProblemThreads;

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
  kPinned,   ///< by a bound, or fixed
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

struct alignas(16) Progress {
  bool running = true;
  bool fresh = true;  ///< the trial is a starting point, not a step that must prove itself
  bool collapsed = false;
  bool ran_away = false;
  bool definite = false;  ///< the undamped Hessian of the moving variables, at the point
  bool has_errors = false;
  bool suffices = false;    ///< its group needs no further starts
  bool is_probing = false;  ///< the trial is the probe of optimise/revival.hpp
  Status status = Status::kNotConverged;
  int fixed = kNone;  ///< a variable that may not move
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

/// A variable's weight in the sum of the fractions, which must stay 1.
BELLFIT_INLINE double fraction_copies(const Structure& structure, int variable) {
  const model::Variable& own = structure.variables[variable];
  return !structure.extended && structure.parameters[own.parameter].role == Role::kAmplitude ? own.copies : 0;
}

/// kNone if it is fixed.
BELLFIT_INLINE int amplitude_variable(const Structure& structure, int component) {
  return structure.parameters[structure.components[component].amplitude()].variable;
}

/// Calls `function(parameter)` for each of a variable's parameters.
template <class Function>
BELLFIT_INLINE void each_copy(const Structure& structure, int variable, const Function& function) {
  if (structure.variables[variable].copies == 1) return function(structure.variables[variable].parameter);
  for (int p = 0; p < structure.parameter_count; ++p) {
    if (structure.parameters[p].variable == variable) function(p);
  }
}

struct Problem : Workspace {
  Frame frame;
  const Structure& structure;
  Progress& progress;  ///< each thread has its own
  double unit;         ///< of log L; see Frame::event_weight

  BELLFIT_INLINE Problem(const Workspace& workspace, const Frame& frame, Progress& progress)
      : Workspace(workspace),
        frame(frame),
        structure(frame.structure),
        progress(progress),

        unit(frame.event_weight()) {}

  template <class Function>
  BELLFIT_INLINE void each_variable(const Function& function) const {
    frame.threads.each(variables, function);
  }

  BELLFIT_INLINE const model::Parameter& parameter_of(int variable) const {
    return structure.parameters[structure.variables[variable].parameter];
  }
  BELLFIT_INLINE Interval limits(int variable) const { return frame.layout.limits[variable]; }
  BELLFIT_INLINE double within_limits(int variable, double value) const {
    return math::clamp(value, limits(variable).lo, limits(variable).hi);
  }
  BELLFIT_INLINE double value(int variable) const { return point()[structure.variables[variable].parameter]; }
  BELLFIT_INLINE bool is_on_bound(int variable) const {
    return value(variable) <= limits(variable).lo || value(variable) >= limits(variable).hi;
  }
  /// The parameter that is a peak's width in a column.
  BELLFIT_INLINE int width_parameter(int component, int column) const {
    return structure.components[component].first + structure.columns + column;
  }

  /// Sets a variable's parameters in the trial.
  BELLFIT_INLINE void try_value(int variable, double value) const {
    each_copy(structure, variable, [&](int p) { trial()[p] = value; });
  }
  BELLFIT_INLINE void copy_parameters(Vector from, Vector to) const {
    math::copy(frame.threads, from, structure.parameter_count, to);
  }
  BELLFIT_INLINE void stop(Status status) const {
    progress.status = status;
    progress.running = false;
  }
};

/// Sums a matrix by parameters into one by variables. Neither may have gaps between its rows.
BELLFIT_INLINE void fold(const Problem& problem, Matrix by_parameters, double sign, Matrix by_variables) {
  const Structure& structure = problem.structure;
  const int count = problem.variables;
  if (count == structure.parameter_count) {  // Nothing is fixed or tied.
    return problem.frame.threads.assign(0, count * count, by_variables.entries,
                                        [&](int entry) { return sign * by_parameters.entries[entry]; });
  }
  problem.each_variable([&](int column) {
    ProblemThreads().assign(0, count, by_variables.column(column), [&](int row) {
      double sum = -0.0;
      each_copy(structure, row,
                [&](int p) { each_copy(structure, column, [&](int q) { sum += by_parameters(p, q); }); });
      return sign * sum;
    });
  });
}

}  // namespace bellfit::optimise
