#include "inference/toys/drawing.hpp"

namespace bellfit::inference {

model::DrawableLayout tabulate_for_drawing(const model::Model& model, std::span<const double> truth,
                                           const GroupView& pool, std::int64_t rows) {
  const model::Layout& layout = *model.layout;
  std::vector<double> covariance(pool.errors.empty() ? 0 : math::triangle(layout.columns));
  std::vector<double> covariates(pool.covariates.size());
  return model::with_sampler(model, std::max<std::int64_t>(rows, 1), [&](std::int64_t row) {
    pool.copy_covariance(row, covariance);
    std::ranges::transform(pool.covariates, covariates.begin(),
                           [&](std::span<const double> column) { return column[row]; });
    return model::Circumstances{truth, layout.bounds, covariance, covariates};
  });
}

void draw_by_samples(
    engine::Backend& backend, engine::Simulation call,
    const std::function<engine::SharedLayout(int sample, std::vector<double>& truth)>& prepare) {
  const std::vector<std::int64_t> starts = call.sample_starts = call.set_starts;
  for (call.sample = 0; call.sample < call.samples; ++call.sample) {
    call.set_starts = {0};
    for (std::size_t group = call.sample; group + 1 < starts.size(); group += call.samples)
      call.set_starts.push_back(call.set_starts.back() + starts[group + 1] - starts[group]);
    const engine::SharedLayout layout = prepare(call.sample, call.truth);
    backend.simulate(layout, call);
    call.sample_starts.clear();
    call.constraint_shifts.clear();
  }
}

}  // namespace bellfit::inference
