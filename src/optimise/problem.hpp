#pragma once

// The state of one maximisation. It lives on the device between the passes over the events.
//
// Thresholds on log L are in units of one event's weight, and moves are in each variable's `scale`.

#include "bellfit/status.hpp"
#include "optimise/cause.hpp"
#include "optimise/profile.hpp"
#include "optimise/workspace.hpp"

namespace bellfit::optimise {

using math::ProblemThreads;
using model::Component;
using model::each_copy;
using model::fraction_copies;
using model::Frame;
using model::kNone;
using model::Layout;
using model::Part;
using model::Role;

/// A fit has converged when the estimated distance to the maximum in log L is below this. Its parameters are
/// then within 0.0015 of their errors, before the last step.
inline constexpr double kEdmGoal = 1e-6;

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
  std::int16_t rounds = 0;
  std::int8_t jumps = 0;           ///< from one branch of maxima to another, at the drop
  bool is_outside_barred = false;  ///< by a formula's limit
  /// The formula that is searched along, if it is no variable. A spring of that width pulls it towards that
  /// distance.
  int formula = kNone;
  double spring_distance = 0;
  double spring_width = math::kInfinity;
};

/// Of the Hessian's diagonal metric, for the first step that needs damping.
inline constexpr double kFirstDamping = 0.1;

struct alignas(16) Progress {
  bool running = true;
  bool fresh = true;      ///< the trial is a starting point, not a step that must prove itself
  bool definite = false;  ///< the undamped Hessian of the moving variables, at the point
  bool has_errors = false;
  bool suffices = false;     ///< its group needs no further starts
  bool is_probing = false;   ///< the trial is the manifold's probe, and no step
  bool is_leaping = false;   ///< the trial has a factor at infinity, and is no step either
  bool is_checked = false;   ///< the maximum has been checked against the events
  bool holds_kinks = false;  ///< the kinks have come to rest on events, and the other variables go on alone
  bool warms_up = false;     ///< the peaks and joints keep their places until the rest is near its best
  bool has_moved = false;    ///< a trial has been accepted since a joint fit's driver last looked
  bool waits = false;        ///< a lead's trial is too far out for its companions' parabola
  std::int8_t leaps = 0;
  Status status = Status::kNotConverged;
  Reason reason{};
  Reason obstacle{};         ///< why a trial was no model, until a step gains something again
  int fixed = kNone;         ///< a variable that may not move
  unsigned fixed_peaks = 0;  ///< a bit for each component whose locations and widths may not either
  int iterations = 0;
  int revivals = 0;
  int idle_steps = 0;
  int thin_steps = 0;
  int narrow_steps = 0;
  int flattest = kNone;   ///< the parameter at which the Hessian last proved not to be definite
  unsigned low_rank = 0;  ///< a bit for each component whose correlations have reached their boundary
  float handicap = 0;     ///< on its log L in the choice among a group's maxima; see starts/chance.hpp
  double log_likelihood = -math::kInfinity;  ///< with the walls and the spring of formula_terms.hpp
  double objective = -math::kInfinity;       ///< that and the barrier
  double edm = math::kNaN;
  double predicted = 0;            ///< the trial's gain
  double step_size = 0;            ///< the trial's largest move, in scales
  double radius = 1;               ///< the largest move that is trusted
  double damping = kFirstDamping;  ///< the last that was needed
  double barrier = 0;
  double wall_width = 1;                ///< in rough errors; see formula_terms.hpp
  double wall_force = math::kInfinity;  ///< the most that is expected of a wall, per rough error
  double least_information = 0;         ///< the last factorisation's smallest pivot, in scales
  Search search{};

  BELLFIT_INLINE bool has_collapsed() const { return reason.cause >= Cause::kThin; }
  BELLFIT_INLINE bool has_diverged() const { return reason.cause >= Cause::kRanAway; }
  BELLFIT_INLINE void blame(Cause cause, int parameter = kNone) {
    if (cause > reason.cause) reason = {cause, static_cast<std::int16_t>(parameter)};
  }
};

/// The variable of a term's amplitude, or kNone.
BELLFIT_INLINE int amplitude_variable(const Structure& structure, int term) {
  return structure.parameters[structure.terms[term]].variable;
}

struct Problem : Workspace {
  Frame frame;
  const Structure& structure;
  Progress& progress;  ///< each thread has its own
  double unit;         ///< of log L; see Frame::event_weight
  /// Whether the fit has formulas, or searches along a derived quantity. Where that is a constant, the code
  /// for them is left out.
  bool has_program;
  double* companion_fields = nullptr;  ///< of a lead: its companions' Profile at the trial

  BELLFIT_INLINE Problem(const Workspace& workspace, const Frame& frame, Progress& progress,
                         bool uses_formulas)
      : Workspace(workspace),
        frame(frame),
        structure(frame.structure),
        progress(progress),
        unit(frame.event_weight()),
        has_program(uses_formulas) {}

  BELLFIT_INLINE bool uses_formulas() const { return model::kMayHaveGapsOrFormulas && has_program; }

