#include "inference/scan/scan.hpp"

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "bellfit/fit_summary.hpp"
#include "device/parallel.hpp"
#include "inference/fit/fit_plan.hpp"
#include "inference/joint/joint_scan.hpp"
#include "inference/run/stage.hpp"
#include "inference/scan/best_points.hpp"
#include "inference/scan/evaluate.hpp"
#include "inference/scan/grid.hpp"
#include "model/parameter_map.hpp"

namespace bellfit::inference {
namespace {

using engine::FitColumns;
using engine::GridPoint;
using engine::Range;

/// A grid of up to this many points is cheaper to score whole than to sample first.
constexpr std::int64_t kSamplePoints = 1 << 20;

std::int64_t count_failures(std::span<const double> statuses) {
  return std::ranges::count_if(
      statuses, [](double status) { return !is_maximum(static_cast<Status>(static_cast<int>(status))); });
}

class Scan {
 public:
  Scan(Session& session, const ScanOptions& options, Sink& sink, const GridWatcher& watcher)
      : session_(session),
        pool_(session.pool()),
        model_(session.model()),
        options_(options),
        sink_(sink),
        watcher_(watcher),
        grid_(make_grid(options, model_)),
        parameters_(model_.layout->parameter_count),
        best_(options.top) {
    if (session.models().size() > 1)
      throw InputError("a scan takes one model; give --model one count, not a range");
    if (options.top < 0) throw InputError(fmt::format("--top {}: expected 1 or more", options.top));
    if (static_cast<double>(grid_.points) * static_cast<double>(session.group_count()) > 0x1p62) {
      throw InputError("the grid has too many points for so many groups; use fewer");
    }
    if (model_.free_parameters().size() == grid_.axes.size()) return;
    plan_ = search_plan(model_, options.search);
    plan_->keep_meaningless = true;
    if (!options.profile) return;
    std::vector<int> scanned(grid_.axes.size());
    std::ranges::transform(grid_.axes, scanned.begin(), &Axis::parameter);
    profile_layout_ = model::layout_fixing(model_, scanned);
  }

  void run() {
    std::vector<std::string> names = model_.visible_names();
    names.emplace_back("log_likelihood");
    sink_.start(session_.keyed(names));
    pool_.expect(
        static_cast<double>(session_.group_count()) *
            (static_cast<double>(grid_.points) * seconds_per_point() + (plan_ ? cost_of_a_fit().seconds : 0)),
        plan_ || profile_layout_ ? gpu_wait_to_fit(*model_.layout) : 0);
    if (plan_) timed_stage(session_.observer(), "fitting", [&] { find_best_fits(); });
    for (const int parameter : model_.free_parameters()) sources_.push_back(source_of(parameter));
    const bool picks_on_device =
        options_.top > 0 && grid_.points > kSamplePoints && !profile_layout_ && !watcher_;
    timed_stage(session_.observer(), "scanning",
                [&] { picks_on_device ? pick_best_points() : score_all_points(); });
  }

 private:
  double seconds_per_point() const {
    const double events = session_.events_per_group();
    return profile_layout_ ? seconds_to_fit(*profile_layout_, {.starts = 1}, events)
                           : seconds_to_score(*model_.layout, events, 0);
  }

  Cost cost_of_a_fit() const {
    return {.seconds = seconds_to_fit(*model_.layout, *plan_, session_.events_per_group()),
            .cells = 2.0 * parameters_,
            .fits = 1};
  }

  void find_best_fits() {
    best_fits_ = Matrix(parameters_, session_.group_count());
    std::int64_t failures = 0;
    Pieces pieces({0, session_.group_count()}, pool_.budget().pays_for(cost_of_a_fit()));
    pool_.run([&]() -> Task {
      if (pieces.done()) return {};
      return [&, groups = pieces.next()](engine::Backend& backend) -> device::Delivery {
        Matrix fits(FitColumns(*model_.layout, *plan_).count, groups.count);
        backend.fit(model_.layout, *plan_, groups, fits.all());
        return [&, groups, fits = std::move(fits)] {
          failures += count_failures(fits[FitColumns::kStatus]);
          for (int p = 0; p < parameters_; ++p)
            std::ranges::copy(fits[FitColumns::kValues + p], &best_fits_[p][groups.first]);
        };
      };
    });
    if (failures == 0) return;
    session_.observer().note(fmt::format(
        "{} of {} fits for the parameters on no grid found no maximum; 'bellfit fit' says why, and --fix "
        "sets those parameters",
        failures, session_.group_count()));
  }

  engine::Source source_of(int parameter) const {
    if (const Axis* axis = grid_.axis_of(parameter)) return axis->source;
    engine::Source source;
    source.column = best_fits_[parameter].data();
    return source;
  }

