// The fitter's step once more, from the same source, for each structure that is known at compile time. A step
// on four variables then works in registers, and is several times as fast.

#define BELLFIT_STRUCTURE_IS_KNOWN

#include "engine/ops/minimise.hpp"
#include "model/known_structures.hpp"
#include "model/summed_pairs.hpp"
#include "optimise/advance.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using optimise::Workspace;

/// Those of a TilePlan for the Hessian, at compile time.
struct Destinations {
  Destination of_pair[64]{};
  int count = 0;

  constexpr explicit Destinations(const model::Structure& structure) {
    model::each_summed_pair(structure, Order::kHessian,
                            [&](model::PairKind kind, int i, int j, bool has_curvature) {
                              of_pair[count++] = Destination::of(structure, kind, i, j, has_curvature);
                            });
  }
};

template <class Known>
struct AdvanceKnown {
  Fits fits;
  Problems running;
  Sums sums;

  BELLFIT_DEVICE inline __attribute__((always_inline)) void operator()(std::int64_t i) const {
    static constexpr model::Structure kStructure = Known::structure();
    static constexpr Destinations kDestinations(kStructure);
    constexpr Workspace::Size kSize = Workspace::size(kStructure);
    constexpr Workspace::Size kLasting = Workspace::lasting_size(kStructure);

    const std::int64_t slot = running.slot(i);
    const model::Frame frame = fits.groups.frame(kStructure, fits.group_of_slot[slot]);
    const math::Vector stored_numbers = fits.records.parameters.interleaved(slot);
    const math::Fields<int> stored_integers = fits.integers.interleaved(slot);
    optimise::Progress state = fits.progress[slot];
    double numbers[kSize.numbers];
    int integers[kSize.integers];
    math::copy({}, stored_numbers, kLasting.numbers, math::Vector(numbers));
    math::copy({}, stored_integers, kLasting.integers, math::Fields(integers));

    const optimise::Problem problem({kStructure, math::Vector(numbers), math::Fields(integers)}, frame, state,
                                    /*uses_formulas=*/false);
    const Finisher finisher{kDestinations.of_pair, kDestinations.count, sums};
    const model::Derivatives evaluation = problem.evaluation();
    optimise::step<Manifold>(
        problem, finisher.log_likelihood(frame, i, problem.trial(), fits.records.constants.interleaved(slot),
                                         &evaluation));

#if defined(BELLFIT_CHECK_KNOWN_STEPS) && defined(__CUDA_ARCH__)
    // One call that is not inlined, or one pointer to the problem that is kept in memory, makes this kernel
    // three times slower. The compiler then no longer knows the outcome here, and the assembler refuses the
    // line.
    if (problem.variables != kStructure.variable_count) asm volatile("the_problem_has_left_the_registers;");
#endif
    math::copy({}, math::Vector(numbers), kLasting.numbers, stored_numbers);
    math::copy({}, math::Fields(integers), kLasting.integers, stored_integers);
    // An interval search indexes these arrays at run time, so they cannot stay in registers.
    const optimise::Problem stored({kStructure, stored_numbers, stored_integers}, frame, state,
                                   /*uses_formulas=*/false);
    if (!state.running) optimise::follow_up<Manifold>(stored);
    fits.resubmit(slot, stored);
  }
};

}  // namespace

bool advance_if_known(Context& context, const Fits& fits, const Problems& running, const Sums& sums) {
  return model::visit_known_structure(context.layout(), [&]<class Known>(Known) {
    context.stream.for_each_long(running.count, 400, AdvanceKnown<Known>{fits, running, sums});
  });
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
