// Setting maximisations going: from automatic starting points, or from given sets.

#include "engine/ops/fit.hpp"
#include "optimise/step.hpp"
#include "starts/starts.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using starts::Binning;

constexpr Slicing kHistogramSlicing{4096, 1024};

/// Gives the sum below each bin edge.
struct FillHistogram {
  Groups groups;
  const double* values;
  const double* weights;
  Sums sums;

  BELLFIT_DEVICE void operator()(std::int64_t index, math::ProblemThreads /*alone*/,
                                 math::Vector cache) const {
    const Item item = sums.items[index];
    if (!item.exists()) return;
    double* below = sums.of_item(index);
    const math::Vector counts = cache.first != nullptr ? cache : math::Vector(below);
    const std::int64_t rows = groups.rows(item.group);
    const Binning binning = Binning::of(groups.frame(item.group), rows);
    // The width is the largest group's, all of which is read only where slices are combined.
    const int edges = sums.items.slicing.slices(rows) > 1 ? sums.width : binning.bins + 1;
    for (int bin = 0; bin < edges; ++bin) counts[bin] = 0;
    const double inverse = 1 / binning.width;
    constexpr int kAhead = 16;  // Loads that are under way together; the padding has room for them.
    for (std::int64_t first = item.begin; first < item.end; first += kAhead) {
      double places[kAhead];
      for (int i = 0; i < kAhead; ++i) places[i] = (values[first + i] - binning.lo) * inverse;
      for (int i = 0; i < kAhead; ++i) {
        if (first + i >= item.end || !(places[i] >= 0 && places[i] <= binning.bins)) continue;
        const int bin = math::min(static_cast<int>(places[i]), binning.bins - 1);
        counts[1 + bin] += weights == nullptr ? 1 : weights[first + i];
      }
    }
    double sum = 0;
    for (int bin = 0; bin < edges; ++bin) below[bin] = sum += counts[bin];
  }
};

Sums make_histograms(Context& context, Range groups) {
  if (!starts::starts_need_histogram(context.layout())) return {};
  Planner& planner = context.planner;
  const Items items = planner.plan({groups.count, nullptr, nullptr, groups.first}, kHistogramSlicing);
  const Sums sums = planner.reserve(items, Binning::bins_for(context.events.most_rows()) + 1);
  const Columns<double>& events = context.events.columns();
  context.stream.for_each_long(items.count, 2 * planner.typical_length(kHistogramSlicing),
                               FillHistogram{context.groups(), events.values[0], events.weights, sums},
                               {.cache_size = sums.width});
  planner.combine(sums);
  return sums;
}

struct Start {
  [[maybe_unused]] static constexpr bool kWaitsForMemory = true;
  Fits fits;
  Results results;
  Columns<double> events;
  Sums histograms;
  FitPlan plan;
  int without;
  std::int64_t first_slot = 0;

  BELLFIT_DEVICE void operator()(std::int64_t index, math::ProblemThreads threads, math::Vector cache) const {
    const std::int64_t slot = first_slot + index;
    const std::int64_t local = slot % results.groups.count;
    const int start = static_cast<int>(slot / results.groups.count);
    threads.once([&] { fits.group_of_slot[slot] = results.groups.first + local; });
    optimise::Progress state;
    const optimise::Problem problem = fits.problem(slot, state, threads);
    if (without == model::kNone) {
      place(problem, local, start, cache);
    } else if (results.status(local) > Status::kAtLimit) {
      problem.stop(Status::kSingular);
    } else {
      threads.once([&] { results.read_values(problem.frame.layout, local, problem.trial()); });
      if (start > 0) place(problem, local, start - 1, cache);
      threads.once([&] { problem.try_value(without, 0); });
      state.fixed = without;
    }
    if (state.running) optimise::begin<Manifold>(problem);
    fits.submit(slot, problem);
  }

