#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bellfit/likelihood.hpp"
#include "inference/run/matrix.hpp"
#include "inference/run/session.hpp"

namespace bellfit::inference {

/// The scores of consecutive sets of a block.
struct ScoredRows {
  std::vector<std::int64_t> sets;    ///< each row's set, counted from the start of the block
  std::vector<std::int64_t> groups;  ///< each row's group
  Matrix scores;                     ///< the columns of `score_names`
};

/// Part of a table of parameter sets.
struct SetBlock {
  std::int64_t count = 0;
  std::vector<const double*> columns;    ///< one for each of Model::free_parameters(), or of JointColumns
  const std::int64_t* groups = nullptr;  ///< one for each set, or null if each meets every group
  /// Gets the block's scores in order. It lives until then, and so may own what the pointers point at.
  std::function<void(const ScoredRows&)> take;
};

inline int derivative_order(const EvalOptions& options) {
  return options.hessian ? 2 : options.gradient ? 1 : 0;
}
/// The number of columns of log L and its derivatives.
inline int score_count(int free_parameters, int order) {
  return 1 + (order >= 1 ? free_parameters : 0) + (order == 2 ? math::triangle(free_parameters) : 0);
}

/// `log_likelihood` and the derivatives, with `free_names` standing for the free parameters.
std::vector<std::string> score_names(std::span<const std::string> free_names, const EvalOptions& options);

/// Scores blocks until `next` has no more, and notes how many sets were no model.
void evaluate(Session& session, const EvalOptions& options,
              const std::function<std::optional<SetBlock>()>& next);

/// Scores sets that are on the session's GPU into its memory, in one piece, since nothing is copied.
void evaluate_on_gpu(Session& session, const ParameterSets& sets, Precision precision,
                     std::span<double> log_likelihoods);

std::int64_t count_non_models(std::span<const double> log_likelihoods);
void note_non_models(const Observer& observer, std::int64_t count, std::int64_t total);

/// The layout with the terms of its constraints divided among so many groups. Those that differ from group to
/// group stay whole.
engine::SharedLayout with_share_of_constraints(const engine::SharedLayout& layout, std::int64_t groups);

}  // namespace bellfit::inference
