#include "inference/toys/generator.hpp"

#include <fmt/format.h>

#include <array>

#include "bellfit/errors.hpp"
#include "inference/run/check_events.hpp"
#include "inference/run/group_view.hpp"
#include "inference/toys/truth.hpp"
#include "math/draw.hpp"
#include "model/formulas/write_sampler.hpp"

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

Generator::Generator(const SimulationOptions& options, const Observer& observer)
    : options_(options),
      model_(model_to_draw(options)),
      layout_(model_.layout),
      truth_(read_truth(options, model_)),
      mean_events_(expected_events(options, *model_.layout, truth_)) {
  check_error_pool(options.error_pool, options.columns.size());
  if (mean_events_ < 0 || mean_events_ > kMostNumbered) {
    throw InputError(fmt::format("a set has 0 to {:g} events, not {:g}; change --events or the yields",
                                 kMostNumbered, mean_events_));
  }
  if (options.sets < 1 || static_cast<double>(options.sets) > kMostNumbered) {
    throw InputError(fmt::format("--sets {}: expected 1 to {:g}", options.sets, kMostNumbered));
  }
  if (layout_->has_formula_shapes()) add_sampler(observer);
}

void Generator::add_sampler(const Observer& observer) {
  const ErrorPool& pool = options_.error_pool;
  GroupView columns;
  columns.errors.assign(pool.errors.begin(), pool.errors.end());
  columns.correlations.assign(pool.correlations.begin(), pool.correlations.end());
  std::vector<double> covariance(pool.errors.empty() ? 0 : math::triangle(layout_->columns));
  std::vector<double> covariates(pool.covariates.size());
  const std::int64_t rows = std::max<std::int64_t>(rows_of(pool), 1);
  const model::DrawableLayout drawable = model::with_sampler(model_, rows, [&](std::int64_t row) {
    columns.copy_covariance(row, covariance);
    std::ranges::transform(pool.covariates, covariates.begin(),
                           [&](const Column& column) { return column[row]; });
    return model::Circumstances{truth_, layout_->bounds, covariance, covariates};
  });
  layout_ = drawable.layout;
  if (drawable.rows == rows) return;
  observer.note(
      fmt::format("the model is tabulated for each row of --errors-from, so only {} of its {} rows are used, "
                  "evenly spread",
                  drawable.rows, rows));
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

std::int64_t Generator::size_of(std::int64_t set) const {
  if (options_.events) return *options_.events;
  math::Random random(options_.seed, math::Purpose::kSetSize, set, 0);
  return math::draw_poisson(random, mean_events_);
}

std::optional<engine::Simulation> Generator::next(const Cost& budget, const Cost& per_set) {
  if (next_set_ == options_.sets) return std::nullopt;
  engine::Simulation chunk{.truth = truth_, .seed = options_.seed, .first_set = next_set_, .set_starts = {0}};
  const std::int64_t end = std::min(options_.sets, next_set_ + budget.pays_for(per_set));
  for (; next_set_ < end; ++next_set_)
    chunk.set_starts.push_back(chunk.set_starts.back() + size_of(next_set_));
  return chunk;
}

}  // namespace bellfit::inference
