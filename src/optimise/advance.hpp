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

/// Adds the companions' derivatives to a lead's evaluation, and returns their log L.
BELLFIT_OUTLINED double add_companions(const Problem& problem) {
  const Profile companions = problem.companions();
  const auto place = [&](int a) { return problem.place_of(problem.frame.layout.common_variable(a)); };
  problem.frame.threads.each(companions.common, [&](int a) {
    problem.evaluation().gradient[place(a)] += companions.gradient(a);
    for (int b = 0; b < companions.common; ++b)
      problem.evaluation().hessian(place(b), place(a)) -= companions.hessian(b, a);
  });
  return companions.log_likelihood();
}

template <class Manifold>
BELLFIT_HD inline void advance(const Problem& problem, double log_likelihood) {
  if (problem.leads() && std::isfinite(log_likelihood)) log_likelihood += add_companions(problem);
  if (problem.progress.is_probing) return Manifold::take_probe(problem, log_likelihood);
  step<Manifold>(problem, log_likelihood);
  if (!problem.progress.running) follow_up<Manifold>(problem);
}

}  // namespace bellfit::optimise
