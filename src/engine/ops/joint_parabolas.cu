// After a joint fit's maximum: each sample leads in turn, against a parabola for its companions.

#include <algorithm>

#include "engine/ops/joint_minimise.hpp"
#include "optimise/conclusion.hpp"
#include "optimise/step.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using model::Part;
using optimise::Problem;
using optimise::Progress;

/// In log L: how much of their loss may be due to the curvature of the companions' parabola. The common
/// variables are then within 0.15 of their errors, and what the parabola misses is a tenth of that loss at
/// most.
constexpr double kMostBend = 0.01;

/// A fit that has failed only shows where it stopped.
struct BeginAtMaximum : FromRecords {
  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    const Samples::Outcome outcome = samples.outcomes[samples.fit_of_row[rows[slot]]];
    Progress state;
    state.iterations = outcome.iterations;
    const Problem lead = problem(slot, state);
    optimise::begin<Manifold>(lead);
    if (!optimise::is_maximum(outcome.status)) {
      lead.copy_parameters(lead.trial(), lead.point());
      math::fill({}, lead.hessian().entries, math::square(lead.variables), 0);
      for (int j = 0; j < lead.variables; ++j) lead.resting_freedom()[j] = optimise::kMoving;
      state.log_likelihood = 0;
      state.is_checked = true;
      lead.stop(record(slot).status(), record(slot).reason().cause, record(slot).reason().parameter);
    }
    fits.submit(slot, lead);
  }
};

struct LendParabola {
  Fits fits;
  Problems running;
  Samples samples;
  const std::int64_t* rows;
  std::int64_t row_count;
  double tolerance;

  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    // Without curvature, the profile may still change its form once the samples' models do, which the metric
    // tells.
    constexpr double kMetricPerBend = 100;
    const std::int64_t slot = running.slot(i);
    const std::int64_t row = rows[slot % row_count];
    const model::Layout& layout = *fits.groups.layout;
    const double* total = samples.total(samples.fit_of_row[row]);
    const double* own = samples.record(row) + samples.profile_offset;
    double* fields = fits.profile_fields(slot);
    for (int field = 0; field < samples.profile_size(); ++field) fields[field] = total[field] - own[field];

    const Profile others(layout, fields);
    const Elimination record(layout, samples.record(row));
    const math::Vector trial = fits.records.parameters[slot];
    const auto shift = [&](int a) {
      return record.shift_to(a, trial[layout.variables[layout.common_variable(a)].parameter]);
    };
    double strain = std::abs(others.move(shift));
    for (int a = 0; a < others.common; ++a)
      strain += others.metric(a) * math::square(shift(a)) / (2 * kMetricPerBend);
    fits.progress[slot].waits =
        std::isfinite(tolerance) && others.samples() > 0 &&
        !(strain <= tolerance * fits.groups.frame(samples.groups[row]).event_weight());
  }
};

/// Its log L is about to change a little, so its trial cannot be compared with its point.
struct ListWaiting {
  Fits fits;
  int* list;
  std::int64_t* length;

  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    Progress state = fits.progress[slot];
    if (!state.waits) return;
    state.waits = false;
    state.fresh = state.fresh || !state.is_probing;
    fits.submit(slot, fits.problem(slot, state));
    list[take_ticket(length)] = static_cast<int>(slot);
  }
};

}  // namespace

void JointMinimiser::run_with_parabolas(const Fits& fits, double tolerance) {
  leads_.run(fits, {fits.count}, [&](const Problems& running) {
    context_.stream.for_each_leaf(
        running.count, 50,
        LendParabola{fits, running, registry_.samples(), resident_rows_, std::ssize(rows_), tolerance});
  });
}

Fits JointMinimiser::lead_at_maxima(std::span<const std::int64_t> rows) {
  rows_ = rows;
  resident_rows_ = upload(context_.stream, row_memory_, rows.data(), std::ssize(rows));
  const Fits fits = leads_.reserve(std::ssize(rows), Part::kLead);
  context_.stream.for_each_long(fits.count, leads_.step_cost() / 2,
                                BeginAtMaximum{{fits, registry_.samples(), resident_rows_}});
  run_with_parabolas(fits, math::kInfinity);
  return fits;
}

void JointMinimiser::run(const Fits& fits) {
  run_with_parabolas(fits, kMostBend);
  int* list = listed_.reserve<int>(fits.count);
  std::int64_t* length = context_.fresh_counters(1);
  context_.stream.for_each_long(fits.count, 20, ListWaiting{fits, list, length});
  std::vector<int> slots(download(context_.stream, length));
  context_.stream.copy(list, std::ssize(slots), slots.data());
  context_.stream.wait();
  std::ranges::sort(slots);  // Neighbours in memory stay neighbours in a pass.
  std::vector<std::int64_t> rows(slots.size());
  std::ranges::transform(slots, rows.begin(), [&](int slot) { return rows_[slot % rows_.size()]; });
  for (std::size_t done = 0; done < slots.size();) {
    const auto count = static_cast<std::size_t>(registry_.room_for(std::span(rows).subspan(done)));
    run_with_companions(
        fits, registry_.enlist(std::span(slots).subspan(done, count), std::span(rows).subspan(done, count)));
    done += count;
  }
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
