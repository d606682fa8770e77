// Rank 0's end of each operation. server.cpp has the other, in the same order.

#include "remote/remote_backend.hpp"

#include <fmt/format.h>

#include "bellfit/errors.hpp"
#include "remote/wire.hpp"

namespace bellfit::remote {
namespace {

using engine::Range;
using engine::Sets;
using engine::SharedLayout;

/// What this end must know of the events at the other.
struct Outline {
  std::vector<std::int64_t> group_starts;
  std::int64_t columns = 0;  ///< of a download
};

int columns_of(const engine::EventViews& events, bool has_weights) {
  return engine::downloaded_columns(static_cast<int>(events.values.size()), !events.errors.empty(),
                                    static_cast<int>(events.covariates.size()), has_weights);
}

class RemoteBackend final : public engine::Backend {
 public:
  RemoteBackend(Cluster& cluster, int rank, const std::string& devices, int threads)
      : wire_(cluster, rank), rank_(rank) {
    wire_.put(Request::kOpen, threads);
    wire_.put_list(devices);
    await();
  }

  void load(engine::EventViews events) override {
    put_events(Request::kLoad, events);
    loaded_ = {{events.group_starts.begin(), events.group_starts.end()},
               columns_of(events, events.weights != nullptr)};
    await();
  }
  engine::PixelTally load_images(const ImageStack&, Range) override {
    throw InputError("a cluster fits tables only; give each rank its own images");
  }
  void summarise() override {
    wire_.put(Request::kSummarise);
    await();
  }
  engine::GroupInfos describe(Range groups) override {
    wire_.put(Request::kDescribe, groups);
    await();
    const int columns = wire_.get<int>();
    return {columns, Column(wire_.get_list<std::vector<double>>())};
  }
  std::optional<engine::Outlier> find_outlier(std::span<const double>, engine::Allowed) override {
    throw InputError("a cluster takes events from host memory only");
  }

  void evaluate(const SharedLayout& layout, const Sets& sets, Precision precision,
                engine::Scores scores) override {
    const std::int64_t gradients = scores.gradient != nullptr ? sets.problems() * layout->free_count() : 0;
    const std::int64_t hessians =
        scores.hessian != nullptr ? sets.problems() * math::triangle(layout->free_count()) : 0;
    put_layout(Request::kEvaluate, layout);
    wire_.put(precision, gradients, hessians);
    put_sets(sets);
    await();
    wire_.get_array(scores.log_likelihood, sets.problems());
    wire_.get_array(scores.gradient, gradients);
    wire_.get_array(scores.hessian, hessians);
  }
  std::vector<engine::GridPoint> best_points(const SharedLayout& layout, const Sets& grid, std::int64_t step,
                                             Precision precision, std::int64_t most,
                                             engine::GridPoint floor) override {
    put_layout(Request::kBestPoints, layout);
    wire_.put(step, precision, most, floor);
    put_sets(grid);
    await();
    return wire_.get_list<std::vector<engine::GridPoint>>();
  }

  void fit(const SharedLayout& layout, const engine::FitPlan& plan, engine::GroupList groups,
           std::span<double> columns) override {
    put_layout(Request::kFit, layout);
    finish_fit(*layout, plan, groups, columns);
  }
  void fit_pooled(const SharedLayout& layout, const engine::FitPlan& plan,
                  std::span<const std::int64_t> starts, engine::GroupList groups,
                  std::span<double> columns) override {
    put_layout(Request::kFitPooled, layout);
    wire_.put_list(starts);
    finish_fit(*layout, plan, groups, columns);
  }
  void fit_jointly(const engine::JointFits& fits, std::span<double> columns) override {
    wire_.put(Request::kFitJointly);
    wire_.put_list(fits.plans);
    for (const SharedLayout& layout : fits.layouts) wire_.put_layout(*layout);
    for (const auto* list : {&fits.first_rows, &fits.leads, &fits.groups}) wire_.put_list(*list);
    wire_.put_list(fits.kinds);
    wire_.put_list(fits.starts);
    await_numbers(columns.data(), fits.result_size());
  }
  void refit(const SharedLayout& layout, const Sets& sets, std::span<double> columns) override {
    put_layout(Request::kRefit, layout);
    put_sets(sets);
    await_numbers(columns.data(), engine::FitColumns(*layout, {}).errors * sets.problems());
  }
  void fit_from(const SharedLayout& layout, const engine::FitPlan& plan, const Sets& sets,
                std::span<double> columns) override {
    put_layout(Request::kFitFrom, layout);
    wire_.put(plan);
    put_sets(sets);
    await_numbers(columns.data(), engine::FitColumns(*layout, plan).count * sets.problems());
  }
  void memberships(const SharedLayout& layout, const Sets& sets, double* probabilities) override {
    if (sets.problems() == 0) return;
    const std::int64_t first =
        sets.group_of_set != nullptr ? sets.group_of_set[sets.sets.first] : sets.groups.first;
    const std::int64_t events = loaded_.group_starts[first + sets.problems()] - loaded_.group_starts[first];
    put_layout(Request::kMemberships, layout);
    put_sets(sets);
    await_numbers(probabilities, events * layout->component_count);
  }

