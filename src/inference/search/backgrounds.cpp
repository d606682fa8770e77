#include "inference/search/backgrounds.hpp"

namespace bellfit::inference {
namespace {

Fitter fitter_without(const Session& session, const SearchPlan& plan) {
  model::JointModel model = remake_model(session, plan.signal.spec_without(), session.observables(), {});
  FitOptions options;
  options.search = plan.options.search;
  if (!is_joint(model)) return {std::move(model.kinds), options};
  return {std::make_shared<model::JointModel>(std::move(model)), options};
}

void fail(Background& background, Status status, std::string_view reason) {
  background.status = status;
  background.reason = "without the signal: " + std::string(reason);
}

}  // namespace

BackgroundFitter::BackgroundFitter(const Session& session, const SearchPlan& plan)
    : session_(session), plan_(plan), fitter_(fitter_without(session, plan)) {}

Cost BackgroundFitter::cost_of_a_fit() const {
  return fitter_.cost_of_a_fit(session_.events_per_group(), session_.samples_per_fit());
}

/// A fit with too few events is no failure here: none at all is a result, and has a limit. Only errors and
/// covariates must then come from somewhere.
std::vector<Background> BackgroundFitter::fit(engine::Backend& backend, engine::Range fits,
                                              int threads) const {
  const engine::Range groups = session_.groups_of(fits);
  FitJob job{groups, session_.starts_of(groups), nullptr, threads};
  for (std::int64_t fit = fits.first; fit < end_of(fits) && fitter_.joint() != nullptr; ++fit)
    session_.add_fit(*fitter_.joint(), fit, job.samples);
  const Fits found = fitter_.fit(backend, job);

  const Refitter& model = *plan_.data.free;
  const bool needs_rows = plan_.layout().errors || plan_.layout().covariates > 0;
  std::vector<Background> backgrounds(fits.count);
  for (std::int64_t i = 0; i < fits.count; ++i) {
    Background& background = backgrounds[i];
    session_.add_fit(model.model(), fits.first + i, background.samples);
    const std::int64_t first = background.first_group() - groups.first;
    const bool goes_on = found.status(first) == Status::kTooFew
                             ? !needs_rows || background.samples.size_of(0) > 0
                             : is_maximum(found.status(first));
    if (!goes_on) fail(background, found.status(first), found.reasons[found.reason_of_row[first]]);
    background.point = starting_point(model.model(), background.samples, [&](std::int64_t row) {
      return fitter_.block_of(found, first + row, engine::FitColumns::kValues);
    });
    for (int axis = 0; axis < plan_.signal.strength(); ++axis)
      model.set(background.point, background.samples, axis, plan_.signal.on_axis(axis, 0));
    model.set(background.point, background.samples, plan_.signal.strength(), 0);
  }
  confirm(backend, backgrounds);
  return backgrounds;
}

/// Climbs once more in the search's own model, so that log L compares with its other fits.
void BackgroundFitter::confirm(engine::Backend& backend, std::span<Background> backgrounds) const {
  const Refitter& model = *plan_.data.held;
  Trials trials;
  std::vector<Background*> tried;
  for (Background& background : backgrounds) {
    if (is_maximum(background.status))
      model.add(trials, tried.emplace_back(&background)->samples, background.first_group(), background.point);
  }
  const JointResults results = model.climb(backend, trials, Refitter::Detail::kErrors);
  for (std::int64_t i = 0; i < trials.size(); ++i) {
    Background& background = *tried[i];
    const Status status = status_at(results.columns, trials.batch.leads[i]);
    if (!is_maximum(status)) fail(background, status, model.reason_of(results, trials.batch, i));
    background.point = model.point_of(results, trials.batch, i);
    model.apply_formulas(background.point, background.samples);
    background.log_likelihood = results.log_likelihoods[i];
  }
}

}  // namespace bellfit::inference
