#include "inference/search/asymptotics.hpp"

#include <fmt/format.h>

#include <map>

#include "bellfit/fit_summary.hpp"
#include "device/parallel.hpp"
#include "inference/search/boundary.hpp"
#include "inference/search/crossing.hpp"
#include "inference/search/fresh_fits.hpp"
#include "inference/search/hypothesis.hpp"
#include "inference/search/toy_rows.hpp"

namespace bellfit::inference {
namespace {

using engine::FitColumns;

/// In log L, by which two climbs to one maximum may differ.
constexpr double kSameMaximum = 1e-4;

/// A round's fits, in the order in which they were added.
struct Climbs {
  const Refitter& model;
  const JointBatch& batch;
  JointResults results;
  std::int64_t next = 0;

  /// The next one's log L.
  double take(double strength, Profiled& known) {
    const std::int64_t fit = next++;
    known = std::isnan(results.log_likelihoods[fit])
                ? Profiled{}
                : Profiled{model.point_of(results, batch, fit), strength};
    return results.log_likelihoods[fit];
  }
};

class Asymptotics {
 public:
  Asymptotics(engine::Backend& backend, const Session& session, const SearchPlan& plan, std::span<Stop> stops,
              int threads)
      : backend_(backend), session_(session), plan_(plan), threads_(threads) {
    for (Stop& stop : stops) {
      if (begin(stop)) stops_.push_back({&stop});
    }
  }

  void run() {
    make_asimov_sets();
    if (stops_.empty()) return;
    take_slopes();
    fit_signal();
    if (has_rival_maxima(plan_)) fit_rivals();
    refit_without();
    fit_deficits();
    load_asimov_sets();
    find_limits();
  }

 private:
  struct Entry {
    Stop* stop;
    std::optional<AsimovSet> asimov{};
    std::int64_t first_group = 0;  ///< of that set, among the spare events
    double asimov_null = math::kNaN;
    double asimov_slope = 0;  ///< at no signal, which only the scatter of a drawn set gives
    std::array<Crossing, kLimitCount> crossings{};
    std::array<Profiled, kLimitCount> last_of_asimov{};
    Profiled last_of_data{};
  };

  bool begin(Stop& stop) {
    const Background& background = *stop.background;
    stop.status = background.status;
    stop.reason = background.reason;
    if (!is_maximum(background.status)) return false;
    stop.without = background.point;
    stop.null_log_likelihood = background.log_likelihood;
    for (int axis = 0; axis < plan_.signal.strength(); ++axis)
      plan_.data.free->set(stop.without, background.samples, axis, plan_.signal.on_axis(axis, stop.point));
    if (!rows_.contains(&background))
      rows_.emplace(&background, rows_for_toys(backend_, session_, background.samples));
    return true;
  }
  const EventCopy& rows_of(const Stop& stop) const { return rows_.at(stop.background); }

  void make_asimov_sets() {
    if (plan_.draws_asimov) {
      engine::with_spare_events(backend_, [&] {
        for (Entry& entry : stops_)
          entry.asimov = draw_asimov_set(backend_, plan_, *entry.stop, rows_of(*entry.stop));
      });
    } else {
      device::parallel_for(stops_.size(), threads_, [&](std::size_t i) {
        stops_[i].asimov = asimov_histogram(plan_, *stops_[i].stop, rows_of(*stops_[i].stop));
      });
    }
    std::erase_if(stops_, [](const Entry& entry) {
      Stop& stop = *entry.stop;
      stop.sensitivity = entry.asimov->sensitivity;
      if (stop.sensitivity.events > 0 && !std::isnan(stop.sensitivity.information)) return false;
      stop.status = Status::kSingular;
      stop.reason = "the signal has no events in the window or is no model here";
      return true;
    });
  }

  /// Of log L by the strength at 0, on the groups and at the point that `add(trials, entry, strength)`
  /// chooses.
  template <class Add>
  std::vector<double> slopes(const Refitter& model, const Add& add) const {
    Trials trials;
    for (const Entry& entry : stops_) {
      add(trials, entry, 0);
      add(trials, entry, kSlopeStep * entry.stop->sensitivity.scale());
    }
    const std::vector<double> scores = model.score(backend_, trials);
    std::vector<double> found(stops_.size());
    for (std::size_t i = 0; i < found.size(); ++i)
      found[i] = (scores[2 * i + 1] - scores[2 * i]) / (kSlopeStep * stops_[i].stop->sensitivity.scale());
    return found;
  }

