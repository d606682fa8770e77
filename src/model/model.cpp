#include "model/model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "model/bins.hpp"
#include "model/inputs.hpp"
#include "model/keyed_names.hpp"
#include "model/lowering/covariates.hpp"
#include "model/lowering/flatten.hpp"
#include "model/lowering/lower.hpp"
#include "model/lowering/rules.hpp"
#include "model/lowering/ties.hpp"
#include "model/lowering/window.hpp"
#include "model/templates.hpp"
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
  if (layout.window.count <= 2 || layout.has_formula_shapes()) return;
  for (const Parameter& parameter : std::span(layout.parameters, layout.parameter_count)) {
    if (parameter.role != Role::kCorrelation || (parameter.is_zero() && !errors_are_correlated)) continue;
    throw InputError(
        fmt::format("--window and --exclude bound {} columns, but a Gaussian with correlations may be "
                    "bounded in at most two. "
                    "Bound fewer columns, or use --covariance diag and no --correlations",
                    layout.window.count));
  }
}

/// The compiled shapes serve a model that is just a sum of them, over all columns of events and with no
/// covariate. Of them, only the Gaussian can do without a column.
void choose_shapes(const Model& model, Layout& layout) {
  const auto is_compiled = [&](const Form& form) {
    const int place = compiled_place(*form.factors.front().shape);
    return form.factors.size() == 1 &&
           (layout.optional_columns == 0 ? place != kFormulaShape : place == kGaussShape);
  };
  const bool are_compiled = !layout.is_binned() && std::ranges::all_of(model.forms, is_compiled) &&
                            std::ranges::none_of(model.rules, &Rule::is_per_event);
  for (int k = 0; k < layout.component_count; ++k)
    layout.components[k].shape =
        are_compiled ? compiled_place(*model.forms[k].factors.front().shape) : kFormulaShape;
}

/// Its names and ties. `known` are the names that options may use; if it is empty, this model's own.
Model outline_of(const Sum& sum, const Spec& spec, const Observables& observables,
                 const std::vector<std::string>& known, Provisions& provisions) {
  const auto outline = std::make_shared<Layout>();
  outline->columns = static_cast<int>(observables.names.size());
  outline->measure = observables.measure;
  outline->covariates = outline->is_binned() ? bins::covariates(outline->columns)
                                             : static_cast<int>(observables.covariates.size());
  outline->extended = spec.extended;
  outline->leniency = spec.leniency;
  outline->errors = observables.errors;
  outline->weighting = observables.weighting;
  set_window(*outline, observables);
  for (int c = 0; c < outline->columns; ++c)
    outline->optional_columns |= observables.is_optional(c) ? 1U << c : 0;
  outline->errors_are_markers =
      !observables.has_errors.empty() && std::ranges::count(observables.has_errors, true) == 0;

  Model model;
  model.layout = outline;
  model.count = sum.count;
  model.guest_count = spec.guest_count;
  model.first_counted = sum.first_counted;
  model.columns = observables.names;
  model.errors_are_correlated = observables.correlations;
  flatten(sum, spec.settings.parameter, observables, provisions, *outline, model);
  model.known_names = known.empty() ? model.visible_names() : known;
  bind_templates(observables, *outline, model);
  read_ties(spec, observables, model);
  provisions = resolve_covariates(model, provisions);
  choose_shapes(model, *outline);
  return model;
}

/// Only their sum is determined.
void note_loose_offsets(Model& model) {
  for (const Form& form : model.forms) {
    for (const Factor& factor : form.factors) {
      std::vector<int> loose;
      for (int p = factor.first; p < factor.first + std::ssize(factor.parameters); ++p) {
        const Rule& rule = model.rules[p];
        if (model.layout->parameters[p].role == Role::kOffset && rule.is_free() && !rule.constraint &&
            std::ranges::count(model.rules, rule.leader, &Rule::leader) == 1 && !model.is_used_in_tie(p))
          loose.push_back(p);
      }
      if (loose.size() > 1)
        model.notes.push_back(fmt::format("only the sum of {} can be fitted; --fix all but one",
                                          fmt::join(model.names_of(loose), " and ")));
    }
  }
}

Model outline_with_rules(const Sum& sum, const Spec& spec, const Observables& observables,
                         const std::vector<std::string>& known) {
  if (observables.measure == Measure::kMaskedBins && observables.weighting == Weighting::kWeights &&
      !spec.extended)
    throw InputError("the errors of a weighted histogram with masked bins need the yields; add --extended");
  // The parameters' places depend on the ties to covariates, which can be read only once they have places.
  Provisions provisions;
  Provisions before;
  Model model;
  do {
    before = provisions;
    model = outline_of(sum, spec, observables, known, provisions);
  } while (provisions != before);
  check_covariate_sources(model, observables);
  read_rules(spec, observables, model);
  note_loose_offsets(model);
  return model;
}

