#include "model/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "model/flatten.hpp"
#include "model/lower.hpp"
#include "model/rules.hpp"
#include "model/ties.hpp"
#include "model/window.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {
namespace {

void check_columns(std::span<const std::string> names) {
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
}

/// The mass of a correlated Gaussian in a box has no fast and exact form beyond two columns.
void check_correlations(const Layout& layout, bool errors_are_correlated) {
  if (layout.window.count <= 2) return;
  for (const Parameter& parameter : std::span(layout.parameters, layout.parameter_count)) {
    if (parameter.role != Role::kCorrelation || (parameter.is_zero() && !errors_are_correlated)) continue;
    throw InputError(
        fmt::format("--window and --exclude bound {} columns, but a Gaussian with correlations may be "
                    "bounded in at most two. "
                    "Bound fewer columns, or use --covariance diag and no --correlations",
                    layout.window.count));
  }
}

/// `known` are the names that options may use; if it is empty, this model's own.
Model make_one(const Sum& sum, const Spec& spec, const Observables& observables,
               std::vector<std::string> known) {
  const auto outline = std::make_shared<Layout>();
  outline->columns = static_cast<int>(observables.names.size());
  outline->extended = spec.extended;
  outline->errors = observables.errors;
  outline->weighting = observables.weighting;
  set_window(*outline, observables);

  Model model;
  model.layout = outline;
  model.count = sum.count;
  model.first_counted = sum.first_counted;
  model.columns = observables.names;
  flatten(sum, spec.settings.parameter, *outline, model);
  model.known_names = known.empty() ? model.visible_names() : std::move(known);
  read_ties(spec, observables, model);
  read_rules(spec.settings, observables, model);
  model.layout = lower(model);
  check_correlations(*model.layout, observables.correlations);
  return model;
}

}  // namespace

std::vector<std::string> Model::names_of(std::span<const int> parameters) const {
  std::vector<std::string> names;
  for (const int parameter : parameters) names.push_back(parameter_names[parameter]);
  return names;
}

std::vector<int> Model::shown() const {
  std::vector<int> parameters = visible;
  for (int p = layout->parameter_count; p < layout->result_count(); ++p) parameters.push_back(p);
  return parameters;
}

std::vector<int> Model::free_parameters() const {
  std::vector<int> parameters;
  for (const Variable& variable : std::span(layout->variables, layout->free_count()))
    parameters.push_back(variable.parameter);
  return parameters;
}

bool Model::is_used_in_tie(int parameter) const {
  std::vector<expression::Node> ties;
  for (const Rule& rule : rules) {
    if (!rule.tie.empty()) ties.push_back(*rule.formula);
  }
  return std::ranges::any_of(graph.inputs_of(ties),
                             [&](int input) { return rules[input].leader == rules[parameter].leader; });
}

std::string Model::describe_unknown(std::string_view name) const {
  for (int p = 0; p < layout->parameter_count; ++p) {
    if (parameter_names[p] != name || !name.ends_with("fraction")) continue;
    return fmt::format(
        "'{}' is no parameter, as the last component takes the rest of 1. Put another component last{}", name,
        layout->parameters[p].role == Role::kShare ? "" : ", or use --extended");
  }
  if (!layout->extended && (name == "yield" || name.ends_with(".yield")))
    return fmt::format("there is no parameter '{}' without --extended", name);
  return fmt::format("there is no parameter '{}'. {}", name, text::suggest(name, known_names));
}

std::optional<int> Model::find_known(std::string_view name, std::string_view context) const {
  const auto known = text::try_find_name(name, known_names);
  if (!known) throw InputError(fmt::format("{}: {}", context, describe_unknown(name)));
  const auto own =
      std::ranges::find_if(visible, [&](int p) { return parameter_names[p] == known_names[*known]; });
  return own == visible.end() ? std::nullopt : std::optional(*own);
}

int Model::find(std::string_view name, std::string_view context) const {
  if (const auto parameter = find_known(name, context)) return *parameter;
  throw InputError(fmt::format("{}: {}", context, describe_unknown(name)));
}

std::vector<Model> make_models(const Spec& spec, const Observables& observables) {
  check_columns(observables.names);
  std::vector<Model> models(spec.sums.size());
  for (std::size_t i = models.size(); i-- > 0;)
    models[i] = make_one(spec.sums[i], spec, observables, models.back().known_names);
  return models;
}

Model make_model(const Spec& spec, const Observables& observables) {
  return make_models(spec, observables).back();
}

bool has_closed_window(const Layout& layout) {
  return std::all_of(layout.bounds, layout.bounds + layout.columns,
                     [](Interval bounds) { return std::isfinite(bounds.lo) && std::isfinite(bounds.hi); });
}

std::shared_ptr<const Layout> layout_fixing(Model model, std::span<const int> parameters) {
  for (const int parameter : parameters) {
    for (Rule& rule : model.rules) rule.is_scanned |= rule.leader == model.rules[parameter].leader;
  }
  return lower(model);
}

}  // namespace bellfit::model
