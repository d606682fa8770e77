#include "inference/fit/bootstrap.hpp"

#include <fmt/format.h>

#include <numeric>

#include "bellfit/errors.hpp"
#include "device/parallel.hpp"
#include "inference/run/downloaded_events.hpp"
#include "inference/run/event_copy.hpp"
#include "math/normal.hpp"
#include "model/constraint_shifts.hpp"
#include "options/parse_options.hpp"

namespace bellfit::inference {
namespace {

std::shared_ptr<const Refitter> refitter_for(const Session& session, const Fitter& fitter) {
  constexpr std::int64_t kMostReplicas = 10'000'000;
  if (const std::int64_t count = fitter.options().bootstrap; count < 2 || count > kMostReplicas)
    throw InputError(fmt::format("--bootstrap {}: expected 2 to {}", count, kMostReplicas));
  if (fitter.joint() == nullptr && fitter.models().size() > 1)
    throw InputError("--bootstrap refits one model; give --model the count that was chosen, not a range");
  model::Observables observables = session.observables();
  if (observables.weighting == Weighting::kNone) observables.weighting = Weighting::kCounts;
  return std::make_shared<Refitter>(
      remake_model(session, session.spec(), observables, {}, options::parse_derived(fitter.options())),
      /*held=*/0, /*keeps_meaningless=*/false);
}

EventCopy copy_from(engine::Backend& backend, const model::Layout& layout,
                    std::span<const std::int64_t> starts) {
  const DownloadedEvents events(backend, layout, starts);
  EventCopy copy(layout);
  while (copy.group_count() + 1 < std::ssize(starts)) {
    copy.add_rows(events.group(copy.group_count()));
    copy.end_group();
  }
  return copy;
}

/// Of sorted values, linear between them.
double quantile(std::span<const double> values, double share) {
  const double place = share * static_cast<double>(values.size() - 1);
  const double below = values[static_cast<std::size_t>(place)];
  const double above = values[static_cast<std::size_t>(std::ceil(place))];
  return std::isfinite(above - below) ? std::lerp(below, above, place - std::floor(place))
         : share < 0.5                ? below
                                      : above;
}

/// The standard deviation, and the ends of the central 68.3%, of the values that are known.
std::array<double, Fits::kBootstrapColumns> spread_of(std::span<const double> replicas) {
  std::vector<double> values;
  std::ranges::copy_if(replicas, std::back_inserter(values), [](double value) { return !std::isnan(value); });
  if (values.size() < 2) return {math::kNaN, math::kNaN, math::kNaN};
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double scatter = 0;
  for (const double value : values) scatter += math::square(value - mean);
  return {std::isfinite(mean) ? std::sqrt(scatter / (count - 1)) : math::kInfinity,
          quantile(values, math::upper_tail(1)), quantile(values, math::upper_tail(-1))};
}

}  // namespace

Bootstrap::Bootstrap(Session& session, const Fitter& fitter)
    : session_(session),
      fitter_(fitter),
      replicas_(fitter.options().bootstrap),
      shown_(fitter.largest().shown()),
      refitter_(refitter_for(session, fitter)) {}

Cost Bootstrap::cost_of_a_replica(double rows, double groups) const {
  constexpr double kPassesOfRefit = 4;
  const model::Layout& layout = *refitter_->model().general().layout;
  return {.seconds = seconds_to_draw(layout, rows) +
                     kPassesOfRefit * groups * seconds_to_score(layout, rows / groups, 2),
          .cells = groups * refitter_->places().count,
          .drawn = rows * engine::downloaded_columns(layout),
          .fits = groups};
}

/// A chunk's replicas are drawn a few at a time, but their values are all kept.
Cost Bootstrap::cost_of_a_fit() const {
  const double samples = session_.samples_per_fit();
  const Cost replica = cost_of_a_replica(samples * session_.events_per_group(), samples);
  const auto count = static_cast<double>(replicas_);
  return {.seconds = count * replica.seconds,
          .cells = count * samples * static_cast<double>(shown_.size()),
          .drawn = replica.drawn};
}

/// Only the fits that have found a maximum.
std::vector<Bootstrap::Original> Bootstrap::originals_of(engine::Range chunk, const Fits& fits) const {
  std::vector<Original> originals;
  for (std::int64_t fit = chunk.first; fit < end_of(chunk); ++fit) {
    const std::int64_t first = session_.groups_of({fit, 1}).first - session_.groups_of(chunk).first;
    if (!is_maximum(fits.status(first))) continue;
    Original& original = originals.emplace_back();
    session_.add_fit(refitter_->model(), fit, original.samples);
    original.point = starting_point(refitter_->model(), original.samples, [&](std::int64_t row) {
      return fitter_.block_of(fits, first + row, engine::FitColumns::kValues);
    });
  }
  return originals;
}

std::vector<double> Bootstrap::draw_shifts(engine::Range chunk, engine::Range replicas) const {
  const model::JointModel& model = refitter_->model();
  const int most = model.most_constraints();
  JointBatch batch;
  for (std::int64_t fit = chunk.first; fit < end_of(chunk) && most > 0; ++fit)
    session_.add_fit(model, fit, batch);
  std::vector<double> shifts(replicas.count * batch.row_count() * most);
  for (std::int64_t place = 0; place * most < std::ssize(shifts); ++place) {
    const std::int64_t row = place % batch.row_count();
    model::scatter_constraints(*model.kinds[batch.kinds[row]].layout, fitter_.options().search.seed,
                               replicas.first + place / batch.row_count(), &shifts[place * most],
                               batch.groups[row], session_.group_count());
  }
  return shifts;
}

Matrix Bootstrap::refit_replicas(engine::Backend& backend, engine::Range chunk,
                                 std::span<const Original> originals, std::span<double> failures) const {
  const engine::Range groups = session_.groups_of(chunk);
  const model::Layout& layout = *session_.model().layout;
  const EventCopy source = copy_from(backend, layout, session_.starts_of(groups));
  std::vector<std::int64_t> numbers(groups.count);
  std::iota(numbers.begin(), numbers.end(), groups.first);
  const auto refitter = Refitter::standing_for(refitter_, numbers);
  Matrix values = Matrix::unknown(std::ssize(shown_) * groups.count, replicas_);
  const Cost each =
      cost_of_a_replica(static_cast<double>(source.starts().back()), static_cast<double>(groups.count));
  for (Pieces pieces({0, replicas_}, chunk_budget(session_.pool().is_on_gpu()).pays_for(each));
       !pieces.done();) {
    const engine::Range replicas = pieces.next();
    Trials trials;
    for (std::int64_t replica = 0; replica < replicas.count; ++replica) {
      for (const auto& [samples, point] : originals)
        refitter->add(trials, samples, replica * groups.count + samples.groups.front() - groups.first, point);
    }
    JointResults results;
    engine::with_spare_events(backend, [&] {
      backend.resample(source.views(), {layout.weighting, fitter_.options().search.seed, replicas,
                                        session_.starts_of(groups).front(), draw_shifts(chunk, replicas)});
      results = refitter->climb(backend, trials, Refitter::Detail::kErrors);
    });
    for (std::int64_t place = 0; place < trials.batch.row_count(); ++place) {
      const std::int64_t row = trials.batch.groups[place] % groups.count;
      const bool has_failed = !is_maximum(status_at(results.columns, place));
      failures[row] += has_failed ? 1 : 0;
      for (std::int64_t i = 0; i < std::ssize(shown_) && !has_failed; ++i)
        values[i * groups.count + row][replicas.first + trials.batch.groups[place] / groups.count] =
            results.columns[engine::FitColumns::kValues + shown_[i]][place];
    }
    if (chunk.count == session_.fit_count())
      session_.observer().progress("replicas", end_of(replicas), replicas_);
  }
  return values;
}

void Bootstrap::run(engine::Backend& backend, engine::Range chunk, Fits& fits) const {
  const std::vector<Original> originals = originals_of(chunk, fits);
  fits.bootstrap = Matrix::unknown(Fits::kBootstrapColumns * std::ssize(shown_) + 1, fits.size());
  if (originals.empty()) return;
  std::vector<double> failures(fits.size());
  const Matrix values = refit_replicas(backend, chunk, originals, failures);
  device::parallel_for(fits.size(), session_.pool().threads(), [&](std::int64_t row) {
    if (!is_maximum(fits.status(row))) return;
    const model::Layout& layout = *fitter_.models()[fits.winners[row]].layout;
    fits.bootstrap[fits.bootstrap.columns() - 1][row] = failures[row];
    for (std::int64_t i = 0; i < std::ssize(shown_); ++i) {
      if (shown_[i] < layout.parameter_count && layout.parameters[shown_[i]].is_fixed()) continue;
      const auto spread = spread_of(values[i * fits.size() + row]);
      for (int part = 0; part < Fits::kBootstrapColumns; ++part)
        fits.bootstrap[i * Fits::kBootstrapColumns + part][row] = spread[part];
    }
  });
}

}  // namespace bellfit::inference