  engine::Sets sets_of(Range groups, Range points) const {
    return {.sources = sources_, .is_grid = true, .sets = points, .groups = groups};
  }

  /// Writes the parameters of a point into a row of a refit's columns. `set` is scratch memory for them.
  void write_point(std::int64_t group, std::int64_t point, const model::ParameterMap& map,
                   std::span<double> set, Matrix& scores, std::int64_t row) const {
    const model::Layout& layout = *model_.layout;
    for (int p = 0; p < parameters_; ++p) {
      const int place = layout.origins[p].source;
      const engine::Source* source = place == model::kNone ? nullptr : &sources_[place];
      set[p] = source == nullptr        ? layout.fixed_value(group, p)
               : source->axis_count > 0 ? source->on_axis(point)
                                        : source->column[group];
    }
    map.apply(math::Vector(set.data()));
    for (const int p : model_.visible) scores[FitColumns::kValues + p][row] = set[p];
  }

  /// Runs `compute` on every group's points, a chunk being some whole grids or a part of one.
  void for_each_chunk(const Cost& point,
                      const std::function<device::Delivery(engine::Backend&, Range, Range)>& compute) {
    const std::int64_t most = pool_.budget().pays_for(point);
    Pieces all_groups({0, session_.group_count()}, std::max<std::int64_t>(most / grid_.points, 1));
    Pieces all_points({}, most);
    Range groups;
    pool_.run([&]() -> Task {
      if (all_points.done()) {
        if (all_groups.done()) return {};
        groups = all_groups.next();
        all_points = Pieces({0, grid_.points}, most);
      }
      return [&, groups, points = all_points.next()](engine::Backend& backend) -> device::Delivery {
        return [this, groups, points, deliver = compute(backend, groups, points)] {
          deliver();
          session_.observer().progress("points", (end_of(groups) - 1) * grid_.points + end_of(points),
                                       session_.group_count() * grid_.points);
        };
      };
    });
  }

  void score_all_points() {
    const bool keeps_values = profile_layout_ || options_.top == 0;
    const Cost point{.seconds = seconds_per_point(),
                     .cells = keeps_values ? parameters_ + 2.0 : 1.0,
                     .fits = profile_layout_ ? 1.0 : 0.0};
    for_each_chunk(point, [&](engine::Backend& backend, Range groups, Range points) -> device::Delivery {
      Matrix scores =
          profile_layout_ ? refit(backend, groups, points) : score(backend, groups, points, keeps_values);
      return [this, groups, points, scores = std::move(scores)] { deliver(groups, points, scores); };
    });
    note_non_models(session_.observer(), non_models_, session_.group_count() * grid_.points);
    if (failed_refits_ == 0) return;
    session_.observer().note(fmt::format(
        "the refit found no maximum at {} of the points, where the profile may be too low", failed_refits_));
  }

  /// Laid out as a refit's columns, of which only log L and, if asked for, the values are written.
  Matrix score(engine::Backend& backend, Range groups, Range points, bool with_values) const {
    const engine::Sets sets = sets_of(groups, points);
    Matrix scores(with_values ? FitColumns::kValues + parameters_ : FitColumns::kLogLikelihood + 1,
                  sets.problems());
    backend.evaluate(model_.layout, sets, options_.precision, {scores[FitColumns::kLogLikelihood].data()});
    if (!with_values) return scores;
    constexpr std::size_t kRowsInTask = 10'000;
    device::parallel_ranges(scores.rows(), kRowsInTask, pool_.threads(),
                            [&](std::int64_t begin, std::int64_t end) {
                              const model::HostMap map(*model_.layout);
                              std::vector<double> set(parameters_);
                              for (std::int64_t row = begin; row < end; ++row)
                                write_point(groups.first + row / points.count,
                                            points.first + row % points.count, map, set, scores, row);
                            });
    return scores;
  }

  Matrix refit(engine::Backend& backend, Range groups, Range points) const {
    const engine::Sets sets = sets_of(groups, points);
    Matrix fits(FitColumns(*profile_layout_, {}).errors, sets.problems());
    backend.refit(profile_layout_, sets, fits.all());
    for (double& log_likelihood : fits[FitColumns::kLogLikelihood]) {
      if (std::isnan(log_likelihood)) log_likelihood = -math::kInfinity;
    }
    return fits;
  }

