#include "inference/fit/fitter.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <map>
#include <numeric>

#include "device/parallel.hpp"
#include "inference/checks/rounded_values.hpp"
#include "inference/fit/fit_plan.hpp"
#include "inference/fit/reason.hpp"
#include "inference/run/downloaded_events.hpp"
#include "options/parse_options.hpp"

namespace bellfit::inference {
namespace {

using engine::FitColumns;

/// Akaike's criterion with a penalty of 2, and Bayes's with the logarithm of the number of events.
double criterion(double log_likelihood, double free_parameters, double penalty) {
  return free_parameters * penalty - 2 * log_likelihood;
}

double free_count(const model::Model& model) { return static_cast<double>(model.free_parameters().size()); }

std::vector<model::Model> with_derived(std::vector<model::Model> models, const FitOptions& options) {
  const std::vector<Formula> derive = options::parse_derived(options);
  for (model::Model& model : models) model = model::with_derived(model, derive, models.back());
  return models;
}

bool wins_any(const Fits& fits, std::size_t model) {
  return std::ranges::find(fits.winners, model) != fits.winners.end();
}

/// A GPU fits faster than one thread can go through the results.
constexpr std::size_t kRowsOfTask = 4096;

template <class Function>
void each_row(const FitJob& job, const Function& function) {
  device::parallel_ranges(job.groups.count, kRowsOfTask, job.threads,
                          [&](std::size_t begin, std::size_t end) {
                            for (std::size_t row = begin; row < end; ++row)
                              function(static_cast<std::int64_t>(row));
                          });
}

/// Gives the next rows their reasons, and keeps each different text once.
class ReasonColumn {
 public:
  explicit ReasonColumn(Fits& fits) : fits_(fits) { add("", 0); }

  void add(const std::string& reason, std::size_t rows) {
    if (reason.empty() && rows == 1) return fits_.reason_of_row.push_back(0);
    const auto [entry, is_new] = known_.try_emplace(reason, fits_.reasons.size());
    if (is_new) fits_.reasons.push_back(reason);
    fits_.reason_of_row.insert(fits_.reason_of_row.end(), rows, entry->second);
  }

