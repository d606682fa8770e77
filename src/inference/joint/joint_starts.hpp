#pragma once

// Each sample is first fitted alone. The strong ones propose values for the common variables. A sample whose
// own fit agrees with a proposal starts from that fit, and any other is searched again with the proposal
// held.

#include "inference/joint/estimates.hpp"
#include "inference/joint/joint_batch.hpp"

namespace bellfit::inference {

/// A value for each common variable.
using Proposal = std::vector<double>;

class JointStarts {
 public:
  /// Fits the samples apart. The batch's groups are consecutive, and `event_starts` are theirs.
  JointStarts(const StartModels& models, engine::Backend& backend, const JointBatch& batch,
              std::span<const std::int64_t> event_starts, const engine::FitPlan& search);

  /// Each variable's median over the samples, weighted by how well they show it. NaN where none does.
  Proposal consensus(std::int64_t fit, StartModels::Swap swap = {}) const;
  /// Whether strong samples agree on it so well that no other is worth a try.
  bool is_plain(std::int64_t fit, const Proposal& proposal) const;
  /// Fits all events of each of these fits as one sample, which finds a peak that is too weak in each.
  void pool(std::span<const std::int64_t> fits);
  /// After `pool`.
  std::vector<Proposal> alternatives(std::int64_t fit) const;
  /// Whether a search under the one might find what it does not under the other.
  bool are_distinct(std::int64_t fit, const Proposal& a, const Proposal& b) const;

  /// Puts the values of --start in a proposal, and if asked those of --parameter too.
  Proposal with_given_starts(std::int64_t fit, Proposal proposal, bool of_parameters = false) const;
  /// Fills the gaps in a proposal.
  void complete(std::int64_t fit, Proposal& proposal) const;
  /// [row][parameter] for these fits, with a complete proposal for each.
  std::vector<double> starts_of(std::span<const std::int64_t> fits,
                                std::span<const Proposal> proposals) const;

 private:
  const model::Model& model_of(std::int64_t row) const { return joint_.kinds[batch_.kinds[row]]; }
  /// The parameter by which a row's own fit estimates a common variable, or kNone.
  int estimator(std::int64_t row, int common) const;
  double median(std::int64_t fit, const std::function<int(std::int64_t row)>& parameter) const;
  bool agrees(std::int64_t row, const Proposal& proposal) const;
  Proposal from_values(std::int64_t fit, std::span<const double> values, StartModels::Swap swap) const;
  Estimates search_again(std::span<const std::int64_t> fits, std::span<const Proposal> proposals) const;
  void start_rows(std::int64_t fit, const Proposal& proposal, const Estimates& searched,
                  std::span<double> starts) const;
  void set_common(std::int64_t fit, Proposal proposal, std::span<double> starts) const;

  const StartModels& models_;
  const model::JointModel& joint_;
  engine::Backend& backend_;
  const JointBatch& batch_;
  std::span<const std::int64_t> event_starts_;
  engine::FitPlan search_;
  int parameters_;
  std::vector<int> hosts_;                    ///< by common variable
  std::vector<std::vector<int>> estimators_;  ///< [kind][common variable]
  Estimates apart_;                           ///< by row
  Estimates pooled_;                          ///< by fit
};

}  // namespace bellfit::inference
