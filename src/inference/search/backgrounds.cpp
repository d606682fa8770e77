#include "inference/search/backgrounds.hpp"

namespace bellfit::inference {
namespace {

void fail(Background& background, Status status, std::string_view reason) {
  background.status = status;
  background.reason = "without the signal: " + std::string(reason);
}

}  // namespace

BackgroundFitter::BackgroundFitter(const Session& session, const SearchPlan& plan)
    : session_(session), plan_(plan), fitter_(session, plan, plan.signal.spec_without()) {}

/// A fit with too few events is no failure here: none at all is a result, and has a limit. Only errors and
/// covariates must then come from somewhere.
std::vector<Background> BackgroundFitter::fit(engine::Backend& backend, engine::Range fits,
                                              int threads) const {
  const Fits found = fitter_.fit(backend, fits, threads);
  const Refitter& model = *plan_.data.free;
  const bool needs_rows = plan_.layout().errors || plan_.layout().covariates > 0;
  std::vector<Background> backgrounds(fits.count);
  for (std::int64_t i = 0; i < fits.count; ++i) {
    Background& background = backgrounds[i];
    background.fit = fits.first + i;
    session_.add_fit(model.model(), background.fit, background.samples);
    const std::int64_t first = background.first_group() - backgrounds.front().first_group();
    const bool goes_on = found.status(first) == Status::kTooFew
                             ? !needs_rows || background.samples.size_of(0) > 0
                             : is_maximum(found.status(first));
    if (!goes_on) fail(background, found.status(first), found.reasons[found.reason_of_row[first]]);
    background.point = fitter_.point_of(found, first, background.samples, 0);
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
