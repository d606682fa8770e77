// What the Fitter does with finished fits: their goodness, and the doubts that become notes.

#include <algorithm>
#include <exception>

#include "device/parallel.hpp"
#include "inference/checks/rounded_values.hpp"
#include "inference/fit/fitter.hpp"
#include "inference/run/downloaded_events.hpp"

namespace bellfit::inference {

using engine::FitColumns;

void Fitter::add_goodness(const FitJob& job, Fits& fits) const {
  std::vector<char> is_minor(fits.size());
  for (std::int64_t fit = 0; fit < job.samples.fit_count(); ++fit) {
    const double half = job.samples.size_of(fit) / 2;
    for (const std::int64_t row : job.samples.rows_of(fit))
      is_minor[row] = job.samples.sizes[row] <= half ? 1 : 0;
  }
  std::exception_ptr failure;  // none may leave an OpenMP region
#pragma omp parallel for schedule(dynamic) num_threads(job.threads)
  for (std::int64_t row = 0; row < fits.size(); ++row) {
    if (!is_maximum(fits.status(row))) continue;
    try {
      GroupView events = job.events_of(row);
      events.is_minor = is_minor[row] != 0;
      const GoodnessOfFit goodness = goodness_of_fit(*models_[fits.winners[row]].layout, events,
                                                     block_of(fits, row, FitColumns::kValues));
      fits.figures[Fits::kChi2][row] = goodness.chi2;
      fits.figures[Fits::kNdf][row] = goodness.ndf;
      fits.figures[Fits::kPValue][row] = goodness.p_value;
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void Fitter::check_shared_widths(const JointBatch& batch, std::int64_t fit, Fits& fits) const {
  const model::Layout& layout = *largest().layout;
  for (const int p : largest().common) {
    const model::Parameter& width = layout.parameters[p];
    if (width.role != model::Role::kWidth || width.partner == model::kNone) continue;
    double events = 0;
    double samples = 0;
    for (const std::int64_t row : batch.rows_of(fit)) {
      const model::Model& kind = models_[batch.kinds[row]];
      const double amplitude =
          fits.columns[FitColumns::kValues + layout.components[width.component].amplitude()][row];
      const double own = amplitude * (layout.extended ? 1 : batch.sizes[row]);
      events += own;
      samples +=
          own > 0 && kind.rules[width.partner].is_free() && !kind.kinships[width.partner].is_repeated ? 1 : 0;
    }
    const std::int64_t lead = batch.leads[fit];
    const double error =
        fits.columns[places().errors + p][lead] / fits.columns[FitColumns::kValues + p][lead];
    fits.doubts.check_shared_width(largest(), p, error, events, samples);
  }
}

/// Calls `function(row, its model, its values)` for each of these rows that has events and a maximum.
template <class Function>
void Fitter::each_maximum(const FitJob& job, const Fits& fits, engine::Range rows,
                          const Function& function) const {
  std::vector<double> values;
  for (std::int64_t row = rows.first; row < rows.first + rows.count; ++row) {
    if (!is_maximum(fits.status(row)) || job.starts[row + 1] == job.starts[row]) continue;
    values.clear();
    for (const int place : place_in_largest_[fits.winners[row]])
      values.push_back(fits.columns[FitColumns::kValues + place][row]);
    function(row, models_[fits.winners[row]], values);
  }
}

void Fitter::add_doubts(const FitJob& job, const engine::GroupInfos& groups, Fits& fits) const {
  if (groups.empty()) return;
  std::vector<Doubts> parts(math::divide_up(fits.size(), Fits::kRowsOfTask));
  device::parallel_ranges(
      fits.size(), Fits::kRowsOfTask, job.threads, [&](std::size_t begin, std::size_t end) {
        Doubts& doubts = parts[begin / Fits::kRowsOfTask];
        each_maximum(job, fits, {static_cast<std::int64_t>(begin), static_cast<std::int64_t>(end - begin)},
                     [&](std::int64_t row, const model::Model& model, std::span<const double> values) {
                       doubts.check_fit(model, values, groups[row]);
                       if (const double p = fits.columns[places().runaway][row]; !std::isnan(p))
                         doubts.add_runaway(model, static_cast<int>(p));
                       if (!joint_ || std::ranges::binary_search(fits.first_rows, row))
                         doubts.check_labels(joint_ ? joint()->apart[fits.winners[row]] : model, values);
                     });
      });
  for (const Doubts& part : parts) fits.doubts.add(part);
}

/// The groups of a table of counts are taken to share the first's lattice.
void Fitter::look_at_events(engine::Backend& backend, const FitJob& job, Fits& fits) const {
  constexpr std::int64_t kMostEvents = 1 << 19;  // which keeps the look to a few hundredths of a second
  const model::Layout& layout = *largest().layout;
  const bool has_counts = layout.weighting == Weighting::kCounts;
  const bool looks_for_excess =
      job.looks_for_excess && layout.columns <= kMostGoodnessColumns && layout.optional_columns == 0;
  if (layout.is_binned() || (!has_counts && !looks_for_excess)) return;
  std::optional<DownloadedEvents> sample;
  std::vector<std::vector<double>> lattice;
  each_maximum(job, fits, {0, fits.size()},
               [&](std::int64_t row, const model::Model& model, std::span<const double> values) {
                 const engine::Range rows{job.starts[row], job.starts[row + 1] - job.starts[row]};
                 if (!sample) {
                   sample.emplace(backend, layout, rows, has_counts ? rows.count : kMostEvents);
                   for (int c = 0; c < layout.columns && has_counts; ++c)
                     lattice.push_back(rounded_values(sample->group(0).values[c], layout.weighting));
                 }
                 if (has_counts) fits.doubts.check_lattice(model, values, lattice);
                 if (!looks_for_excess) return;
                 const GroupView events = sample->group(0);
                 fits.doubts.check_residuals(
                     model, values, events,
                     static_cast<double>(rows.count) / static_cast<double>(events.size()));
               });
}

/// This takes integrals, so it looks only at the first group. A fit that frees a step seldom finds a maximum,
/// so it does that whatever the status.
void Fitter::look_at_formulas(engine::Backend& backend, const FitJob& job, Fits& fits) const {
  if (fits.size() == 0 || job.groups.first > 0 || !models_[fits.winners.front()].layout->has_formula_shapes())
    return;
  const model::Model& model = models_[fits.winners.front()];
  const DownloadedEvents first(backend, *model.layout, {job.starts[0], job.starts[1] - job.starts[0]}, 1);
  fits.doubts.check_formulas(model, block_of(fits, 0, FitColumns::kValues), backend.describe({0, 1})[0],
                             first.group(0));
}

}  // namespace bellfit::inference
