#include "inference/fit/fitter.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "device/parallel.hpp"
#include "inference/fit/criteria.hpp"
#include "inference/fit/fit_plan.hpp"
#include "inference/fit/reason.hpp"
#include "options/parse_options.hpp"

namespace bellfit::inference {
namespace {

using engine::FitColumns;

std::vector<model::Model> with_derived(std::vector<model::Model> models, const FitOptions& options) {
  const std::vector<Formula> derive = options::parse_derived(options);
  for (model::Model& model : models) model = model::with_derived(model, derive, models.back());
  return models;
}

template <class Function>
void each_row(const FitJob& job, const Function& function) {
  device::parallel_ranges(job.groups.count, Fits::kRowsOfTask, job.threads,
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

void Fitter::leave_unscored() {
  if (!joint_ && models_.size() == 1) plans_.front().scores = false;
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

Matrix Fitter::fit_one(engine::Backend& backend, std::size_t model, const engine::FitPlan& plan,
                       engine::Range groups) const {
  Matrix columns(FitColumns(*models_[model].layout, plan).count, groups.count);
  backend.fit(models_[model].layout, plan, groups, columns.all());
  return columns;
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
    if (!fits.has_winner(model)) continue;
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
