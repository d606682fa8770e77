// The Fitter's choice among the models of a range of counts, by Bayes's criterion.

#include <cmath>

#include "inference/fit/criteria.hpp"
#include "inference/fit/fitter.hpp"

namespace bellfit::inference {

using engine::FitColumns;

/// A group with no maximum under any model keeps the smallest.
void Fitter::choose_models(engine::Backend& backend, engine::Range groups, std::span<const double> sizes,
                           Fits& fits) const {
  // Intervals cost far more than a fit, and most on a model that is too large, so only winners get them.
  std::vector<Matrix> tried;
  std::vector<double> lowest(sizes.size(), math::kInfinity);
  for (std::size_t model = 0; model < models_.size(); ++model) {
    engine::FitPlan plan = plans_[model];
    plan.interval_drop = 0;
    const Matrix& own = tried.emplace_back(fit_one(backend, model, plan, groups));
    const double free = free_count(models_[model]);
    for (std::int64_t row = 0; row < groups.count; ++row) {
      const double bic = criterion(own[FitColumns::kLogLikelihood][row], free, std::log(sizes[row]));
      if (!is_maximum(status_at(own, row)) || !(bic < lowest[row])) continue;
      lowest[row] = bic;
      fits.winners[row] = model;
    }
  }
  fits.columns = Matrix::unknown(places().count, groups.count);
  for (std::size_t model = 0; model < models_.size(); ++model) {
    if (!fits.has_winner(model)) continue;
    if (options_.intervals) tried[model] = fit_one(backend, model, plans_[model], groups);
    copy_winners(model, tried[model], fits);
  }
}

void Fitter::copy_winners(std::size_t model, const Matrix& own, Fits& fits) const {
  const auto copy = [&](int from, int to) {
    for (std::int64_t row = 0; row < fits.size(); ++row) {
      if (fits.winners[row] == model) fits.columns[to][row] = own[from][row];
    }
  };
  const model::Layout& layout = *models_[model].layout;
  const FitColumns from = places_of(model);
  const FitColumns to = places();
  for (int column = 0; column < FitColumns::kValues; ++column) copy(column, column);
  // The values, the errors and the intervals' ends are blocks of one size.
  for (int column = 0; FitColumns::kValues + column < from.significance; ++column) {
    const int block = column / layout.result_count();
    const int place = place_in_largest_[model][column % layout.result_count()];
    copy(FitColumns::kValues + column,
         FitColumns::kValues + block * largest().layout->result_count() + place);
  }
  copy(from.reason, to.reason);
  copy(from.runaway, to.runaway);
  if (plans_[model].significance_of != model::kNone) copy(from.significance, to.significance);
  for (int b = 0; b < layout.variable_count && options_.covariances; ++b) {
    for (int a = 0; a < b; ++a) {
      const int column =
          covariance_column(model, layout.variables[a].parameter, layout.variables[b].parameter);
      if (column != model::kNone)
        copy(from.covariances + math::pair_index(a, b, layout.variable_count), column);
    }
  }
}

}  // namespace bellfit::inference
