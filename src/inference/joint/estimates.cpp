#include "inference/joint/estimates.hpp"

#include <cmath>

#include "bellfit/fit_summary.hpp"
#include "inference/joint/climber.hpp"

namespace bellfit::inference {

Estimates::Estimates(const model::JointModel& joint, std::int64_t rows)
    : layout_(*joint.general().layout),
      parameters_(layout_.parameter_count),
      states_(rows, kNothing),
      values_(rows * parameters_, math::kNaN),
      errors_(rows * parameters_, math::kNaN) {}

void Estimates::take(const StartModels::Ordinary& model, const Matrix& fits,
                     std::span<const std::int64_t> rows) {
  const engine::FitColumns form(*model.layout, {});
  // Any other parameter may have no value in a good fit, as one that is tied to a covariate.
  const model::Layout& layout = *model.layout;
  const int witness = layout.variable_count > 0 ? layout.variables[0].parameter : layout.terms[0];
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    const Status status = status_at(fits, i);
    const bool has_values =
        status != Status::kTooFew && !std::isnan(fits[engine::FitColumns::kValues + witness][i]);
    states_[rows[i]] = bellfit::is_maximum(status) ? kMaximum : has_values ? kFailure : kNothing;
    for (int p = 0; p < model.layout->parameter_count && has_values; ++p) {
      if (model.places[p] == model::kNone) continue;
      values_[rows[i] * parameters_ + model.places[p]] = fits[engine::FitColumns::kValues + p][i];
      errors_[rows[i] * parameters_ + model.places[p]] = fits[form.errors + p][i];
    }
  }
}

double Estimates::strength(std::int64_t row, int p, double size) const {
  if (!is_maximum(row)) return 0;
  const model::Role role = layout_.parameters[p].role;
  if (layout_.component_count == 1 || role == model::Role::kAmplitude ||
      (p >= layout_.component_parameter_count && role == model::Role::kPlain))
    return size;
  const int amplitude = layout_.terms[layout_.term_of(layout_.parameters[p].component)];
  const double value = std::abs(values(row)[amplitude]);
  const double events = layout_.extended ? std::min(value, size) : value * size;
  return std::fmin(math::square(value / error(row, amplitude)), events);
}

}  // namespace bellfit::inference
