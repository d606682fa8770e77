// A serving rank's end of each operation. remote_backend.cpp has the other, in the same order.

#include <new>

#include "bellfit/errors.hpp"
#include "remote/remote_backend.hpp"
#include "remote/wire.hpp"

namespace bellfit {
namespace remote {
namespace {

/// Sets, and the memory that they point to.
struct OwnedSets {
  engine::Sets sets;
  std::vector<Column> columns;
  std::vector<std::int64_t> groups;

  explicit OwnedSets(Wire& wire) {
    sets.is_grid = wire.get<bool>();
    sets.sets = wire.get<engine::Range>();
    sets.groups = wire.get<engine::Range>();
    sets.sources = wire.get_list<std::vector<engine::Source>>();
    for (engine::Source& source : sets.sources) {
      if (source.column == nullptr) continue;
      source.column = columns.emplace_back(wire.get_list<Column>()).data();
      source.column_stride = 1;
    }
    groups = wire.get_list<std::vector<std::int64_t>>();
    if (!groups.empty()) sets.group_of_set = groups.data();
  }
};

class Server {
 public:
  explicit Server(Cluster& cluster) : cluster_(cluster), wire_(cluster, 0) {}

  /// False once dismissed.
  bool answer() {
    // clang-format off
    switch (wire_.get<Request>()) {
      case Request::kDismiss: return false;
      case Request::kOpen: open(); break;
      case Request::kLoad: with_events([&](const auto& events) { backend().load(events); }); break;
      case Request::kSummarise: attempt([&] { backend().summarise(); }); break;
      case Request::kDescribe: describe(); break;
      case Request::kEvaluate: evaluate(); break;
      case Request::kBestPoints: best_points(); break;
      case Request::kFit: fit(/*is_pooled=*/false); break;
      case Request::kFitPooled: fit(/*is_pooled=*/true); break;
      case Request::kFitJointly: fit_jointly(); break;
      case Request::kRefit: refit(); break;
      case Request::kFitFrom: fit_from(); break;
      case Request::kMemberships: memberships(); break;
      case Request::kLoadErrorPool: with_events([&](const auto& pool) { backend().load_error_pool(pool); }); break;
      case Request::kSimulate: simulate(); break;
      case Request::kResample: resample(); break;
      case Request::kSwapEvents: attempt([&] { backend().swap_events(); }); break;
      case Request::kDownload: download(); break;
      case Request::kExpectSmallJob: attempt([&, is_small = wire_.get<bool>()] { backend().expect_small_job(is_small); }); break;
    }
    // clang-format on
    return true;
  }

 private:
  engine::Backend& backend() {
    if (!backend_) throw DeviceError("its GPU has failed before");
    return *backend_;
  }
  /// Tells rank 0 how the job went.
  bool attempt(const std::function<void()>& job) {
    std::string failure;
    try {
      job();
    } catch (const std::bad_alloc&) {
      failure = "out of memory; use fewer events at a time, or fewer ranks on each machine";
    } catch (const Error& error) {
      failure = error.what();
    }
    wire_.put_list(failure);
    // The GPU may have failed, and then its memory is lost anyway.
    if (!failure.empty() && current_device().is_cuda()) {
      [[maybe_unused]] const engine::Backend* abandoned = backend_.release();
    }
    return failure.empty();
  }
  void answer_with_numbers(std::int64_t count, const std::function<void(std::span<double>)>& compute) {
    const auto job = [&] {
      numbers_.resize(count);
      compute({numbers_.data(), numbers_.size()});
    };
    if (attempt(job)) wire_.put_array(numbers_.data(), count);
  }
  engine::SharedLayout get_layout() {
    if (wire_.get<bool>()) layout_ = wire_.get_layout();
    return layout_;
  }

  void open() {
    const int threads = wire_.get<int>();
    const auto devices = wire_.get_list<std::string>();
    attempt([&] {
      backend_.reset();
      guard_.reset();
      guard_.emplace(device_of_rank(cluster_, devices));
      backend_ = engine::make_backend(current_device(), threads);
    });
  }

  void with_events(const std::function<void(const engine::EventViews&)>& use) {
    const auto [values, errors, correlations, covariates, weights, are_bins] =
        wire_.get<std::array<std::size_t, 6>>();
    const auto shifts = wire_.get_list<std::vector<double>>();
    const auto starts = wire_.get_list<std::vector<std::int64_t>>();
    std::vector<Column> columns(values + errors + correlations + covariates + weights);
    if (!attempt([&] { std::ranges::for_each(columns, [&](Column& one) { one.resize(starts.back()); }); }))
      return;
    auto next = columns.begin();
    const auto receive = [&](std::size_t count) {
      std::vector<const double*> received;
      for (; received.size() < count; ++next) {
        wire_.get_array(next->data(), starts.back());
        received.push_back(next->data());
      }
      return received;
    };
    engine::EventViews events;
    events.values = receive(values);
    events.errors = receive(errors);
    events.correlations = receive(correlations);
    events.covariates = receive(covariates);
    if (weights > 0) events.weights = receive(weights).front();
    events.group_starts = starts;
    events.are_bins = are_bins != 0;
    events.constraint_shifts = shifts;
    attempt([&] { use(events); });
  }

  void describe() {
    const auto groups = wire_.get<engine::Range>();
    engine::GroupInfos infos;
    if (!attempt([&] { infos = backend().describe(groups); })) return;
    wire_.put(infos.columns);
    wire_.put_list(infos.summaries);
  }

