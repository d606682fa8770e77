#pragma once

// What the stages of a search hand on. A stop is one point of one fit's grid.

#include "inference/search/cls.hpp"
#include "inference/search/signal.hpp"

namespace bellfit::inference {

/// One fit without the signal.
struct Background {
  std::int64_t fit = 0;  ///< among the session's
  JointBatch samples;
  Status status = Status::kOk;
  std::string reason{};
  FitPoint point{};
  double log_likelihood = math::kNaN;

  std::int64_t first_group() const { return samples.groups.front(); }
  std::int64_t sample_count() const { return samples.row_count(); }
};

/// How well a signal would show on a background that is known exactly, for a strength of 1.
struct Sensitivity {
  double events = 0;       ///< of the signal, s, over all rows
  double information = 0;  ///< the sum of s^2 / b

  /// The background in a single bin that would be as sensitive.
  double events_under_peak() const { return events * events / information; }
  /// The strength's error, but at least that of one event.
  double scale() const { return std::fmax(1 / std::sqrt(information), 1 / events); }
};

/// The expected limits, in the order of cls::kBands, and then the observed one.
inline constexpr int kObserved = cls::kBands.size();
inline constexpr int kLimitCount = kObserved + 1;

/// The best of the other parameters at one strength, or none.
struct Profiled {
  FitPoint point{};
  double strength = 0;
};

struct Stop {
  const Background* background;
  std::int64_t point;
  FitPoint without{};  ///< the background's, with the grid's values
  Sensitivity sensitivity{};
  double null_log_likelihood = math::kNaN;
  double slope = math::kNaN;  ///< of log L by the strength, at 0

  Status status = Status::kOk;
  std::string reason{};
  FitPoint best{};
  double best_log_likelihood = math::kNaN;
  double strength = math::kNaN;
  double error = math::kNaN;
  /// If there are several maxima: the one of the largest strength that the data allow, above which the limit
  /// is.
  Profiled outermost{};
  double p_local = math::kNaN;
  std::array<double, kLimitCount> limits{math::kNaN, math::kNaN, math::kNaN,
                                         math::kNaN, math::kNaN, math::kNaN};
  double asimov_error = math::kNaN;  ///< of the strength, as the median limit implies it
  double observed_slope = 1;         ///< as Crossing::slope

  double p_global = math::kNaN;
  bool has_bound = false;  ///< in the place of a p-value, which no toy has reached
  bool has_bounded_limit = false;
  double failed_toys = math::kNaN;

  double significance() const {
    // At a strength of 0 the two fits are the same, and their log L differ by rounding alone.
    if (strength == 0 && !std::isnan(best_log_likelihood - null_log_likelihood)) return 0;
    return std::copysign(std::sqrt(2 * std::max(best_log_likelihood - null_log_likelihood, 0.0)), strength) +
           0.0;
  }
  /// q-tilde compares with no signal where the best strength is negative.
  bool has_excess() const { return std::isnan(strength) ? slope > 0 : strength > 0; }
  double highest_log_likelihood() const { return has_excess() ? best_log_likelihood : null_log_likelihood; }
  bool has_rivals() const { return !outermost.point.empty(); }
  /// The maximum from which the observed limit is searched for.
  Profiled origin() const {
    return has_rivals() ? outermost : strength > 0 ? Profiled{best, strength} : Profiled{without, 0};
  }
  /// As its best fit.
  void take_boundary(const std::string& name, double value, double log_likelihood) {
    status = Status::kAtLimit;
    reason = name + " takes the density to 0";
    strength = value;
    best_log_likelihood = log_likelihood;
  }
  void remark(std::string_view text) { reason.append(reason.empty() ? "" : "; ").append(text); }
};

/// The step by which a slope at no signal is taken, in the strength's errors.
inline constexpr double kSlopeStep = 1e-3;

/// A search's model for one kind of events, with the grid's parameters held.
struct Profiles {
  std::shared_ptr<const Refitter> free;
  std::shared_ptr<const Refitter> held;  ///< the strength too

  Profiles(const Signal& signal, const model::JointModel& model)
      : free(std::make_shared<Refitter>(model, signal.strength())),
        held(std::make_shared<Refitter>(model, signal.strength() + 1)) {}
  Profiles standing_for(std::span<const std::int64_t> groups) const {
    Profiles other = *this;
    other.free = Refitter::standing_for(free, groups);
    other.held = Refitter::standing_for(held, groups);
    return other;
  }
};

/// The models of a search, and its options.
struct SearchPlan {
  /// Throws InputError.
  SearchPlan(const Session& session, const SearchOptions& options);

  /// Adds a fit of a stop's samples with this strength, on the groups from `first_group`.
  void add(Trials& trials, const Stop& stop, std::int64_t first_group, std::span<const double> point,
           double strength) const {
    data.free->add(trials, stop.background->samples, first_group, point);
    data.free->set_last(trials, signal.strength(), strength);
  }
  /// The same on the data.
  void add(Trials& trials, const Stop& stop, std::span<const double> point, double strength) const {
    add(trials, stop, stop.background->first_group(), point, strength);
  }
  const model::Layout& layout() const { return *data.free->model().general().layout; }

  SearchOptions options;
  Signal signal;
  Profiles data;
  bool draws_asimov;                        ///< since no histogram can hold it; see asimov.hpp
  std::shared_ptr<const Refitter> asimov;   ///< with the strength held
  std::shared_ptr<const Refitter> guarded;  ///< see boundary.hpp
  Profiles drawn;                           ///< for toys
};

}  // namespace bellfit::inference
