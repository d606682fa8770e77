#pragma once

#include "inference/joint/joint_scorer.hpp"

namespace bellfit::inference {

struct JointResults {
  /// FitColumns of the general kind, by row. The status is the fit's, and log L the row's own.
  Matrix columns;
  std::vector<double> log_likelihoods;  ///< by fit
  /// For each fit, which of its rows, counted from its first, has the reason for its status.
  std::vector<std::int64_t> blamed;
};

/// Takes joint fits from their starts to their results, in which the rows of a fit agree on all that they
/// repeat.
class Climber {
 public:
  /// `plans` are by kind. The scorer's model may have more variables than this one. Both must outlive the
  /// climber.
  Climber(const model::JointModel& joint, const JointScorer& scorer, std::vector<engine::FitPlan> plans);

  engine::FitColumns places() const { return {*joint_.general().layout, plans_.back()}; }
  /// `starts` are [row][parameter].
  JointResults climb(engine::Backend& backend, const JointBatch& batch, std::vector<double> starts) const;

 private:
  /// A column of a kind's results, and the general kind's that takes it.
  struct Move {
    int from;
    int to;
  };

  std::vector<Move> moves_of(int kind) const;
  std::vector<int> repeated_columns() const;
  Matrix gather(const JointBatch& batch, std::span<const double> by_kind) const;
  std::int64_t blame(const JointBatch& batch, std::int64_t fit, const Matrix& columns) const;
  void agree(const JointBatch& batch, std::int64_t fit, Status status, Matrix& columns) const;

  const model::JointModel& joint_;
  const JointScorer& scorer_;
  std::vector<engine::FitPlan> plans_;
  std::vector<std::vector<Move>> moves_;  ///< by kind
  std::vector<int> repeated_;             ///< the columns that a fit's rows take from its lead
};

inline Status status_at(const Matrix& columns, std::int64_t row) {
  return static_cast<Status>(static_cast<int>(columns[engine::FitColumns::kStatus][row]));
}

}  // namespace bellfit::inference