  void load_error_pool(const engine::EventViews& events) override {
    put_events(Request::kLoadErrorPool, events);
    await();
  }
  void simulate(const SharedLayout& layout, const engine::Simulation& simulation) override {
    put_layout(Request::kSimulate, layout);
    wire_.put(simulation.seed, simulation.first_set, simulation.first_event, simulation.redraw_constraints);
    wire_.put_list(simulation.truth);
    wire_.put_list(simulation.set_starts);
    wire_.put(simulation.sample, simulation.samples);
    wire_.put_list(simulation.sample_starts);
    wire_.put_list(simulation.constraint_shifts);
    if (simulation.sample == 0)
      loaded_.group_starts = simulation.samples > 1 ? simulation.sample_starts : simulation.set_starts;
    loaded_.columns = engine::downloaded_columns(*layout);
    await();
  }
  void resample(const engine::EventViews& source, const engine::Resampling& resampling) override {
    put_events(Request::kResample, source);
    wire_.put(resampling.weighting, resampling.seed, resampling.replicas, resampling.first_row);
    wire_.put_list(resampling.constraint_shifts);
    loaded_ = {{0}, columns_of(source, /*has_weights=*/true)};
    for (std::int64_t replica = 0; replica < resampling.replicas.count; ++replica) {
      for (const std::int64_t end : source.group_starts.subspan(1))
        loaded_.group_starts.push_back(replica * source.group_starts.back() + end);
    }
    await();
  }
  void swap_events() override {
    wire_.put(Request::kSwapEvents);
    std::swap(loaded_, spare_);
    await();
  }
  void download(Range events, std::int64_t count, double* columns) override {
    wire_.put(Request::kDownload, events, count);
    await_numbers(columns, loaded_.columns * count);
  }

  /// The other rank runs each operation to its end.
  void call_between_passes(std::function<void()>) override {}
  void expect_small_job(bool is_small) override {
    wire_.put(Request::kExpectSmallJob, is_small);
    await();
  }

 private:
  /// The other rank keeps the last layout, whose tables may hold a row for each group.
  void put_layout(Request request, const SharedLayout& layout) {
    const bool is_new = layout != std::exchange(layout_, layout);
    wire_.put(request, is_new);
    if (is_new) wire_.put_layout(*layout);
  }

  void finish_fit(const model::Layout& layout, const engine::FitPlan& plan, engine::GroupList groups,
                  std::span<double> columns) {
    wire_.put(plan, Range{groups.first, groups.count});
    wire_.put_list(groups.list != nullptr ? std::span(groups.list + groups.first, groups.count)
                                          : std::span<const std::int64_t>());
    await_numbers(columns.data(), engine::FitColumns(layout, plan).count * groups.count);
  }

  void put_events(Request request, const engine::EventViews& events) {
    wire_.put(request, std::array{events.values.size(), events.errors.size(), events.correlations.size(),
                                  events.covariates.size(), std::size_t{events.weights != nullptr},
                                  std::size_t{events.are_bins}});
    wire_.put_list(events.constraint_shifts);
    wire_.put_list(events.group_starts);
    await();  // until it has made room
    const std::int64_t rows = events.group_starts.back();
    for (const auto* kind : {&events.values, &events.errors, &events.correlations, &events.covariates}) {
      for (const double* column : *kind) wire_.put_array(column, rows);
    }
    if (events.weights != nullptr) wire_.put_array(events.weights, rows);
  }

  void put_sets(const Sets& sets) {
    wire_.put(sets.is_grid, sets.sets, sets.groups);
    wire_.put_list(sets.sources);
    const std::int64_t length = column_length(sets);
    for (const engine::Source& source : sets.sources) {
      if (source.column == nullptr) continue;
      std::vector<double> packed(length);
      for (std::int64_t row = 0; row < length; ++row) packed[row] = source.column[row * source.column_stride];
      wire_.put_list(packed);
    }
    wire_.put_list(std::span(sets.group_of_set, sets.group_of_set != nullptr ? length : 0));
  }

  void await() {
    const auto failure = wire_.get_list<std::string>();
    if (!failure.empty()) throw DeviceError(fmt::format("rank {}: {}", rank_, failure));
  }
  void await_numbers(double* numbers, std::int64_t count) {
    wire_.put(count);
    await();
    wire_.get_array(numbers, count);
  }

  Wire wire_;
  int rank_;
  SharedLayout layout_;
  Outline loaded_, spare_;
};

}  // namespace

std::unique_ptr<engine::Backend> make_backend(Cluster& cluster, int rank, const std::string& devices,
                                              int threads) {
  return std::make_unique<RemoteBackend>(cluster, rank, devices, threads);
}

Device device_of_rank(const Cluster& cluster, const std::string& devices) {
  const std::vector<Device> listed = parse_devices(devices);
  return listed[cluster.rank_on_node() % listed.size()];
}

}  // namespace bellfit::remote
