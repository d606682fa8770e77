#include <algorithm>
#include <deque>

#include "bellfit/errors.hpp"
#include "bellfit/simulation.hpp"
#include "inference/fit/fit_table.hpp"
#include "inference/run/downloaded_events.hpp"
#include "inference/run/stage.hpp"
#include "inference/toys/generator.hpp"
#include "inference/toys/joint_truth.hpp"
#include "inference/toys/toy_summary.hpp"
#include "inference/toys/true_model.hpp"
#include "inference/toys/truth.hpp"
#include "options/parse_options.hpp"

namespace bellfit {
namespace {

using inference::Fits;
using inference::Fitter;
using inference::Matrix;

class Toys {
 public:
  Toys(const SimulationOptions& options, const FitOptions& fit, const RunOptions& run, Sink* rows,
       Sink* summary)
      : rows_(rows),
        summary_sink_(summary),
        pool_(run),
        drawn_(inference::as_drawn(options)),
        derive_(options.true_model.empty() ? options::parse_derived(fit)
                                           : inference::derivable(drawn_, options::parse_derived(fit))),
        generator_(drawn_, pool_.observer(), derive_),
        fitter_(make_fitter(options, fit)),
        layout_(fitter_.largest().layout),
        truths_(options.true_model.empty() ? truths_of(fitter_.models()) : truths_by_name(derive_)),
        keys_(generator_.key_texts()),
        table_(fitter_, /*has_pulls=*/true),
        summary_(fitter_, truths_) {
    if (rows_ == nullptr) fitter_.leave_unscored();
  }

  FitSummary run() {
    start_outputs();
    const inference::Cost each = cost_of_a_toy();
    pool_.prepare_with([this](engine::Backend& backend) { generator_.prepare(backend); });
    pool_.hold(sizeof(double) *
               std::min(each.drawn * static_cast<double>(generator_.sets()),
                        std::max(each.drawn, inference::chunk_budget(/*on_gpu=*/true).drawn)));
    pool_.apply(layout_);
    if (!generator_.joint()) pool_.compile_ahead(layout_);
    pool_.expect(each.seconds * static_cast<double>(generator_.sets()), each.gpu_wait);
    pool_.overlap_chunks(each, generator_.sets());
    inference::timed_stage(pool_.observer(), "drawing and fitting", [&] {
      pool_.run([&]() -> inference::Task {
        auto chunk = generator_.next(pool_.budget(), each);
        if (!chunk) return {};
        return
            [this, chunk = std::move(*chunk)](engine::Backend& backend) { return compute(backend, chunk); };
      });
    });
    const FitSummary statuses = tally_.finish(pool_.observer());
    if (summary_sink_ != nullptr) summary_.write(statuses, generator_.sets(), *summary_sink_);
    return statuses;
  }

 private:
  Fitter make_fitter(const SimulationOptions& options, const FitOptions& fit) const {
    if (fit.bootstrap != 0)
      throw InputError("toys show the scatter of the fits themselves; leave out the bootstrap");
    if (options.true_model.empty())
      return generator_.joint() ? Fitter(generator_.joint(), fit) : Fitter({generator_.model()}, fit);
    if (!generator_.joint()) return {{inference::model_to_draw(options)}, fit};
    return {std::make_shared<model::JointModel>(
                inference::joint_model_to_draw(options, options::parse_derived(fit))),
            fit};
  }

  /// For the models that are drawn from, by kind. They have the derived quantities.
  inference::Truths truths_of(std::span<const model::Model> models) const {
    const std::deque<inference::TruthReader> readers(models.begin(), models.end());
    inference::Truths truths;
    bool keeps_order = true;
    for (int sample = 0; sample < generator_.samples(); ++sample) {
      const int kind = generator_.joint() ? generator_.joint()->kind_of_key[sample] : 0;
      const std::vector<double> ordered =
          inference::in_order_of_fits(generator_.truth(sample), *models[kind].layout);
      keeps_order &= std::ranges::equal(ordered, generator_.truth(sample),
                                        [](double a, double b) { return !(a < b || b < a); });
      truths.push_back(readers[kind].with_derived(ordered, generator_.mean_events(sample)));
    }
    if (!keeps_order)
      pool_.observer().note(
          "fits sort Gaussians that no option tells apart, so the true ones are sorted likewise");
    return truths;
  }

