#include <thrust/system/system_error.h>

#include "bellfit/errors.hpp"
#include "engine/ops/fit.hpp"
#include "engine/ops/images.hpp"
#include "engine/ops/resample.hpp"
#include "engine/ops/simulate.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

struct FindOutlier {
  const double* column;
  Allowed allowed;
  std::int64_t* count_and_row;

  BELLFIT_DEVICE void operator()(std::int64_t row) const {
    if (!allowed.holds(column[row]) && take_ticket(count_and_row) == 0) count_and_row[1] = row;
  }
};

class SystemBackend final : public Backend {
 public:
  explicit SystemBackend(int threads)
      : context_(threads),
        evaluator_(context_),
        fitter_(context_, evaluator_),
        simulator_(context_),
        spare_events_(context_.stream),
        replicated_events_(context_.stream) {}

  void load(EventViews events) override {
    run(nullptr, [&] { context_.events.load(std::move(events)); });
    summarise();
  }
  PixelTally load_images(const ImageStack& stack, Range images) override {
    PixelTally tally;
    run(nullptr, [&] { tally = BELLFIT_SYSTEM::load_images(context_, stack, images, raw_pixels_); });
    summarise();
    return tally;
  }
  void summarise() override {
    run(nullptr, [&] { BELLFIT_SYSTEM::summarise(context_); });
  }

  GroupInfos describe(Range groups) override {
    GroupInfos infos{context_.events.form().columns};
    const int size = model::Summary::size(infos.columns);
    infos.summaries.resize(groups.count * size);
    run(nullptr, [&] {
      context_.stream.copy(context_.groups().summaries + groups.first * size, groups.count * size,
                           infos.summaries.data());
    });
    return infos;
  }

  std::optional<Outlier> find_outlier(std::span<const double> column, Allowed allowed) override {
    std::optional<Outlier> outlier;
    run(nullptr, [&] {
      std::int64_t* found = context_.fresh_counters(2);
      context_.stream.for_each(std::ssize(column), 1, FindOutlier{column.data(), allowed, found});
      if (BELLFIT_SYSTEM::download(context_.stream, found) == 0) return;
      const std::int64_t row = BELLFIT_SYSTEM::download(context_.stream, found + 1);
      outlier = {row, BELLFIT_SYSTEM::download(context_.stream, column.data() + row)};
    });
    return outlier;
  }

  void evaluate(const SharedLayout& layout, const Sets& sets, Precision precision, Scores scores) override {
    run(layout, [&] { evaluator_.evaluate(sets, precision, scores); });
  }
  std::vector<GridPoint> best_points(const SharedLayout& layout, const Sets& grid, std::int64_t step,
                                     Precision precision, std::int64_t most, GridPoint floor) override {
    std::vector<GridPoint> points;
    run(layout, [&] { points = evaluator_.best_points(grid, step, precision, most, floor); });
    return points;
  }
  void fit(const SharedLayout& layout, const FitPlan& plan, GroupList groups,
           std::span<double> columns) override {
    assert(std::ssize(columns) >= FitColumns(*layout, plan).count * groups.count);
    run(layout, [&] { fitter_.fit(plan, groups, columns.data()); });
  }
  void fit_pooled(const SharedLayout& layout, const FitPlan& plan, std::span<const std::int64_t> starts,
                  GroupList groups, std::span<double> columns) override {
    context_.events.with_groups(starts, [&] {
      summarise();
      fit(layout, plan, groups, columns);
    });
  }
  void fit_jointly(const JointFits& fits, std::span<double> columns) override {
    assert(std::ssize(columns) >= fits.result_size());
    run(nullptr, [&] { fitter_.fit_jointly(fits, columns.data()); });
  }
  void refit(const SharedLayout& layout, const Sets& sets, std::span<double> columns) override {
    assert(std::ssize(columns) >= FitColumns(*layout, {}).errors * sets.problems());
    run(layout, [&] { fitter_.refit(sets, columns.data()); });
  }
  void fit_from(const SharedLayout& layout, const FitPlan& plan, const Sets& sets,
                std::span<double> columns) override {
    assert(std::ssize(columns) >= FitColumns(*layout, plan).count * sets.problems());
    run(layout, [&] { fitter_.fit_from(plan, sets, columns.data()); });
  }
  void memberships(const SharedLayout& layout, const Sets& sets, double* probabilities) override {
    run(layout, [&] { evaluator_.memberships(sets, probabilities); });
  }
  void load_error_pool(const EventViews& events) override {
    run(nullptr, [&] { simulator_.load_error_pool(events); });
  }
  void simulate(const SharedLayout& layout, const Simulation& simulation) override {
    run(layout, [&] { simulator_.simulate(simulation); });
  }
  void resample(const EventViews& source, const Resampling& resampling) override {
    run(nullptr, [&] {
      replicated_events_.load(source);
      BELLFIT_SYSTEM::resample(context_, replicated_events_, resampling);
    });
    summarise();
  }
  void swap_events() override { context_.events.swap(spare_events_); }
  void download(Range events, std::int64_t count, double* columns) override {
    run(nullptr, [&] { context_.events.download(events, count, columns); });
  }

  void expect_small_job(bool is_small) override { context_.is_small_job = is_small; }
  void call_between_passes(std::function<void()> checkpoint) override {
    context_.checkpoint = std::move(checkpoint);
  }

 private:
  /// Runs an operation to its end, and turns Thrust's failures into ours.
  template <class Operation>
  void run(const SharedLayout& layout, const Operation& operation) {
    try {
      if (layout != nullptr) context_.use(layout);
      operation();
      context_.stream.wait();
    } catch (const thrust::system_error& failure) {
      throw DeviceError(std::string("the GPU failed: ") + failure.what() + ". --device cpu runs without it");
    }
  }

  Context context_;
  Evaluator evaluator_;
  Fitter fitter_;
  Simulator simulator_;
  EventStore spare_events_, replicated_events_;
  Buffer raw_pixels_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int threads) { return std::make_unique<SystemBackend>(threads); }

}  // namespace bellfit::engine::BELLFIT_SYSTEM
