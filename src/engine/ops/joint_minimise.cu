#include "engine/ops/joint_minimise.hpp"

#include <algorithm>
#include <numeric>

#include "optimise/conclusion.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using model::Part;
using optimise::Problem;
using optimise::Progress;

BELLFIT_INLINE void read_common_values(const model::Layout& layout, math::Vector parameters, double* values) {
  for (int a = 0; a < layout.joint.common_count; ++a)
    values[a] = parameters[layout.variables[layout.common_variable(a)].parameter];
}

struct TakeStarts {
  const model::Layout* layout;
  Samples samples;
  int kind;
  const double* starts;

  BELLFIT_DEVICE void operator()(std::int64_t row) const {
    if (samples.kinds[row] != kind) return;
    const Elimination record(*layout, samples.record(row));
    record.start_at(starts + row * layout->parameter_count);
    record.set_verdict(Status::kOk, {});
    for (int p = 0; p < layout->parameter_count; ++p) {
      if (layout->parameters[p].is_fixed() && layout->origins[p].source == model::kNone)
        record.parameters()[p] = layout->fixed_value(samples.groups[row], p);
    }
    // Beside fractions that are all on a grid, the last is neither a variable nor a constant.
    if (layout->balances_fractions && layout->parameters[layout->last_term()].variable == model::kNone)
      model::fill_last_fraction(*layout, math::Vector(record.parameters()));
  }
};

struct BeginClimb : FromRecords {
  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    Progress state;
    const Problem lead = problem(slot, state);
    optimise::begin_again<Manifold>(lead);
    fits.submit(slot, lead);
  }
};

/// Before the companions' turn. The records of the last turn become the lead's own if it has accepted that
/// trial.
struct Brief {
  Fits fits;
  Roster roster;

  BELLFIT_INLINE Progress& settle(std::int64_t i) const {
    Progress& state = fits.progress[roster.slots[i]];
    Roster::Lead& lead = roster.leads[i];
    if (lead.is_running && state.has_moved) lead.side = lead.trial_side();
    state.has_moved = false;
    return state;
  }
  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    if ((roster.leads[i].is_running = settle(i).running))
      read_common_values(*fits.groups.layout, fits.records.parameters[roster.slots[i]], roster.values_of(i));
  }
};

/// A lead that has reached a maximum is left running, to be maximised once more as a companion.
struct EndClimb : Brief {
  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    Progress& state = settle(i);
    Roster::Lead& lead = roster.leads[i];
    if (lead.side == model::kNone)
      lead.side = lead.trial_side();  // Its companions show why it could not start.
    const Problem problem = fits.problem(roster.slots[i], state);
    const math::Vector end = std::isfinite(state.log_likelihood) ? problem.point() : problem.trial();
    const Elimination record(problem.frame.layout, roster.samples.record(lead.row));
    record.start_at(end);
    record.set_verdict(state.status, state.reason);
    read_common_values(problem.frame.layout, end, roster.values_of(i));
    roster.samples.outcomes[roster.samples.fit_of_row[lead.row]] = {state.status, state.iterations};
    lead.is_running = optimise::is_maximum(state.status);
  }
};

struct KeepRecords {
  const model::Layout* layout;
  Roster roster;
  int kind;

  BELLFIT_DEVICE void operator()(std::int64_t member) const {
    const std::int64_t row = roster.row(member);
    if (roster.samples.kinds[row] != kind || roster.is_lead(member)) return;
    const Elimination record(*layout, roster.samples.record(row));
    const Status obstacle = record.status();
    const optimise::Reason reason = record.reason();
    math::copy({}, math::Vector(roster.last_record(member)), roster.samples.record_size,
               math::Vector(roster.samples.record(row)));
    record.move_to(roster.values_of(roster.lead_of_member[member]));
    if (!roster.lead_of(member).is_running && obstacle != Status::kOk) record.set_verdict(obstacle, reason);
  }
};

struct ListMembers {
  Roster roster;
  int kind;
  bool wants_leads;
  std::int64_t* list;
  std::int64_t* length;

  BELLFIT_DEVICE void operator()(std::int64_t member) const {
    if (roster.lead_of(member).is_running && roster.is_lead(member) == wants_leads &&
        roster.samples.kinds[roster.row(member)] == kind)
      list[take_ticket(length)] = member;
  }
};

struct BeginCompanion {
  Fits fits;
  Roster roster;
  const std::int64_t* members;

  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    const std::int64_t member = members[slot];
    fits.group_of_slot[slot] = roster.samples.groups[roster.row(member)];
    Progress state;
    const Problem problem = fits.problem(slot, state);
    Elimination(problem.frame.layout, roster.last_record(member))
        .predict(roster.values_of(roster.lead_of_member[member]), problem.trial());
    optimise::begin_again<Manifold>(problem);
    if (!optimise::has_balanced_fractions(problem))
      problem.stop(Status::kSingular, optimise::Cause::kNoModel);
    fits.submit(slot, problem);
  }
};

struct Eliminate : BeginCompanion {
  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    Progress state = fits.progress[slot];
    const Elimination record(*fits.groups.layout, roster.next_record(members[slot]));
    record.take(fits.problem(slot, state));
    // The lead will refuse this trial. Should it then find no maximum, here is the reason.
    if (roster.is_climb && std::isinf(record.profile().log_likelihood()) &&
        state.reason.cause != optimise::Cause::kNoModel)
      Elimination(*fits.groups.layout, roster.samples.record(roster.row(members[slot])))
          .set_verdict(state.status, state.reason);
  }
};

struct BeginProducts : FromRecords {
  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    Progress state;
    const Problem companion = problem(slot, state);
    optimise::complete_trial(companion);
    companion.copy_parameters(companion.trial(), companion.point());
    fits.submit(slot, companion);
  }
};

