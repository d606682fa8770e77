#include "engine/harness.hpp"

#include "model/complete_set.hpp"
#include "options/parse_options.hpp"

#include <algorithm>
#include <numeric>

namespace bellfit::test {
namespace {

Column pick(const Column& column, const std::vector<std::int64_t>& rows) {
  Column picked;
  picked.resize(rows.size());
  std::ranges::transform(rows, picked.data(), [&](std::int64_t row) { return column[row]; });
  return picked;
}

/// Entry `index` of each of the rows of a matrix that has `width` columns.
std::vector<double> every(const std::vector<double>& matrix, std::size_t width, std::size_t index) {
  std::vector<double> entries;
  for (; index < matrix.size(); index += width) entries.push_back(matrix[index]);
  return entries;
}

Fit read_fit(const std::vector<double>& row, const engine::FitColumns& at) {
  const auto block = [&](int first, int end) { return std::vector(row.begin() + first, row.begin() + end); };
  return {.status = static_cast<Status>(row[engine::FitColumns::kStatus]),
          .log_likelihood = row[engine::FitColumns::kLogLikelihood],
          .edm = row[engine::FitColumns::kEdm],
          .significance = at.covariances > at.significance ? row[at.significance] : math::kNaN,
          .values = block(engine::FitColumns::kValues, at.errors),
          .errors = block(at.errors, at.lower),
          .lower = block(at.lower, at.upper),
          .upper = block(at.upper, at.significance),
          .covariances = block(at.covariances, at.reason),
          .all = row};
}

}  // namespace

std::vector<Column> columns_of(const Table& table) {
  std::vector<Column> columns(table.size());
  std::ranges::transform(table, columns.begin(), [](std::span<const double> cells) { return Column(cells); });
  return columns;
}

Events events_of(const Table& values, std::vector<Interval> window) {
  Events events;
  for (std::size_t column = 0; column < values.size(); ++column) events.names.emplace_back(1, 'a' + column);
  events.values = columns_of(values);
  events.window = std::move(window);
  events.group_starts = {0, std::ssize(values.front())};
  return events;
}

void set_weights(Events& events, Weighting weighting, const std::vector<double>& weights) {
  events.weighting = weighting;
  events.weights = Column(weights);
}

Events pick_rows(const Events& events, const std::vector<std::int64_t>& rows) {
  Events picked = events;
  for (auto* columns : {&picked.values, &picked.errors, &picked.correlations}) {
    for (Column& column : *columns) column = pick(column, rows);
  }
  if (!events.weights.empty()) picked.weights = pick(events.weights, rows);
  picked.group_starts = {0, std::ssize(rows)};
  return picked;
}

Events group_alone(const Events& events, std::int64_t group) {
  std::vector<std::int64_t> rows(events.group_starts[group + 1] - events.group_starts[group]);
  std::iota(rows.begin(), rows.end(), events.group_starts[group]);
  return pick_rows(events, rows);
}

ModelOptions options_of(const std::string& shapes, bool extended) {
  ModelOptions options;
  options.model = shapes;
  options.extended = extended;
  return options;
}

model::Model model_for(const ModelOptions& options, const Events& events) {
  return model::make_model(options::parse_model(options),
                           {events.names, events.window, !events.errors.empty(), !events.correlations.empty(),
                            events.weighting, events.excluded});
}

engine::Sets constant_set(const Set& set) {
  engine::Sets sets;
  for (const double value : set) sets.sources.emplace_back().constant = value;
  sets.sets.count = 1;
  return sets;
}

engine::EventViews views_of(const Events& events) {
  engine::EventViews views;
  for (const Column& column : events.values) views.values.push_back(column.data());
  for (const Column& column : events.errors) views.errors.push_back(column.data());
  for (const Column& column : events.correlations) views.correlations.push_back(column.data());
  if (events.weighting != Weighting::kNone) views.weights = events.weights.data();
  views.group_starts = events.group_starts;
  return views;
}

std::vector<double> Scored::of_problem(std::size_t problem) const {
  std::vector<double> all = log_likelihood;
  all.insert(all.end(), gradient.begin(), gradient.end());
  all.insert(all.end(), hessian.begin(), hessian.end());
  return every(all, log_likelihood.size(), problem);
}

Engine::Engine(Device device, const ModelOptions& options, const Events& events, int threads)
    : guard_(device),
      backend_(engine::make_backend(device, threads)),
      model_(model_for(options, events)),
      groups_(std::ssize(events.group_starts) - 1) {
  backend_->load(views_of(events));
}

Scored Engine::evaluate(const engine::Sets& sets, Order order, Precision precision) {
  const std::size_t parameters = sets.sources.size();
  const auto room = [&](Order needed, std::size_t size) {
    return std::vector<double>(order >= needed ? size * sets.problems() : 0, math::kNaN);
  };
  Scored scored{room(Order::kValue, 1), room(Order::kGradient, parameters),
                room(Order::kHessian, parameters * (parameters + 1) / 2)};
  const auto or_null = [](std::vector<double>& array) { return array.empty() ? nullptr : array.data(); };
  backend_->evaluate(layout(), sets, precision,
                     {scored.log_likelihood.data(), or_null(scored.gradient), or_null(scored.hessian)});
  return scored;
}

Scored Engine::evaluate(const std::vector<Set>& sets, Order order, Precision precision) {
  std::vector<double> rows;
  for (const Set& set : sets) rows.insert(rows.end(), set.begin(), set.end());
  engine::Sets batch;
  const int parameters = layout()->free_count();
  for (int index = 0; index < parameters; ++index) {
    batch.sources.push_back({.column = &rows.at(index), .column_stride = parameters, .axis = {}});
  }
  batch.sets.count = std::ssize(sets);
  batch.groups.count = groups_;
  return evaluate(batch, order, precision);
}

double Engine::score(const Set& set, Precision precision) {
  return evaluate(std::vector<Set>{set}, Order::kValue, precision).log_likelihood.front();
}

std::vector<Fit> Engine::fit_groups(const engine::FitPlan& plan) {
  const engine::FitColumns at(*layout(), plan);
  std::vector<double> columns(at.count * groups_);
  backend_->fit(layout(), plan, {0, groups_}, columns);
  std::vector<Fit> fits(groups_);
  for (std::int64_t group = 0; group < groups_; ++group)
    fits[group] = read_fit(every(columns, groups_, group), at);
  return fits;
}

Table Engine::simulate(engine::Simulation simulation, std::int64_t sets, std::int64_t size) {
  for (std::int64_t set = 0; set <= sets; ++set) simulation.set_starts.push_back(set * size);
  simulation.truth.resize(layout()->parameter_count);
  model::complete_set(*layout(), model::HostMap(*layout()), math::Vector(simulation.truth.data()));
  backend_->simulate(layout(), simulation);
  backend_->summarise();
  groups_ = sets;
  const std::int64_t events = sets * size;
  Table table(layout()->columns + (layout()->errors ? math::triangle(layout()->columns) : 0));
  std::vector<double> cells(table.size() * events);
  backend_->download({0, events}, events, cells.data());
  for (std::size_t column = 0; column < table.size(); ++column) {
    table[column].assign(cells.begin() + column * events, cells.begin() + (column + 1) * events);
  }
  return table;
}

}  // namespace bellfit::test
