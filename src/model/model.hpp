#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "expression/graph.hpp"
#include "model/layout.hpp"
#include "model/spec.hpp"

namespace bellfit::model {

/// What a model must know of the events.
struct Observables {
  std::vector<std::string> names;
  std::vector<Interval> window;  ///< one per name, or empty
  bool errors = false;
  bool correlations = false;
  Weighting weighting = Weighting::kNone;
  std::vector<Gap> excluded{};
  std::vector<std::string> table_columns{};
  /// The groups' keys, by which they find their rows in an earlier fit.
  std::span<const std::string> key_names{};
  std::span<const TextColumn> keys{};
  std::vector<bool> has_errors{};  ///< for each name, if only some have them
  std::vector<std::string> covariates{};
  std::vector<unsigned> covariate_sources{};  ///< see EventTable
  std::vector<bool> optional{};               ///< likewise
  Measure measure = Measure::kEvents;

  bool is_optional(int column) const { return !optional.empty() && optional[column]; }
  bool has_errors_in(int column) const { return errors && (has_errors.empty() || has_errors[column]); }
  /// These go by the exact name.
  bool has_column(std::string_view name) const;
  std::optional<int> covariate(std::string_view name) const;
  /// Why a formula cannot use a column that is no covariate.
  std::string describe_unread(std::string_view name) const;
  /// A sentence for an unknown name where there is no table, or nothing.
  std::string_view hint_on_covariates() const;
};

struct TemplateCurves;

/// One use of a shape in a component.
struct Factor {
  SharedShape shape;
  std::vector<int> columns;
  int first = 0;  ///< parameter
  std::vector<ParameterInfo> parameters{};
  bool has_errors = false;                         ///< that change it
  std::vector<expression::Node> formulas{};        ///< as in Site, in Model::graph
  std::shared_ptr<const TemplateCurves> curves{};  ///< of its template
  bool is_drawn = false;                           ///< see Traits
};

/// What a component is made of.
struct Form {
  /// Of a sum of so many parts, whose fractions depend on covariates. Those parts get equal amplitudes, and
  /// each has the difference in its density.
  struct InnerShare {
    int parameter;
    int parts;
  };

  std::vector<Factor> factors;
  std::vector<InnerShare> inner_shares{};
  /// From here on, its parameters are copies of those that its ties to covariates need from elsewhere.
  int first_borrowed = 0;
  /// For each input that differs from event to event or lies elsewhere, the same in terms of its own
  /// parameters.
  std::map<expression::Node, expression::Node> own_terms{};
};

/// What the options say of one parameter. Parameters that are equal agree in all but the constraint.
struct Rule {
  int leader = 0;  ///< the parameter that it equals, or itself
  std::optional<Given> fixed{};
  std::optional<Given> start{};
  std::optional<expression::Node> formula{};  ///< in Model::graph
  std::string tie{};        ///< that formula as the user wrote it; empty for one of a nested sum
  bool is_scanned = false;  ///< it is not fitted, but still gets its value from each set
  Interval range{};         ///< see Layout::limits
  std::optional<Constraint> constraint{};
  bool is_positive = false;   ///< see ParameterInfo
  bool is_per_event = false;  ///< its formula depends on a covariate

  bool is_free() const { return !fixed && !formula; }
};

/// The host's side of a model: names, and what the layout is made from.
struct Model {
  std::shared_ptr<const Layout> layout;
  std::optional<int> count;  ///< which of a range's counts this is
  int first_counted = 0;     ///< the term with which that many begin

  std::vector<std::string> columns;
  std::vector<std::string> labels;            ///< one per term of the outermost sum
  std::vector<std::string> component_labels;  ///< as in "sig.core"
  std::vector<std::string> parameter_names;   ///< one per parameter, and then those of the derived quantities
  std::vector<int> visible;                   ///< the parameters that users see, in the order of the output
  std::vector<std::string> known_names;       ///< that options may use: those of a range's largest model

  bool errors_are_correlated = false;
  std::vector<Form> forms;  ///< one per component
  std::vector<Rule> rules;  ///< one per parameter
  expression::Graph graph;  ///< whose inputs are those of inputs.hpp
  std::vector<expression::Node> derived;
  std::vector<std::shared_ptr<const std::vector<double>>> group_values;  ///< [column][group]
  std::vector<std::string> notes;                                        ///< for the user

  // Only for a sample of a joint fit; see joint_model.hpp.
  /// The last of the visible parameters are guests: they stand for other samples', and are not shown.
  int guest_count = 0;
  std::vector<int> common;                 ///< the parameter of each common variable
  std::vector<Kinship> kinships;           ///< one per parameter and derived quantity
  std::map<int, Interval> derived_limits;  ///< by their place in `derived`

  bool is_guest(int parameter) const {
    return parameter >= layout->parameter_count - guest_count && parameter < layout->parameter_count;
  }

  std::vector<std::string> names_of(std::span<const int> parameters) const;
  std::vector<std::string> visible_names() const { return names_of(visible); }
  /// The visible parameters that are no guests, and then the derived quantities.
  std::vector<int> shown() const;
  /// The visible parameters that are neither fixed nor tied, in the order of their variables.
  std::vector<int> free_parameters() const;
  /// Whether a tie's formula uses the parameter, or one that equals it.
  bool is_used_in_tie(int parameter) const;

  /// The parameters among a formula's inputs.
  std::vector<int> parameters_in(std::span<const expression::Node> formulas) const;

  /// A visible parameter. `context` starts the InputError if there is none.
  int find(std::string_view name, std::string_view context) const;
  /// The same, but a name that only a larger model of the range has gives nothing.
  std::optional<int> find_known(std::string_view name, std::string_view context) const;
  /// Why a name is none of `known_names`, with the nearest that are.
  std::string describe_unknown(std::string_view name) const;
};

/// The model that the spec describes, or one for each count of a range, smallest first. Throws InputError.
std::vector<Model> make_models(const Spec& spec, const Observables& observables);
/// The model that the spec describes; for a range of counts, the largest. Throws InputError.
Model make_model(const Spec& spec, const Observables& observables);

/// The same before its rules are lowered, which leaves its layout a mere outline. `lower_model` completes it.
Model make_outline(const Spec& spec, const Observables& observables);
void lower_model(Model& model);

/// Adds these quantities to a model that is yet to be lowered.
void add_derived(Model& model, std::span<const Formula> derive, const Model& largest);
/// The model with these quantities added to its results. One that needs what only the `largest` model of a
/// range has is NaN. Throws InputError.
Model with_derived(Model model, std::span<const Formula> derive, const Model& largest);

/// Whether every column is bounded at both ends, by the options or by the bins.
bool has_closed_window(const Layout& layout);

/// The model's layout with these parameters, and those that equal them, no longer variables: for a refit,
/// whose sets give their values.
std::shared_ptr<const Layout> layout_fixing(Model model, std::span<const int> parameters);

}  // namespace bellfit::model
