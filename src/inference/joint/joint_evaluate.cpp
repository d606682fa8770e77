#include "inference/joint/joint_evaluate.hpp"

#include <cmath>
#include <unordered_map>

#include "bellfit/errors.hpp"

namespace bellfit::inference {
namespace {

std::shared_ptr<const model::JointModel> sharing_constraints(const Session& session) {
  const auto joint = std::make_shared<model::JointModel>(*session.joint_model());
  const bool has_all_samples = session.group_count() == session.fit_count() * joint->keys.size();
  for (model::Model& kind : joint->kinds) {
    const std::span constraints(kind.layout->constraints, kind.layout->constraint_count);
    if (!has_all_samples && !std::ranges::all_of(constraints, &model::Constraint::is_shared))
      throw InputError(
          "a sample's own constraint cannot count once in a sum over groups of which some lack samples; add "
          "it yourself");
    kind.layout = with_share_of_constraints(kind.layout, session.fit_count());
  }
  return joint;
}

}  // namespace

JointColumns::JointColumns(const model::JointModel& joint) : columns_(joint.keys.size()) {
  std::unordered_map<std::string, int> column_of;
  const auto add = [&](const std::string& name) {
    if (column_of.try_emplace(name, static_cast<int>(names_.size())).second) names_.push_back(name);
  };
  const model::Model& general = joint.general();
  for (const int p : general.common) {
    if (!general.is_guest(p)) add(general.parameter_names[p]);
  }
  std::vector<std::vector<int>> free(joint.kinds.size());
  std::ranges::transform(joint.kinds, free.begin(), &model::Model::free_parameters);
  // A common variable goes by the general kind's name for it, which for a guest is its host's NAME[key].
  const auto name_of = [&](int key, int p) {
    const int common = joint.kinds[joint.kind_of_key[key]].kinships[p].common;
    return common != model::kNone ? general.parameter_names[general.common[common]] : joint.name_in(key, p);
  };
  for (int key = 0; key < joint.keys.size(); ++key) {
    for (const int p : free[joint.kind_of_key[key]]) {
      if (!general.is_guest(p)) add(name_of(key, p));
    }
  }
  limits_.resize(names_.size());
  for (int key = 0; key < joint.keys.size(); ++key) {
    for (const int p : free[joint.kind_of_key[key]]) {
      Interval& limits = limits_[columns_[key].emplace_back(column_of.at(name_of(key, p)))];
      const Interval own = joint.kinds[joint.kind_of_key[key]].rules[p].range;
      limits = {std::max(limits.lo, own.lo), std::min(limits.hi, own.hi)};
    }
  }
}

JointEvaluator::JointEvaluator(const Session& session, bool shares_constraints)
    : session_(session),
      joint_(shares_constraints ? sharing_constraints(session) : session.joint_model()),
      columns_(*joint_),
      scorer_(*joint_) {}

ScoredRows JointEvaluator::score(engine::Backend& backend, const SetBlock& block, engine::Range sets,
                                 Precision precision, int order) const {
  ScoredRows rows;
  JointBatch batch;
  for (std::int64_t set = sets.first; set < end_of(sets); ++set) {
    const engine::Range fits = block.groups != nullptr ? engine::Range{block.groups[set], 1}
                                                       : engine::Range{0, session_.fit_count()};
    for (std::int64_t fit = fits.first; fit < end_of(fits); ++fit) {
      session_.add_fit(*joint_, fit, batch);
      rows.sets.push_back(set);
      rows.groups.push_back(session_.samples()->first_samples[fit]);
    }
  }
  Matrix values(joint_->general().layout->parameter_count, batch.row_count());
  for (std::int64_t fit = 0; fit < batch.fit_count(); ++fit) {
    for (const std::int64_t row : batch.rows_of(fit)) {
      const model::Variable* variable = joint_->kinds[batch.kinds[row]].layout->variables;
      for (const int column : columns_.of_key(batch.keys[row]))
        values[variable++->parameter][row] = block.columns[column][rows.sets[fit]];
    }
  }
  const JointScorer::Scores scores = scorer_.score(backend, batch, values, 0, precision, order);
  rows.scores = Matrix(score_count(free_count(), order), batch.fit_count());
  std::ranges::fill(rows.scores.all(), 0);
  std::ranges::copy(scores.joint, rows.scores[0].begin());
  if (order > 0) add_derivatives(batch, scores, order, rows.scores);
  return rows;
}

void JointEvaluator::add_derivatives(const JointBatch& batch, const JointScorer::Scores& scores, int order,
                                     Matrix& sums) const {
  for (std::int64_t fit = 0; fit < batch.fit_count(); ++fit) {
    for (const std::int64_t row : batch.rows_of(fit)) {
      const std::span<const int> columns = columns_.of_key(batch.keys[row]);
      for (int a = 0; a < std::ssize(columns); ++a) {
        sums[1 + columns[a]][fit] += scores.gradient(row, a);
        for (int b = 0; b <= a && order == 2; ++b)
          sums[1 + free_count() + math::symmetric(columns[a], columns[b])][fit] += scores.hessian(row, a, b);
      }
    }
    for (std::int64_t column = 1; column < sums.columns() && !std::isfinite(scores.joint[fit]); ++column)
      sums[column][fit] = math::kNaN;
  }
}

}  // namespace bellfit::inference
