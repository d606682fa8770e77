#include "inference/search/boundary.hpp"

#include "inference/run/downloaded_events.hpp"

namespace bellfit::inference {
namespace {

/// Each leaves log L short of its maximum by itself, for every guard where the density touches 0.
constexpr std::array kGuardWeights{1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7};

void add_guards(const GroupView& guards, double weight, EventCopy& rows) {
  constexpr std::size_t kMostOfDrawn = 4096;
  const std::size_t count = guards.bins.empty() ? std::min(guards.size(), kMostOfDrawn) : guards.size();
  for (std::size_t row = 0; row < count && weight > 0; ++row) {
    if (guards.weight(row) > 0) rows.add_row(guards, row, weight);
  }
}

class Barrier {
 public:
  Barrier(engine::Backend& backend, const Session& session, const SearchPlan& plan,
          std::span<const Deficit> deficits)
      : backend_(backend), plan_(plan), deficits_(deficits), points_(deficits.size()) {
    std::vector<std::int64_t> groups;
    for (const Deficit& deficit : deficits) {
      const JointBatch& samples = deficit.stop->background->samples;
      data_.emplace_back(backend, plan.layout(),
                         session.starts_of({samples.groups.front(), samples.row_count()}));
      groups.insert(groups.end(), samples.groups.begin(), samples.groups.end());
    }
    model_ = Refitter::standing_for(plan.guarded, groups);
  }

  /// On the spare events.
  void run() {
    for (const double weight : kGuardWeights) {
      const Trials trials = load(weight);
      const JointResults results = model_->climb(backend_, trials);
      for (std::int64_t i = 0; i < trials.size(); ++i) {
        if (std::isnan(results.log_likelihoods[i])) continue;
        points_[i].values = model_->point_of(results, trials.batch, i);
        points_[i].strength = model_->named_entry(results, trials.batch, i, plan_.signal.strength(),
                                                  engine::FitColumns::kValues);
        points_[i].is_close = weight < kGuardWeights[1];
      }
    }
    const std::vector<double> scores = model_->score(backend_, load(0));
    for (std::size_t i = 0; i < deficits_.size(); ++i) {
      if (points_[i].is_close && std::isfinite(scores[i])) take(*deficits_[i].stop, points_[i], scores[i]);
    }
  }

 private:
  struct Point {
    FitPoint values;
    double strength = 0;
    bool is_close = false;
  };

  /// Returns the fits, each at its last maximum.
  Trials load(double weight) const {
    EventCopy rows(plan_.layout());
    Trials trials;
    for (std::size_t i = 0; i < deficits_.size(); ++i) {
      const Stop& stop = *deficits_[i].stop;
      plan_.add(trials, stop, rows.group_count(),
                points_[i].values.empty() ? stop.without : points_[i].values, points_[i].strength);
      for (const std::int64_t sample : stop.background->samples.rows_of(0)) {
        rows.add_rows(data_[i].group(sample));
        add_guards(deficits_[i].guards.group(sample), weight, rows);
        rows.end_group();
      }
    }
    backend_.load(rows.views());
    return trials;
  }

  /// The guards' own pull may leave a maximum at 0 a little above it.
  void take(Stop& stop, const Point& point, double log_likelihood) const {
    const bool is_lower = point.strength < 0 && log_likelihood > stop.null_log_likelihood;
    stop.take_boundary(plan_.signal.names().back(), is_lower ? point.strength : 0,
                       is_lower ? log_likelihood : stop.null_log_likelihood);
  }

  engine::Backend& backend_;
  const SearchPlan& plan_;
  std::span<const Deficit> deficits_;
  std::vector<DownloadedEvents> data_;
  std::shared_ptr<const Refitter> model_;
  std::vector<Point> points_;
};

}  // namespace

void fit_at_boundary(engine::Backend& backend, const Session& session, const SearchPlan& plan,
                     std::span<const Deficit> deficits) {
  constexpr double kMostRows = 0x1p22;  // of the data's copies at a time
  while (!deficits.empty()) {
    std::size_t count = 0;
    for (double rows = 0; count < deficits.size() && rows < kMostRows; ++count)
      rows += deficits[count].stop->background->samples.size_of(0);
    Barrier barrier(backend, session, plan, deficits.first(count));
    engine::with_spare_events(backend, [&] { barrier.run(); });
    deficits = deficits.subspan(count);
  }
}

}  // namespace bellfit::inference
