#include <algorithm>
#include <numeric>

#include "bellfit/simulation.hpp"
#include "inference/fit/fit_table.hpp"
#include "inference/run/downloaded_events.hpp"
#include "inference/run/stage.hpp"
#include "inference/toys/generator.hpp"
#include "inference/toys/toy_summary.hpp"
#include "inference/toys/truth.hpp"
#include "model/constraint_shifts.hpp"

namespace bellfit {
namespace {

using inference::Fits;
using inference::Matrix;

class Toys {
 public:
  Toys(const SimulationOptions& options, const FitOptions& fit, const RunOptions& run, Sink* rows,
       Sink* summary)
      : rows_(rows),
        summary_sink_(summary),
        pool_(run),
        generator_(options, pool_.observer()),
        fitter_({generator_.model()}, fit),
        layout_(fitter_.largest().layout),
        truth_(inference::with_derived_truth(inference::in_order_of_fits(generator_.truth(), *layout_),
                                             fitter_.largest(), generator_.mean_events())),
        table_(fitter_, /*has_pulls=*/true),
        summary_(fitter_, truth_) {}

  FitSummary run() {
    start_outputs();
    const inference::Cost each = cost_of_a_toy();
    pool_.prepare_with([this](engine::Backend& backend) { generator_.prepare(backend); });
    pool_.hold(sizeof(double) *
               std::min(each.drawn * static_cast<double>(generator_.sets()),
                        std::max(each.drawn, inference::chunk_budget(/*on_gpu=*/true).drawn)));
    pool_.apply(layout_);
    pool_.expect(each.seconds * static_cast<double>(generator_.sets()), each.gpu_wait);
    inference::timed_stage(pool_.observer(), "drawing and fitting", [&] {
      pool_.run([&]() -> inference::Task {
        auto chunk = generator_.next(pool_.budget(), each);
        if (!chunk) return {};
        chunk->redraw_constraints = true;
        return
            [this, chunk = std::move(*chunk)](engine::Backend& backend) { return compute(backend, chunk); };
      });
    });
    const FitSummary statuses = tally_.finish(pool_.observer());
    if (summary_sink_ != nullptr) summary_.write(statuses, generator_.sets(), *summary_sink_);
    return statuses;
  }

 private:
  void start_outputs() const {
    const auto is_same = [](double a, double b) { return !(a < b || b < a); };
    if (!std::ranges::equal(std::span(truth_).first(layout_->parameter_count), generator_.truth(), is_same)) {
      pool_.observer().note(
          "fits sort Gaussians that no option tells apart, so the true ones are sorted likewise");
    }
    if (summary_sink_ != nullptr) summary_sink_->start(inference::ToySummary::names());
    if (rows_ == nullptr) return;
    std::vector<std::string> names{"set"};
    names.insert(names.end(), table_.names().begin(), table_.names().end());
    rows_->start(names);
  }

  inference::Cost cost_of_a_toy() const {
    const double events = generator_.mean_events();
    inference::Cost cost = fitter_.cost_of_a_group(events);
    cost.seconds += inference::seconds_to_draw(*layout_, events);
    cost.drawn = events * engine::downloaded_columns(*layout_);
    if (fitter_.options().gof) cost.cells += cost.drawn;
    return cost;
  }

  device::Delivery compute(engine::Backend& backend, const engine::Simulation& chunk) {
    backend.simulate(layout_->has_formula_shapes() ? generator_.layout() : layout_, chunk);
    backend.summarise();
    std::optional<inference::DownloadedEvents> events;
    if (fitter_.options().gof) events.emplace(backend, *layout_, chunk.set_starts);
    const auto events_of = [&](std::int64_t row) {
      inference::GroupView group = events->group(row);
      group.constraint_shifts.resize(layout_->constraint_count);
      model::draw_constraint_shifts(*layout_, chunk.truth.data(), chunk.seed, chunk.first_set + row,
                                    group.constraint_shifts.data());
      return group;
    };
    Fits fits = fitter_.fit(backend,
                            {{0, inference::set_count(chunk)}, chunk.set_starts, events_of, pool_.threads()});
    return [this, first_set = chunk.first_set, fits = std::move(fits)] { deliver(first_set, fits); };
  }

  void deliver(std::int64_t first_set, const Fits& fits) {
    const Matrix pulls = inference::pulls_of(fits, fitter_, truth_);
    tally_.add(fits);
    if (summary_sink_ != nullptr) summary_.add(fits, pulls);
    if (rows_ != nullptr) {
      std::vector<double> sets(fits.size());
      std::iota(sets.begin(), sets.end(), static_cast<double>(first_set));
      std::vector<ColumnView> views{{sets}};
      std::vector<ColumnView> shown_pulls;
      for (const int p : fitter_.largest().shown()) shown_pulls.push_back({pulls[p]});
      table_.append_views(fits, views, shown_pulls);
      rows_->write(fits.size(), views);
    }
    pool_.observer().progress("toys", first_set + fits.size(), generator_.sets());
  }

  Sink* rows_;
  Sink* summary_sink_;
  inference::WorkerPool pool_;
  inference::Generator generator_;
  inference::Fitter fitter_;
  engine::SharedLayout layout_;
  std::vector<double> truth_;  ///< of the parameters and the derived quantities
  inference::FitTable table_;
  inference::FitTally tally_;
  inference::ToySummary summary_;
};

}  // namespace

FitSummary toys(const SimulationOptions& options, const FitOptions& fit, const RunOptions& run, Sink* rows,
                Sink* summary) {
  return Toys(options, fit, run, rows, summary).run();
}

}  // namespace bellfit
