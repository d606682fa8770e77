#include "engine/ops/fit.hpp"

#include "covariance/closed_form.hpp"
#include "optimise/report.hpp"
#include "starts/histogram.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using optimise::Cause;
using optimise::Problem;
using optimise::Progress;

struct FitInClosedForm {
  Groups groups;
  Results results;

  BELLFIT_DEVICE void operator()(std::int64_t local) const {
    const std::int64_t group = results.groups[local];
    const Status status = covariance::fit_in_closed_form(
        groups.frame(group), groups.rows(group), [&](int p, double value, double error) {
          results.at(FitColumns::kValues + p, local) = value;
          results.at(results.columns.errors + p, local) = error;
        });
    results.at(FitColumns::kStatus, local) = static_cast<int>(status);
    results.at(FitColumns::kEdm, local) = status == Status::kOk ? 0 : math::kNaN;
    results.at(FitColumns::kIterations, local) = 0;
    const Cause cause = status == Status::kOk       ? Cause::kNone
                        : status == Status::kTooFew ? Cause::kTooFew
                                                    : Cause::kCollapsed;
    results.at(results.columns.reason, local) = optimise::Reason{cause}.packed();
    results.at(results.columns.runaway, local) = math::kNaN;
    if (results.columns.covariances < results.columns.reason) write_covariances(groups.frame(group), local);
  }

  BELLFIT_DEVICE void write_covariances(const model::Frame& frame, std::int64_t local) const {
    const auto value = [&](int p) { return results.at(FitColumns::kValues + p, local); };
    for (int a = 0, column = results.columns.covariances; a < frame.layout.variable_count; ++a) {
      for (int b = a + 1; b < frame.layout.variable_count; ++b) {
        // Between nearly collinear columns, rounding could take it past what the errors allow.
        const double most =
            results.at(results.columns.errors + a, local) * results.at(results.columns.errors + b, local);
        const double own =
            covariance::covariance_in_closed_form(frame.layout, a, b, value) / frame.events.weight();
        results.at(column++, local) = std::isnan(most) ? most : math::clamp(own, -most, most);
      }
    }
  }
};

struct ChooseWinner {
  [[maybe_unused]] static constexpr bool kWaitsForMemory = true;
  Fits fits;
  Results results;
  int* winners;

  BELLFIT_DEVICE void operator()(std::int64_t local, math::ProblemThreads threads) const {
    const std::int64_t slot = best_slot(fits, results.groups, local);
    Progress state = fits.progress[slot];
    const Problem problem = fits.problem(slot, state, threads);
    if (state.has_errors) optimise::invert_hessian(problem);
    const math::Vector constants = fits.records.constants[slot];
    threads.once([&] {
      winners[local] = static_cast<int>(slot);
      fits.progress[slot].has_errors = state.has_errors;
      constants[model::kRoute] = static_cast<int>(model::Route::kNoModel);
    });
    if (problem.structure.weighting != Weighting::kWeights || !state.has_errors) return;
    problem.copy_parameters(problem.point(), problem.trial());
    model::prepare_set(problem.frame, problem.trial(), constants, true);
  }
};

struct CorrectForWeights {
  Fits fits;
  Problems winners;
  Finisher finisher;
  int tested;           ///< the term whose significance is wanted, or kNone
  double* corrections;  ///< for its gain in log L: its amplitude's plain variance over the corrected one

  BELLFIT_DEVICE void operator()(std::int64_t local, math::ProblemThreads threads) const {
    const std::int64_t slot = winners.slot(local);
    const Problem problem = fits.problem(slot, fits.progress[slot], threads);
    const int j = tested == model::kNone
                      ? model::kNone
                      : problem.structure
                            .parameters[optimise::order_of(problem).source(problem.structure.terms[tested])]
                            .variable;
    const auto variance = [&] {
      return j != model::kNone && problem.progress.has_errors ? problem.hessian()(j, j) : 0;
    };
    const double plain = variance();
    if (problem.progress.has_errors) {
      gather_score_products(problem, finisher, local, fits.records.constants[slot]);
      optimise::apply_sandwich(problem);
    }
    threads.once(
        [&] { corrections[local] = plain > 0 && variance() > 0 ? plain / variance() : 1 / problem.unit; });
  }
};

