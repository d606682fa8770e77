#pragma once

#include "inference/joint/climber.hpp"
#include "inference/joint/start_models.hpp"

namespace bellfit::inference {

/// Finds the maximum of each joint fit of a batch, with no starts given.
class JointFitter {
 public:
  /// `plans` are by kind.
  JointFitter(std::shared_ptr<const model::JointModel> joint, std::vector<engine::FitPlan> plans);
  JointFitter(const JointFitter&) = delete;
  JointFitter& operator=(const JointFitter&) = delete;

  const model::JointModel& model() const { return *joint_; }
  const JointScorer& scorer() const { return scorer_; }
  /// The batch's groups are consecutive, and `event_starts` are theirs.
  JointResults fit(engine::Backend& backend, const JointBatch& batch,
                   std::span<const std::int64_t> event_starts) const;
  /// Of all samples of a fit together.
  double free_count(const JointBatch& batch, std::int64_t fit) const;

 private:
  class Search;

  bool has_too_few(const JointBatch& batch, std::int64_t fit) const;

  std::shared_ptr<const model::JointModel> joint_;
  engine::FitPlan plan_;  ///< of the general kind
  JointScorer scorer_;
  StartModels start_models_;
  Climber searcher_;  ///< whose plans ask for nothing that takes further fits
  Climber finisher_;
  std::vector<int> own_counts_;        ///< of free parameters, by kind
  std::vector<int> own_shape_counts_;  ///< those of them that are no amplitudes
};

}  // namespace bellfit::inference
