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
  bool has_springs = false;  ///< whether these are searches along formulas

  /// `state` is a copy of the slot's Progress, which is faster to work on.
  BELLFIT_INLINE optimise::Problem problem(std::int64_t slot, optimise::Progress& state,
                                           math::ProblemThreads threads = {}) const {
    return {{*groups.layout, records.parameters[slot], integers[slot]},
            groups.frame(group_of_slot[slot], threads),
            state,
            groups.layout->formula_count > 0 || has_springs};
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
  Fits reserve(std::int64_t count);
  /// Until all have stopped.
  void run(Fits fits);

 private:
  Context& context_;
  Evaluator& evaluator_;
  Buffer workspaces_, constants_, integers_, progress_, groups_, queues_, queue_length_;
  int* spare_queue_ = nullptr;
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