  void evaluate() {
    const engine::SharedLayout layout = get_layout();
    const auto precision = wire_.get<Precision>();
    const auto gradients = wire_.get<std::int64_t>();
    const auto hessians = wire_.get<std::int64_t>();
    const OwnedSets given(wire_);
    const std::int64_t values = given.sets.problems();
    engine::Scores scores;
    const auto compute = [&] {
      numbers_.resize(values + gradients + hessians);
      scores = {numbers_.data(), gradients > 0 ? &numbers_[values] : nullptr,
                hessians > 0 ? &numbers_[values + gradients] : nullptr};
      backend().evaluate(layout, given.sets, precision, scores);
    };
    if (!attempt(compute)) return;
    wire_.put_array(scores.log_likelihood, values);
    wire_.put_array(scores.gradient, gradients);
    wire_.put_array(scores.hessian, hessians);
  }

  void best_points() {
    const engine::SharedLayout layout = get_layout();
    const auto step = wire_.get<std::int64_t>();
    const auto precision = wire_.get<Precision>();
    const auto most = wire_.get<std::int64_t>();
    const auto floor = wire_.get<engine::GridPoint>();
    const OwnedSets grid(wire_);
    std::vector<engine::GridPoint> points;
    if (attempt([&] { points = backend().best_points(layout, grid.sets, step, precision, most, floor); })) {
      wire_.put_list(points);
    }
  }

  void fit(bool is_pooled) {
    using List = std::vector<std::int64_t>;
    const engine::SharedLayout layout = get_layout();
    const List starts = is_pooled ? wire_.get_list<List>() : List();
    const auto plan = wire_.get<engine::FitPlan>();
    const auto range = wire_.get<engine::Range>();
    const auto list = wire_.get_list<List>();
    const engine::GroupList groups = list.empty() ? range : engine::GroupList::of(list);
    answer_with_numbers(wire_.get<std::int64_t>(), [&](std::span<double> columns) {
      is_pooled ? backend().fit_pooled(layout, plan, starts, groups, columns)
                : backend().fit(layout, plan, groups, columns);
    });
  }

  void fit_jointly() {
    engine::JointFits fits;
    fits.plans = wire_.get_list<std::vector<engine::FitPlan>>();
    while (fits.layouts.size() < fits.plans.size()) fits.layouts.push_back(wire_.get_layout());
    for (auto* list : {&fits.first_rows, &fits.leads, &fits.groups})
      *list = wire_.get_list<std::vector<std::int64_t>>();
    fits.kinds = wire_.get_list<std::vector<int>>();
    fits.starts = wire_.get_list<std::vector<double>>();
    answer_with_numbers(wire_.get<std::int64_t>(),
                        [&](std::span<double> columns) { backend().fit_jointly(fits, columns); });
  }

  void refit() {
    const engine::SharedLayout layout = get_layout();
    const OwnedSets given(wire_);
    answer_with_numbers(wire_.get<std::int64_t>(),
                        [&](std::span<double> columns) { backend().refit(layout, given.sets, columns); });
  }

  void fit_from() {
    const engine::SharedLayout layout = get_layout();
    const auto plan = wire_.get<engine::FitPlan>();
    const OwnedSets given(wire_);
    answer_with_numbers(wire_.get<std::int64_t>(), [&](std::span<double> columns) {
      backend().fit_from(layout, plan, given.sets, columns);
    });
  }

  void memberships() {
    const engine::SharedLayout layout = get_layout();
    const OwnedSets given(wire_);
    answer_with_numbers(wire_.get<std::int64_t>(), [&](std::span<double> numbers) {
      backend().memberships(layout, given.sets, numbers.data());
    });
  }

  void simulate() {
    const engine::SharedLayout layout = get_layout();
    engine::Simulation simulation;
    simulation.seed = wire_.get<std::uint64_t>();
    simulation.first_set = wire_.get<std::int64_t>();
    simulation.first_event = wire_.get<std::int64_t>();
    simulation.redraw_constraints = wire_.get<bool>();
    simulation.truth = wire_.get_list<std::vector<double>>();
    simulation.set_starts = wire_.get_list<std::vector<std::int64_t>>();
    simulation.sample = wire_.get<int>();
    simulation.samples = wire_.get<int>();
    simulation.sample_starts = wire_.get_list<std::vector<std::int64_t>>();
    simulation.constraint_shifts = wire_.get_list<std::vector<double>>();
    attempt([&] { backend().simulate(layout, simulation); });
  }

  void resample() {
    with_events([&](const engine::EventViews& source) {
      const engine::Resampling resampling{wire_.get<Weighting>(), wire_.get<std::uint64_t>(),
                                          wire_.get<engine::Range>(), wire_.get<std::int64_t>(),
                                          wire_.get_list<std::vector<double>>()};
      backend().resample(source, resampling);
    });
  }

  void download() {
    const auto events = wire_.get<engine::Range>();
    const auto count = wire_.get<std::int64_t>();
    answer_with_numbers(wire_.get<std::int64_t>(), [&](std::span<double> columns) {
      backend().download(events, count, columns.data());
    });
  }

  Cluster& cluster_;
  Wire wire_;
  std::optional<DeviceGuard> guard_;  ///< outlives the back end, whose device it keeps current
  std::unique_ptr<engine::Backend> backend_;
  engine::SharedLayout layout_;
  Column numbers_;
};

}  // namespace
}  // namespace remote

void serve(Cluster& cluster) {
  remote::Server server(cluster);
  while (server.answer()) {
  }
}

void dismiss(Cluster& cluster) {
  for (int rank = 1; rank < cluster.size(); ++rank)
    remote::Wire(cluster, rank).put(remote::Request::kDismiss);
}

}  // namespace bellfit
