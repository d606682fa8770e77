#include "inference/joint/joint_scorer.hpp"

#include <cmath>

#include "inference/scan/evaluate.hpp"

namespace bellfit::inference {
namespace {

engine::SharedLayout with_constraints(const engine::SharedLayout& layout, int count) {
  if (count == layout->constraint_count) return layout;
  const auto fewer = std::make_unique<model::Layout>(*layout);
  fewer->constraint_count = count;
  return model::share_layout(*fewer, {layout->tables, layout->tables + layout->table_bytes});
}

/// Some rows of one kind, as the primitive takes them.
class RowSets {
 public:
  /// A sample without events leaves its own parameters empty, which would make it no model.
  RowSets(const model::Model& model, const JointBatch& batch, std::span<const std::int64_t> rows,
          const Matrix& values, int first_column)
      : cells_(model.layout->free_count(), std::ssize(rows)) {
    for (const std::int64_t row : rows) groups_.push_back(batch.groups[row]);
    for (int j = 0; j < cells_.columns(); ++j) {
      const int p = model.layout->variables[j].parameter;
      std::ranges::transform(rows, cells_[j].begin(), [&](std::int64_t row) {
        const double value = values[first_column + p][row];
        return std::isnan(value) && batch.sizes[row] == 0 ? stand_in_for(model, p) : value;
      });
    }
  }

  /// With the columns of `eval`.
  Matrix score(engine::Backend& backend, const engine::SharedLayout& layout, Precision precision,
               int order) const {
    const int free = static_cast<int>(cells_.columns());
    engine::Sets sets{.sources = std::vector<engine::Source>(free),
                      .sets = {0, cells_.rows()},
                      .group_of_set = groups_.data()};
    for (int j = 0; j < free; ++j) sets.sources[j].column = cells_[j].data();
    Matrix scores(score_count(free, order), cells_.rows());
    backend.evaluate(layout, sets, precision,
                     {scores.data(), order >= 1 && free > 0 ? scores[1].data() : nullptr,
                      order == 2 && free > 0 ? scores[1 + free].data() : nullptr});
    return scores;
  }

 private:
  Matrix cells_;
  std::vector<std::int64_t> groups_;
};

}  // namespace

double stand_in_for(const model::Model& model, int parameter) {
  using model::Role;
  const model::Layout& layout = *model.layout;
  const model::Parameter& own = layout.parameters[parameter];
  const model::Rule& rule = model.rules[parameter];
  if (rule.start && std::isfinite(rule.start->value)) return rule.start->value;
  const Interval window = layout.bounds[own.column];
  const bool is_closed = std::isfinite(window.hi - window.lo);
  double value = 0;
  if (own.role == Role::kLocation && is_closed) value = (window.lo + window.hi) / 2;
  if (own.role == Role::kWidth) value = is_closed ? (window.hi - window.lo) / 4 : 1;
  if (own.role == Role::kFactor || own.role == Role::kScale || rule.is_positive) value = 1;
  if (own.role == Role::kShare) value = 1.0 / model::kMaxComponents;
  return std::clamp(value, rule.range.lo, rule.range.hi);
}

JointScorer::JointScorer(const model::JointModel& joint) : joint_(joint) {
  for (const model::Model& model : joint.kinds) {
    const std::span all(model.layout->constraints, model.layout->constraint_count);
    const auto unshared = static_cast<int>(std::ranges::count(all, false, &model::Constraint::is_shared));
    const engine::SharedLayout of_companion = with_constraints(model.layout, unshared);
    layouts_.push_back({model.layout, of_companion, with_constraints(of_companion, 0)});
  }
}

JointScorer::Scores JointScorer::score(engine::Backend& backend, const JointBatch& batch,
                                       const Matrix& values, int first_column, Precision precision,
                                       int order) const {
  std::vector<std::vector<std::int64_t>> lists(2 *
                                               layouts_.size());  // [kind][whether it has the lead's layout]
  for (std::int64_t fit = 0; fit < batch.fit_count(); ++fit) {
    for (const std::int64_t row : batch.rows_of(fit)) {
      const Layouts& own = layouts_[batch.kinds[row]];
      lists[2 * batch.kinds[row] + (row == batch.leads[fit] && own.of_lead != own.of_companion ? 1 : 0)]
          .push_back(row);
    }
  }
  Scores scores;
  scores.own.resize(batch.row_count());
  scores.places_.resize(batch.row_count());
  for (std::size_t list = 0; list < lists.size(); ++list) {
    const std::vector<std::int64_t>& rows = lists[list];
    if (rows.empty()) continue;
    const Layouts& layouts = layouts_[list / 2];
    const engine::SharedLayout& layout = list % 2 == 1 ? layouts.of_lead : layouts.of_companion;
    const RowSets sets(joint_.kinds[list / 2], batch, rows, values, first_column);
    scores.terms_.push_back({sets.score(backend, layout, precision, order), layout->free_count()});
    const Matrix bare = layout != layouts.bare ? sets.score(backend, layouts.bare, precision, 0) : Matrix();
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      scores.own[rows[i]] = (layout != layouts.bare ? bare : scores.terms_.back().scores)[0][i];
      scores.places_[rows[i]] = {static_cast<int>(scores.terms_.size()) - 1, i};
    }
  }
  for (std::int64_t fit = 0; fit < batch.fit_count(); ++fit) {
    double& sum = scores.joint.emplace_back();
    for (const std::int64_t row : batch.rows_of(fit)) sum += scores.cell(row, 0);
  }
  return scores;
}

}  // namespace bellfit::inference
