#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "bellfit/simulation.hpp"
#include "inference/run/downloaded_events.hpp"
#include "inference/run/stage.hpp"
#include "inference/toys/generator.hpp"
#include "inference/toys/joint_truth.hpp"
#include "inference/toys/true_model.hpp"
#include "inference/toys/truth.hpp"
#include "model/keyed_names.hpp"

namespace bellfit {
namespace {

using inference::Matrix;
using Chunk = inference::Generator::Chunk;

/// A column of errors may be a covariate too.
std::vector<int> printed_covariates(const ErrorPool& pool) {
  std::vector<int> printed;
  for (int c = 0; c < std::ssize(pool.covariates); ++c) {
    if (std::ranges::count(pool.names, pool.covariate_names[c]) == 0) printed.push_back(c);
  }
  return printed;
}

std::vector<std::string> column_names(const SimulationOptions& options) {
  std::vector<std::string> names{"set"};
  if (!options.split_by.empty()) names.push_back(options.split_by);
  names.insert(names.end(), options.columns.begin(), options.columns.end());
  if (!options.binned.empty()) {
    for (const std::string& name : options.columns) names.insert(names.end(), {name + "_lo", name + "_hi"});
    names.emplace_back("count");
  }
  names.insert(names.end(), options.error_pool.names.begin(), options.error_pool.names.end());
  for (const int c : printed_covariates(options.error_pool))
    names.push_back(options.error_pool.covariate_names[c]);
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) == 1) continue;
    throw InputError(
        fmt::format("the events would have two columns called '{}'; choose another name in -c", name));
  }
  return names;
}

/// Errors and their correlations, as tables have them, from the covariances that follow the values.
Matrix errors_of(const Matrix& events, int columns, const ErrorPool& pool) {
  Matrix errors(std::ssize(pool.errors) + std::ssize(pool.correlations), events.rows());
  for (int b = 0; b < std::ssize(pool.errors); ++b) {
    std::ranges::transform(events[columns + math::lower(b, b)], errors[b].begin(),
                           [](double variance) { return std::sqrt(variance); });
    for (int a = 0; a < b && !pool.correlations.empty(); ++a) {
      const std::span<const double> covariances = events[columns + math::lower(b, a)];
      const std::span<double> correlations = errors[columns + math::pair_index(a, b, columns)];
      for (std::int64_t row = 0; row < events.rows(); ++row) {
        const double scale = errors[a][row] * errors[b][row];
        correlations[row] = scale > 0 ? std::clamp(covariances[row] / scale, -1.0, 1.0) : 0;
      }
    }
  }
  return errors;
}

class Simulator {
 public:
  Simulator(const SimulationOptions& options, const RunOptions& run, Sink& rows)
      : options_(options),
        rows_(rows),
        pool_(run),
        generator_(options, pool_.observer()),
        layout_(generator_.model().layout),
        keys_(generator_.key_texts()) {}

  void run() {
    rows_.start(column_names(options_));
    pool_.prepare_with([this](engine::Backend& backend) { generator_.prepare(backend); });
    // Writing an event takes longer than drawing it, so a GPU would not make this faster.
    pool_.expect(0);
    inference::timed_stage(pool_.observer(), "drawing", [&] {
      pool_.run([this]() -> inference::Task {
        auto chunk = next_chunk();
        if (!chunk) return {};
        return [this, chunk = std::move(*chunk)](engine::Backend& backend) {
          return layout_->is_binned() ? draw_bins(chunk) : draw(backend, chunk);
        };
      });
    });
  }

 private:
  /// Some whole sets, or a piece of one that is too large to hold.
  std::optional<Chunk> next_chunk() {
    const double cells =
        1.0 + layout_->columns + layout_->covariates + static_cast<double>(options_.error_pool.names.size());
    if (pieces_.done()) {
      auto sets = generator_.next(pool_.budget(), {.cells = cells * (generator_.mean_rows() + 1)});
      if (!sets || layout_->is_binned() || sets->group_count() > 1 || sets->starts.back() == 0) return sets;
      large_set_ = std::move(*sets);
      pieces_ = {{0, large_set_.starts.back()}, pool_.budget().pays_for({.cells = cells})};
    }
    const engine::Range piece = pieces_.next();
    large_set_.first_event = piece.first;
    large_set_.starts.back() = piece.count;
    return large_set_;
  }

