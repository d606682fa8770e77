#include "inference/search/fresh_fits.hpp"

#include <map>

namespace bellfit::inference {
namespace {

Fitter fitter_for(const Session& session, const SearchPlan& plan, const model::Spec& spec) {
  model::JointModel model = remake_model(session, spec, session.observables(), {});
  FitOptions options;
  options.search = plan.options.search;
  if (!is_joint(model)) return {std::move(model.kinds), options};
  return {std::make_shared<model::JointModel>(std::move(model)), options};
}

}  // namespace

FreshFitter::FreshFitter(const Session& session, const SearchPlan& plan, const model::Spec& spec)
    : session_(session), plan_(plan), fitter_(fitter_for(session, plan, spec)) {}

Cost FreshFitter::cost_of_a_fit() const {
  return fitter_.cost_of_a_fit(session_.events_per_group(), session_.samples_per_fit());
}

Fits FreshFitter::fit(engine::Backend& backend, engine::Range fits, int threads) const {
  const engine::Range groups = session_.groups_of(fits);
  FitJob job{groups, session_.starts_of(groups), nullptr, threads};
  for (std::int64_t fit = fits.first; fit < end_of(fits) && fitter_.joint() != nullptr; ++fit)
    session_.add_fit(*fitter_.joint(), fit, job.samples);
  return fitter_.fit(backend, job);
}

FitPoint FreshFitter::point_of(const Fits& found, std::int64_t first, const JointBatch& samples,
                               std::int64_t point) const {
  const Refitter& model = *plan_.data.free;
  FitPoint values = starting_point(model.model(), samples, [&](std::int64_t row) {
    return fitter_.block_of(found, first + row, engine::FitColumns::kValues);
  });
  for (int axis = 0; axis < plan_.signal.strength(); ++axis)
    model.set(values, samples, axis, plan_.signal.on_axis(axis, point));
  return values;
}

bool has_rival_maxima(const SearchPlan& plan) {
  using model::Role;
  const model::JointModel& model = plan.data.free->model();
  for (int kind = 0; kind < std::ssize(model.kinds); ++kind) {
    const model::Layout& layout = *model.kinds[kind].layout;
    for (const int p : model.kinds[kind].free_parameters()) {
      const model::Parameter& free = layout.parameters[p];
      const bool is_signals = free.component != model::kNone && plan.signal.has(kind, free.component);
      const bool moves_peak =
          free.role == Role::kLocation || free.role == Role::kOffset || free.role == Role::kWidth;
      if (!is_signals && (moves_peak || (free.role == Role::kPlain && layout.has_formula_shapes())))
        return true;
    }
  }
  return false;
}

std::vector<FitPoint> fit_afresh(engine::Backend& backend, const Session& session, const SearchPlan& plan,
                                 std::span<const Stop* const> stops, int threads) {
  std::map<std::int64_t, std::vector<std::size_t>> by_point;
  for (std::size_t i = 0; i < stops.size(); ++i) by_point[stops[i]->point].push_back(i);
  std::vector<FitPoint> points(stops.size());
  for (const auto& [point, places] : by_point) {
    const FreshFitter fitter(session, plan, plan.signal.on_grid(session.spec(), point));
    const Background& first = *stops[places.front()]->background;
    const Fits found =
        fitter.fit(backend, {first.fit, stops[places.back()]->background->fit + 1 - first.fit}, threads);
    for (const std::size_t i : places) {
      const Background& background = *stops[i]->background;
      const std::int64_t row = background.first_group() - first.first_group();
      if (is_maximum(found.status(row))) points[i] = fitter.point_of(found, row, background.samples, point);
    }
  }
  return points;
}

}  // namespace bellfit::inference
