#include "inference/search/toy_study.hpp"

#include <deque>
#include <numeric>

#include "device/parallel.hpp"
#include "inference/search/crossing.hpp"
#include "inference/search/toy_cls.hpp"
#include "inference/search/toy_fits.hpp"
#include "inference/search/toy_rows.hpp"

namespace bellfit::inference {
namespace {

double observed_rank(const Stop& stop) {
  return rank_of(stop.highest_log_likelihood() - stop.null_log_likelihood, stop.slope, stop);
}

/// A toy that has failed counts as one that reaches the rank, so that no p-value is too small for it.
double p_value_of(double rank, std::span<const double> toys, std::string_view name, Stop& stop) {
  if (std::isnan(rank)) return math::kNaN;
  const auto reaching =
      std::ranges::count_if(toys, [&](double toy) { return !(toy < rank - kTieTolerance); });
  if (reaching == 0) {
    stop.remark(std::string(name) + " is an upper bound");
    stop.has_bound = true;
  }
  return static_cast<double>(std::max<std::int64_t>(reaching, 1)) / static_cast<double>(toys.size());
}

void count_failures(Stop& stop, std::span<const double> toys) {
  const auto failures = std::ranges::count_if(toys, [](double toy) { return std::isnan(toy); });
  stop.failed_toys = std::fmax(stop.failed_toys, static_cast<double>(failures));
}

/// Each round tests one strength for each limit that is still running.
class ToyStudy {
 public:
  ToyStudy(Session& session, const SearchPlan& plan, const Background& background)
      : session_(session),
        pool_(session.pool()),
        plan_(plan),
        samples_(background.samples),
        toys_(plan.options.toys),
        model_(plan.drawn.standing_for(samples_.groups)),
        rows_(fetch_rows()),
        without_(*plan.drawn.free, samples_, rows_, background.point),
        highest_ranks_(toys_, -math::kInfinity) {}

  void run(std::span<Stop* const> stops) {
    constexpr std::int64_t kMostResults = 1 << 23;  // that are kept at a time, for a toy and a limit each
    const std::int64_t most = std::max<std::int64_t>(kMostResults / (toys_ * kLimitCount), 1);
    expected_work_ = toys_ * std::ssize(stops) * kTestsOfStop;
    for (Pieces blocks({0, std::ssize(stops)}, most); !blocks.done();) {
      const engine::Range block = blocks.next();
      study(stops.subspan(block.first, block.count));
    }
    for (Stop* stop : stops) {
      stop->p_global = p_value_of(observed_rank(*stop), highest_ranks_, "p_global", *stop);
      count_failures(*stop, highest_ranks_);
    }
    session_.observer().progress("toy fits", work_, work_);
  }

 private:
  /// What a stop usually takes, over all rounds.
  static constexpr int kTestsOfStop = 2 * (kLimitCount + 1);

  struct Limit {
    Stop* stop;
    int place;  ///< in Stop::limits
    Crossing crossing;
    bool is_bound = false;  ///< as the last round found it
  };
  struct Round {
    std::vector<Stop*> stops;
    std::vector<Limit*> limits;
    std::vector<Tested> tests{};               ///< by limit
    std::vector<Ensemble> without{};           ///< likewise
    std::vector<Ensemble> with_signal{};       ///< likewise; empty but for an observed one
    std::vector<std::vector<double>> ranks{};  ///< by stop
  };

  EventCopy fetch_rows() {
    std::optional<EventCopy> rows;
    pool_.run_here([&](engine::Backend& backend) { rows = rows_for_toys(backend, session_, samples_); });
    return std::move(rows).value();
  }

  /// The search for each limit starts at the asymptotic one.
  Limit limit_of(Stop& stop, int place) const {
    constexpr double kLeastTolerance = 0.03;  // The last step is then good to about 0.3%.
    const double tolerance = std::max(kLeastTolerance, 1 / std::sqrt(static_cast<double>(toys_)));
    const bool is_observed = place == kObserved;
    const double slope =
        is_observed ? stop.observed_slope : cls::slope_at(cls::kBands[place], plan_.options.level);
    return {&stop, place, {is_observed ? stop.origin().strength : 0, stop.limits[place], slope, tolerance}};
  }