  device::Delivery draw(engine::Backend& backend, const Chunk& chunk) {
    generator_.draw(backend, chunk);
    Matrix events = inference::DownloadedEvents(backend, *layout_, chunk.starts).take();
    Matrix errors = errors_of(events, layout_->columns, options_.error_pool);
    return [this, keys = keys_of(chunk), events = std::move(events), errors = std::move(errors)] {
      std::vector<ColumnView> views;
      views.reserve(events.columns() + errors.columns());
      for (int column = 0; column < layout_->columns; ++column) views.push_back({events[column]});
      const ErrorPool& pool = options_.error_pool;
      for (int column = 0; column < errors.columns(); ++column) {
        if (column >= std::ssize(pool.has_errors) || pool.has_errors[column])
          views.push_back({errors[column]});
      }
      for (const int c : printed_covariates(pool))
        views.push_back({events[events.columns() - layout_->covariates + c]});
      write(keys, std::move(views));
    };
  }

  device::Delivery draw_bins(const Chunk& chunk) {
    return [this, keys = keys_of(chunk), bins = generator_.draw_bins(chunk, pool_.threads())] {
      std::vector<ColumnView> views;
      for (const Column& centres : bins.values) views.push_back({centres});
      for (int c = 0; c < layout_->columns; ++c)
        views.insert(views.end(), {{bins.lower_edges[c]}, {bins.upper_edges[c]}});
      views.push_back({bins.weights});
      write(keys, std::move(views));
    };
  }

  /// Each row's set, and its sample if there are any.
  struct Keys {
    std::vector<double> sets;
    std::vector<std::int64_t> samples;
  };
  Keys keys_of(const Chunk& chunk) const {
    Keys keys;
    keys.sets.reserve(chunk.starts.back());
    for (std::int64_t group = 0; group < chunk.group_count(); ++group) {
      const std::int64_t set = chunk.first_set + group / generator_.samples();
      keys.sets.resize(chunk.starts[group + 1], static_cast<double>(set));
      if (generator_.joint()) keys.samples.resize(chunk.starts[group + 1], group % generator_.samples());
    }
    return keys;
  }

  void write(const Keys& keys, std::vector<ColumnView> views) {
    if (generator_.joint()) views.insert(views.begin(), {.texts = &keys_, .index = keys.samples});
    views.insert(views.begin(), {keys.sets});
    rows_.write(std::ssize(keys.sets), views);
    written_ += std::ssize(keys.sets);
    const double expected = std::min(generator_.mean_rows() * static_cast<double>(options_.sets), 0x1p62);
    pool_.observer().progress("events", written_, std::max(written_, static_cast<std::int64_t>(expected)));
  }

  const SimulationOptions& options_;
  Sink& rows_;
  inference::WorkerPool pool_;
  inference::Generator generator_;
  engine::SharedLayout layout_;
  TextColumn keys_;
  Chunk large_set_;
  inference::Pieces pieces_{{}, 1};  ///< of `large_set_`
  std::int64_t written_ = 0;
};

}  // namespace

std::vector<std::string> drawn_parameters(const SimulationOptions& given) {
  const SimulationOptions options = inference::as_drawn(given);
  const auto untied = [](const model::Model& model) {
    std::vector<int> parameters = model.visible;
    std::erase_if(parameters, [&](int p) { return model.rules[p].formula || model.is_guest(p); });
    return model.names_of(parameters);
  };
  if (options.split_by.empty()) return untied(inference::model_to_draw(options));
  const model::JointModel joint = inference::joint_model_to_draw(options);
  std::vector<std::string> names;
  for (int key = 0; key < joint.keys.size(); ++key) {
    for (const std::string& name : untied(joint.kinds[joint.kind_of_key[key]]))
      names.push_back(model::keyed(name, joint.keys[key]));
  }
  return names;
}

void simulate(const SimulationOptions& options, const RunOptions& run, Sink& rows) {
  Simulator(inference::as_drawn(options), run, rows).run();
}

}  // namespace bellfit
