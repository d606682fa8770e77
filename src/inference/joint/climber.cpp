#include "inference/joint/climber.hpp"

#include <cmath>
#include <tuple>

#include "bellfit/fit_summary.hpp"
#include "optimise/cause.hpp"

namespace bellfit::inference {

using engine::FitColumns;

Climber::Climber(const model::JointModel& joint, const JointScorer& scorer,
                 std::vector<engine::FitPlan> plans)
    : joint_(joint), scorer_(scorer), plans_(std::move(plans)), repeated_(repeated_columns()) {
  for (int kind = 0; kind < std::ssize(plans_); ++kind) moves_.push_back(moves_of(kind));
}

std::vector<Climber::Move> Climber::moves_of(int kind) const {
  const model::Layout& layout = *joint_.kinds[kind].layout;
  const model::Layout& general = *joint_.general().layout;
  const FitColumns from(layout, plans_[kind]);
  const FitColumns to = places();
  std::vector<Move> moves{{from.reason, to.reason}};
  for (int column = 0; column < from.significance; ++column) moves.push_back({column, column});
  if (from.significance < from.covariances) moves.push_back({from.significance, to.significance});
  for (int b = 0; b < layout.variable_count && plans_[kind].covariances; ++b) {
    for (int a = 0; a < b; ++a) {
      const int first = general.parameters[layout.variables[a].parameter].variable;
      const int second = general.parameters[layout.variables[b].parameter].variable;
      if (first == model::kNone || second == model::kNone || first == second) continue;
      moves.push_back({from.covariances + math::pair_index(a, b, layout.variable_count),
                       to.covariances + math::pair_index(first, second, general.variable_count)});
    }
  }
  return moves;
}

std::vector<int> Climber::repeated_columns() const {
  const model::Model& model = joint_.general();
  const model::Layout& layout = *model.layout;
  const FitColumns form = places();
  const auto is_repeated = [&](int p) { return model.kinships[p].is_repeated && !model.is_guest(p); };
  std::vector<int> columns{FitColumns::kEdm, FitColumns::kIterations};
  // The values, the errors and the intervals' ends are blocks of one size.
  for (int column = FitColumns::kValues; column < form.significance; ++column) {
    if (is_repeated((column - FitColumns::kValues) % layout.result_count())) columns.push_back(column);
  }
  const int tested = plans_.back().significance_of;
  if (tested != model::kNone && is_repeated(layout.terms[tested])) columns.push_back(form.significance);
  for (int b = 0; b < layout.variable_count && plans_.back().covariances; ++b) {
    for (int a = 0; a < b; ++a) {
      if (is_repeated(layout.variables[a].parameter) && is_repeated(layout.variables[b].parameter))
        columns.push_back(form.covariances + math::pair_index(a, b, layout.variable_count));
    }
  }
  return columns;
}

Matrix Climber::gather(const JointBatch& batch, std::span<const double> by_kind) const {
  Matrix columns = Matrix::unknown(places().count, batch.row_count());
  std::vector<std::vector<std::int64_t>> rows_of_kind(plans_.size());
  for (std::int64_t row = 0; row < batch.row_count(); ++row) rows_of_kind[batch.kinds[row]].push_back(row);
  for (std::size_t kind = 0; kind < plans_.size(); ++kind) {
    const std::vector<std::int64_t>& rows = rows_of_kind[kind];
    for (const auto [from, to] : moves_[kind]) {
      for (std::size_t i = 0; i < rows.size(); ++i) columns[to][rows[i]] = by_kind[from * rows.size() + i];
    }
    by_kind = by_kind.subspan(FitColumns(*joint_.kinds[kind].layout, plans_[kind]).count * rows.size());
  }
  return columns;
}

/// A failure goes before a bound. A companion's goes before the lead's, which may be only its echo.
std::int64_t Climber::blame(const JointBatch& batch, std::int64_t fit, const Matrix& columns) const {
  const int reason = places().reason;
  const auto gravity = [&](std::int64_t row) {
    const Status status = status_at(columns, row);
    return std::tuple(!is_maximum(status), !is_maximum(status) && row != batch.leads[fit],
                      optimise::Reason::unpacked(columns[reason][row]).cause);
  };
  return std::ranges::max(batch.rows_of(fit), {}, gravity);
}

void Climber::agree(const JointBatch& batch, std::int64_t fit, Status status, Matrix& columns) const {
  const std::int64_t lead = batch.leads[fit];
  const FitColumns form = places();
  const auto rows_in = [&](int column) {
    return columns[column].subspan(batch.first_rows[fit], batch.first_rows[fit + 1] - batch.first_rows[fit]);
  };
  std::ranges::fill(rows_in(FitColumns::kStatus), static_cast<int>(status));
  for (const int column : repeated_) std::ranges::fill(rows_in(column), double{columns[column][lead]});
  for (int column = form.errors; column < form.reason && !is_maximum(status); ++column)
    std::ranges::fill(rows_in(column), math::kNaN);
  for (int a = 0; a < joint_.common_count(); ++a) {
    if (joint_.host_of(a) == model::kNone) continue;
    const double value = columns[FitColumns::kValues + joint_.kinds[batch.kinds[lead]].common[a]][lead];
    for (const std::int64_t row : batch.rows_of(fit)) {
      const model::Model& model = joint_.kinds[batch.kinds[row]];
      set_variable(model, model.common[a], value,
                   [&](int p) -> double& { return columns[FitColumns::kValues + p][row]; });
    }
  }
}

JointResults Climber::climb(engine::Backend& backend, const JointBatch& batch,
                            std::vector<double> starts) const {
  engine::JointFits fits{{},           plans_,      batch.first_rows, batch.leads,
                         batch.groups, batch.kinds, std::move(starts)};
  for (const model::Model& model : joint_.kinds) fits.layouts.push_back(model.layout);
  Matrix by_kind(1, fits.result_size());
  backend.fit_jointly(fits, by_kind.all());

  JointResults results{gather(batch, by_kind.all()), {}, {}};
  for (std::int64_t fit = 0; fit < batch.fit_count(); ++fit) {
    const std::int64_t blamed = blame(batch, fit, results.columns);
    results.blamed.push_back(blamed - batch.first_rows[fit]);
    agree(batch, fit, status_at(results.columns, blamed), results.columns);
  }
  // log L comes from the values as they are reported, so that `eval` gives the same bits.
  const JointScorer::Scores scores = scorer_.score(backend, batch, results.columns, FitColumns::kValues);
  const auto known = [](double value) { return std::isfinite(value) ? value : math::kNaN; };
  std::ranges::transform(scores.own, results.columns[FitColumns::kLogLikelihood].begin(), known);
  std::ranges::transform(scores.joint, std::back_inserter(results.log_likelihoods), known);
  return results;
}

}  // namespace bellfit::inference
