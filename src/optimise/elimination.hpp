#pragma once

// A companion at its maximum, seen from its lead. With H the Hessian of minus log L and g the gradient, a
// move d of a common variable moves the own ones by -H_oo^-1 H_oc d. With R those whole responses side by
// side, the profile has the gradient R^T g and the Hessian R^T H R, which is the Schur complement of H_oo.

#include "optimise/interval.hpp"

namespace bellfit::optimise {

/// What is kept of a companion between its lead's trials.
class Elimination {
 public:
  /// It serves every kind of sample, whose variables are never more than the parameters.
  BELLFIT_INLINE static int size(const Layout& layout) {
    return profile_offset(layout) + Profile::size(layout);
  }
  BELLFIT_INLINE static int profile_offset(const Layout& layout) {
    const int common = layout.joint.common_count;
    return kScalars + common + layout.parameter_count * (2 + common);
  }
  BELLFIT_INLINE Elimination(const Layout& layout, double* fields) : layout_(layout), fields_(fields) {}

  BELLFIT_INLINE Status status() const { return static_cast<Status>(static_cast<int>(fields_[0])); }
  BELLFIT_INLINE Reason reason() const { return Reason::unpacked(fields_[1]); }
  BELLFIT_INLINE void set_verdict(Status status, Reason reason) const {
    fields_[0] = static_cast<int>(status);
    fields_[1] = reason.packed();
  }
  /// The common variables at which all else holds.
  BELLFIT_INLINE double* common_values() const { return fields_ + kScalars; }
  BELLFIT_INLINE double* parameters() const { return common_values() + layout_.joint.common_count; }
  BELLFIT_INLINE Profile profile() const { return {layout_, fields_ + profile_offset(layout_)}; }
  /// Of each variable to a common one.
  BELLFIT_INLINE double* response(int a) const { return scales() + (1 + a) * layout_.parameter_count; }

  /// Makes it a mere starting point, of which nothing else is known.
  template <class Parameters>
  BELLFIT_HD void start_at(const Parameters& values) const {
    for (int field = 0; field < size(layout_); ++field) fields_[field] = 0;
    for (int p = 0; p < layout_.parameter_count; ++p) parameters()[p] = values[p];
    for (int a = 0; a < layout_.joint.common_count; ++a) common_values()[a] = values[place_of_common(a)];
  }

  /// From a companion that has stopped. It takes one thread.
  BELLFIT_OUTLINED void take(const Problem& problem) const {
    const Progress& progress = problem.progress;
    const bool has_point = std::isfinite(progress.log_likelihood);
    start_at(has_point ? problem.point() : problem.trial());
    set_verdict(progress.status, progress.reason);
    profile().samples() = 1;
    profile().failures() = progress.has_diverged() ? 1 : 0;
    profile().log_likelihood() = -math::kInfinity;
    if (!has_point || is_useless(problem)) return;
    // The gradient has the barrier's force in it, so the value must have the barrier.
    profile().log_likelihood() = progress.barrier > 0
                                     ? progress.objective + (progress.has_errors ? progress.predicted : 0)
                                     : progress.log_likelihood;
    describe_events(problem);
    find_responses(problem);
    eliminate(problem);
  }

  /// Moves it to other values of the common variables, as far as its derivatives tell. The own variables go
  /// less far if that would take one beyond where a straight line can be trusted. Formulas are left behind.
  BELLFIT_HD void move_to(const double* values) const {
    const auto shift = [&](int a) { return shift_to(a, values[a]); };
    profile().move(shift);
    predict(values, Vector(parameters()));
    for (int a = 0; a < layout_.joint.common_count; ++a) common_values()[a] = values[a];
  }
  /// The same for its parameters alone, which it writes to `set`.
  BELLFIT_HD void predict(const double* values, Vector set) const {
    constexpr double kFurthest = 0.4;  // in scales, which keeps widths above 0 and correlations inside 1
    const auto move = [&](int j) {
      double sum = 0;
      for (int a = 0; a < layout_.joint.common_count; ++a)
        sum += response(a)[j] != 0 ? response(a)[j] * shift_to(a, values[a]) : 0;
      return std::isfinite(sum) ? sum : 0;
    };
    const auto common_of = [&](int j) { return layout_.kinship(layout_.variables[j].parameter).common; };
    double share = 1;
    for (int j = 0; j < layout_.variable_count; ++j) {
      if (common_of(j) == kNone && move(j) != 0)
        share = math::min(share, kFurthest * scales()[j] / std::abs(move(j)));
    }
    for (int p = 0; p < layout_.parameter_count; ++p) {
      const int j = layout_.parameters[p].variable;
      set[p] = j == kNone              ? parameters()[p]
               : common_of(j) != kNone ? values[common_of(j)]
                                       : math::clamp(parameters()[p] + share * move(j), layout_.limits[j].lo,
                                                     layout_.limits[j].hi);
    }
  }
  /// Of a common variable from where this holds. One that stays at infinity has not moved.
  BELLFIT_INLINE double shift_to(int a, double value) const {
    return value == common_values()[a] ? 0 : value - common_values()[a];
  }

