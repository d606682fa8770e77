#pragma once

#include "engine/ops/passes.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// Turns a problem's sums into log L and its derivatives.
struct Finisher {
  const Destination* destinations;
  int pair_count;
  Sums sums;  ///< not used on the moments route

  /// Puts each pair's sum where it belongs, with the amplitudes that the rows leave out.
  BELLFIT_INLINE void scatter(math::ProblemThreads threads, std::int64_t problem, math::Vector parameters,
                              model::Derivatives derivatives) const {
    const double* sum = sums.of_problem(problem) + 1;
    threads.each(pair_count, [&](int pair) {
      const Destination to = destinations[pair];
      if (to.kind == Destination::Kind::kGradient) derivatives.gradient[to.first] = sum[pair];
      if (to.kind != Destination::Kind::kScoreProduct) return;
      const double first_factor = to.first == to.first_amplitude ? 1 : parameters[to.first_amplitude];
      const double second_factor = to.second == to.second_amplitude ? 1 : parameters[to.second_amplitude];
      double entry = -sum[pair] * first_factor * second_factor;
      for (int next = pair + 1; next <= pair + to.curvatures; ++next) entry += sum[next] * first_factor;
      derivatives.hessian(to.first, to.second) = derivatives.hessian(to.second, to.first) = entry;
    });
  }

  /// `derivatives` is null if none are wanted.
  BELLFIT_INLINE double log_likelihood(const model::Frame& frame, std::int64_t problem,
                                       math::Vector parameters, math::Vector constants,
                                       const model::Derivatives* derivatives) const {
    if (model::route_of(constants) == model::Route::kNoModel) return -math::kInfinity;
    const bool by_moments = model::needs_only_moments(frame.structure);
    if (derivatives != nullptr)
      derivatives->clear(frame.threads, frame.structure.parameter_count, frame.structure.component_count);
    const double sum = by_moments ? frame.threads.ask_once([&] {
      return model::sums_from_moments(frame, parameters, constants, derivatives);
    })
                                  : *sums.of_problem(problem);
    if (!std::isfinite(sum)) return -math::kInfinity;
    if (derivatives != nullptr) {
      if (!by_moments) scatter(frame.threads, problem, parameters, *derivatives);
      model::finish_derivatives(frame, parameters, constants, *derivatives);
    }
    return sum + constants[model::kPenalty];
  }
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