  void study(std::span<Stop* const> stops) {
    std::vector<Limit> limits;
    for (Stop* stop : stops) {
      for (int place = 0; place < kLimitCount; ++place) limits.push_back(limit_of(*stop, place));
    }
    for (bool is_first = true;; is_first = false) {
      Round round = begin_round(limits, is_first);
      if (round.stops.empty()) break;
      fit_data(round);
      run_toys(round);
      if (is_first) take_ranks(round);
      device::parallel_for(round.limits.size(), pool_.threads(), [&](std::size_t i) { advance(round, i); });
      for (std::size_t i = 0; i < round.limits.size(); ++i) {
        if (round.limits[i]->crossing.is_running()) continue;
        for (const auto* toys : {&round.without, &round.with_signal})
          count_failures(*round.limits[i]->stop, (*toys)[i].q);
      }
    }
    for (const Limit& limit : limits) {
      double& result = limit.stop->limits[limit.place];
      if (std::isfinite(result)) result = limit.crossing.result();
      if (limit.is_bound) limit.stop->remark("limit is an upper bound as no toy has so deep a deficit");
      limit.stop->has_bounded_limit |= limit.is_bound;
    }
  }

  /// The first round also gives the p-values, and so has every stop.
  static Round begin_round(std::span<Limit> limits, bool is_first) {
    Round round;
    for (Limit& limit : limits) {
      const bool is_running = limit.crossing.is_running();
      if ((is_running || is_first) && (round.stops.empty() || round.stops.back() != limit.stop))
        round.stops.push_back(limit.stop);
      if (!is_running) continue;
      round.limits.push_back(&limit);
      round.tests.push_back({round.stops.size() - 1, limit.crossing.next(), limit.place == kObserved});
    }
    return round;
  }

  /// The toys of a strength are drawn with the other parameters at their best for it.
  void fit_data(Round& round) const {
    Trials trials;
    for (const Tested& test : round.tests) {
      const Stop& stop = *round.stops[test.stop];
      plan_.add(trials, stop, test.is_observed ? stop.origin().point : stop.without, test.strength);
    }
    JointResults results;
    pool_.run_here([&](engine::Backend& backend) { results = plan_.data.held->climb(backend, trials); });
    for (std::int64_t i = 0; i < trials.size(); ++i) {
      Tested& test = round.tests[i];
      const Stop& stop = *round.stops[test.stop];
      test.is_fitted = !std::isnan(results.log_likelihoods[i]);
      test.point = test.is_fitted ? plan_.data.held->point_of(results, trials.batch, i) : stop.without;
      test.q = cls::q_of(stop.highest_log_likelihood(), results.log_likelihoods[i]);
    }
  }

  Pieces pieces_for(std::int64_t first_toy, std::size_t stops, std::size_t tests) const {
    const Cost toy = cost_of_a_toy(plan_, without_.mean_rows(), static_cast<double>(samples_.row_count()),
                                   static_cast<double>(stops), static_cast<double>(tests));
    return {{first_toy, toys_}, pool_.budget().pays_for(toy)};
  }

  void run_toys(Round& round) {
    round.without.resize(round.tests.size());
    round.with_signal.resize(round.tests.size());
    round.ranks.resize(round.stops.size());
    Pieces background = pieces_for(0, round.stops.size(), round.tests.size());
    Pieces signal({}, 1);
    std::shared_ptr<const Hypothesis> hypothesis;
    std::size_t next_test = 0;
    pool_.run([&]() -> Task {
      if (!background.done()) return background_task(round, background.next());
      for (; signal.done() && next_test < round.tests.size(); ++next_test) {
        if (!round.tests[next_test].is_observed || !round.tests[next_test].is_fitted) continue;
        hypothesis =
            std::make_shared<Hypothesis>(*plan_.drawn.free, samples_, rows_, round.tests[next_test].point);
        signal = pieces_for(toys_, 1, 1);
      }
      return signal.done() ? Task() : signal_task(round, next_test - 1, hypothesis, signal.next());
    });
  }

