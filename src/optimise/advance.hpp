#pragma once

// One iteration of a fit or of the search for an interval's end, which is all that the engine calls.

#include "optimise/formula_interval.hpp"

namespace bellfit::optimise {

/// What a problem does when `step` has stopped it. It may then be running again.
template <class Manifold>
BELLFIT_INLINE void follow_up(const Problem& problem) {
  const Search& search = problem.progress.search;
  if (problem.uses_formulas() && search.formula != kNone)
    return FormulaIntervalEnd<Manifold>(problem).resume();
  if (search.direction != 0) return IntervalEnd<Manifold>(problem).resume();
  Manifold::ask_for_probe(problem);
}

template <class Manifold>
BELLFIT_HD inline void advance(const Problem& problem, double log_likelihood) {
  if (problem.progress.is_probing) return Manifold::take_probe(problem, log_likelihood);
  step<Manifold>(problem, log_likelihood);
  if (!problem.progress.running) follow_up<Manifold>(problem);
}

}  // namespace bellfit::optimise
