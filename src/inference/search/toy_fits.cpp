#include "inference/search/toy_fits.hpp"

#include "inference/search/asymptotics.hpp"

namespace bellfit::inference {
namespace {

class ToyFitter {
 public:
  ToyFitter(engine::Backend& backend, const SearchPlan& plan, const Profiles& model, std::int64_t count,
            std::span<const Stop* const> stops)
      : backend_(backend),
        plan_(plan),
        model_(model),
        count_(count),
        stops_(stops),
        highest_(std::ssize(stops), count),
        strengths_(std::ssize(stops), count) {}

  ToyResults run(std::span<const Tested> tests) {
    ToyResults results{Matrix(std::ssize(stops_), count_), Matrix(std::ssize(tests), count_),
                       Matrix(std::ssize(tests), count_)};
    fit_without();
    fit_signal(results.ranks);
    fit_held(tests, results.q);
    take_ratios(tests, results);
    return results;
  }

 private:
  void add(Trials& trials, const Stop& stop, std::int64_t toy, std::span<const double> point,
           double strength) const {
    plan_.add(trials, stop, toy * stop.background->sample_count(), point, strength);
  }
  /// From the toy's own fit without the signal.
  void add_from_null(Trials& trials, const Stop& stop, std::span<const double> place, std::int64_t toy,
                     double strength) const {
    add(trials, stop, toy, null_points_[toy], strength);
    for (int axis = 0; axis < std::ssize(place); ++axis) model_.free->set_last(trials, axis, place[axis]);
  }
  std::vector<double> place_of(const Stop& stop) const {
    std::vector<double> place(plan_.signal.strength());
    for (int axis = 0; axis < std::ssize(place); ++axis) place[axis] = plan_.signal.on_axis(axis, stop.point);
    return place;
  }

  void fit_without() {
    const Stop& stop = *stops_.front();
    Trials trials;
    for (std::int64_t toy = 0; toy < count_; ++toy) add(trials, stop, toy, stop.without, 0);
    at_background_ = model_.free->score(backend_, trials);
    const JointResults results = model_.held->climb(backend_, trials);
    nulls_ = results.log_likelihoods;
    for (std::int64_t toy = 0; toy < count_; ++toy)
      null_points_.push_back(std::isnan(nulls_[toy]) ? stop.without
                                                     : model_.held->point_of(results, trials.batch, toy));
  }

  Matrix take_slopes() const {
    Trials trials;
    for (std::int64_t toy = 0; toy < count_; ++toy) add(trials, *stops_.front(), toy, null_points_[toy], 0);
    for (const Stop* stop : stops_) {
      const std::vector<double> place = place_of(*stop);
      for (std::int64_t toy = 0; toy < count_; ++toy)
        add_from_null(trials, *stop, place, toy, kSlopeStep * stop->sensitivity.scale());
    }
    const std::vector<double> scores = model_.free->score(backend_, trials);
    Matrix slopes(std::ssize(stops_), count_);
    for (std::int64_t s = 0; s < slopes.columns(); ++s) {
      const double step = kSlopeStep * stops_[s]->sensitivity.scale();
      for (std::int64_t toy = 0; toy < count_; ++toy)
        slopes[s][toy] = (scores[(s + 1) * count_ + toy] - scores[toy]) / step;
    }
    return slopes;
  }

  /// Where log L falls from 0 on, the best strength of 0 or more is 0, and needs no fit.
  void fit_signal(Matrix& ranks) {
    const Matrix slopes = take_slopes();
    const auto is_fitted = [&](std::int64_t s, std::int64_t toy) {
      return slopes[s][toy] > 0 && !std::isnan(nulls_[toy]);
    };
    Trials trials;
    for (std::int64_t s = 0; s < slopes.columns(); ++s) {
      const std::vector<double> place = place_of(*stops_[s]);
      for (std::int64_t toy = 0; toy < count_; ++toy) {
        if (is_fitted(s, toy))
          add_from_null(trials, *stops_[s], place, toy,
                        first_strength(slopes[s][toy], stops_[s]->sensitivity.scale()));
      }
    }
    const JointResults results = model_.free->climb(backend_, trials);
    for (std::int64_t s = 0, fit = 0; s < slopes.columns(); ++s) {
      for (std::int64_t toy = 0; toy < count_; ++toy) {
        highest_[s][toy] = std::isnan(slopes[s][toy]) ? math::kNaN : nulls_[toy];
        strengths_[s][toy] = 0;
        if (is_fitted(s, toy)) take_fit(results, trials.batch, fit++, highest_[s][toy], strengths_[s][toy]);
        ranks[s][toy] = rank_of(highest_[s][toy] - nulls_[toy], slopes[s][toy], *stops_[s]);
      }
    }
  }