  /// Sets `entry(a, b)` to R^T M R, for a matrix by variables. `scratch` has room for a row of it.
  template <class Entry>
  BELLFIT_HD void project(Matrix matrix, Vector scratch, const Entry& entry) const {
    const auto along = [&](int a, const auto& entries) {
      double sum = 0;
      for (int j = 0; j < layout_.variable_count; ++j)
        sum += response(a)[j] != 0 ? response(a)[j] * entries[j] : 0;
      return sum;
    };
    for (int a = 0; a < layout_.joint.common_count; ++a) {
      for (int j = 0; j < layout_.variable_count; ++j) scratch[j] = along(a, matrix.row(j));
      for (int b = 0; b <= a; ++b) entry(a, b) = entry(b, a) = along(b, scratch);
    }
  }

 private:
  static constexpr int kScalars = 2;

  BELLFIT_INLINE double* scales() const { return parameters() + layout_.parameter_count; }
  BELLFIT_INLINE int place_of_common(int a) const {
    return layout_.variables[layout_.common_variable(a)].parameter;
  }

  BELLFIT_HD void describe_events(const Problem& problem) const {
    const model::Summary events = problem.frame.events;
    profile().weight() = events.absolute_weight();
    for (int c = 0; c < layout_.columns; ++c)
      profile().scatter(c) = events.absolute_weight() * math::square(events.spread(c));
    for (int k = 0; k < layout_.component_count; ++k)
      profile().component_events(k) = problem.component_events()[k];
    for (int j = 0; j < problem.variables; ++j) scales()[j] = problem.scale()[j];
  }

  /// Where the own variables have no proper maximum, a damped response stands in for the true one.
  BELLFIT_HD void find_responses(const Problem& problem) const {
    constexpr double kFirstDamping = 1e-6;
    constexpr double kGrowth = 100;
    constexpr int kMostAttempts = 8;
    clear_step(problem);
    double damping = 0;
    bool responds = NewtonSystem(problem, damping).factorise();
    for (int attempt = 0; attempt < kMostAttempts && !responds; ++attempt) {
      damping = math::max(kGrowth * damping, kFirstDamping);
      responds = NewtonSystem(problem, damping).factorise();
    }
    const NewtonSystem system(problem, damping);
    for (int a = 0; a < layout_.joint.common_count; ++a) {
      const int common = layout_.common_variable(a);
      if (problem.resting_freedom()[common] != kDormant)
        find_response(problem, system, responds, common, response(a));
    }
  }

  /// A fraction that rises takes from the pivot.
  BELLFIT_HD static void find_response(const Problem& problem, const NewtonSystem<Problem>& system,
                                       bool responds, int common, double* moves) {
    const Pivot& pivot = system.pivot();
    const double taken = pivot.share(common);
    const Vector force = problem.target();
    for (int j = 0; j < problem.variables; ++j) {
      const math::Line column = problem.hessian().column(j);
      force[j] = (taken != 0 ? taken * pivot.entry_of(column) : 0) - column[common];
    }
    if (responds) system.solve(ProblemThreads(), {force});
    for (int j = 0; j < problem.variables; ++j)
      moves[j] = (j == common ? 1 : pivot.is(j) ? -taken : 0) + (responds ? force[j] : 0);
  }

  BELLFIT_HD void eliminate(const Problem& problem) const {
    const Profile own = profile();
    for (int a = 0; a < own.common; ++a) {
      const int common = layout_.common_variable(a);
      if (problem.resting_freedom()[common] == kDormant) continue;
      own.metric(a) = problem.metric()[common];
      own.reach(a) = own.metric(a) * math::square(problem.scale()[common]);
      for (int j = 0; j < problem.variables; ++j)
        own.gradient(a) += response(a)[j] != 0 ? response(a)[j] * problem.gradient()[j] : 0;
    }
    project(problem.hessian(), problem.target(), [&](int a, int b) -> double& { return own.hessian(a, b); });
  }

  const Layout& layout_;
  double* fields_;
};

}  // namespace bellfit::optimise
