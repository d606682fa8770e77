// engine::Backend for ctypes, so that a benchmark can time it on resident data in one process with its peer.
// Tables are arrays [column][row]. A call returns null, or the message of its failure.

#include <algorithm>
#include <stdexcept>
#include <string>

#include "bellfit/images.hpp"
#include "engine/backend.hpp"
#include "math/draw.hpp"
#include "model/complete_set.hpp"
#include "model/model.hpp"
#include "options/parse_options.hpp"

namespace {

using namespace bellfit;
using std::int64_t;

struct Session {
  Device device;
  std::unique_ptr<engine::Backend> backend;
  engine::SharedLayout layout;
};

/// Each workload has a process of its own. Never destroyed, as the GPU's driver may have gone by then.
Session& session = *new Session;

const char* attempt(const auto& job) {
  static std::string message;
  try {
    const DeviceGuard guard(session.device);
    job();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

std::vector<const double*> columns_of(const double* table, int columns, int64_t rows) {
  std::vector<const double*> starts;
  for (int column = 0; table != nullptr && column < columns; ++column)
    starts.push_back(table + column * rows);
  return starts;
}

engine::Sets grid_of(const double* lo, const double* hi, const int64_t* counts) {
  engine::Sets grid;
  grid.is_grid = true;
  grid.sets.count = 1;
  grid.sources.resize(session.layout->free_count());
  for (std::size_t axis = grid.sources.size(); axis-- > 0;) {
    grid.sources[axis] = {
        .axis_count = counts[axis], .axis_stride = grid.sets.count, .axis = {lo[axis], hi[axis]}};
    grid.sets.count *= counts[axis];
  }
  return grid;
}

ImageStack stack_of(const std::int16_t* pixels, int64_t count, int64_t side) {
  return {.pixels = std::span(pixels, count * side * side),
          .height = side,
          .width = side,
          .location = session.device};
}

}  // namespace

extern "C" {

/// The same window for each column, or infinite ends for none.
const char* bench_open(int64_t cuda, int64_t threads, const char* shapes, int64_t extended, int64_t columns,
                       double lo, double hi, int64_t errors, int64_t weights) {
  session.device = cuda != 0 ? Device::cuda(0) : Device::cpu();
  return attempt([&] {
    ModelOptions options;
    options.model = shapes;
    options.extended = extended != 0;
    model::Observables observables;
    for (int column = 0; column < columns; ++column) observables.names.emplace_back(1, 'a' + column);
    if (std::isfinite(lo)) observables.window.assign(columns, {lo, hi});
    observables.errors = observables.correlations = errors != 0;
    observables.weighting = weights != 0 ? Weighting::kWeights : Weighting::kNone;
    session.layout = model::make_model(options::parse_model(options), observables).layout;
    session.backend = engine::make_backend(session.device, static_cast<int>(threads));
  });
}

/// From the host.
const char* bench_load(const double* values, const double* errors, const double* correlations,
                       const double* weights, const int64_t* starts, int64_t groups) {
  return attempt([&] {
    const int columns = session.layout->columns;
    const int64_t rows = starts[groups];
    engine::EventViews views;
    views.values = columns_of(values, columns, rows);
    views.errors = columns_of(errors, columns, rows);
    views.correlations = columns_of(correlations, math::triangle(columns - 1), rows);
    views.weights = weights;
    views.group_starts = std::span(starts, groups + 1);
    session.backend->load(views);
  });
}

/// In the place of `bench_open`, for square images.
const char* bench_open_spots(int64_t cuda, int64_t threads, int64_t side) {
  session.device = cuda != 0 ? Device::cuda(0) : Device::cpu();
  return attempt([&] {
    const Interval window{-0.5, static_cast<double>(side) - 0.5};
    const model::Observables observables{.names = {"x", "y"},
                                         .window = {window, window},
                                         .weighting = Weighting::kCounts,
                                         .measure = model::Measure::kBins};
    session.layout = model::make_model(options::parse_model(spot_model()), observables).layout;
    session.backend = engine::make_backend(session.device, static_cast<int>(threads));
  });
}

/// The pixels are on the device.
const char* bench_load_images(const std::int16_t* pixels, int64_t count, int64_t side) {
  return attempt([&] { session.backend->load_images(stack_of(pixels, count, side), {0, count}); });
}

/// The whole public call, with its results gathered on the host.
const char* bench_fit_images(const std::int16_t* pixels, int64_t count, int64_t side, int64_t threads) {
  return attempt([&] {
    Results rows;
    fit_images(stack_of(pixels, count, side), spot_model(), {},
               {.device = session.device.name(), .threads = static_cast<int>(threads), .observer = {}}, rows);
  });
}

const char* bench_summarise(double* means_and_spreads) {
  return attempt([&] {
    session.backend->summarise();
    const engine::GroupInfo info = session.backend->describe({0, 1})[0];
    const int columns = session.layout->columns;
    std::copy_n(info.spread, columns, std::copy_n(info.mean, columns, means_and_spreads));
  });
}

/// All arrays are on the device.
const char* bench_evaluate(const double* table, int64_t count, int64_t single, double* scores,
                           double* gradient) {
  return attempt([&] {
    engine::Sets sets;
    for (const double* column : columns_of(table, session.layout->free_count(), count)) {
      sets.sources.emplace_back().column = column;
    }
    sets.memory = engine::Memory::kDevice;
    sets.sets.count = count;
    session.backend->evaluate(session.layout, sets, single != 0 ? Precision::kSingle : Precision::kDouble,
                              {scores, gradient});
  });
}

/// A sparse pass finds a floor for the full one.
const char* bench_best_points(const double* lo, const double* hi, const int64_t* counts, int64_t most,
                              int64_t* points, double* scores) {
  return attempt([&] {
    constexpr int64_t kSparseStep = 1009;
    engine::GridPoint floor{-math::kInfinity, engine::kMaxGridPoints};
    const auto search = [&](int64_t step) {
      engine::Sets grid = grid_of(lo, hi, counts);
      grid.sets.count /= step;
      return session.backend->best_points(session.layout, grid, step, Precision::kDouble, most, floor);
    };
    floor = search(kSparseStep).at(most - 1);
    ++floor.point;
    for (const engine::GridPoint& best : search(1)) {
      *points++ = best.point;
      *scores++ = best.log_likelihood;
    }
  });
}

const char* bench_fit(int64_t groups, int64_t starts, double interval_drop, double* columns, int64_t count) {
  return attempt([&] {
    const engine::FitPlan plan{.starts = static_cast<int>(starts), .interval_drop = interval_drop};
    if (count != engine::FitColumns(*session.layout, plan).count)
      throw std::logic_error("the columns of Fits in engine.py are not those of engine::FitColumns");
    session.backend->fit(session.layout, plan, {0, groups},
                         {columns, static_cast<std::size_t>(count * groups)});
  });
}

/// Replaces the events by sets of a Poisson size.
const char* bench_simulate(const double* truth, double mean_size, int64_t first_set, int64_t count) {
  return attempt([&] {
    engine::Simulation simulation;
    simulation.truth.assign(truth, truth + session.layout->free_count());
    simulation.truth.resize(session.layout->parameter_count);
    model::complete_set(*session.layout, model::HostMap(*session.layout),
                        math::Vector(simulation.truth.data()));
    simulation.first_set = first_set;
    simulation.set_starts = {0};
    for (int64_t set = first_set; set < first_set + count; ++set) {
      math::Random random(simulation.seed, math::Purpose::kSetSize, set, 0);
      simulation.set_starts.push_back(simulation.set_starts.back() + math::draw_poisson(random, mean_size));
    }
    session.backend->simulate(session.layout, simulation);
    session.backend->summarise();
  });
}
}