struct ProjectProducts : FromRecords {
  Finisher finisher;

  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    const math::Vector constants = fits.records.constants[slot];
    if (model::route_of(constants) == model::Route::kNoModel) return;
    Progress state;
    const Problem companion = fits.problem(slot, state);
    gather_score_products(companion, finisher, slot, constants);
    optimise::pull_back_score_products(companion);
    const Profile profile = record(slot).profile();
    record(slot).project(companion.factor(), companion.target(),
                         [&](int a, int b) -> double& { return profile.score_products(a, b); });
  }
};

}  // namespace

void JointMinimiser::climb(const JointFits& fits) {
  registry_.enrol(fits);
  take_starts();
  for (int kind = 0; kind < kind_count(); ++kind) {
    std::vector<std::int64_t> rows;
    std::ranges::copy_if(fits.leads, std::back_inserter(rows),
                         [&](std::int64_t row) { return fits.kinds[row] == kind; });
    for (std::span<const std::int64_t> rest = rows; !rest.empty();) {
      const std::int64_t count = registry_.room_for(rest);
      use_kind(kind);
      climb_from(rest.first(count));
      rest = rest.subspan(count);
    }
  }
  for (int kind = 0; kind < kind_count() && fits.layouts[kind]->weighting == Weighting::kWeights; ++kind) {
    use_kind(kind);
    const std::int64_t batch = math::divide_up(kWorkingBytes, companions_.bytes(0));
    for (std::span<const std::int64_t> rest = registry_.rows_of(kind); !rest.empty();) {
      const std::int64_t count = math::min<std::int64_t>(batch, std::ssize(rest));
      add_score_products(rest.first(count));
      rest = rest.subspan(count);
    }
  }
  registry_.sum_totals();
}

void JointMinimiser::take_starts() {
  const JointFits& fits = registry_.fits();
  const double* starts = upload(context_.stream, starts_, fits.starts.data(), std::ssize(fits.starts));
  for (int kind = 0; kind < kind_count(); ++kind) {
    if (registry_.rows_of(kind).empty()) continue;
    use_kind(kind);
    context_.stream.for_each_leaf(std::ssize(fits.groups), 50,
                                  TakeStarts{context_.groups().layout, registry_.samples(), kind, starts});
  }
}

void JointMinimiser::climb_from(std::span<const std::int64_t> lead_rows) {
  Stream& stream = context_.stream;
  const int own_kind = registry_.fits().kinds[lead_rows.front()];
  const Fits fits = leads_.reserve(std::ssize(lead_rows), Part::kLead);
  const std::int64_t* rows = upload(stream, row_memory_, lead_rows.data(), fits.count);
  stream.for_each_long(fits.count, leads_.step_cost(), BeginClimb{{fits, registry_.samples(), rows}});
  std::vector<int> slots(lead_rows.size());
  std::iota(slots.begin(), slots.end(), 0);
  Roster roster = registry_.enlist(slots, lead_rows);
  roster.is_climb = true;
  run_with_companions(fits, roster);

  stream.for_each_long(fits.count, 100, EndClimb{{fits, roster}});
  maximise_members(roster, own_kind, Members::kLeads);
  for (int kind = 0; kind < kind_count(); ++kind) {
    if (!registry_.has_companions(kind)) continue;
    use_kind(kind);
    stream.for_each_long(roster.member_count, 100, KeepRecords{context_.groups().layout, roster, kind});
  }
}

void JointMinimiser::add_score_products(std::span<const std::int64_t> rows) {
  const Fits fits = companions_.reserve(std::ssize(rows), Part::kCompanion);
  const FromRecords from{fits, registry_.samples(),
                         upload(context_.stream, row_memory_, rows.data(), fits.count)};
  context_.stream.for_each_long(fits.count, companions_.step_cost(), BeginProducts{from});
  const Finisher finisher = evaluator_.sum({fits.count, nullptr, fits.group_of_slot}, fits.records,
                                           Order::kScoreProducts, Precision::kDouble);
  context_.stream.for_each_long(fits.count, companions_.step_cost(), ProjectProducts{from, finisher});
}

void JointMinimiser::maximise_members(const Roster& roster, int kind, Members members) {
  Stream& stream = context_.stream;
  auto* list = listed_.reserve<std::int64_t>(roster.member_count);
  std::int64_t* length = context_.fresh_counters(1);
  stream.for_each_leaf(roster.member_count, 5,
                       ListMembers{roster, kind, members == Members::kLeads, list, length});
  const std::int64_t count = download(stream, length);
  if (count == 0) return;
  use_kind(kind);
  const std::int64_t batch = math::divide_up(kWorkingBytes, companions_.bytes(0));
  for (std::int64_t first = 0; first < count; first += batch) {
    const Fits fits = companions_.reserve(math::min(batch, count - first), Part::kCompanion);
    const BeginCompanion begin{fits, roster, list + first};
    stream.for_each_long(fits.count, companions_.step_cost() / 2, begin);
    companions_.run(fits);
    stream.for_each_long(fits.count, companions_.step_cost() / 2, Eliminate{begin});
  }
}

void JointMinimiser::run_with_companions(const Fits& fits, const Roster& roster) {
  const SharedLayout own_layout = context_.shared_layout();
  leads_.run(fits, {roster.lead_count, roster.slots}, [&](const Problems& /*running*/) {
    context_.stream.for_each_leaf(roster.lead_count, 20, Brief{fits, roster});
    for (int kind = 0; kind < kind_count(); ++kind) {
      if (registry_.has_companions(kind)) maximise_members(roster, kind, Members::kCompanions);
    }
    registry_.sum_companions(roster, fits);
    context_.use(own_layout);
  });
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
