#include "inference/toys/generator.hpp"

#include <fmt/format.h>

#include <array>

#include "bellfit/errors.hpp"
#include "device/parallel.hpp"
#include "inference/run/check_events.hpp"
#include "inference/run/group_view.hpp"
#include "inference/run/stored_bins.hpp"
#include "inference/toys/drawing.hpp"
#include "inference/toys/joint_truth.hpp"
#include "inference/toys/truth.hpp"
#include "math/draw.hpp"
#include "model/constraint_shifts.hpp"
#include "options/parse_options.hpp"

namespace bellfit::inference {
namespace {

/// The random streams number sets, and events in a set, in 48 bits.
constexpr double kMostNumbered = 1e14;

double expected_events(const SimulationOptions& options, const model::Layout& layout,
                       std::span<const double> truth) {
  if (layout.extended == options.events.has_value()) {
    throw InputError(layout.extended
                         ? "with --extended the yields give a set's size; leave out --events"
                         : "give the size of a set with --events N, or its yields with --extended");
  }
  if (options.events) return static_cast<double>(*options.events);
  double sum = 0;
  for (const model::Component& component : std::span(layout.components, layout.component_count)) {
    if (!std::isnan(truth[component.amplitude()])) sum += truth[component.amplitude()];
  }
  return sum;
}

}  // namespace

Generator::Generator(const SimulationOptions& options, const Observer& observer, std::vector<Formula> derive)
    : options_(options) {
  if (!options.binned.empty())
    grid_.emplace(options.binned, options.columns, options.window, options.excluded);
  if (options.split_by.empty()) {
    const model::Model& model = model_.emplace(model_to_draw(options));
    const TruthReader reader(model);
    add_sample(model, reader.completed(reader.read(options::parse_truth(options))), observer);
  } else {
    joint_ = std::make_shared<model::JointModel>(joint_model_to_draw(options, std::move(derive)));
    for (std::vector<double>& truth : read_joint_truth(options, *joint_))
      add_sample(joint_->kinds[joint_->kind_of_key[samples()]], std::move(truth), observer);
  }
  if (options.sets < 1 || static_cast<double>(options.sets) * samples() > kMostNumbered)
    throw InputError(fmt::format("--sets {}: expected 1 to {:g}", options.sets, kMostNumbered / samples()));
}

void Generator::add_sample(const model::Model& model, std::vector<double> truth, const Observer& observer) {
  const double events = expected_events(options_, *model.layout, truth);
  if (samples_.empty()) check_error_pool(options_.error_pool, options_.columns.size());
  if (events < 0 || events > kMostNumbered) {
    throw InputError(fmt::format("a set has 0 to {:g} events, not {:g}; change --events or the yields",
                                 kMostNumbered, events));
  }
  Sample sample{&model, std::move(truth), events, model.layout};
  const bool is_like_last =
      !samples_.empty() && samples_.back().model == &model && samples_.back().truth == sample.truth;
  are_alike_ &= is_like_last || samples_.empty();
  if (grid_) {
    sample.bins = is_like_last ? samples_.back().bins
                               : std::make_shared<BinDrawer>(*grid_, *model.layout, sample.truth);
  } else if (model.layout->has_formula_shapes()) {
    sample.layout = is_like_last ? samples_.back().layout
                                 : with_sampler(sample, samples_.empty() ? observer : Observer());
  }
  samples_.push_back(std::move(sample));
}

engine::SharedLayout Generator::with_sampler(const Sample& sample, const Observer& observer) const {
  const ErrorPool& pool = options_.error_pool;
  GroupView columns;
  columns.errors.assign(pool.errors.begin(), pool.errors.end());
  columns.correlations.assign(pool.correlations.begin(), pool.correlations.end());
  columns.covariates.assign(pool.covariates.begin(), pool.covariates.end());
  const std::int64_t rows = std::max<std::int64_t>(rows_of(pool), 1);
  const model::DrawableLayout drawable = tabulate_for_drawing(*sample.model, sample.truth, columns, rows);
  if (drawable.rows != rows) {
    observer.note(fmt::format(
        "the model is tabulated for each row of --errors-from, so only {} of its {} rows are used, "
        "evenly spread",
        drawable.rows, rows));
  }
  return drawable.layout;
}

TextColumn Generator::key_texts() const {
  TextColumn texts;
  for (int key = 0; key < samples() && joint_; ++key) texts.push_back(joint_->keys[key]);
  return texts;
}

double Generator::mean_events() const {
  double sum = 0;
  for (const Sample& sample : samples_) sum += sample.mean_events;
  return sum;
}

double Generator::mean_rows() const {
  return grid_ ? static_cast<double>(grid_->size()) * samples() : mean_events();
}

Events Generator::draw_bins(const Chunk& chunk, int threads) const {
  constexpr std::size_t kGroupsInTask = 64;
  Events bins;
  grid_->lay_out(chunk.group_count(), bins);
  bins.binned_events.resize(chunk.group_count());
  device::parallel_ranges(chunk.group_count(), kGroupsInTask, threads,
                          [&](std::int64_t first, std::int64_t end) {
                            for (std::int64_t group = first; group < end; ++group) {
                              bins.binned_events[group] = samples_[group % samples()].bins->draw(
                                  options_.seed, chunk.first_set * samples() + group, options_.events,
                                  std::span(bins.weights.data() + chunk.starts[group], grid_->size()));
                            }
                          });
  return bins;
}

std::vector<std::int64_t> Generator::load_bins(engine::Backend& backend, const Chunk& chunk,
                                               int threads) const {
  Events bins = draw_bins(chunk, threads);
  store_bins(bins);
  const std::vector<double> shifts = all_constraint_shifts(chunk);
  engine::EventViews views;
  for (const Column& column : bins.values) views.values.push_back(column.data());
  for (const Column& column : bins.covariates) views.covariates.push_back(column.data());
  views.weights = bins.weights.data();
  views.group_starts = chunk.starts;
  views.are_bins = true;
  views.constraint_shifts = shifts;
  backend.load(views);
  return std::move(bins.binned_events);
}

void Generator::constrain_as(int sample, engine::SharedLayout fitted, std::vector<double> truth) {
  samples_[sample].fitted = std::move(fitted);
  samples_[sample].fitted_truth = std::move(truth);
}

void Generator::prepare(engine::Backend& backend) const {
  const ErrorPool& pool = options_.error_pool;
  if (rows_of(pool) == 0) return;
  const std::array<std::int64_t, 2> starts{0, rows_of(pool)};
  engine::EventViews views;
  for (const Column& column : pool.errors) views.errors.push_back(column.data());
  for (const Column& column : pool.correlations) views.correlations.push_back(column.data());
  for (const Column& column : pool.covariates) views.covariates.push_back(column.data());
  views.group_starts = starts;
  backend.load_error_pool(views);
}

std::int64_t Generator::size_of(std::int64_t set, int sample) const {
  if (grid_) return grid_->size();
  if (options_.events) return *options_.events;
  math::Random random(options_.seed, math::Purpose::kSetSize, set * samples() + sample, 0);
  return math::draw_poisson(random, samples_[sample].mean_events);
}

std::optional<Generator::Chunk> Generator::next(const Cost& budget, const Cost& per_set) {
  if (next_set_ == options_.sets) return std::nullopt;
  Chunk chunk{next_set_};
  const std::int64_t end = std::min(options_.sets, next_set_ + budget.pays_for(per_set));
  for (; next_set_ < end; ++next_set_) {
    for (int sample = 0; sample < samples(); ++sample)
      chunk.starts.push_back(chunk.starts.back() + size_of(next_set_, sample));
  }
  return chunk;
}

std::vector<double> Generator::constraint_shifts(std::int64_t set, int sample) const {
  const Sample& own = samples_[sample];
  std::vector<double> shifts(own.constrained().constraint_count);
  model::draw_constraint_shifts(own.constrained(), (own.fitted ? own.fitted_truth : own.truth).data(),
                                options_.seed, set, shifts.data(), sample, samples());
  return shifts;
}

std::vector<double> Generator::all_constraint_shifts(const Chunk& chunk) const {
  std::size_t most = 0;
  for (const Sample& own : samples_) most = std::max<std::size_t>(most, own.constrained().constraint_count);
  std::vector<double> shifts(most * chunk.group_count());
  for (std::int64_t group = 0; group < chunk.group_count() && most > 0; ++group)
    std::ranges::copy(
        constraint_shifts(chunk.first_set + group / samples(), static_cast<int>(group % samples())),
        &shifts[group * most]);
  return shifts;
}

/// An event's random numbers go by its group's number among all sets' samples, however it is drawn.
void Generator::draw(engine::Backend& backend, const Chunk& chunk,
                     const engine::SharedLayout& of_toys) const {
  const Sample& first = samples_.front();
  const bool shifts_on_host = joint_ || first.fitted;
  engine::Simulation call{
      .truth = first.truth,
      .seed = options_.seed,
      .first_set = chunk.first_set * samples(),
      .set_starts = chunk.starts,
      .first_event = chunk.first_event,
      .redraw_constraints = of_toys && !shifts_on_host,
      .constraint_shifts = of_toys && shifts_on_host ? all_constraint_shifts(chunk) : std::vector<double>()};
  if (are_alike_)
    return backend.simulate(
        call.redraw_constraints && !of_toys->has_formula_shapes() ? of_toys : first.layout, call);
  call.first_set = chunk.first_set;
  call.samples = samples();
  draw_by_samples(backend, call, [&](int sample, std::vector<double>& truth) {
    truth = samples_[sample].truth;
    return samples_[sample].layout;
  });
}

}  // namespace bellfit::inference
