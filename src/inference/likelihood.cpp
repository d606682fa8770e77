#include "bellfit/likelihood.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>

#include "bellfit/errors.hpp"
#include "inference/check_events.hpp"
#include "inference/evaluate.hpp"
#include "inference/fit.hpp"
#include "inference/scan.hpp"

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

}  // namespace

struct Likelihood::State {
  State(Events events, const ModelOptions& model, const RunOptions& run)
      : session(std::move(events), model, inference::Crew(run), inference::HostEvents::kKeep) {}

  std::mutex turn;
  inference::Session session;
};

Likelihood::Likelihood(Events events, const ModelOptions& model, const RunOptions& run) {
  inference::check_events(events);
  state_ = std::make_unique<State>(std::move(events), model, run);
}

Likelihood::Likelihood(Likelihood&&) noexcept = default;
Likelihood& Likelihood::operator=(Likelihood&&) noexcept = default;
Likelihood::~Likelihood() = default;

std::vector<std::string> Likelihood::free_parameters() const {
  const model::Model& model = state_->session.model();
  std::vector<std::string> names;
  for (const int parameter : model.free_parameters()) names.push_back(model.parameter_names[parameter]);
  return names;
}

void Likelihood::evaluate(const ParameterSets& sets, const EvalOptions& options, Sink& rows) {
  const std::lock_guard lock(state_->turn);
  inference::Session& session = state_->session;
  const std::vector<std::string> names = free_parameters();
  check_sets(sets, names, session.group_count());
  rows.start(session.keyed(inference::score_names(names, options)));

  std::optional<inference::SetBlock> block(std::in_place);
  block->count = sets.count;
  for (const std::span<const double> column : sets.columns) block->columns.push_back(column.data());
  if (!sets.groups.empty()) block->groups = sets.groups.data();
  block->take = [&](const inference::ScoredRows& scored) {
    std::vector<ColumnView> views = session.key_views(scored.groups);
    scored.scores.append_views(views);
    rows.write(scored.scores.rows(), views);
    session.observer().progress("sets", scored.sets.back() + 1, sets.count);
  };
  inference::evaluate(session, options, [&] { return std::exchange(block, std::nullopt); });
}

void Likelihood::scan(const ScanOptions& options, Sink& rows) {
  const std::lock_guard lock(state_->turn);
  inference::scan(state_->session, options, rows);
}

FitSummary Likelihood::fit(const FitOptions& options, Sink& rows, Sink* memberships) {
  const std::lock_guard lock(state_->turn);
  return inference::fit(state_->session, inference::Fitter(state_->session.models(), options),
                        {&rows, memberships});
}

}  // namespace bellfit
