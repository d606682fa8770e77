#include "model/lowering/covariates.hpp"

#include <fmt/format.h>

#include "bellfit/errors.hpp"
#include "expression/rewrite.hpp"
#include "model/inputs.hpp"

namespace bellfit::model {
namespace {

using expression::Node;
using Replacements = std::map<Node, Node>;

/// The formula of each parameter that differs from event to event, in terms of those that do not.
class PerEventFormulas {
 public:
  explicit PerEventFormulas(Model& model) : model_(model), is_visited_(model.rules.size()) {
    for (int p = 0; p < std::ssize(model.rules); ++p) visit(p);
  }

  Replacements formulas;  ///< by the parameter's input

 private:
  void visit(int p) {
    Rule& rule = model_.rules[p];
    if (is_visited_[p] || !rule.formula) return;
    is_visited_[p] = true;
    for (const int used : model_.parameters_in({&*rule.formula, 1})) visit(used);
    const Symbol formula = expression::substitute({model_.graph, *rule.formula}, formulas);
    rule.is_per_event = uses_input(formula, input::is_covariate);
    if (rule.is_per_event) formulas[model_.graph.input(p)] = formula.node();
  }

  Model& model_;
  std::vector<bool> is_visited_;
};

void move_shares_inside(const Model& model, Provisions& needed) {
  const Layout& layout = *model.layout;
  for (const int p : model.visible) {
    const Parameter& parameter = layout.parameters[p];
    if (!model.rules[p].is_per_event) continue;
    if (parameter.role == Role::kAmplitude && layout.extended) {
      throw InputError(
          fmt::format("--tie {}: a yield counts all events, so it cannot depend on a covariate. Leave out "
                      "--extended, and tie the fraction",
                      model.parameter_names[p]));
    }
    needed.holds_outer_shares |= parameter.role == Role::kAmplitude;
    needed.holds_nested_shares |= parameter.role == Role::kShare && parameter.partner != kNone;
  }
}

/// The inputs of a component's density that may have to be written in other terms.
std::vector<Node> inputs_of_density(Model& model, int k) {
  std::vector<Node> inputs;
  const Form& form = model.forms[k];
  for (int p = model.layout->components[k].first; p < form.first_borrowed; ++p)
    inputs.push_back(model.graph.input(p));
  for (const Form::InnerShare& share : form.inner_shares)
    inputs.push_back(model.graph.input(share.parameter));
  return inputs;
}

void refuse_computed(Model& model, const Form& form, const std::vector<Node>& formulas,
                     std::span<const int> columns, const Observables& observables) {
  for (const int number :
       model.graph.inputs_of(expression::substitute(model.graph, formulas, form.own_terms))) {
    const int covariate = number - input::kCovariate;
    if (covariate < 0 || covariate >= std::ssize(observables.covariate_sources)) continue;
    for (const int c : columns) {
      if ((observables.covariate_sources[covariate] >> c & 1U) == 0) continue;
      throw InputError(fmt::format(
          "the column '{0}' is computed from the observed '{1}', so it cannot be held fixed while a density "
          "in '{1}' is normalised. Write the formula in '{1}' itself, in a --shape",
          observables.covariates[covariate], observables.names[c]));
    }
  }
}

}  // namespace

Provisions resolve_covariates(Model& model, const Provisions& given) {
  const Replacements formulas = PerEventFormulas(model).formulas;
  Provisions needed = given;
  move_shares_inside(model, needed);
  for (int k = 0; k < std::ssize(model.forms) && !formulas.empty(); ++k) {
    Form& form = model.forms[k];
    const std::vector<Node> inputs = inputs_of_density(model, k);
    std::vector<Node> terms = expression::substitute(model.graph, inputs, formulas);
    std::vector<int> foreign = model.parameters_in(terms);
    std::erase_if(foreign,
                  [&](int p) { return p >= model.layout->components[k].first && p < form.first_borrowed; });
    needed.borrowed[k] = static_cast<int>(foreign.size());
    if (needed.borrowed[k] != given.borrowed[k]) continue;

    Replacements copies;
    for (int i = 0; i < needed.borrowed[k]; ++i) {
      model.rules[form.first_borrowed + i].formula = model.graph.input(foreign[i]);
      copies[model.graph.input(foreign[i])] = model.graph.input(form.first_borrowed + i);
    }
    terms = expression::substitute(model.graph, terms, copies);
    for (std::size_t i = 0; i < inputs.size(); ++i) form.own_terms[inputs[i]] = terms[i];
  }
  return needed;
}

void check_covariate_sources(Model& model, const Observables& observables) {
  for (const Form& form : model.forms) {
    for (const Factor& factor : form.factors) {
      std::vector<Node> formulas = factor.formulas;
      for (int i = 0; i < std::ssize(factor.parameters); ++i)
        formulas.push_back(model.graph.input(factor.first + i));
      for (const Form::InnerShare& share : form.inner_shares)
        formulas.push_back(model.graph.input(share.parameter));
      refuse_computed(model, form, formulas, factor.columns, observables);
    }
  }
}

}  // namespace bellfit::model