struct WriteReport {
  Fits fits;
  Results results;
  const int* winners;

  BELLFIT_DEVICE void operator()(std::int64_t local) const {
    Progress state = fits.progress[winners[local]];
    const Problem problem = fits.problem(winners[local], state);
    const FitColumns& columns = results.columns;
    for (int column = 0; column < columns.count; ++column) results.at(column, local) = math::kNaN;
    results.at(FitColumns::kStatus, local) = static_cast<int>(state.status);
    results.at(FitColumns::kIterations, local) = state.iterations;
    if (std::isfinite(state.log_likelihood)) write_point(problem, local);
    results.at(columns.reason, local) = state.reason.packed();
    write_runaway(problem, local);
  }

  /// optimise::merit_of prefers a proper maximum to such a start, and the user is told so.
  BELLFIT_DEVICE void write_runaway(const Problem& winner, std::int64_t local) const {
    constexpr double kLeastGain = 1;
    for (std::int64_t slot = local; slot < fits.count; slot += results.groups.count) {
      const Progress& other = fits.progress[slot];
      if (other.reason.cause == Cause::kRanAway && other.reason.parameter != model::kNone &&
          other.log_likelihood > winner.progress.log_likelihood + kLeastGain * winner.unit)
        results.at(results.columns.runaway, local) = other.reason.parameter;
    }
  }

  BELLFIT_DEVICE void write_point(const Problem& problem, std::int64_t local) const {
    const FitColumns& columns = results.columns;
    results.at(FitColumns::kLogLikelihood, local) = problem.progress.log_likelihood;
    if (!problem.progress.has_diverged())
      results.at(FitColumns::kEdm, local) = problem.progress.edm / problem.unit;
    const optimise::Report report(problem);
    const model::Layout& layout = problem.frame.layout;
    for (int p = 0; p < layout.result_count(); ++p) {
      results.at(FitColumns::kValues + p, local) = report.value(p);
      results.at(columns.errors + p, local) =
          report.is_meaningless(p) ? Results::kMeaningless : report.error(p);
    }
    for (int a = 0, column = columns.covariances; column < columns.reason; ++a) {
      for (int b = a + 1; b < layout.variable_count; ++b)
        results.at(column++, local) =
            report.covariance(layout.variables[a].parameter, layout.variables[b].parameter);
    }
  }
};

struct BlankMeaningless {
  Results results;
  int parameters;
  bool keeps_values;
  std::int64_t* group_of_set;

  BELLFIT_DEVICE void operator()(std::int64_t local) const {
    group_of_set[local] = results.groups[local];
    for (int p = 0; p < parameters; ++p) {
      if (results.at(results.columns.errors + p, local) != Results::kMeaningless) continue;
      results.at(results.columns.errors + p, local) = math::kNaN;
      if (!keeps_values) results.at(FitColumns::kValues + p, local) = math::kNaN;
    }
  }
};

struct BlankUnscored {
  Results results;

  BELLFIT_DEVICE void operator()(std::int64_t local) const {
    double& log_likelihood = results.at(FitColumns::kLogLikelihood, local);
    if (!std::isfinite(log_likelihood) || results.status(local) == Status::kTooFew)
      log_likelihood = math::kNaN;
  }
};

bool takes_closed_form(const model::Layout& layout, const FitPlan& plan) {
  return covariance::has_closed_form(layout) && plan.interval_drop == 0;
}

}  // namespace

