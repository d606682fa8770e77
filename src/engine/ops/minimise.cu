#include "engine/ops/minimise.hpp"

#include "optimise/advance.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using optimise::Workspace;

/// A warp's threads take their tickets together, so neighbours in memory stay neighbours in the queue.
struct Enqueue {
  Fits fits;
  Problems chosen;

  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    if (fits.progress[chosen.slot(i)].running) fits.enqueue(chosen.slot(i));
  }
};

struct Advance {
  [[maybe_unused]] static constexpr bool kWaitsForMemory = true;
  Fits fits;
  Problems running;
  Finisher finisher;

  BELLFIT_DEVICE void operator()(std::int64_t i, math::ProblemThreads threads) const {
    const std::int64_t slot = running.slot(i);
    optimise::Progress state = fits.progress[slot];
    if (state.waits) return;
    const optimise::Problem problem = fits.problem(slot, state, threads);
    const model::Derivatives evaluation = problem.evaluation();
    const math::Vector constants = fits.records.constants.interleaved(slot);
    if (problem.structure.has_formula_shapes())
      note_obstacle(problem, model::Fault::unpacked(constants[model::kFault]));
    optimise::advance<Manifold>(
        problem, finisher.log_likelihood(problem.frame, i, problem.trial(), constants, &evaluation));
    fits.resubmit(slot, problem);
  }

  BELLFIT_DEVICE static void note_obstacle(const optimise::Problem& problem, model::Fault fault) {
    using optimise::Cause;
    if (fault.kind == model::Fault::kUnknown) return;
    problem.progress.obstacle = {
        fault.kind == model::Fault::kNegative    ? Cause::kNegativeShape
        : fault.kind == model::Fault::kNotFinite ? Cause::kNotFinite
                                                 : Cause::kNoIntegral,
        static_cast<std::int16_t>(problem.structure.components[fault.component].amplitude())};
  }
};

/// Then a warp takes each step however many problems there are, and their records are not interleaved.
bool is_large(const model::Structure& structure) { return structure.parameter_count > 20; }

int record_size(const model::Layout& layout) {
  return Workspace::size(layout).numbers + layout.program.register_count;
}

}  // namespace

std::int64_t Minimiser::bytes(std::int64_t rows) {
  const model::Layout& layout = context_.layout();
  return 8 * (record_size(layout) + layout.constant_count + layout.extra_count + 2 * layout.variable_count +
              2) +
         std::int64_t{sizeof(optimise::Progress)} + evaluator_.sum_bytes(Order::kHessian, rows);
}

std::int64_t Minimiser::step_cost() const { return 500 + 10 * Workspace::size(context_.layout()).numbers; }

/// A step gives the same bits either way, so the choice may depend on the batch.
Sharing Minimiser::sharing(std::int64_t count) const {
  return {.by_warps = is_large(context_.layout()) || count <= context_.stream.warps_at_once()};
}

Fits Minimiser::reserve(std::int64_t count, model::Part part) {
  const model::Layout& layout = context_.layout();
  Fits fits{count,
            context_.groups(),
            {reserve_records<double>(workspaces_, count, record_size(layout), !is_large(layout)),
             reserve_records<double>(constants_, count, layout.constant_count + layout.extra_count),
             {}},
            reserve_records<int>(integers_, count, Workspace::size(layout).integers + 1, !is_large(layout)),
            progress_.reserve<optimise::Progress>(count),
            groups_.reserve<std::int64_t>(count),
            queues_.reserve<int>(2 * count),
            queue_length_.reserve<std::int64_t>(1)};
  fits.groups.part = part;
  if (part == model::Part::kLead)
    fits.profiles = reserve_records<double>(profiles_, count, optimise::Profile::size(layout), false);
  spare_queue_ = fits.queue + count;
  context_.stream.zero(fits.queue_length, 1);
  return fits;
}

void Minimiser::run(Fits fits, const Problems& chosen,
                    const std::function<void(const Problems&)>& before_pass) {
  context_.stream.for_each_leaf(chosen.count, 10, Enqueue{fits, chosen});
  int* spare = spare_queue_;
  while (const std::int64_t count = download(context_.stream, fits.queue_length)) {
    const Problems running{count, fits.queue, fits.group_of_slot};
    std::swap(fits.queue, spare);
    context_.stream.zero(fits.queue_length, 1);
    before_pass(running);
    const Finisher finisher =
        evaluator_.sum(running, fits.records, Order::kHessian, Precision::kDouble, model::Kinks::kAveraged);
    if (fits.has_springs || fits.groups.part == model::Part::kLead ||
        !advance_if_known(context_, fits, running, finisher.sums))
      context_.stream.for_each_long(count, step_cost(), Advance{fits, running, finisher}, sharing(count));
  }
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