  void take_slopes() {
    const std::vector<double> found =
        slopes(*plan_.data.free, [&](Trials& trials, const Entry& entry, double strength) {
          plan_.add(trials, *entry.stop, entry.stop->without, strength);
        });
    for (std::size_t i = 0; i < found.size(); ++i) stops_[i].stop->slope = found[i];
  }

  void fit_signal() {
    const Refitter& model = *plan_.data.free;
    Trials trials;
    for (const Entry& entry : stops_) {
      const Stop& stop = *entry.stop;
      plan_.add(trials, stop, stop.without, first_strength(stop.slope, stop.sensitivity.scale()));
    }
    const JointResults results = model.climb(backend_, trials, Refitter::Detail::kErrors);
    for (std::int64_t i = 0; i < trials.size(); ++i) take_best(*stops_[i].stop, results, trials.batch, i);
  }

  void take_best(Stop& stop, const JointResults& results, const JointBatch& batch, std::int64_t fit) const {
    const Refitter& model = *plan_.data.free;
    stop.status = status_at(results.columns, batch.leads[fit]);
    stop.reason = model.reason_of(results, batch, fit);
    if (!is_maximum(stop.status)) return;
    if (!(results.log_likelihoods[fit] > stop.null_log_likelihood - kSameMaximum)) {
      stop.status = Status::kNotConverged;
      stop.reason = "the fit with the signal ended below the one without";
      return;
    }
    stop.best = model.point_of(results, batch, fit);
    stop.best_log_likelihood = results.log_likelihoods[fit];
    stop.strength = model.named_entry(results, batch, fit, plan_.signal.strength(), FitColumns::kValues);
    stop.error = model.named_entry(results, batch, fit, plan_.signal.strength(), model.places().errors);
  }

  void fit_rivals() {
    std::vector<Stop*> all(stops_.size());
    std::ranges::transform(stops_, all.begin(), &Entry::stop);
    const std::vector<FitPoint> points = fit_afresh(backend_, session_, plan_, all, threads_);
    Trials trials;
    std::vector<Stop*> tried;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Background& background = *all[i]->background;
      if (points[i].empty()) continue;
      plan_.data.free->add(trials, background.samples, background.first_group(), points[i]);
      tried.push_back(all[i]);
    }
    const JointResults results = plan_.data.free->climb(backend_, trials, Refitter::Detail::kErrors);
    for (std::int64_t i = 0; i < trials.size(); ++i) {
      Stop rival = *tried[i];
      take_best(rival, results, trials.batch, i);
      if (is_maximum(rival.status)) weigh_rival(*tried[i], std::move(rival));
    }
  }

  /// The higher maximum is the best fit. The limit lies above the lower one too, unless that is excluded.
  void weigh_rival(Stop& stop, Stop rival) const {
    constexpr double kApart = 0.1;  // in the strength's errors
    if (!(rival.best_log_likelihood < stop.best_log_likelihood + kSameMaximum)) std::swap(stop, rival);
    if (!(std::abs(rival.strength - stop.strength) >
          kApart * std::fmax(stop.error, stop.sensitivity.scale())))
      return;
    const double loss = cls::q_of(stop.highest_log_likelihood(), rival.best_log_likelihood);
    const bool is_allowed =
        std::sqrt(loss) < cls::separation_at(cls::kBands[cls::kMedian], plan_.options.level);
    const Stop& outer = is_allowed && rival.strength > stop.strength ? rival : stop;
    if (outer.strength > 0) stop.outermost = {outer.best, outer.strength};
    if (is_allowed)
      stop.remark(fmt::format("another maximum has {} = {:.3g}", plan_.signal.column_name(), rival.strength));
  }