  BELLFIT_INLINE bool leads() const { return !math::kInlinesAll && companion_fields != nullptr; }
  BELLFIT_INLINE Profile companions() const { return {frame.layout, companion_fields}; }
  /// Whether the parameter is one that this companion takes from its lead.
  BELLFIT_INLINE bool is_led(int p) const {
    return frame.part == Part::kCompanion && frame.layout.kinship(p).is_common;
  }
  /// Whether this maximisation may not move the variable.
  BELLFIT_INLINE bool is_held(int variable) const {
    return variable == progress.fixed || is_led(place_of(variable));
  }
  /// The number of variables that a component's events in this group must determine.
  BELLFIT_INLINE int free_size(int component) const {
    return frame.part == Part::kAlone ? structure.components[component].free_size
                                      : frame.layout.joint.own_sizes[component];
  }

  BELLFIT_INLINE ProblemThreads threads() const { return frame.threads; }
  template <class Function>
  BELLFIT_INLINE void each_variable(const Function& function) const {
    frame.threads.each(variables, function);
  }

  BELLFIT_INLINE model::ParameterMap map() const { return {structure, frame.layout, registers()}; }
  /// The place of a variable's own parameter.
  BELLFIT_INLINE int place_of(int variable) const { return structure.variables[variable].parameter; }
  BELLFIT_INLINE const model::Parameter& parameter_of(int variable) const {
    return structure.parameters[place_of(variable)];
  }
  BELLFIT_INLINE Interval limits(int variable) const { return frame.layout.limits[variable]; }
  BELLFIT_INLINE double within_limits(int variable, double value) const {
    return math::clamp(value, limits(variable).lo, limits(variable).hi);
  }
  BELLFIT_INLINE double value(int variable) const { return point()[place_of(variable)]; }
  BELLFIT_INLINE bool is_on_bound(int variable) const {
    return value(variable) <= limits(variable).lo || value(variable) >= limits(variable).hi;
  }

  /// The width at the point that a location or a width goes by.
  BELLFIT_INLINE double width_of(int p) const {
    const model::Parameter& parameter = structure.parameters[p];
    if (parameter.role == Role::kWidth) return point()[p];
    return parameter.partner != kNone ? point()[parameter.partner] : frame.events.spread(parameter.column);
  }
  /// What widens that peak besides: its second width, or the events' errors.
  BELLFIT_INLINE double blur_of(int p) const {
    const int second = structure.second_width(p);
    return second != kNone ? point()[second] : frame.typical_error(structure.parameters[p].column);
  }
  /// The location at the point that a location or a width goes by.
  BELLFIT_INLINE double location_of(int p) const {
    const model::Parameter& parameter = structure.parameters[p];
    if (parameter.role == Role::kLocation) return point()[p];
    return parameter.partner != kNone ? point()[parameter.partner] : frame.events.origin(parameter.column);
  }
  /// Whether a component's amplitude is 0 at the point, or a formula that presses against a limit of 0.
  BELLFIT_INLINE bool has_vanished(int component) const {
    const int p = structure.components[component].amplitude();
    const int formula = structure.parameters[p].formula;
    return point()[p] == 0 || (formula != kNone && point()[p] < 0 && map().output(formula).limits.lo == 0);
  }

  /// Sets a variable's parameters in the trial.
  BELLFIT_INLINE void try_value(int variable, double value) const {
    each_copy(structure, variable, [&](int p) { trial()[p] = value; });
  }
  /// Brings the trial's formulas up to date with its variables.
  BELLFIT_INLINE void apply_formulas() const {
    if (structure.formulas() > 0) frame.threads.once([&] { map().apply(trial()); });
  }
  /// Leaves the formulas' values and derivatives at these parameters in the map's registers.
  BELLFIT_INLINE void differentiate_formulas(Vector parameters, bool with_derived) const {
    frame.threads.once([&] {
      if (!with_derived) return map().run(model::Program::kDerivatives, parameters);
      const model::GroupFacts facts = frame.facts();
      map().run(model::Program::kDerived, parameters, &facts);
    });
  }
  BELLFIT_INLINE void copy_parameters(Vector from, Vector to) const {
    math::copy(frame.threads, from, structure.parameter_count, to);
  }

  BELLFIT_INLINE void stop(Status status, Cause cause = Cause::kNone, int parameter = kNone) const {
    progress.status = status;
    progress.running = false;
    progress.blame(cause, parameter);
  }
};

/// Sets a matrix by variables to `sign` times the entries that `entry(row, column)` pulls back from one by
/// parameters. Neither may have gaps between its rows.
template <class Entry>
BELLFIT_INLINE void pull_back(const Problem& problem, Matrix by_parameters, double sign, Matrix by_variables,
                              const Entry& entry) {
  const int count = problem.variables;
  if (count == problem.structure.parameter_count) {  // The map is the identity.
    return problem.frame.threads.assign(0, count * count, by_variables.entries,
                                        [&](int i) { return sign * by_parameters.entries[i]; });
  }
  problem.each_variable([&](int column) {
    ProblemThreads().assign(0, count, by_variables.column(column),
                            [&](int row) { return sign * entry(row, column); });
  });
}

}  // namespace bellfit::optimise
