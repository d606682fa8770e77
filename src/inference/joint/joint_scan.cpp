#include "inference/joint/joint_scan.hpp"

#include <cmath>

#include "bellfit/errors.hpp"
#include "bellfit/fit_summary.hpp"
#include "inference/fit/fit_plan.hpp"
#include "inference/joint/joint_fitter.hpp"
#include "inference/run/stage.hpp"
#include "inference/scan/best_points.hpp"
#include "inference/scan/evaluate.hpp"
#include "inference/scan/grid.hpp"
#include "model/parameter_map.hpp"
#include "options/parse_options.hpp"

namespace bellfit::inference {
namespace {

std::vector<std::string> names_of_axes(const ScanOptions& options) {
  std::vector<std::string> names;
  for (const GridAxis& axis : options::parse_axes(options)) names.push_back(axis.name);
  return names;
}

/// The grid over the common variables that its names have become.
Grid grid_of(const ScanOptions& options, const model::JointModel& joint) {
  ScanOptions renamed;
  renamed.axes = options::parse_axes(options);
  for (std::size_t i = 0; i < renamed.axes.size(); ++i)
    renamed.axes[i].name = joint.general().parameter_names[joint.general().common[joint.scanned[i]]];
  return make_grid(renamed, joint.general());
}

std::vector<engine::FitPlan> plans_of(const model::JointModel& joint, const StartOptions& search) {
  std::vector<engine::FitPlan> plans;
  for (const model::Model& kind : joint.kinds)
    plans.emplace_back(search_plan(kind, search)).keep_meaningless = true;
  return plans;
}

/// A stop is one point of one joint fit's grid. The points vary fastest.
class JointScan {
 public:
  JointScan(Session& session, const ScanOptions& options, Sink& sink, const GridWatcher& watcher)
      : session_(session),
        pool_(session.pool()),
        options_(options),
        sink_(sink),
        watcher_(watcher),
        joint_(session.joint_model({}, names_of_axes(options))),
        grid_(grid_of(options, *joint_)),
        fitter_(joint_, plans_of(*joint_, options.search)),
        parameters_(joint_->general().layout->parameter_count),
        best_fits_(Matrix::unknown(parameters_, session.group_count())),
        best_(options.top) {
    if (options.top < 0) throw InputError(fmt::format("--top {}: expected 1 or more", options.top));
    if (static_cast<double>(grid_.points) * static_cast<double>(session.group_count()) > 0x1p62)
      throw InputError("the grid has too many points for so many samples; use fewer");
    shown_ = joint_->general().shown();
    std::erase_if(shown_, [&](int p) { return p >= parameters_; });
    if (!options.profile) return;
    held_ = model::with_scanned_held(*joint_);
    refitter_.emplace(*held_, fitter_.scorer(), plans_of(*held_, options.search));
  }

  void run() {
    std::vector<std::string> names = joint_->general().names_of(shown_);
    names.insert(names.end(), {"log_likelihood", "joint_log_likelihood"});
    sink_.start(session_.keyed(names));
    const std::int64_t stops = session_.fit_count() * grid_.points;
    const Cost stop = cost_of(/*is_fitted=*/options_.profile);
    pool_.expect(stop.seconds * static_cast<double>(stops) +
                     cost_of(true).seconds * static_cast<double>(session_.fit_count()),
                 gpu_wait_to_fit(*joint_->general().layout));
    timed_stage(session_.observer(), "fitting", [&] { find_best_fits(); });
    Pieces pieces({0, stops}, pool_.budget().pays_for(stop));
    timed_stage(session_.observer(), "scanning", [&] {
      pool_.run([&]() -> Task {
        if (pieces.done()) return {};
        return [this, chunk = pieces.next()](engine::Backend& backend) { return visit(backend, chunk); };
      });
    });
    note_non_models(session_.observer(), non_models_, stops);
    if (failed_refits_ == 0) return;
    session_.observer().note(fmt::format(
        "the refit found no maximum at {} of the points, where the profile may be too low", failed_refits_));
  }

