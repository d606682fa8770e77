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
      const bool is_own = to.kind == Destination::Kind::kOwnProduct;
      if (to.kind != Destination::Kind::kScoreProduct && !is_own) return;
      const double first_factor = to.first == to.first_amplitude ? 1 : parameters[to.first_amplitude];
      const double second_factor = to.second == to.second_amplitude ? 1 : parameters[to.second_amplitude];
      double entry = sum[pair] * first_factor * (is_own ? 1 : -second_factor);
      if (to.has_curvature) entry += sum[pair + 1] * first_factor;
      derivatives.hessian(to.first, to.second) = derivatives.hessian(to.second, to.first) = entry;
    });
  }

  /// What the masked bins add to log L, and to the sums that `scatter` has placed. If the model puts M into
  /// them, an extended fit gets M back. Otherwise the N events that were seen are renormalised, by -N log(1 -
  /// M).
  BELLFIT_OUTLINED double add_masked(const model::Frame& frame, std::int64_t problem, math::Vector parameters,
                                     const model::Derivatives* derivatives) const {
    using Kind = Destination::Kind;
    const double* sum = sums.of_problem(problem) + 1;
    int first = 0;
    while (destinations[first].kind != Kind::kMasked) ++first;
    const bool is_extended = frame.structure.extended;
    const double events = frame.events.weight();
    if (!is_extended && events == 0) return 0;
    const double slope = is_extended ? 1 : events / (1 - sum[first]);
    const auto with_amplitude = [&](int pair) {
      const Destination to = destinations[pair];
      return sum[pair] * (to.first == to.first_amplitude ? 1 : parameters[to.first_amplitude]);
    };
    for (int pair = first + 1; pair < pair_count && derivatives != nullptr; ++pair) {
      const Destination to = destinations[pair];
      if (to.kind == Kind::kMaskedCurvature) {
        derivatives->hessian(to.first, to.second) += slope * with_amplitude(pair);
        derivatives->hessian(to.second, to.first) = derivatives->hessian(to.first, to.second);
        continue;
      }
      derivatives->gradient[to.first] += slope * sum[pair];
      for (int other = first + 1; other < pair_count && !is_extended && derivatives->has_hessian(); ++other) {
        if (destinations[other].kind != Kind::kMaskedGradient || destinations[other].first > to.first)
          continue;
        double& entry = derivatives->hessian(to.first, destinations[other].first);
        entry += slope * slope / events * with_amplitude(pair) * with_amplitude(other);
        derivatives->hessian(destinations[other].first, to.first) = entry;
      }
    }
    return is_extended ? sum[first] : -events * std::log1p(-sum[first]);
  }

  /// `derivatives` is null if none are wanted.
  BELLFIT_INLINE double log_likelihood(const model::Frame& frame, std::int64_t problem,
                                       math::Vector parameters, math::Vector constants,
                                       const model::Derivatives* derivatives) const {
    if (model::route_of(constants) == model::Route::kNoModel) return -math::kInfinity;
    const bool by_moments = model::needs_only_moments(frame.structure);
    if (derivatives != nullptr)
      derivatives->clear(frame.threads, frame.structure.parameter_count, frame.structure.component_count);
    double sum = by_moments ? frame.threads.ask_once([&] {
      return model::sums_from_moments(frame, parameters, constants, derivatives);
    })
                            : *sums.of_problem(problem);
    if (!std::isfinite(sum)) return -math::kInfinity;
    if (derivatives != nullptr && !by_moments) scatter(frame.threads, problem, parameters, *derivatives);
    if constexpr (model::kMayHaveGapsOrFormulas) {
      if (frame.layout.has_masks())
        sum += frame.threads.ask_once([&] { return add_masked(frame, problem, parameters, derivatives); });
      if (!std::isfinite(sum)) return -math::kInfinity;
    }
    if (derivatives != nullptr) model::finish_derivatives(frame, parameters, constants, *derivatives);
    return sum + constants[model::kPenalty];
  }
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