  void deliver(Range groups, Range points, const Matrix& scores) {
    const std::span<const double> log_likelihoods = scores[FitColumns::kLogLikelihood];
    non_models_ += count_non_models(log_likelihoods);
    if (profile_layout_) failed_refits_ += count_failures(scores[FitColumns::kStatus]);
    if (watcher_ && groups.first == 0) watcher_(points.first, log_likelihoods.first(points.count));
    if (options_.top == 0) return write(groups, scores);
    std::int64_t row = 0;
    for (std::int64_t group = groups.first; group < end_of(groups); ++group) {
      for (std::int64_t point = points.first; point < end_of(points); ++point, ++row) {
        BestPoints::Entry entry{{log_likelihoods[row], point}, {}};
        if (!best_.wants(entry.place)) continue;
        for (int p = 0; p < parameters_ && profile_layout_; ++p)
          entry.refitted.push_back(scores[FitColumns::kValues + p][row]);
        best_.add(std::move(entry));
      }
      if (end_of(points) == grid_.points) write_best(group);
    }
  }

  /// The worst of a sample's best points is a floor that few of the grid's points beat.
  std::vector<GridPoint> find_floors() {
    const std::int64_t step = grid_.points / kSamplePoints | 1;  // odd, so as not to fall in with the axes
    std::vector<GridPoint> floors(session_.group_count(), kNoFloor);
    Pieces groups({0, step > 1 && options_.top < kSamplePoints / 2 ? session_.group_count() : 0}, 1);
    pool_.run([&]() -> Task {
      if (groups.done()) return {};
      return [&, group = groups.next()](engine::Backend& backend) -> device::Delivery {
        const auto best =
            backend.best_points(model_.layout, sets_of(group, {0, (grid_.points - 1) / step + 1}), step,
                                options_.precision, options_.top, kNoFloor);
        if (std::ssize(best) < options_.top) return [] {};
        return [&, group, last = best.back()] {
          floors[group.first] = {last.log_likelihood, last.point + 1};
        };
      };
    });
    return floors;
  }

  void pick_best_points() {
    const std::vector<GridPoint> floors = find_floors();
    for_each_chunk({.seconds = seconds_per_point()}, [&](engine::Backend& backend, Range groups,
                                                         Range points) {
      std::vector<std::vector<GridPoint>> found;
      for (std::int64_t group = groups.first; group < end_of(groups); ++group) {
        found.push_back(backend.best_points(model_.layout, sets_of({group, 1}, points), 1, options_.precision,
                                            std::min(options_.top, points.count), floors[group]));
      }
      return [this, groups, points, found = std::move(found)] {
        for (std::int64_t i = 0; i < groups.count; ++i) {
          for (const GridPoint& point : found[i]) best_.add({point, {}});
          if (end_of(points) == grid_.points) write_best(groups.first + i);
        }
      };
    });
  }

  void write_best(std::int64_t group) {
    const std::vector<BestPoints::Entry> best = best_.take();
    Matrix scores(FitColumns::kValues + parameters_, std::ssize(best));
    const model::HostMap map(*model_.layout);
    std::vector<double> set(parameters_);
    for (std::int64_t row = 0; row < scores.rows(); ++row) {
      scores[FitColumns::kLogLikelihood][row] = best[row].place.log_likelihood;
      if (!profile_layout_) write_point(group, best[row].place.point, map, set, scores, row);
      for (int p = 0; p < std::ssize(best[row].refitted); ++p)
        scores[FitColumns::kValues + p][row] = best[row].refitted[p];
    }
    write({group, 1}, scores);
  }

  /// The groups have equally many rows.
  void write(Range groups, const Matrix& scores) const {
    std::vector<std::int64_t> numbers;
    for (std::int64_t group = groups.first; group < end_of(groups) && !session_.keys().empty(); ++group) {
      numbers.insert(numbers.end(), scores.rows() / groups.count, group);
    }
    std::vector<ColumnView> views = session_.key_views(numbers);
    for (const int p : model_.visible) views.push_back({scores[FitColumns::kValues + p]});
    views.push_back({scores[FitColumns::kLogLikelihood]});
    sink_.write(scores.rows(), views);
  }

  Session& session_;
  WorkerPool& pool_;
  const model::Model& model_;
  const ScanOptions& options_;
  Sink& sink_;
  const GridWatcher& watcher_;
  Grid grid_;
  int parameters_;
  std::optional<engine::FitPlan> plan_;  ///< if a free parameter is on no grid
  engine::SharedLayout profile_layout_;  ///< if those are refitted at each point
  Matrix best_fits_;                     ///< [parameter][group]
  std::vector<engine::Source> sources_;
  BestPoints best_;  ///< of the group that is being delivered
  std::int64_t non_models_ = 0;
  std::int64_t failed_refits_ = 0;
};

}  // namespace

void scan(Session& session, const ScanOptions& options, Sink& rows, const GridWatcher& watcher) {
  if (session.samples() != nullptr) return scan_jointly(session, options, rows, watcher);
  Scan(session, options, rows, watcher).run();
}

}  // namespace bellfit::inference
