#include <fmt/format.h>

#include "bellfit/errors.hpp"
#include "inference/search/stop.hpp"

namespace bellfit::inference {
namespace {

const SearchOptions& checked(const SearchOptions& options) {
  constexpr std::int64_t kMostToys = 100'000'000;
  if (!(options.level > 0.5 && options.level < 1))
    throw InputError(
        fmt::format("--level {}: expected a probability between 0.5 and 1, such as 0.9", options.level));
  if (options.toys < 0 || options.toys > kMostToys)
    throw InputError(fmt::format("--toys {}: expected at most {}", options.toys, kMostToys));
  return options;
}

bool fits_in_histogram(const model::Layout& layout) {
  return layout.is_binned() || (layout.columns == 1 && !layout.errors && layout.covariates == 0 &&
                                model::has_closed_window(layout));
}

/// The search's model for rows like the data's, but with this weighting, and as bins if asked.
model::JointModel model_for(const Session& session, const Signal& signal, Weighting weighting,
                            bool as_bins = false, bool trusts_sign = false) {
  model::Observables observables = session.observables();
  observables.weighting = weighting;
  if (as_bins && observables.measure == model::Measure::kEvents) observables.measure = model::Measure::kBins;
  model::Spec spec = signal.spec();
  spec.leniency.trusts_sign = trusts_sign;
  return remake_model(session, spec, observables, signal.names());
}

}  // namespace

SearchPlan::SearchPlan(const Session& session, const SearchOptions& options)
    : options(checked(options)),
      signal(session, options),
      data(signal, model_for(session, signal, session.model().layout->weighting)),
      draws_asimov(!fits_in_histogram(layout())),
      asimov(std::make_shared<Refitter>(model_for(session, signal, Weighting::kCounts, !draws_asimov),
                                        signal.strength() + 1)),
      guarded(std::make_shared<Refitter>(
          model_for(session, signal, Weighting::kCounts, /*as_bins=*/false, /*trusts_sign=*/true),
          signal.strength())),
      drawn(layout().is_binned() || layout().weighting == Weighting::kNone
                ? data
                : Profiles(signal, model_for(session, signal, Weighting::kNone))) {}

}  // namespace bellfit::inference
