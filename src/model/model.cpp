#include "model/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "model/catalogue.hpp"
#include "model/mixture.hpp"
#include "model/model_text.hpp"
#include "model/variables.hpp"

namespace bellfit::model {
namespace {

void check_observables(const Observables& observables) {
  const std::vector<std::string>& names = observables.names;
  if (names.empty() || names.size() > kMaxColumns) {
    throw InputError(
        fmt::format("a model takes 1 to {} columns, not {}; name them with -c", kMaxColumns, names.size()));
  }
  for (const std::string& name : names) {
    if (name.empty() || std::ranges::count(names, name) > 1) {
      throw InputError(
          fmt::format("the column name '{}' is empty or repeated; give each column its own", name));
    }
  }
  if (!observables.window.empty() && observables.window.size() != names.size()) {
    throw InputError("a window needs one interval for each column");
  }
}

void set_window(Layout& layout, std::span<const Interval> bounds) {
  Window& window = layout.window;
  for (int column = 0; column < std::ssize(bounds); ++column) {
    if (!(bounds[column].lo < bounds[column].hi))
      throw InputError("the window is empty; LO must be below HI");
    layout.bounds[column] = bounds[column];
    if (std::isfinite(bounds[column].lo) || std::isfinite(bounds[column].hi))
      window.column[window.count++] = column;
  }
}

void check_shape(const ShapeInfo& shape, const Layout& layout) {
  if (layout.columns > shape.most_columns) {
    throw InputError(
        fmt::format("{} takes at most {} of the {} columns that -c names; use gauss, or fewer columns",
                    shape.name, shape.most_columns, layout.columns));
  }
  if (layout.errors && !shape.takes_errors) {
    throw InputError(
        fmt::format("{} is not defined with --errors; leave them out, or use gauss", shape.name));
  }
  if (shape.needs_window && !has_closed_window(layout)) {
    throw InputError(fmt::format("{} needs a window with both ends; add --window NAME=LO:HI", shape.name));
  }
}

/// Adds the components and their parameters, and returns the parameters' names.
std::vector<std::string> add_components(Layout& layout, const Sum& sum,
                                        std::span<const std::string> columns) {
  std::vector<std::string> names;
  for (const Term& term : sum.terms) {
    const ShapeInfo& shape = shape_catalogue()[term.shape];
    check_shape(shape, layout);
    std::vector<ParameterInfo> parameters = shape.parameters(columns);
    layout.components[layout.component_count] = {
        .shape = term.shape, .first = layout.parameter_count, .size = static_cast<int>(parameters.size())};
    layout.identities[layout.component_count].labelled = term.labelled;
    parameters.push_back({layout.extended ? "yield" : "fraction", Role::kAmplitude});
    const bool has_prefix = sum.terms.size() > 1 || term.labelled || sum.count;
    for (const ParameterInfo& info : parameters) {
      layout.parameters[layout.parameter_count++] = {info.role, layout.component_count, info.column,
                                                     info.other_column};
      const std::string name = has_prefix ? term.label + "." + info.name : info.name;
      if (std::ranges::count(names, name) > 0) {
        throw InputError(
            fmt::format("two parameters would be called '{}'; rename a column, as in -c x=Header", name));
      }
      names.push_back(name);
    }
    ++layout.component_count;
  }
  return names;
}

/// The mass of a correlated Gaussian in a box has no fast and exact form beyond two columns.
void check_correlations(const Layout& layout, bool errors_are_correlated) {
  if (layout.window.count <= 2) return;
  for (const Parameter& parameter : std::span(layout.parameters, layout.parameter_count)) {
    const bool is_uncorrelated = parameter.variable == kNone && parameter.fixed_value == 0;
    if (parameter.role != Role::kCorrelation || (is_uncorrelated && !errors_are_correlated)) continue;
    throw InputError(fmt::format(
        "--window bounds {} columns, but a Gaussian with correlations may be bounded in at most two. "
        "Bound fewer columns, or use --covariance diag and no --correlations",
        layout.window.count));
  }
}

/// `known` are the names that options may use; if it is empty, this model's own.
Model make_one(const Sum& sum, const ModelOptions& options, const Observables& observables,
               std::span<const std::string> known) {
  const auto layout = std::make_shared<Layout>();
  layout->columns = static_cast<int>(observables.names.size());
  layout->extended = options.extended;
  layout->errors = observables.errors;
  layout->weighting = observables.weighting;
  set_window(*layout, observables.window);

  Model model;
  model.layout = layout;
  model.count = sum.count;
  for (const Term& term : sum.terms) model.labels.push_back(term.label);
  model.parameter_names = add_components(*layout, sum, observables.names);
  model.rules =
      read_rules(options, *layout, model.parameter_names, known.empty() ? model.parameter_names : known);
  assign_variables(*layout, model.rules);
  check_correlations(*layout, observables.correlations);
  place_constants(*layout);
  return model;
}

}  // namespace

std::vector<int> Model::free_parameters() const {
  std::vector<int> parameters;
  for (const Variable& variable : std::span(layout->variables, layout->variable_count)) {
    if (variable.parameter < layout->visible_count()) parameters.push_back(variable.parameter);
  }
  return parameters;
}

int Model::find(std::string_view name, std::string_view context) const {
  return find_parameter(name, parameter_names, layout->extended, context);
}

std::vector<Model> make_models(const ModelOptions& options, const Observables& observables) {
  check_observables(observables);
  const std::vector<Sum> sums = parse_model_text(options.model);
  std::vector<Model> models(sums.size());
  for (std::size_t i = sums.size(); i-- > 0;) {
    models[i] = make_one(sums[i], options, observables, models.back().parameter_names);
  }
  return models;
}

Model make_model(const ModelOptions& options, const Observables& observables) {
  return make_models(options, observables).back();
}

bool has_closed_window(const Layout& layout) {
  return std::all_of(layout.bounds, layout.bounds + layout.columns,
                     [](Interval bounds) { return std::isfinite(bounds.lo) && std::isfinite(bounds.hi); });
}

std::shared_ptr<const Layout> layout_fixing(const Model& model, std::span<const int> parameters) {
  std::vector<Rule> rules = model.rules;
  for (const int parameter : parameters) {
    for (Rule& rule : rules) {
      // NaN equals nothing, so no other component counts as alike.
      if (rule.leader == rules[parameter].leader) rule.fixed = math::kNaN;
    }
  }
  const auto layout = std::make_shared<Layout>(*model.layout);
  assign_variables(*layout, rules);
  place_constants(*layout);
  return layout;
}

}  // namespace bellfit::model