 private:
  Fits& fits_;
  std::map<std::string, std::int64_t> known_;
};

}  // namespace

Fitter::Fitter(std::vector<model::Model> models, FitOptions options)
    : models_(with_derived(std::move(models), options)),
      options_(std::move(options)),
      plans_(fit_plans(models_, options_)) {
  find_places();
}

Fitter::Fitter(std::shared_ptr<const model::JointModel> joint, FitOptions options)
    : models_(joint->kinds),
      options_(std::move(options)),
      plans_(fit_plans(models_, options_)),
      joint_(std::make_shared<JointFitter>(std::move(joint), plans_)) {
  find_places();
}

void Fitter::find_places() {
  const std::vector<std::string>& all = largest().parameter_names;
  for (const model::Model& model : models_) {
    std::vector<int>& places = place_in_largest_.emplace_back();
    for (const std::string& name : model.parameter_names) {
      places.push_back(static_cast<int>(std::ranges::find(all, name) - all.begin()));
    }
  }
}

Cost Fitter::cost_of_a_fit(double events, double samples) const {
  constexpr double kFitsOfSample = 3;  // The starts take one, and the climb about two.
  Cost cost{.cells = samples * (places().count + Fits::kFigures), .fits = samples};
  if (joint_) {
    cost.seconds = kFitsOfSample * samples * seconds_to_fit(*largest().layout, plans_.back(), events);
    cost.gpu_wait = kFitsOfSample * gpu_wait_to_fit(*largest().layout);
    return cost;
  }
  for (std::size_t model = 0; model < models_.size(); ++model) {
    cost.seconds += seconds_to_fit(*models_[model].layout, plans_[model], events);
    cost.gpu_wait += gpu_wait_to_fit(*models_[model].layout);
  }
  return cost;
}

Fits Fitter::fit(engine::Backend& backend, const FitJob& job) const {
  const model::Layout& layout = *largest().layout;
  const bool has_counts = layout.weighting == Weighting::kCounts;
  engine::GroupInfos infos;
  if (has_counts || Doubts::needs_groups(layout)) infos = backend.describe(job.groups);
  std::vector<double> sizes(job.groups.count);
  each_row(job, [&](std::int64_t row) {
    sizes[row] = has_counts ? infos[row].weight : static_cast<double>(job.starts[row + 1] - job.starts[row]);
  });

  Fits fits;
  fits.figures = Matrix::unknown(Fits::kFigures, job.groups.count);
  for (std::int64_t row = 0; row < job.groups.count; ++row)
    fits.figures[Fits::kEvents][row] = static_cast<double>(
        job.events_in_bins.empty() ? job.starts[row + 1] - job.starts[row] : job.events_in_bins[row]);
  joint_ ? fit_together(backend, job, sizes, fits) : fit_apart(backend, job, sizes, fits);
  if (options_.gof) add_goodness(job, fits);
  add_doubts(job, infos, fits);
  look_at_events(backend, job, fits);
  look_at_formulas(backend, job, fits);
  return fits;
}

void Fitter::fit_apart(engine::Backend& backend, const FitJob& job, std::span<const double> sizes,
                       Fits& fits) const {
  fits.winners.assign(sizes.size(), 0);
  if (models_.size() == 1) {
    fits.columns = fit_one(backend, 0, plans_[0], job.groups);
  } else {
    choose_models(backend, job.groups, sizes, fits);
  }
  fits.statuses.assign(fits.columns[FitColumns::kStatus].begin(), fits.columns[FitColumns::kStatus].end());
  add_figures(job, sizes, fits);
  ReasonColumn reasons(fits);
  fits.reason_of_row.reserve(sizes.size());
  for (std::int64_t row = 0; row < fits.size(); ++row) reasons.add(reason_of(fits, row, std::nullopt), 1);
}

void Fitter::fit_together(engine::Backend& backend, const FitJob& job, std::span<const double> sizes,
                          Fits& fits) const {
  JointBatch batch = job.samples;
  batch.weigh(sizes);
  JointResults results = joint_->fit(backend, batch, job.starts);
  fits.columns = std::move(results.columns);
  fits.winners.assign(batch.kinds.begin(), batch.kinds.end());
  fits.statuses.assign(fits.columns[FitColumns::kStatus].begin(), fits.columns[FitColumns::kStatus].end());
  fits.first_rows = batch.first_rows;
  ReasonColumn reasons(fits);
  for (std::int64_t fit = 0; fit < batch.fit_count(); ++fit) {
    const std::size_t rows = batch.rows_of(fit).size();
    const auto repeat = [&](Fits::Figure figure, double value) {
      std::fill_n(&fits.figures[figure][batch.first_rows[fit]], rows, value);
    };
    const std::int64_t blamed = batch.first_rows[fit] + results.blamed[fit];
    fits.blamed_rows.push_back(blamed);
    reasons.add(reason_of(fits, blamed, joint()->keys[batch.keys[blamed]]), rows);
    const double log_likelihood = results.log_likelihoods[fit];
    repeat(Fits::kJointLogLikelihood, log_likelihood);
    if (!is_maximum(fits.status(blamed)) || largest().layout->weighting == Weighting::kWeights) continue;
    check_shared_widths(batch, fit, fits);
    const double free = joint_->free_count(batch, fit);
    repeat(Fits::kAic, criterion(log_likelihood, free, 2));
    repeat(Fits::kBic, criterion(log_likelihood, free, std::log(batch.size_of(fit))));
  }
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

Matrix Fitter::fit_one(engine::Backend& backend, std::size_t model, const engine::FitPlan& plan,
                       engine::Range groups) const {
  Matrix columns(FitColumns(*models_[model].layout, plan).count, groups.count);
  backend.fit(models_[model].layout, plan, groups, columns.all());
  return columns;
}

/// A group with no maximum under any model keeps the smallest.
void Fitter::choose_models(engine::Backend& backend, engine::Range groups, std::span<const double> sizes,
                           Fits& fits) const {
  // Intervals cost far more than a fit, and most on a model that is too large, so only winners get them.
  std::vector<Matrix> tried;
  std::vector<double> lowest(sizes.size(), math::kInfinity);
  for (std::size_t model = 0; model < models_.size(); ++model) {
    engine::FitPlan plan = plans_[model];
    plan.interval_drop = 0;
    const Matrix& own = tried.emplace_back(fit_one(backend, model, plan, groups));
    const double free = free_count(models_[model]);
    for (std::int64_t row = 0; row < groups.count; ++row) {
      const double bic = criterion(own[FitColumns::kLogLikelihood][row], free, std::log(sizes[row]));
      if (!is_maximum(status_at(own, row)) || !(bic < lowest[row])) continue;
      lowest[row] = bic;
      fits.winners[row] = model;
    }
  }
  fits.columns = Matrix::unknown(places().count, groups.count);
  for (std::size_t model = 0; model < models_.size(); ++model) {
    if (!wins_any(fits, model)) continue;
    if (options_.intervals) tried[model] = fit_one(backend, model, plans_[model], groups);
    copy_winners(model, tried[model], fits);
  }
}

void Fitter::copy_winners(std::size_t model, const Matrix& own, Fits& fits) const {
  const auto copy = [&](int from, int to) {
    for (std::int64_t row = 0; row < fits.size(); ++row) {
      if (fits.winners[row] == model) fits.columns[to][row] = own[from][row];
    }
  };
  const model::Layout& layout = *models_[model].layout;
  const FitColumns from = places_of(model);
  const FitColumns to = places();
  for (int column = 0; column < FitColumns::kValues; ++column) copy(column, column);
  // The values, the errors and the intervals' ends are blocks of one size.
  for (int column = 0; FitColumns::kValues + column < from.significance; ++column) {
    const int block = column / layout.result_count();
    const int place = place_in_largest_[model][column % layout.result_count()];
    copy(FitColumns::kValues + column,
         FitColumns::kValues + block * largest().layout->result_count() + place);
  }
  copy(from.reason, to.reason);
  if (plans_[model].significance_of != model::kNone) copy(from.significance, to.significance);
  for (int b = 0; b < layout.variable_count && options_.covariances; ++b) {
    for (int a = 0; a < b; ++a) {
      const int column =
          covariance_column(model, layout.variables[a].parameter, layout.variables[b].parameter);
      if (column != model::kNone)
        copy(from.covariances + math::pair_index(a, b, layout.variable_count), column);
    }
  }
}

int Fitter::covariance_column(std::size_t model, int a, int b) const {
  const model::Layout& layout = *largest().layout;
  const int first = layout.parameters[place_in_largest_[model][a]].variable;
  const int second = layout.parameters[place_in_largest_[model][b]].variable;
  if (!options_.covariances || first == model::kNone || second == model::kNone || first == second)
    return model::kNone;
  return places().covariances + math::pair_index(first, second, layout.variable_count);
}

void Fitter::add_figures(const FitJob& job, std::span<const double> sizes, Fits& fits) const {
  std::vector<double> free(models_.size());
  std::ranges::transform(models_, free.begin(), free_count);
  Matrix& figures = fits.figures;
  each_row(job, [&](std::int64_t row) {
    const std::size_t winner = fits.winners[row];
    figures[Fits::kCount][row] = filled_count(fits, row);
    if (!is_maximum(fits.status(row)) || largest().layout->weighting == Weighting::kWeights) return;
    const double log_likelihood = fits.columns[FitColumns::kLogLikelihood][row];
    figures[Fits::kAic][row] = criterion(log_likelihood, free[winner], 2);
    figures[Fits::kBic][row] = criterion(log_likelihood, free[winner], std::log(sizes[row]));
  });
}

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

/// Of a range's count, less its components that are empty.
int Fitter::filled_count(const Fits& fits, std::int64_t row) const {
  const model::Model& model = models_[fits.winners[row]];
  int count = model.count.value_or(0);
  for (const int term : std::span(model.layout->terms + model.first_counted, count)) {
    const int amplitude = place_in_largest_[fits.winners[row]][term];
    if (fits.columns[FitColumns::kValues + amplitude][row] == 0) --count;
  }
  return count;
}

std::string Fitter::reason_of(const Fits& fits, std::int64_t row, std::optional<std::string_view> key) const {
  if (fits.status(row) == Status::kOk) return "";
  return reason_text(models_[fits.winners[row]],
                     optimise::Reason::unpacked(fits.columns[places().reason][row]),
                     block_of(fits, row, FitColumns::kValues), key);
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
  std::vector<Doubts> parts(math::divide_up(fits.size(), kRowsOfTask));
  device::parallel_ranges(fits.size(), kRowsOfTask, job.threads, [&](std::size_t begin, std::size_t end) {
    Doubts& doubts = parts[begin / kRowsOfTask];
    each_maximum(job, fits, {static_cast<std::int64_t>(begin), static_cast<std::int64_t>(end - begin)},
                 [&](std::int64_t row, const model::Model& model, std::span<const double> values) {
                   doubts.check_fit(model, values, groups[row]);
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

std::vector<double> Fitter::block_of(const Fits& fits, std::int64_t row, int first_column) const {
  const std::vector<int>& places = place_in_largest_[fits.winners[row]];
  std::vector<double> block(places.size());
  for (std::size_t p = 0; p < block.size(); ++p) block[p] = fits.columns[first_column + places[p]][row];
  return block;
}

Matrix Fitter::memberships(engine::Backend& backend, const FitJob& job, const Fits& fits) const {
  const std::int64_t events = job.starts.back() - job.starts.front();
  std::vector<std::int64_t> groups(fits.size());
  std::iota(groups.begin(), groups.end(), job.groups.first);
  Matrix all = Matrix::unknown(largest().layout->term_count, events);
  for (std::size_t model = 0; model < models_.size(); ++model) {
    if (!wins_any(fits, model)) continue;
    const model::Layout& layout = *models_[model].layout;
    engine::Sets sets;
    sets.sets = {0, fits.size()};
    sets.groups = job.groups;
    sets.group_of_set = groups.data();
    for (const int p : models_[model].free_parameters()) {
      sets.sources.emplace_back().column =
          fits.columns[FitColumns::kValues + place_in_largest_[model][p]].data();
    }
    Matrix own(layout.component_count, events);
    backend.memberships(models_[model].layout, sets, own.data());
    for (int k = 0; k < layout.component_count; ++k) {
      const int term = layout.term_of(k);
      const std::span<double> sums =
          all[std::ranges::find(largest().labels, models_[model].labels[term]) - largest().labels.begin()];
      const bool is_first_part = layout.parameters[layout.terms[term]].component == k;
      for (std::int64_t row = 0; row < fits.size(); ++row) {
        if (fits.winners[row] != model) continue;
        for (std::int64_t event = job.starts[row] - job.starts.front();
             event < job.starts[row + 1] - job.starts.front(); ++event)
          sums[event] = is_first_part ? own[k][event] : sums[event] + own[k][event];
      }
    }
  }
  return all;
}

}  // namespace bellfit::inference
