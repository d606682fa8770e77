// Maximisations that start from given sets.

#include "engine/ops/fit.hpp"
#include "optimise/step.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

struct StartFromSets {
  Fits fits;
  SetReader reader;
  std::int64_t first;

  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    const model::Layout& layout = *fits.groups.layout;
    const math::Vector trial = fits.records.parameters[slot];
    const std::int64_t group = fits.group_of_slot[slot] = reader.read(layout, first + slot, trial);
    optimise::Progress state;
    const optimise::Problem problem = fits.problem(slot, state);
    // If the other fractions are too large for the last, `begin` scales down those that are free.
    if (layout.balances_fractions)
      trial[layout.last_term()] = math::max(1 - sum_of_fractions(layout, trial, layout.term_count - 1), 0.0);
    for (int p = 0; p < layout.parameter_count; ++p) {
      const model::Parameter& parameter = layout.parameters[p];
      if (parameter.variable != model::kNone)
        trial[p] = problem.within_limits(parameter.variable, lifted(problem.frame, parameter, trial[p]));
    }
    optimise::begin_again<Manifold>(problem);
    if (optimise::has_too_few(problem.frame, fits.groups.rows(group)))
      problem.stop(Status::kTooFew, optimise::Cause::kTooFew);
    if (!optimise::has_balanced_fractions(problem))
      problem.stop(Status::kSingular, optimise::Cause::kNoModel);
    fits.submit(slot, problem);
  }

  /// A width or an amplitude that starts at 0 might be unable to leave it.
  BELLFIT_DEVICE static double lifted(const model::Frame& frame, const model::Parameter& parameter,
                                      double value) {
    constexpr double kWidthInErrors = 0.3;
    constexpr double kShareOfEvents = 1e-3;
    if (parameter.role == model::Role::kShare) return math::clamp(value, kShareOfEvents, 1 - kShareOfEvents);
    if (value != 0) return value;
    if (parameter.role == model::Role::kWidth) return kWidthInErrors * frame.typical_error(parameter.column);
    return parameter.role == model::Role::kAmplitude
               ? kShareOfEvents * (frame.structure.extended ? frame.events.weight() : 1)
               : 0;
  }

  BELLFIT_DEVICE static double sum_of_fractions(const model::Layout& layout, math::Vector trial, int terms) {
    double sum = 0;
    for (int term = 0; term < terms; ++term) sum += trial[layout.terms[term]];
    return sum;
  }
};

struct ReportRefit {
  Fits fits;
  Results results;

  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    optimise::Progress state = fits.progress[slot];
    const optimise::Problem problem = fits.problem(slot, state);
    const math::Vector values = std::isfinite(state.log_likelihood) ? problem.point() : problem.trial();
    results.at(FitColumns::kStatus, slot) = static_cast<int>(state.status);
    results.at(FitColumns::kLogLikelihood, slot) = state.log_likelihood;
    results.at(FitColumns::kEdm, slot) = state.edm / problem.unit;
    results.at(FitColumns::kIterations, slot) = state.iterations;
    for (int p = 0; p < problem.frame.layout.parameter_count; ++p)
      results.at(FitColumns::kValues + p, slot) = values[p];
  }
};

}  // namespace

void Fitter::start_from(const Sets& sets,
                        const std::function<void(const Fits&, std::int64_t first)>& finish) {
  const ResidentSets resident = evaluator_.make_resident(sets);
  const SetReader reader = evaluator_.reader_of(resident);
  const std::int64_t batch =
      math::max<std::int64_t>(kWorkingBytes / minimiser_.bytes(context_.events.most_rows()), 16);
  for (std::int64_t first = 0; first < resident.problems; first += batch) {
    const Fits fits = minimiser_.reserve(math::min(batch, resident.problems - first));
    context_.stream.for_each_long(fits.count, minimiser_.step_cost(), StartFromSets{fits, reader, first});
    finish(fits, first);
  }
}

void Fitter::refit(const Sets& sets, double* columns) {
  const FitColumns form(context_.layout(), {});
  start_from(sets, [&](const Fits& fits, std::int64_t first) {
    const Results results{form, {0, fits.count}, results_.reserve<double>(fits.count * form.errors)};
    minimiser_.run(fits);
    context_.stream.for_each(fits.count, 100, ReportRefit{fits, results});
    context_.stream.copy_columns(results.memory, form.errors, fits.count, columns + first, sets.problems());
  });
}

void Fitter::fit_from(const FitPlan& plan, const Sets& sets, double* columns) {
  const FitColumns form(context_.layout(), plan);
  start_from(sets, [&](const Fits& fits, std::int64_t first) {
    const Results results{
        form, {0, fits.count, fits.group_of_slot}, results_.reserve<double>(fits.count * form.count)};
    climb(fits);
    report(plan, fits, results);
    blank_meaningless(plan, results);
    context_.stream.copy_columns(results.memory, form.count, fits.count, columns + first, sets.problems());
  });
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
