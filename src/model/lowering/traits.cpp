#include "model/lowering/traits.hpp"

#include <algorithm>

#include "expression/rewrite.hpp"
#include "model/inputs.hpp"

namespace bellfit::model {
namespace {

void forget_roles(const Model& model, Layout& layout) {
  const auto is_per_event = [&](int p) { return p != kNone && model.rules[p].is_per_event; };
  for (int p = 0; p < layout.component_parameter_count; ++p) {
    Parameter& parameter = layout.parameters[p];
    if (is_per_event(p)) parameter.role = Role::kPlain;
    if (parameter.role != Role::kLocation && parameter.role != Role::kWidth) continue;
    if (is_per_event(parameter.other_partner)) parameter.other_partner = kNone;
    if (!is_per_event(parameter.partner)) continue;
    parameter.partner = kNone;
    parameter.has_natural_chart = false;
  }
}

bool uses_covariates(const Model& model, const Form& form) {
  std::vector<expression::Node> formulas;
  for (const auto& [input, term] : form.own_terms) formulas.push_back(term);
  for (const Factor& factor : form.factors) {
    formulas.insert(formulas.end(), factor.formulas.begin(), factor.formulas.end());
  }
  return std::ranges::any_of(model.graph.inputs_of(formulas), input::is_covariate);
}

/// With each parameter at its start or its fixed value, and every covariate at this one; NaN if some have
/// none.
double value_at_start(const Model& model, expression::Node formula, double covariate) {
  expression::Graph graph = model.graph;
  std::map<expression::Node, expression::Node> values;
  for (const int number : graph.inputs_of({&formula, 1})) {
    double value = covariate;
    if (input::is_parameter(number)) {
      const Rule& rule = model.rules[model.rules[number].leader];
      value = rule.formula ? value_at_start(model, *rule.formula, covariate)
                           : rule.fixed.value_or(rule.start.value_or(Given())).value;
    }
    values[graph.input(number)] = graph.constant(value);
  }
  return graph.constant_of(expression::substitute(graph, {&formula, 1}, values).front()).value_or(math::kNaN);
}

void note_tied_location(const Model& model, const Form& form, Traits& traits) {
  for (const Factor& factor : form.factors) {
    for (int i = 0; i < std::ssize(factor.parameters) && traits.tied_column == kNone; ++i) {
      const Rule& rule = model.rules[factor.first + i];
      if (factor.parameters[i].role != Role::kLocation || !rule.is_per_event || !rule.formula) continue;
      const double start = value_at_start(model, *rule.formula, 1);
      if (start != value_at_start(model, *rule.formula, 2)) continue;
      traits.tied_column = factor.columns[factor.parameters[i].column];
      traits.tied_start = start;
    }
  }
}

Traits traits_of(const Model& model, const Layout& layout, int k) {
  const Component& component = layout.components[k];
  const Form& form = model.forms[k];
  Traits traits;
  std::ranges::fill(traits.locations, kNone);
  std::ranges::fill(traits.widths, kNone);
  for (int p = component.amplitude() - 1; p >= component.first; --p) {
    const Parameter& parameter = layout.parameters[p];
    if (parameter.role == Role::kLocation) traits.first_location = traits.locations[parameter.column] = p;
    if (parameter.role == Role::kWidth) traits.widths[parameter.column] = p;
  }
  note_tied_location(model, form, traits);
  traits.has_inner_share = !form.inner_shares.empty();
  traits.is_per_event = uses_covariates(model, form);
  for (const Factor& factor : form.factors) {
    traits.is_per_event |= factor.has_errors;
    traits.has_template |= factor.curves != nullptr;
    traits.is_drawn |= factor.is_drawn;
    traits.is_curved |= !component.is_peak && !factor.is_drawn && factor.shape->kind == ShapeInfo::kCurved;
    for (const int c : factor.columns)
      traits.ends_at_events |=
          factor.shape->reach == ShapeInfo::kEndsAtEvents && !layout.is_binned() ? 1U << c : 0;
  }
  return traits;
}

}  // namespace

void describe_traits(const Model& model, Layout& layout) {
  forget_roles(model, layout);
  for (int k = 0; k < layout.component_count; ++k) layout.traits[k] = traits_of(model, layout, k);
}

}  // namespace bellfit::model