  BELLFIT_DEVICE starts::Cumulative histogram(std::int64_t local, math::Vector cache) const {
    if (histograms.memory == nullptr) return starts::Cumulative();
    const double* below = histograms.of_problem(local);
    if (cache.first == nullptr) return starts::Cumulative(below);
    const int bins = Binning::bins_for(fits.groups.rows(results.groups.first + local));
    for (int edge = 0; edge <= bins; ++edge) cache[edge] = below[edge];
    return starts::Cumulative(cache.first, kRecordStride);
  }

  BELLFIT_DEVICE __attribute__((noinline)) void place(const optimise::Problem& problem, std::int64_t local,
                                                      int start, math::Vector cache) const {
    const std::int64_t group = results.groups.first + local;
    const std::int64_t rows = fits.groups.rows(group);
    if (start > 0 && fits.progress[first_slot - results.groups.count + local].suffices)
      return problem.stop(Status::kSingular);
    if (optimise::has_too_few(problem.frame, rows))
      return problem.stop(Status::kTooFew, optimise::Cause::kTooFew);
    if (!(problem.frame.events.weight() > 0))
      return problem.stop(Status::kSingular, optimise::Cause::kNoModel);
    const double* columns[kMaxColumns];
    for (int c = 0; c < kMaxColumns; ++c) columns[c] = events.values[c];
    const starts::Survey survey(problem.frame, {columns, events.weights, fits.groups.starts[group], rows},
                                histogram(local, cache));
    starts::Starter(problem, survey, start, plan.seed).place(plan.starts == 0);
  }
};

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
    optimise::begin<Manifold>(problem);
    if (optimise::has_too_few(problem.frame, fits.groups.rows(group)))
      problem.stop(Status::kTooFew, optimise::Cause::kTooFew);
    constexpr double kRounding = 1e-12;
    if (layout.balances_fractions &&
        std::abs(sum_of_fractions(layout, trial, layout.term_count) - 1) > kRounding)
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

int Fitter::start_count(const FitPlan& plan) const {
  return plan.starts > 0 ? plan.starts : starts::default_starts(context_.layout());
}

Fits Fitter::maximise(const FitPlan& plan, const Results& results, int without) {
  // The slots up to each group's first automatic start come before the others, which it may make needless.
  const std::int64_t leading = results.groups.count * (without == model::kNone ? 1 : 2);
  const std::int64_t others = results.groups.count * (start_count(plan) - 1);
  const Fits fits = minimiser_.reserve(leading + others);
  Start start{fits, results, context_.events.columns(), make_histograms(context_, results.groups),
              plan, without};
  const std::int64_t cost = 2000 + 20 * math::min<std::int64_t>(context_.events.mean_rows(), 4096);
  // Sums over events depend on the number of threads, so this may depend on the model alone.
  const Sharing sharing{starts::starts_visit_events(context_.layout()), start.histograms.width};
  context_.stream.for_each_long(leading, cost, start, sharing);
  start.first_slot = leading;
  context_.stream.for_each_long(others, cost, start, sharing);
  minimiser_.run(fits);
  return fits;
}

void Fitter::refit(const Sets& sets, double* columns) {
  const ResidentSets resident = evaluator_.make_resident(sets);
  const SetReader reader = evaluator_.reader_of(resident);
  const FitColumns form(context_.layout(), {});
  const std::int64_t batch =
      math::max<std::int64_t>(kWorkingBytes / minimiser_.bytes(context_.events.most_rows()), 16);
  for (std::int64_t first = 0; first < resident.problems; first += batch) {
    const std::int64_t count = math::min(batch, resident.problems - first);
    const Results results{form, {0, count}, results_.reserve<double>(count * form.errors)};
    const Fits fits = minimiser_.reserve(count);
    context_.stream.for_each_long(count, minimiser_.step_cost(), StartFromSets{fits, reader, first});
    minimiser_.run(fits);
    context_.stream.for_each(count, 100, ReportRefit{fits, results});
    context_.stream.copy_columns(results.memory, form.errors, count, columns + first, resident.problems);
  }
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
