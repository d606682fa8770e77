#pragma once

// Many maximisations in lockstep: one pass over the events for all that are still running, then one step
// each.

#include "covariance/manifold.hpp"
#include "engine/ops/evaluate.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

using covariance::Manifold;

/// The state of a batch of maximisations, by slot.
struct Fits {
  std::int64_t count;
  Groups groups;
  SetRecords records;  ///< its `parameters` are each a whole optimise::Workspace
  math::Records<int> integers;
  optimise::Progress* progress;
  std::int64_t* group_of_slot;
  int* queue;  ///< the slots to evaluate next
  std::int64_t* queue_length;
  bool has_springs = false;                           ///< whether these are searches along formulas
  math::Records<double> profiles{nullptr, 0, false};  ///< if these lead joint fits: their companions'

  BELLFIT_INLINE double* profile_fields(std::int64_t slot) const {
    return profiles.memory != nullptr ? profiles.memory + slot * profiles.size : nullptr;
  }

  /// `state` is a copy of the slot's Progress, which is faster to work on.
  BELLFIT_INLINE optimise::Problem problem(std::int64_t slot, optimise::Progress& state,
                                           math::ProblemThreads threads = {}) const {
    optimise::Problem made({*groups.layout, records.parameters[slot], integers[slot]},
                           groups.frame(group_of_slot[slot], threads), state,
                           groups.layout->formula_count > 0 || has_springs);
    made.companion_fields = profile_fields(slot);
    return made;
  }

  /// Keeps the problem's state, and if it is running, prepares its trial for the next pass.
  BELLFIT_DEVICE inline __attribute__((always_inline)) void submit(std::int64_t slot,
                                                                   const optimise::Problem& problem) const {
    problem.frame.threads.once([&] { progress[slot] = problem.progress; });
    if (problem.progress.running)
      model::prepare_set(problem.frame, problem.trial(), records.constants.interleaved(slot), true);
  }
  BELLFIT_DEVICE void enqueue(std::int64_t slot) const {
    queue[take_ticket(queue_length)] = static_cast<int>(slot);
  }
  /// After a step.
  BELLFIT_DEVICE inline __attribute__((always_inline)) void resubmit(std::int64_t slot,
                                                                     const optimise::Problem& problem) const {
    if (problem.progress.running && problem.frame.threads.is_first()) enqueue(slot);
    submit(slot, problem);
  }
};

/// The state of a slot that holds no maximisation.
BELLFIT_INLINE optimise::Progress unused() { return {.running = false, .status = Status::kSingular}; }

/// Puts the sums of w^2 s s^T by the parameters, from such a pass, in the place of the evaluation's Hessian.
BELLFIT_INLINE void gather_score_products(const optimise::Problem& problem, const Finisher& finisher,
                                          std::int64_t place_in_pass, math::Vector constants) {
  const math::ProblemThreads threads = problem.frame.threads;
  const math::Matrix products = problem.evaluation().hessian;
  const int entries = math::square(problem.structure.parameter_count);
  math::fill(threads, products.entries, entries, 0);
  finisher.scatter(threads, place_in_pass, problem.trial(), problem.evaluation());
  threads.each(entries, [&](int entry) { products.entries[entry] *= -1; });  // A Hessian takes them negative.
  model::pull_back_matrix(problem.frame, problem.trial(), constants, products);
}

/// One step of each running problem, if the model has a known structure; see known_steps.cu.
bool advance_if_known(Context& context, const Fits& fits, const Problems& running, const Sums& sums);

class Minimiser {
 public:
  Minimiser(Context& context, Evaluator& evaluator) : context_(context), evaluator_(evaluator) {}

  /// The memory that one problem on so many rows needs.
  std::int64_t bytes(std::int64_t rows);
  /// Roughly the time of one step, in nanoseconds.
  std::int64_t step_cost() const;
  /// For work like a step's on so many problems.
  Sharing sharing(std::int64_t count) const;

  /// Room for so many problems, each of which the caller is to `submit`. Earlier ones are lost.
  Fits reserve(std::int64_t count, model::Part part = model::Part::kAlone);
  /// Until all have stopped.
  void run(const Fits& fits) {
    run(fits, {fits.count}, [](const Problems&) {});
  }
  /// The same for those that are running among some. `before_pass` gets the ones that are about to be
  /// evaluated. It must leave the context's layout as it found it.
  void run(Fits fits, const Problems& chosen, const std::function<void(const Problems&)>& before_pass);

 private:
  Context& context_;
  Evaluator& evaluator_;
  Buffer workspaces_, constants_, integers_, progress_, groups_, queues_, queue_length_, profiles_;
  int* spare_queue_ = nullptr;
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
