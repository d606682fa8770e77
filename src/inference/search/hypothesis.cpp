#include "inference/search/hypothesis.hpp"

#include <fmt/format.h>

#include "bellfit/errors.hpp"
#include "inference/checks/expectation.hpp"
#include "inference/toys/drawing.hpp"
#include "math/draw.hpp"
#include "model/constraint_shifts.hpp"

namespace bellfit::inference {

std::vector<double> shifts_to(const model::JointModel& model, const JointBatch& samples,
                              std::span<const double> point) {
  const int most = model.most_constraints();
  std::vector<double> shifts(most * samples.row_count());
  for (std::int64_t row = 0; row < samples.row_count() && most > 0; ++row) {
    const model::Layout& layout = *model.kinds[samples.kinds[row]].layout;
    model::shift_constraints_to(layout, &point[row * layout.parameter_count], samples.groups[row],
                                &shifts[row * most]);
  }
  return shifts;
}

Hypothesis::Hypothesis(const Refitter& model, const JointBatch& samples, const EventCopy& rows,
                       FitPoint point)
    : model_(model),
      samples_(samples),
      rows_(rows),
      point_(std::move(point)),
      contents_(*model_of(0).layout) {
  model.apply_formulas(point_, samples);
  for (const std::int64_t sample : samples.rows_of(0))
    model_of(sample).layout->is_binned() ? prepare_bins(sample) : prepare_events(sample);
}

std::span<const double> Hypothesis::values_of(std::int64_t sample) const {
  return std::span(point_).subspan(sample * model_.parameter_count(), model_.parameter_count());
}

double Hypothesis::mean_rows() const {
  return std::reduce(means_.begin(), means_.end()) + static_cast<double>(contents_.starts().back());
}

/// A sample without events borrows from the largest.
GroupView Hypothesis::pool_of(std::int64_t sample) const {
  return rows_.group(rows_.group(sample).size() > 0 ? sample : samples_.leads.front());
}

void Hypothesis::prepare_bins(std::int64_t sample) {
  const GroupView bins = rows_.group(sample);
  const Expectation expectation(*model_of(sample).layout, bins, values_of(sample));
  for (std::size_t row = 0; row < bins.size(); ++row)
    contents_.add_row(bins, row,
                      bins.is_masked(row) ? 0 : std::max(expectation.events_in(box_of(bins, row)), 0.0));
  contents_.end_group();
}

void Hypothesis::prepare_events(std::int64_t sample) {
  constexpr double kOvershoot = 1e-3;  // events, by which a tied yield may pass its limit of 0
  const model::Model& model = model_of(sample);
  double& mean = means_.emplace_back();
  for (int k = 0; k < model.layout->component_count; ++k) {
    double& yield = point_[sample * model_.parameter_count() + model.layout->components[k].amplitude()];
    if (yield < -kOvershoot)
      throw InputError(
          fmt::format("the search must draw events from '{}', but its fitted yield is {:g}; keep that at 0 "
                      "or more with --limit",
                      model.component_labels[k], yield));
    mean += yield = std::max(yield, 0.0);
  }
  const GroupView pool = pool_of(sample);
  layouts_.push_back(
      model.layout->has_formula_shapes()
          ? tabulate_for_drawing(model, values_of(sample), pool, std::ssize(pool.values.front())).layout
          : model.layout);
}

std::vector<double> Hypothesis::scattered_shifts(std::uint64_t seed, engine::Range toys) const {
  const std::vector<double> centred = shifts_to(model_.model(), samples_, point_);
  const std::int64_t most = std::ssize(centred) / samples_.row_count();
  std::vector<double> shifts;
  for (std::int64_t toy = toys.first; toy < end_of(toys) && most > 0; ++toy) {
    const auto own = shifts.insert(shifts.end(), centred.begin(), centred.end());
    for (const std::int64_t sample : samples_.rows_of(0))
      model::scatter_constraints(*model_of(sample).layout, seed, toy, &own[sample * most], sample,
                                 samples_.row_count());
  }
  return shifts;
}

void Hypothesis::draw(engine::Backend& backend, engine::Simulation call) const {
  call.samples = static_cast<int>(samples_.row_count());
  draw_by_samples(backend, std::move(call), [&](int sample, std::vector<double>& truth) {
    truth.assign(values_of(sample).begin(), values_of(sample).end());
    if (const GroupView rows = pool_of(sample); rows.size() > 0) {
      EventCopy pool(*layouts_[sample]);
      pool.add_rows(rows);
      pool.end_group();
      backend.load_error_pool(pool.views());
    }
    return layouts_[sample];
  });
  backend.summarise();
}

void Hypothesis::draw_toys(engine::Backend& backend, std::uint64_t seed, engine::Range toys) const {
  if (model_of(0).layout->is_binned())
    return backend.resample(contents_.views(),
                            {Weighting::kCounts, seed, toys, 0, scattered_shifts(seed, toys)});
  std::vector<std::int64_t> starts{0};
  const std::int64_t samples = samples_.row_count();
  for (std::int64_t group = toys.first * samples; group < end_of(toys) * samples; ++group) {
    math::Random random(seed, math::Purpose::kSetSize, group, 0);
    starts.push_back(starts.back() + math::draw_poisson(random, means_[group % samples]));
  }
  draw(backend, {.truth = {},
                 .seed = seed,
                 .first_set = toys.first,
                 .set_starts = std::move(starts),
                 .constraint_shifts = scattered_shifts(seed, toys)});
}

void Hypothesis::draw_events(engine::Backend& backend, std::uint64_t seed,
                             std::span<const std::int64_t> sizes) const {
  std::vector<std::int64_t> starts{0};
  for (const std::int64_t size : sizes) starts.push_back(starts.back() + size);
  draw(backend, {.truth = {}, .seed = seed, .set_starts = std::move(starts)});
}

}  // namespace bellfit::inference