  /// On its way, a fit may have found a better background, whose gain is not the signal's.
  void refit_without() {
    constexpr double kNoteworthy = 2;
    Trials trials;
    std::vector<Stop*> refitted;
    for (const Entry& entry : stops_) {
      if (!(std::abs(entry.stop->significance()) > kNoteworthy)) continue;
      plan_.add(trials, *refitted.emplace_back(entry.stop), entry.stop->best, 0);
    }
    const JointResults results = plan_.data.held->climb(backend_, trials);
    for (std::size_t i = 0; i < refitted.size(); ++i) {
      if (results.log_likelihoods[i] > refitted[i]->null_log_likelihood + kSameMaximum)
        refitted[i]->null_log_likelihood = results.log_likelihoods[i];
    }
  }

  void fit_deficits() {
    std::vector<Deficit> deficits;
    for (const Entry& entry : stops_) {
      Stop& stop = *entry.stop;
      if (is_maximum(stop.status) || !(stop.slope < 0)) continue;
      EventCopy guards = !plan_.draws_asimov && plan_.layout().columns == 1
                             ? fine_histogram(plan_, stop, rows_of(stop)).rows
                             : entry.asimov->rows;
      if (std::isfinite(stop.sensitivity.information)) {
        deficits.push_back({&stop, std::move(guards)});
      } else {  // Somewhere the signal has no background to take from.
        stop.take_boundary(plan_.signal.names().back(), 0, stop.null_log_likelihood);
      }
    }
    fit_at_boundary(backend_, session_, plan_, deficits);
  }

  void load_asimov_sets() {
    EventCopy all(*plan_.asimov->model().general().layout);
    std::vector<std::int64_t> groups;
    std::vector<double> shifts;
    Trials trials;
    for (Entry& entry : stops_) {
      const JointBatch& samples = entry.stop->background->samples;
      entry.first_group = all.group_count();
      all.add_groups(std::exchange(entry.asimov, std::nullopt)->rows);
      groups.insert(groups.end(), samples.groups.begin(), samples.groups.end());
      std::ranges::copy(shifts_to(plan_.data.free->model(), samples, entry.stop->without),
                        std::back_inserter(shifts));
      plan_.add(trials, *entry.stop, entry.first_group, entry.stop->without, 0);
    }
    asimov_ = Refitter::standing_for(plan_.asimov, groups);
    engine::with_spare_events(backend_, [&] {
      backend_.load(all.views(shifts));
      const JointResults nulls = asimov_->climb(backend_, trials);
      for (std::size_t i = 0; i < stops_.size(); ++i) stops_[i].asimov_null = nulls.log_likelihoods[i];
      if (plan_.draws_asimov) take_asimov_slopes(nulls, trials.batch);
    });
  }

  void take_asimov_slopes(const JointResults& nulls, const JointBatch& batch) {
    const std::vector<double> found =
        slopes(*asimov_, [&](Trials& trials, const Entry& entry, double strength) {
          plan_.add(trials, *entry.stop, entry.first_group,
                    asimov_->point_of(nulls, batch, &entry - stops_.data()), strength);
        });
    for (std::size_t i = 0; i < found.size(); ++i)
      stops_[i].asimov_slope = std::isfinite(stops_[i].stop->sensitivity.information) ? found[i] : 0;
  }

  void start_crossings(Entry& entry) const {
    constexpr double kSlopeOfExclusion = 1.3;
    constexpr double kTellingStrength =
        0.1;  // in errors; a fit nearer to 0 does not show where the others go
    const Stop& stop = *entry.stop;
    const double error = std::fmax(stop.sensitivity.scale(), stop.error);
    for (int band = 0; band < kObserved; ++band)
      entry.crossings[band] = {0, separations_[band] * error, 1, Crossing::kExactTolerance};
    if (std::abs(stop.strength) > kTellingStrength * error && !stop.has_rivals())
      entry.last_of_asimov.fill(entry.last_of_data = {stop.best, stop.strength});
    const double origin =
        stop.has_excess() && std::isnan(stop.strength) ? math::kNaN : stop.origin().strength;
    entry.crossings[kObserved] = {origin, origin + separations_[cls::kMedian] * error, kSlopeOfExclusion,
                                  Crossing::kExactTolerance};
  }

