#include "bellfit/likelihood.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>

#include "bellfit/errors.hpp"
#include "device/cpu_threads.hpp"
#include "inference/fit/fit.hpp"
#include "inference/joint/joint_evaluate.hpp"
#include "inference/likelihood_state.hpp"
#include "inference/run/check_events.hpp"
#include "inference/run/event_spans.hpp"
#include "inference/run/missing_values.hpp"
#include "inference/run/stored_bins.hpp"
#include "inference/scan/evaluate.hpp"
#include "inference/scan/scan.hpp"
#include "inference/search/search.hpp"

namespace bellfit {
namespace {

void check_sets(const ParameterSets& sets, std::span<const std::string> names, std::int64_t group_count) {
  const auto is_whole = [&](const auto& column) { return std::ssize(column) == sets.count; };
  if (sets.count < 0 || sets.columns.size() != names.size() || !std::ranges::all_of(sets.columns, is_whole)) {
    throw InputError(fmt::format("ParameterSets: expected a column of {} values for each of: {}", sets.count,
                                 fmt::join(names, ", ")));
  }
  const auto exists = [&](std::int64_t group) { return group >= 0 && group < group_count; };
  if (!sets.groups.empty() && (!is_whole(sets.groups) || !std::ranges::all_of(sets.groups, exists))) {
    throw InputError(
        fmt::format("ParameterSets: groups needs a number from 0 to {} for each set", group_count - 1));
  }
}

inference::SetBlock block_of(const ParameterSets& sets) {
  inference::SetBlock block;
  block.count = sets.count;
  for (const std::span<const double> column : sets.columns) block.columns.push_back(column.data());
  if (!sets.groups.empty()) block.groups = sets.groups.data();
  return block;
}

void evaluate_block(inference::Session& session, const EvalOptions& options, inference::SetBlock block) {
  std::optional rest(std::move(block));
  inference::evaluate(session, options, [&] { return std::exchange(rest, std::nullopt); });
}

}  // namespace

Likelihood::Likelihood(Events events, const ModelOptions& model, const RunOptions& run) {
  inference::check_form(inference::spans_of(events));
  inference::mark_missing_values(events);
  inference::check_bins(events, run.threads > 0 ? run.threads : device::default_threads());
  if (events.lower_edges.empty()) inference::check_values(inference::spans_of(events));
  state_ = std::make_unique<State>(std::move(events), model, run);
}

Likelihood::Likelihood(const EventSpans& events, const ModelOptions& model, const RunOptions& run) {
  inference::check_form(events);
  if (!events.location.is_cuda()) {
    *this = Likelihood(inference::copy_of(events), model, run);
    return;
  }
  if (!events.lower_edges.empty()) throw InputError("bins must be in host memory; copy them there");
  if (std::ranges::count(events.optional, true) > 0)
    throw InputError("events with optional columns must be in host memory; copy them there");
  inference::await_on_gpu(events.location, inference::columns_of(events));
  state_ = std::make_unique<State>(events, model, inference::staying_on(events.location, run));
}

Likelihood::Likelihood(Likelihood&&) noexcept = default;
Likelihood& Likelihood::operator=(Likelihood&&) noexcept = default;
Likelihood::~Likelihood() = default;

std::vector<std::string> Likelihood::free_parameters() const {
  const inference::Session& session = state_->session;
  if (session.samples() != nullptr) return inference::JointColumns(*session.joint_model()).names();
  return session.model().names_of(session.model().free_parameters());
}

std::vector<Interval> Likelihood::limits() const {
  const inference::Session& session = state_->session;
  if (session.samples() != nullptr) return inference::JointColumns(*session.joint_model()).limits();
  const model::Layout& layout = *session.model().layout;
  return {layout.limits, layout.limits + layout.free_count()};
}

std::int64_t Likelihood::group_count() const { return state_->session.fit_count(); }

void Likelihood::evaluate(const ParameterSets& sets, const EvalOptions& options, Sink& rows) {
  const std::lock_guard lock(state_->turn);
  inference::Session& session = state_->session;
  const std::vector<std::string> names = free_parameters();
  check_sets(sets, names, session.fit_count());
  if (sets.location.is_cuda()) {
    throw InputError("a Sink takes the scores of sets in host memory; for sets on a GPU, give a span there");
  }
  // A joint fit's row has the keys of its group, without a sample's.
  const std::size_t keys = session.fit_key_names().size();
  std::vector<std::string> header = session.keyed(inference::score_names(names, options));
  if (session.samples() != nullptr) header.erase(header.begin() + static_cast<std::ptrdiff_t>(keys));
  rows.start(header);

  inference::SetBlock block = block_of(sets);
  block.take = [&](const inference::ScoredRows& scored) {
    std::vector<ColumnView> views = session.key_views(scored.groups);
    views.resize(keys);
    scored.scores.append_views(views);
    rows.write(scored.scores.rows(), views);
    session.observer().progress("sets", scored.sets.back() + 1, sets.count);
  };
  evaluate_block(session, options, std::move(block));
}

void Likelihood::evaluate(const ParameterSets& sets, std::span<double> log_likelihoods, Precision precision) {
  const std::lock_guard lock(state_->turn);
  inference::Session& session = state_->session;
  check_sets(sets, free_parameters(), session.fit_count());
  const std::int64_t count = sets.count * (sets.groups.empty() ? session.fit_count() : 1);
  if (std::ssize(log_likelihoods) != count) {
    throw InputError(fmt::format("these sets give {} values, but the span has room for {}", count,
                                 log_likelihoods.size()));
  }
  if (sets.location.is_cuda()) return inference::evaluate_on_gpu(session, sets, precision, log_likelihoods);
  inference::SetBlock block = block_of(sets);
  block.take = [next = log_likelihoods.begin()](const inference::ScoredRows& scored) mutable {
    next = std::ranges::copy(scored.scores[0], next).out;
  };
  evaluate_block(session, {.precision = precision}, std::move(block));
}

void Likelihood::scan(const ScanOptions& options, Sink& rows) {
  const std::lock_guard lock(state_->turn);
  inference::scan(state_->session, options, rows);
}

FitSummary Likelihood::fit(const FitOptions& options, Sink& rows, Sink* memberships) {
  return fit(options, rows, memberships, nullptr);
}

FitSummary Likelihood::fit(const FitOptions& options, Sink& rows, Sink* memberships, Sink* sweights) {
  const std::lock_guard lock(state_->turn);
  return inference::fit(state_->session, inference::make_fitter(state_->session, options),
                        {&rows, memberships, sweights});
}

FitSummary Likelihood::search(const SearchOptions& options, Sink& rows) {
  const std::lock_guard lock(state_->turn);
  return inference::search(state_->session, options, rows);
}

}  // namespace bellfit