 private:
  Cost cost_of(bool is_fitted) const {
    const model::Layout& layout = *joint_->general().layout;
    const double samples = session_.samples()->samples_per_fit();
    const double events = session_.events_per_group();
    return {.seconds = samples *
                       (is_fitted ? seconds_to_fit(layout, {}, events) : seconds_to_score(layout, events, 0)),
            .cells = samples * 2 * layout.result_count(),
            .fits = is_fitted ? samples : 0};
  }

  void find_best_fits() {
    std::int64_t failures = 0;
    Pieces pieces({0, session_.fit_count()}, pool_.budget().pays_for(cost_of(/*is_fitted=*/true)));
    pool_.run([&]() -> Task {
      if (pieces.done()) return {};
      return [&, fits = pieces.next()](engine::Backend& backend) -> device::Delivery {
        JointBatch batch;
        for (std::int64_t fit = fits.first; fit < end_of(fits); ++fit) session_.add_fit(*joint_, fit, batch);
        JointResults results =
            fitter_.fit(backend, batch, session_.starts_of({batch.groups.front(), batch.row_count()}));
        return [&, batch = std::move(batch), results = std::move(results)] {
          for (const std::int64_t lead : batch.leads)
            failures += is_maximum(status_at(results.columns, lead)) ? 0 : 1;
          for (int p = 0; p < parameters_; ++p)
            std::ranges::copy(results.columns[engine::FitColumns::kValues + p],
                              &best_fits_[p][batch.groups.front()]);
        };
      };
    });
    if (failures == 0) return;
    session_.observer().note(
        fmt::format("{} of {} fits for the parameters on no grid found no maximum; 'bellfit fit' says why, "
                    "and --fix sets those parameters",
                    failures, session_.fit_count()));
  }

  /// [row][parameter]: the best fit, with the grid's variables at each stop's values.
  std::vector<double> sets_at(engine::Range stops, const JointBatch& batch) const {
    std::vector<std::unique_ptr<model::HostMap>> maps;
    for (const model::Model& kind : joint_->kinds)
      maps.push_back(std::make_unique<model::HostMap>(*kind.layout));
    std::vector<double> sets(batch.row_count() * parameters_);
    for (std::int64_t i = 0; i < stops.count; ++i) {
      for (const std::int64_t row : batch.rows_of(i)) {
        const model::Model& kind = joint_->kinds[batch.kinds[row]];
        const math::Vector set(&sets[row * parameters_]);
        for (int p = 0; p < parameters_; ++p) set[p] = best_fits_[p][batch.groups[row]];
        for (std::size_t axis = 0; axis < grid_.axes.size(); ++axis) {
          set_variable(kind, kind.common[joint_->scanned[axis]],
                       grid_.axes[axis].source.on_axis((stops.first + i) % grid_.points),
                       [&](int p) -> double& { return set[p]; });
        }
        maps[batch.kinds[row]]->apply(set);
      }
    }
    return sets;
  }

  JointResults score(engine::Backend& backend, const JointBatch& batch, std::span<const double> sets) const {
    JointResults results{Matrix(engine::FitColumns::kValues + parameters_, batch.row_count()), {}, {}};
    for (std::int64_t cell = 0; cell < std::ssize(sets); ++cell)
      results.columns[engine::FitColumns::kValues + cell % parameters_][cell / parameters_] = sets[cell];
    JointScorer::Scores scores = fitter_.scorer().score(backend, batch, results.columns,
                                                        engine::FitColumns::kValues, options_.precision);
    std::ranges::copy(scores.own, results.columns[engine::FitColumns::kLogLikelihood].begin());
    results.log_likelihoods = std::move(scores.joint);
    return results;
  }