  void find_limits() {
    std::ranges::transform(cls::kBands, separations_.begin(),
                           [&](cls::Band band) { return cls::separation_at(band, plan_.options.level); });
    for (Entry& entry : stops_) start_crossings(entry);
    while (run_round()) {
    }
    for (const Entry& entry : stops_) {
      Stop& stop = *entry.stop;
      std::ranges::transform(entry.crossings, stop.limits.begin(), &Crossing::result);
      stop.observed_slope = entry.crossings[kObserved].slope();
      const double median = stop.limits[cls::kMedian];
      stop.asimov_error =
          std::isfinite(median) ? median / separations_[cls::kMedian] : stop.sensitivity.scale();
      stop.p_local = math::upper_tail(stop.significance());
    }
  }

  /// False if all limits have been found.
  bool run_round() {
    Trials on_asimov;
    Trials on_data;
    for (const Entry& entry : stops_) {
      const Stop& stop = *entry.stop;
      for (int limit = 0; limit < kLimitCount; ++limit) {
        if (!entry.crossings[limit].is_running()) continue;
        const double strength = entry.crossings[limit].next();
        plan_.add(on_asimov, stop, entry.first_group, predict(stop, entry.last_of_asimov[limit], strength),
                  strength);
        if (limit == kObserved)
          plan_.add(on_data, stop,
                    stop.has_rivals() ? stop.outermost.point : predict(stop, entry.last_of_data, strength),
                    strength);
      }
    }
    if (on_asimov.size() == 0) return false;
    Climbs of_data{*plan_.data.held, on_data.batch, plan_.data.held->climb(backend_, on_data)};
    Climbs of_asimov{*asimov_, on_asimov.batch, {}};
    engine::with_spare_events(backend_, [&] { of_asimov.results = asimov_->climb(backend_, on_asimov); });
    for (Entry& entry : stops_) {
      for (int limit = 0; limit < kLimitCount; ++limit) {
        if (entry.crossings[limit].is_running()) advance(entry, limit, of_asimov, of_data);
      }
    }
    return true;
  }

  void advance(Entry& entry, int limit, Climbs& of_asimov, Climbs& of_data) const {
    Crossing& crossing = entry.crossings[limit];
    const double strength = crossing.next();
    const double q_asimov = cls::q_of(entry.asimov_null + entry.asimov_slope * strength,
                                      of_asimov.take(strength, entry.last_of_asimov[limit]));
    if (limit != kObserved) return crossing.take(std::sqrt(q_asimov) / separations_[limit]);
    const double q =
        cls::q_of(entry.stop->highest_log_likelihood(), of_data.take(strength, entry.last_of_data));
    crossing.take(cls::exclusion(q, q_asimov) / -std::log1p(-plan_.options.level));
  }

  /// The other parameters' best values follow the strength nearly along a line.
  FitPoint predict(const Stop& stop, const Profiled& known, double strength) const {
    if (known.point.empty()) return stop.without;
    FitPoint point = known.point;
    const int parameters = asimov_->parameter_count();
    for (std::size_t cell = 0; cell < point.size(); ++cell) {
      const double value = std::lerp(stop.without[cell], point[cell], strength / known.strength);
      const Interval range = asimov_->model()
                                 .kinds[stop.background->samples.kinds[cell / parameters]]
                                 .rules[cell % parameters]
                                 .range;
      if (value > range.lo && value < range.hi) point[cell] = value;
    }
    return point;
  }

  engine::Backend& backend_;
  const Session& session_;
  const SearchPlan& plan_;
  int threads_;
  std::vector<Entry> stops_;  ///< that have a background and a signal
  std::map<const Background*, EventCopy> rows_;
  std::shared_ptr<const Refitter> asimov_;
  std::array<double, kObserved> separations_{};
};

}  // namespace

double first_strength(double slope, double scale) {
  constexpr Interval kInErrors{0.01, 10};  // Beyond these, one Newton step from 0 means little.
  return scale * std::fmin(std::fmax(slope * scale, kInErrors.lo), kInErrors.hi);
}

void search_asymptotically(engine::Backend& backend, const Session& session, const SearchPlan& plan,
                           std::span<Stop> stops, int threads) {
  Asymptotics(backend, session, plan, stops, threads).run();
}

}  // namespace bellfit::inference