  /// A fitted quantity has the true value of the same name, if there is one.
  inference::Truths truths_by_name(std::span<const Formula> derive) {
    const model::Model drawn = generator_.joint()
                                   ? generator_.model()
                                   : model::with_derived(generator_.model(), derive, generator_.model());
    inference::Truths truths =
        truths_of(generator_.joint() ? std::span(generator_.joint()->kinds) : std::span(&drawn, 1));
    for (int sample = 0; sample < generator_.samples(); ++sample) {
      const model::Model& fitted =
          fitter_.models()[generator_.joint() ? fitter_.joint()->kind_of_key[sample] : 0];
      std::vector<double> own(fitted.parameter_names.size(), math::kNaN);
      for (const int p : drawn.shown()) {
        for (const int q : fitted.shown())
          own[q] = fitted.parameter_names[q] == drawn.parameter_names[p] ? truths[sample][p] : own[q];
      }
      generator_.constrain_as(sample, fitted.layout, truths[sample] = own);
    }
    return truths;
  }

  void start_outputs() const {
    if (summary_sink_ != nullptr) summary_sink_->start(inference::ToySummary::names());
    if (rows_ == nullptr) return;
    std::vector<std::string> names{"set"};
    if (generator_.joint()) names.push_back(generator_.joint()->keys.column());
    names.insert(names.end(), table_.names().begin(), table_.names().end());
    rows_->start(names);
  }

  inference::Cost cost_of_a_toy() const {
    const double events = generator_.mean_rows();
    inference::Cost cost = fitter_.cost_of_a_fit(events / generator_.samples(), generator_.samples());
    cost.seconds += inference::seconds_to_draw(*layout_, events);
    cost.drawn = events * engine::downloaded_columns(*layout_);
    if (fitter_.options().gof) cost.cells += cost.drawn;
    return cost;
  }

  inference::JointBatch samples_of(const inference::Generator::Chunk& chunk) const {
    inference::JointBatch batch;
    for (std::int64_t group = 0; group < chunk.group_count() && generator_.joint(); ++group) {
      const int key = static_cast<int>(group % generator_.samples());
      batch.add_row(*fitter_.joint(), group, key,
                    static_cast<double>(chunk.starts[group + 1] - chunk.starts[group]));
      if (key + 1 == generator_.samples()) batch.end_fit();
    }
    return batch;
  }

  device::Delivery compute(engine::Backend& backend, const inference::Generator::Chunk& chunk) {
    std::vector<std::int64_t> events_in_bins;
    if (layout_->is_binned()) {
      events_in_bins = generator_.load_bins(backend, chunk, pool_.threads());
    } else {
      generator_.draw(backend, chunk, layout_);
      backend.summarise();
    }
    std::optional<inference::DownloadedEvents> events;
    if (fitter_.options().gof) events.emplace(backend, *layout_, chunk.starts);
    const auto events_of = [&](std::int64_t row) {
      inference::GroupView group = events->group(row);
      group.group = row;
      group.constraint_shifts = generator_.constraint_shifts(chunk.first_set + row / generator_.samples(),
                                                             static_cast<int>(row % generator_.samples()));
      return group;
    };
    Fits fits = fitter_.fit(backend, {{0, chunk.group_count()},
                                      chunk.starts,
                                      events_of,
                                      pool_.threads(),
                                      /*looks_for_excess=*/false,
                                      samples_of(chunk),
                                      events_in_bins});
    return [this, first_set = chunk.first_set, fits = std::move(fits)] { deliver(first_set, fits); };
  }

  void deliver(std::int64_t first_set, const Fits& fits) {
    const Matrix pulls = inference::pulls_of(fits, fitter_, truths_);
    tally_.add(fits);
    if (summary_sink_ != nullptr) summary_.add(fits, pulls);
    if (rows_ != nullptr) write_rows(first_set, fits, pulls);
    pool_.observer().progress("toys", first_set + fits.size() / generator_.samples(), generator_.sets());
  }

  void write_rows(std::int64_t first_set, const Fits& fits, const Matrix& pulls) const {
    std::vector<double> sets;
    std::vector<std::int64_t> samples;
    for (std::int64_t set = first_set; std::ssize(sets) < fits.size(); ++set) {
      sets.insert(sets.end(), generator_.samples(), static_cast<double>(set));
      for (int sample = 0; sample < generator_.samples() && generator_.joint(); ++sample)
        samples.push_back(sample);
    }
    std::vector<ColumnView> views{{sets}};
    if (generator_.joint()) views.push_back({.texts = &keys_, .index = samples});
    std::vector<ColumnView> shown_pulls;
    for (const int p : fitter_.largest().shown()) shown_pulls.push_back({pulls[p]});
    table_.append_views(fits, views, shown_pulls);
    rows_->write(fits.size(), views);
  }

  Sink* rows_;
  Sink* summary_sink_;
  inference::WorkerPool pool_;
  SimulationOptions drawn_;
  std::vector<Formula> derive_;  ///< that the drawn model has
  inference::Generator generator_;
  inference::Fitter fitter_;
  engine::SharedLayout layout_;
  inference::Truths truths_;
  TextColumn keys_;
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