  device::Delivery visit(engine::Backend& backend, engine::Range stops) {
    JointBatch batch;
    for (std::int64_t stop = stops.first; stop < end_of(stops); ++stop)
      session_.add_fit(*joint_, stop / grid_.points, batch);
    std::vector<double> sets = sets_at(stops, batch);
    JointResults results =
        refitter_ ? refitter_->climb(backend, batch, std::move(sets)) : score(backend, batch, sets);
    std::ranges::replace_if(
        results.log_likelihoods, [](double value) { return std::isnan(value); }, -math::kInfinity);
    return [this, stops, batch = std::move(batch), results = std::move(results)] {
      deliver(stops, batch, results);
    };
  }

  void deliver(engine::Range stops, const JointBatch& batch, const JointResults& results) {
    non_models_ += count_non_models(results.log_likelihoods);
    if (watcher_ && stops.first < grid_.points)
      watcher_(stops.first,
               std::span(results.log_likelihoods).first(std::min(stops.count, grid_.points - stops.first)));
    std::vector<double> lines;
    for (std::int64_t i = 0; i < stops.count; ++i) {
      if (refitter_ && !is_maximum(status_at(results.columns, batch.leads[i]))) ++failed_refits_;
      BestPoints::Entry entry{{results.log_likelihoods[i], (stops.first + i) % grid_.points}, {}};
      const bool is_last = entry.place.point + 1 == grid_.points;
      if (options_.top == 0 || best_.wants(entry.place)) {
        for (const std::int64_t row : batch.rows_of(i))
          append_line(batch, results, i, row, options_.top == 0 ? lines : entry.refitted);
        if (options_.top > 0) best_.add(std::move(entry));
      }
      if (options_.top == 0 || !is_last) continue;
      for (const BestPoints::Entry& best : best_.take())
        lines.insert(lines.end(), best.refitted.begin(), best.refitted.end());
    }
    write(lines);
    session_.observer().progress("points", end_of(stops), session_.fit_count() * grid_.points);
  }

  /// A line is a sample's group, and then the numbers of its row in the result.
  void append_line(const JointBatch& batch, const JointResults& results, std::int64_t fit, std::int64_t row,
                   std::vector<double>& lines) const {
    lines.push_back(static_cast<double>(batch.groups[row]));
    for (const int p : shown_) lines.push_back(results.columns[engine::FitColumns::kValues + p][row]);
    lines.insert(lines.end(),
                 {results.columns[engine::FitColumns::kLogLikelihood][row], results.log_likelihoods[fit]});
  }

  void write(std::span<const double> lines) const {
    const std::int64_t width = std::ssize(shown_) + 3;
    Matrix cells(width, std::ssize(lines) / width);
    for (std::int64_t cell = 0; cell < std::ssize(lines); ++cell)
      cells[cell % width][cell / width] = lines[cell];
    const std::vector<std::int64_t> groups(cells[0].begin(), cells[0].end());
    std::vector<ColumnView> views = session_.key_views(groups);
    for (std::int64_t column = 1; column < width; ++column) views.push_back({cells[column]});
    if (cells.rows() > 0) sink_.write(cells.rows(), views);
  }

  Session& session_;
  WorkerPool& pool_;
  const ScanOptions& options_;
  Sink& sink_;
  const GridWatcher& watcher_;
  std::shared_ptr<const model::JointModel> joint_;
  Grid grid_;
  JointFitter fitter_;
  int parameters_;
  std::vector<int> shown_;
  std::optional<model::JointModel> held_;  ///< for a profile
  std::optional<Climber> refitter_;
  Matrix best_fits_;  ///< [parameter][sample]
  BestPoints best_;   ///< of the fit that is being delivered
  std::int64_t non_models_ = 0;
  std::int64_t failed_refits_ = 0;
};

}  // namespace

void scan_jointly(Session& session, const ScanOptions& options, Sink& rows, const GridWatcher& watcher) {
  JointScan(session, options, rows, watcher).run();
}

}  // namespace bellfit::inference
