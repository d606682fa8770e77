#include "inference/fit/refitter.hpp"

#include <cmath>

#include "bellfit/fit_summary.hpp"
#include "inference/fit/reason.hpp"
#include "model/parameter_map.hpp"
#include "model/table_writer.hpp"

namespace bellfit::inference {
namespace {

using engine::FitColumns;

std::optional<model::JointModel> with_first_held(model::JointModel model, int held) {
  if (held == 0) return std::nullopt;
  model.scanned.resize(held);
  if (is_joint(model)) return model::with_scanned_held(std::move(model));
  model.kinds.front().layout = model::layout_fixing(model.general(), model.scanned);
  return model;
}

void take_group_values(model::JointModel& model, std::span<const std::int64_t> groups) {
  for (model::Model& kind : model.kinds) {
    const auto layout = std::make_unique<model::Layout>(*kind.layout);
    std::vector<double> values;
    for (const std::int64_t group : groups) {
      for (int column = 0; column < layout->group_columns; ++column)
        values.push_back(layout->value_for(group, {.column = column}));
    }
    model::TableWriter tables(*layout);
    layout->group_values = tables.add(values);
    layout->first_group = 0;
    layout->group_rows = std::ssize(groups);
    kind.layout = model::share_layout(*layout, tables.take());
  }
}

}  // namespace

void seat_guests(const model::JointModel& model, const JointBatch& samples, FitPoint& point) {
  const int parameters = model.general().layout->parameter_count;
  for (int a = 0; a < model.common_count(); ++a) {
    const auto host = std::ranges::find(samples.kinds, model.host_of(a));
    if (host == samples.kinds.end()) continue;
    const double value = point[(host - samples.kinds.begin()) * parameters + model.kinds[*host].common[a]];
    for (const std::int64_t row : samples.rows_of(0)) {
      const model::Model& kind = model.kinds[samples.kinds[row]];
      set_variable(kind, kind.common[a], value,
                   [&](int p) -> double& { return point[row * parameters + p]; });
    }
  }
}

model::JointModel remake_model(const Session& session, const model::Spec& spec,
                               const model::Observables& observables, std::span<const std::string> named,
                               std::vector<Formula> derive) {
  if (session.samples() != nullptr)
    return model::make_joint_model(spec, observables, session.samples()->keys, std::move(derive), named);
  const model::Model alone = model::make_model(spec, observables);
  model::JointModel model{{"", /*has_groups=*/false}, {0}, {model::with_derived(alone, derive, alone)}};
  for (const std::string& name : named) model.scanned.push_back(alone.rules[alone.find(name, name)].leader);
  return model;
}

int named_parameter(const model::JointModel& model, int kind, int named) {
  return is_joint(model) ? model.kinds[kind].common[model.scanned[named]] : model.scanned[named];
}

Refitter::Refitter(const model::JointModel& model, int held, bool keeps_meaningless)
    : Refitter(model, with_first_held(model, held), {.keep_meaningless = keeps_meaningless}) {}

Refitter::Refitter(model::JointModel model, std::optional<model::JointModel> held,
                   const engine::FitPlan& plan)
    : model_(std::move(model)), held_(std::move(held)), plan_(plan) {
  if (!is_joint(model_)) return;
  climber_.emplace(climbed(), scorer_.emplace(model_), std::vector(model_.kinds.size(), plan_));
}

std::shared_ptr<const Refitter> Refitter::standing_for(std::shared_ptr<const Refitter> refitter,
                                                       std::span<const std::int64_t> groups) {
  const auto has_values = [](const model::Model& kind) { return kind.layout->group_columns > 0; };
  if (groups.empty() || std::ranges::none_of(refitter->model_.kinds, has_values)) return refitter;
  model::JointModel model = refitter->model_;
  std::optional<model::JointModel> held = refitter->held_;
  take_group_values(model, groups);
  if (held) take_group_values(*held, groups);
  return std::shared_ptr<const Refitter>(new Refitter(std::move(model), std::move(held), refitter->plan_));
}

void Refitter::add(Trials& trials, const JointBatch& samples, std::int64_t first_group,
                   std::span<const double> point) const {
  for (const std::int64_t row : samples.rows_of(0))
    trials.batch.add_row(model_, first_group + row, samples.keys[row], samples.sizes[row]);
  trials.batch.end_fit();
  trials.values.insert(trials.values.end(), point.begin(), point.end());
}

void Refitter::set_rows(std::span<double> values, std::span<const int> kinds, int named, double value) const {
  for (std::size_t row = 0; row < kinds.size(); ++row) {
    set_variable(model_.kinds[kinds[row]], named_parameter(model_, kinds[row], named), value,
                 [&](int p) -> double& { return values[row * parameter_count() + p]; });
  }
}

void Refitter::set_last(Trials& trials, int named, double value) const {
  const std::int64_t first = trials.batch.first_rows[trials.size() - 1];
  set_rows(std::span(trials.values).subspan(first * parameter_count()),
           std::span(trials.batch.kinds).subspan(first), named, value);
}

void Refitter::set(FitPoint& point, const JointBatch& samples, int named, double value) const {
  set_rows(point, samples.kinds, named, value);
  apply_formulas(point, samples);
}

void Refitter::apply_formulas(FitPoint& point, const JointBatch& samples) const {
  for (const std::int64_t row : samples.rows_of(0))
    model::HostMap(*model_.kinds[samples.kinds[row]].layout)
        .apply(math::Vector(&point[row * parameter_count()]));
}

engine::Sets Refitter::sets_of(const Trials& trials) const {
  engine::Sets sets{.sources = {}, .sets = {0, trials.size()}, .group_of_set = trials.batch.groups.data()};
  for (const int p : model_.general().free_parameters())
    sets.sources.push_back({.column = &trials.values[p], .column_stride = parameter_count(), .axis = {}});
  return sets;
}

JointResults Refitter::climb(engine::Backend& backend, const Trials& trials, Detail detail) const {
  if (trials.size() == 0) return {};
  JointResults results;
  if (climber_) {
    results = climber_->climb(backend, trials.batch, trials.values);
  } else {
    const engine::SharedLayout& layout = climbed().general().layout;
    results.columns = Matrix(detail == Detail::kErrors ? places().count : places().errors, trials.size());
    detail == Detail::kErrors ? backend.fit_from(layout, plan_, sets_of(trials), results.columns.all())
                              : backend.refit(layout, sets_of(trials), results.columns.all());
    const std::span<const double> own = results.columns[FitColumns::kLogLikelihood];
    results.log_likelihoods.assign(own.begin(), own.end());
    results.blamed.resize(own.size());
  }
  for (std::int64_t fit = 0; fit < trials.size(); ++fit) {
    if (!is_maximum(status_at(results.columns, trials.batch.leads[fit])))
      results.log_likelihoods[fit] = math::kNaN;
  }
  return results;
}

std::vector<double> Refitter::score(engine::Backend& backend, const Trials& trials) const {
  std::vector<double> scores(trials.size());
  if (scores.empty()) return scores;
  if (!scorer_) {
    backend.evaluate(model_.general().layout, sets_of(trials), Precision::kDouble, {scores.data()});
    return scores;
  }
  Matrix values(parameter_count(), trials.batch.row_count());
  for (std::int64_t cell = 0; cell < std::ssize(trials.values); ++cell)
    values[cell % parameter_count()][cell / parameter_count()] = trials.values[cell];
  return scorer_->score(backend, trials.batch, values, 0).joint;
}

FitPoint Refitter::point_of(const JointResults& results, const JointBatch& batch, std::int64_t fit) const {
  FitPoint point;
  point.reserve(batch.rows_of(fit).size() * parameter_count());
  for (const std::int64_t row : batch.rows_of(fit)) {
    for (int p = 0; p < parameter_count(); ++p)
      point.push_back(results.columns[FitColumns::kValues + p][row]);
  }
  return point;
}

double Refitter::named_entry(const JointResults& results, const JointBatch& batch, std::int64_t fit,
                             int named, int block) const {
  const std::int64_t lead = batch.leads[fit];
  return results.columns[block + named_parameter(model_, batch.kinds[lead], named)][lead];
}

std::string Refitter::reason_of(const JointResults& results, const JointBatch& batch,
                                std::int64_t fit) const {
  const std::int64_t row = batch.first_rows[fit] + results.blamed[fit];
  if (status_at(results.columns, row) == Status::kOk) return "";
  const FitPoint point = point_of(results, batch, fit);
  return reason_text(
      climbed().kinds[batch.kinds[row]], optimise::Reason::unpacked(results.columns[places().reason][row]),
      std::span(point).subspan(results.blamed[fit] * parameter_count(), parameter_count()),
      is_joint(model_) ? std::optional<std::string_view>(model_.keys[batch.keys[row]]) : std::nullopt);
}

FitPoint starting_point(const model::JointModel& model, const JointBatch& samples,
                        const std::function<std::vector<double>(std::int64_t row)>& values) {
  FitPoint point;
  for (const std::int64_t row : samples.rows_of(0)) {
    const model::Model& kind = model.kinds[samples.kinds[row]];
    const model::Layout& layout = *kind.layout;
    const std::vector<double> fitted = values(row);
    for (int p = 0; p < layout.parameter_count; ++p) {
      const double value = kind.is_guest(p) ? math::kNaN : fitted[p];
      const bool is_yield = layout.extended && layout.parameters[p].role == model::Role::kAmplitude;
      point.push_back(layout.parameters[p].is_fixed() ? layout.fixed_value(samples.groups[row], p)
                      : !std::isnan(value)            ? value
                      : is_yield                      ? samples.sizes[row]
                                                      : stand_in_for(kind, kind.rules[p].leader));
    }
  }
  seat_guests(model, samples, point);
  return point;
}

}  // namespace bellfit::inference