  Task background_task(Round& round, engine::Range toys) {
    return [this, &round, toys](engine::Backend& backend) -> device::Delivery {
      return [this, &round,
              results = fit_toys(backend, plan_, model_, without_, toys, round.stops, round.tests)] {
        for (std::int64_t s = 0; s < results.ranks.columns(); ++s) append(round.ranks[s], results.ranks[s]);
        for (std::int64_t t = 0; t < results.q.columns(); ++t) take(round.without[t], results, t);
      };
    };
  }

  Task signal_task(Round& round, std::size_t place, std::shared_ptr<const Hypothesis> hypothesis,
                   engine::Range toys) {
    return [this, &round, place, hypothesis = std::move(hypothesis),
            toys](engine::Backend& backend) -> device::Delivery {
      Tested test = round.tests[place];
      const std::span stop(&round.stops[std::exchange(test.stop, 0)], 1);
      return [this, &round, place,
              results = fit_toys(backend, plan_, model_, *hypothesis, toys, stop, {&test, 1})] {
        take(round.with_signal[place], results, 0);
      };
    };
  }

  static void append(std::vector<double>& all, std::span<const double> more) {
    all.insert(all.end(), more.begin(), more.end());
  }
  void take(Ensemble& ensemble, const ToyResults& results, std::int64_t test) {
    append(ensemble.q, results.q[test]);
    append(ensemble.log_ratios, results.log_ratios[test]);
    work_ += results.q.rows();
    expected_work_ = std::max(expected_work_, work_ + toys_);
    session_.observer().progress("toy fits", work_, expected_work_);
  }

  void take_ranks(const Round& round) {
    for (std::size_t s = 0; s < round.stops.size(); ++s) {
      Stop& stop = *round.stops[s];
      stop.p_local = p_value_of(observed_rank(stop), round.ranks[s], "p_local", stop);
      std::ranges::transform(
          round.ranks[s], highest_ranks_, highest_ranks_.begin(),
          [](double rank, double highest) { return std::isnan(rank) || rank > highest ? rank : highest; });
    }
  }

  /// CLs is a mean of the likelihood ratio over the data sets that reach q. Beyond the deepest deficit of the
  /// toys, the data's own ratio stands in. That is the highest of them, and so makes the limit an upper
  /// bound.
  void advance(const Round& round, std::size_t i) const {
    Limit& limit = *round.limits[i];
    const Ensemble& without = round.without[i];
    const Tested& test = round.tests[i];
    const double q =
        test.is_observed ? test.q : without.reached_by(math::upper_tail(-cls::kBands[limit.place].sigmas));
    limit.is_bound = test.is_observed && q > without.reached_by(0) + kTieTolerance;
    const double exclusion =
        !test.is_fitted  ? math::kNaN
        : limit.is_bound ? q / 2 - (limit.stop->highest_log_likelihood() - limit.stop->null_log_likelihood)
                         : exclusion_by_toys(q, without, round.with_signal[i]);
    limit.crossing.take(exclusion / -std::log1p(-plan_.options.level));
  }

  Session& session_;
  WorkerPool& pool_;
  const SearchPlan& plan_;
  const JointBatch& samples_;
  std::int64_t toys_;
  Profiles model_;
  EventCopy rows_;
  Hypothesis without_;
  std::vector<double> highest_ranks_;  ///< by toy, over the grid
  std::int64_t work_ = 0;              ///< in toys times tests
  std::int64_t expected_work_ = 0;
};

}  // namespace

Cost cost_of_a_toy(const SearchPlan& plan, double rows, double samples, double points, double tests) {
  constexpr double kPassesOfFit = 4;
  const model::Layout& layout = *plan.drawn.free->model().general().layout;
  const double fits = samples * (1 + points + tests);
  return {.seconds = seconds_to_draw(layout, rows) +
                     fits * kPassesOfFit * seconds_to_score(layout, rows / samples, 2),
          .cells = fits * layout.parameter_count,
          .drawn = rows * engine::downloaded_columns(layout),
          .fits = fits};
}

void search_with_toys(Session& session, const SearchPlan& plan, std::span<Stop> stops) {
  std::vector<Stop*> usable;
  for (Stop& stop : stops) {
    if (!std::isnan(stop.asimov_error)) usable.push_back(&stop);
  }
  if (!usable.empty()) ToyStudy(session, plan, *usable.front()->background).run(usable);
}

}  // namespace bellfit::inference