void check_observables(const Observables& observables) {
  check_columns(observables.names);
  if (observables.covariates.size() > kMaxCovariates) {
    throw InputError(fmt::format("a model takes at most {} covariates, not {}; combine some with --define",
                                 kMaxCovariates, observables.covariates.size()));
  }
}

void refuse_joint_options(const Spec& spec) {
  if (spec.share.empty() && spec.efficiency.empty()) return;
  throw InputError(
      fmt::format("{} needs samples that are fitted together; add --split-by COLUMN. Groups are fitted "
                  "apart, so give it the "
                  "column of --group-by if that is what should be joined",
                  spec.share.empty() ? "--efficiency" : "--share"));
}

}  // namespace

bool Observables::has_column(std::string_view name) const {
  return std::ranges::count(table_columns, name) + std::ranges::count(names, name) +
             std::ranges::count(covariates, name) >
         0;
}

std::optional<int> Observables::covariate(std::string_view name) const {
  const auto found = std::ranges::find(covariates, name);
  return found == covariates.end() ? std::nullopt
                                   : std::optional(static_cast<int>(found - covariates.begin()));
}

std::string Observables::describe_unread(std::string_view name) const {
  return fmt::format(
      "the column '{}' is not among the events' covariates. If it is observed, a shape names it as -c does: "
      "{}",
      name, fmt::join(names, ", "));
}

std::string_view Observables::hint_on_covariates() const {
  return table_columns.empty() ? " Simulated events take their covariates from the table of --errors-from."
                               : "";
}

std::vector<std::string> Model::names_of(std::span<const int> parameters) const {
  std::vector<std::string> names;
  for (const int parameter : parameters) names.push_back(parameter_names[parameter]);
  return names;
}

std::vector<int> Model::shown() const {
  std::vector<int> parameters(visible.begin(), visible.end() - guest_count);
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
  return std::ranges::any_of(parameters_in(ties),
                             [&](int p) { return rules[p].leader == rules[parameter].leader; });
}

std::vector<int> Model::parameters_in(std::span<const expression::Node> formulas) const {
  std::vector<int> inputs = graph.inputs_of(formulas);
  std::erase_if(inputs, std::not_fn(input::is_parameter));
  return inputs;
}

std::string Model::describe_unknown(std::string_view name) const {
  if (const auto keyed = split_keyed(name); keyed && text::try_find_name(keyed->name, known_names))
    return describe_keyed_without_samples(name);
  for (int p = 0; p < layout->parameter_count; ++p) {
    if (parameter_names[p] != name || !name.ends_with("fraction")) continue;
    return fmt::format(
        "'{}' is no parameter, as the last component takes the rest of 1. Put another component last{}", name,
        layout->parameters[p].role == Role::kShare ? "" : ", or use --extended");
  }
  if (name.find('*') != std::string_view::npos)
    return fmt::format("'{}' is a pattern, but here each parameter must be named on its own", name);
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
  check_observables(observables);
  refuse_joint_options(spec);
  std::vector<Model> models(spec.sums.size());
  for (std::size_t i = models.size(); i-- > 0;) {
    models[i] = outline_with_rules(spec.sums[i], spec, observables, models.back().known_names);
    lower_model(models[i]);
  }
  return models;
}

Model make_outline(const Spec& spec, const Observables& observables) {
  check_observables(observables);
  return outline_with_rules(spec.sums.back(), spec, observables, {});
}

void lower_model(Model& model) {
  model.layout = lower(model);
  check_correlations(*model.layout, model.errors_are_correlated);
}

Model make_model(const Spec& spec, const Observables& observables) {
  return make_models(spec, observables).back();
}

bool has_closed_window(const Layout& layout) {
  return layout.is_binned() ||
         std::all_of(layout.bounds, layout.bounds + layout.columns,
                     [](Interval bounds) { return std::isfinite(bounds.lo) && std::isfinite(bounds.hi); });
}

std::shared_ptr<const Layout> layout_fixing(Model model, std::span<const int> parameters) {
  for (const int parameter : parameters) {
    for (Rule& rule : model.rules) rule.is_scanned |= rule.leader == model.rules[parameter].leader;
  }
  return lower(model);
}

}  // namespace bellfit::model
