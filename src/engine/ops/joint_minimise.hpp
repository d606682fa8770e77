#pragma once

// Joint fits. One sample leads, as an ordinary problem whose log L has one more term: the profile of its
// companions. Before each of its passes, those are maximised over their own variables, as ordinary problems
// too, and then eliminated; see optimise/elimination.hpp. So the time is linear in the samples.
//
// Once a fit has its maximum, each sample leads in turn, for its own errors and intervals. Its companions are
// then a mere parabola, for as long as it moves the common variables so little that that is as good.

#include "engine/ops/joint_roster.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// Slot `s` takes the parameters of its row's record.
struct FromRecords {
  Fits fits;
  Samples samples;
  const std::int64_t* rows;

  BELLFIT_INLINE optimise::Problem problem(std::int64_t slot, optimise::Progress& state) const {
    fits.group_of_slot[slot] = samples.groups[rows[slot]];
    const optimise::Problem made = fits.problem(slot, state);
    made.copy_parameters(math::Vector(record(slot).parameters()), made.trial());
    return made;
  }
  BELLFIT_INLINE Elimination record(std::int64_t slot) const {
    return {*fits.groups.layout, samples.record(rows[slot])};
  }
};

class JointMinimiser {
 public:
  /// `leads` is the Minimiser that runs those.
  JointMinimiser(Context& context, Evaluator& evaluator, Minimiser& leads)
      : context_(context),
        evaluator_(evaluator),
        leads_(leads),
        companions_(context, evaluator),
        registry_(context) {}

  /// Finds each fit's maximum. The fits must outlive the calls below.
  void climb(const JointFits& fits);
  const Registry& registry() const { return registry_; }

  /// Lets each of these rows, which are of the context's layout, lead at its fit's maximum. The rows must
  /// outlive the calls to `run`.
  Fits lead_at_maxima(std::span<const std::int64_t> rows);
  /// Runs further problems of the leads' Minimiser to their end. Slot `s` is that of row `s % rows`.
  void run(const Fits& fits);

 private:
  enum class Members { kCompanions, kLeads };

  int kind_count() const { return static_cast<int>(registry_.fits().layouts.size()); }
  void use_kind(int kind) { context_.use(registry_.fits().layouts[kind]); }
  void take_starts();
  void climb_from(std::span<const std::int64_t> lead_rows);
  void add_score_products(std::span<const std::int64_t> rows);
  void run_with_parabolas(const Fits& fits, double tolerance);
  void run_with_companions(const Fits& fits, const Roster& roster);
  /// Those of one kind, for the leads that are running.
  void maximise_members(const Roster& roster, int kind, Members members);

  Context& context_;
  Evaluator& evaluator_;
  Minimiser& leads_;
  Minimiser companions_;
  Registry registry_;
  std::span<const std::int64_t> rows_;
  const std::int64_t* resident_rows_ = nullptr;
  Buffer starts_, row_memory_, listed_;
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