  void take_fit(const JointResults& results, const JointBatch& batch, std::int64_t fit, double& highest,
                double& strength) const {
    const double found =
        model_.free->named_entry(results, batch, fit, plan_.signal.strength(), engine::FitColumns::kValues);
    if (found <= 0 || results.log_likelihoods[fit] < highest) return;
    highest = results.log_likelihoods[fit];
    strength = found;
  }

  void fit_held(std::span<const Tested> tests, Matrix& q) const {
    const auto is_fitted = [&](const Tested& test, std::int64_t toy) {
      return strengths_[test.stop][toy] < test.strength;
    };
    Trials trials;
    for (const Tested& test : tests) {
      for (std::int64_t toy = 0; toy < count_; ++toy) {
        if (is_fitted(test, toy)) add(trials, *stops_[test.stop], toy, test.point, test.strength);
      }
    }
    const std::vector<double> held = model_.held->climb(backend_, trials).log_likelihoods;
    auto next = held.begin();
    for (std::size_t t = 0; t < tests.size(); ++t) {
      for (std::int64_t toy = 0; toy < count_; ++toy) {
        const double highest = highest_[tests[t].stop][toy];
        q[static_cast<std::int64_t>(t)][toy] =
            cls::q_of(highest, is_fitted(tests[t], toy) ? *next++ : highest);
      }
    }
  }

  void take_ratios(std::span<const Tested> tests, ToyResults& results) const {
    Trials trials;
    for (const Tested& test : tests) {
      for (std::int64_t toy = 0; toy < count_ && test.is_observed; ++toy)
        add(trials, *stops_[test.stop], toy, test.point, test.strength);
    }
    const std::vector<double> scores = model_.free->score(backend_, trials);
    auto next = scores.begin();
    for (std::int64_t t = 0; t < std::ssize(tests); ++t) {
      for (std::int64_t toy = 0; toy < count_; ++toy)
        results.log_ratios[t][toy] = tests[t].is_observed
                                         ? *next++ - at_background_[toy]
                                         : highest_[tests[t].stop][toy] - results.q[t][toy] / 2 - nulls_[toy];
    }
  }

  engine::Backend& backend_;
  const SearchPlan& plan_;
  const Profiles& model_;
  std::int64_t count_;
  std::span<const Stop* const> stops_;
  std::vector<double> at_background_;  ///< log L by toy
  std::vector<double> nulls_;          ///< its maximum without the signal
  std::vector<FitPoint> null_points_;
  Matrix highest_;  ///< [stop][toy]: the maximum over strengths of 0 or more
  Matrix strengths_;
};

}  // namespace

double rank_of(double gain, double slope, const Stop& stop) {
  return gain > 0 || std::isnan(gain) ? std::sqrt(2 * gain) : std::min(slope * stop.asimov_error, 0.0);
}

ToyResults fit_toys(engine::Backend& backend, const SearchPlan& plan, const Profiles& model,
                    const Hypothesis& truth, engine::Range toys, std::span<const Stop* const> stops,
                    std::span<const Tested> tests) {
  ToyResults results;
  engine::with_spare_events(backend, [&] {
    truth.draw_toys(backend, plan.options.search.seed, toys);
    results = ToyFitter(backend, plan, model, toys.count, stops).run(tests);
  });
  return results;
}

}  // namespace bellfit::inference