std::int64_t Fitter::batch_size(const FitPlan& plan, GroupList groups) {
  const model::Layout& layout = context_.layout();
  const std::int64_t result_bytes = 8 * (FitColumns(layout, plan).count + 2);
  if (part_ == model::Part::kAlone && takes_closed_form(layout, plan))
    return math::min(groups.count, kWorkingBytes / result_bytes);
  const int searches = 2 * math::max(layout.variable_count, layout.formula_count + layout.derived_count);
  const std::int64_t problems =
      math::max(math::max(part_ == model::Part::kAlone ? start_count(plan) : 1,
                          plan.significance_of != model::kNone ? kSignificanceRefits : 0),
                plan.interval_drop > 0 ? searches : 0);
  const std::int64_t histogram_bytes = 8 * starts::Binning::bins_for(context_.events.most_rows());
  const std::int64_t least_bytes = result_bytes + histogram_bytes + problems * minimiser_.bytes(0);
  std::int64_t count = 0;
  std::int64_t bytes = 0;
  constexpr std::int64_t kMostRowsOfSmall = 8 * kValueSlicing.usual_length;
  const auto fill = [&](std::int64_t room) {
    if (context_.events.most_rows() <= kMostRowsOfSmall) {
      count = math::clamp(math::divide_up(room, least_bytes), count, groups.count);
      return;
    }
    for (; count < groups.count && bytes < room; ++count) {
      const std::int64_t rows = context_.events.rows(groups[count]);
      bytes += least_bytes +
               (rows > kMostRowsOfSmall ? problems * evaluator_.sum_bytes(Order::kHessian, rows) : 0);
    }
  };
  fill(2 * kWorkingBytes);
  // Each batch waits for its few thorough searches and slow fits, however large it is.
  if (count < groups.count) fill(Stream::spare_bytes());
  return count;
}

void Fitter::report(const FitPlan& plan, const Fits& fits, const Results& results) {
  Stream& stream = context_.stream;
  const std::int64_t count = results.groups.count;
  int* slots = winners_.reserve<int>(count);
  stream.for_each_long(count, minimiser_.step_cost(), ChooseWinner{fits, results, slots},
                       minimiser_.sharing(count));
  if (context_.layout().weighting == Weighting::kWeights) {
    const Problems winners{count, slots, fits.group_of_slot};
    const Finisher finisher =
        evaluator_.sum(winners, fits.records, Order::kScoreProducts, Precision::kDouble);
    stream.for_each_long(
        count, minimiser_.step_cost(),
        CorrectForWeights{fits, winners, finisher, plan.significance_of, corrections_.reserve<double>(count)},
        minimiser_.sharing(count));
  }
  stream.for_each_long(count, 300, WriteReport{fits, results, slots});
}

void Fitter::conclude(const FitPlan& plan, const Fits& fits, const Results& results) {
  report(plan, fits, results);
  if (plan.interval_drop > 0) find_intervals(plan, fits, results);
  if (plan.significance_of != model::kNone) find_significance(plan, results);
}

const std::int64_t* Fitter::blank_meaningless(const FitPlan& plan, const Results& results) {
  auto* groups = matches_.reserve<std::int64_t>(results.groups.count);
  context_.stream.for_each(
      results.groups.count, 20,
      BlankMeaningless{results, context_.layout().parameter_count, plan.keep_meaningless, groups});
  return groups;
}

/// log L comes from the values as they are reported, so that `eval` gives the same bits.
void Fitter::score(const FitPlan& plan, const Results& results) {
  const model::Layout& layout = context_.layout();
  const std::int64_t count = results.groups.count;
  ResidentSets sets{{false, {0, count}, {}, 1, blank_meaningless(plan, results)}, {}, count};
  for (int j = 0; j < layout.free_count(); ++j)
    sets.cells.push_back(
        {results.memory + (FitColumns::kValues + layout.variables[j].parameter) * count, 1, {}});
  if (plan.scores)
    evaluator_.evaluate(sets, Precision::kDouble, {results.memory + FitColumns::kLogLikelihood * count});
  context_.stream.for_each(count, 5, BlankUnscored{results});
}

void Fitter::fit(const FitPlan& plan, GroupList groups, double* columns) {
  const FitColumns form(context_.layout(), plan);
  part_ = model::Part::kAlone;
  const GroupList resident =
      groups.list == nullptr
          ? groups
          : GroupList(0, groups.count,
                      upload(context_.stream, chosen_, groups.list + groups.first, groups.count));
  for (std::int64_t done = 0; done < groups.count;) {
    const std::int64_t count = batch_size(plan, groups.part(done, groups.count - done));
    const Results results{form, resident.part(done, count), results_.reserve<double>(count * form.count)};
    if (takes_closed_form(context_.layout(), plan)) {
      context_.stream.for_each_long(count, 10 * form.count, FitInClosedForm{context_.groups(), results});
    } else {
      conclude(plan, maximise(plan, results.groups), results);
    }
    score(plan, results);
    context_.stream.copy_columns(results.memory, form.count, count, columns + done, groups.count);
    done += count;
  }
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
