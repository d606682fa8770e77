#pragma once

// Parameter sets that each give all parameters of a joint fit: the shared ones, and then NAME[key] for each
// key.

#include "inference/joint/joint_scorer.hpp"
#include "inference/scan/evaluate.hpp"

namespace bellfit::inference {

class JointColumns {
 public:
  explicit JointColumns(const model::JointModel& joint);

  const std::vector<std::string>& names() const { return names_; }
  const std::vector<Interval>& limits() const { return limits_; }
  /// For each free parameter of that key's kind.
  std::span<const int> of_key(int key) const { return columns_[key]; }

 private:
  std::vector<std::string> names_;
  std::vector<Interval> limits_;
  std::vector<std::vector<int>> columns_;
};

/// Scores such sets. A row of the scores belongs to a joint fit, and names the first of its samples as its
/// group.
class JointEvaluator {
 public:
  JointEvaluator(const Session& session, bool shares_constraints);

  int free_count() const { return static_cast<int>(columns_.names().size()); }
  ScoredRows score(engine::Backend& backend, const SetBlock& block, engine::Range sets, Precision precision,
                   int order) const;

 private:
  void add_derivatives(const JointBatch& batch, const JointScorer::Scores& scores, int order,
                       Matrix& sums) const;

  const Session& session_;
  std::shared_ptr<const model::JointModel> joint_;
  JointColumns columns_;
  JointScorer scorer_;
};

}  // namespace bellfit::inference
