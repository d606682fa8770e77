#include "model/lowering/ties.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "model/inputs.hpp"
#include "model/lowering/parameter_scope.hpp"
#include "text/messages.hpp"

namespace bellfit::model {
namespace {

using expression::Node;

class TieScope final : public ParameterScope {
 public:
  TieScope(Model& model, const Observables& observables) : ParameterScope(model), observables_(observables) {}

  std::optional<Node> find(std::string_view name) override {
    const auto covariate = observables_.covariate(name);
    if (covariate && std::ranges::count(model().known_names, name) == 0)
      return model().graph.input(input::kCovariate + *covariate);
    const auto node = ParameterScope::find(name);
    if (node && observables_.has_column(name)) {
      throw InputError(
          fmt::format("'{}' is both a parameter and a column of the data. Give the component a label, or "
                      "the --parameter another name",
                      name));
    }
    return node;
  }
  std::string describe_unknown(std::string_view name) const override {
    if (const auto column = text::try_find_name(name, observables_.table_columns);
        column && !observables_.has_column(name))
      return fmt::format("a covariate is spelt exactly as its column is: '{}'",
                         observables_.table_columns[*column]);
    if (!observables_.has_column(name)) {
      std::string cause = ParameterScope::describe_unknown(name);
      const bool is_misspelt = !text::near_names(name, model().known_names).empty() ||
                               name.find_first_of(".[") != std::string_view::npos;
      if (!is_misspelt) cause += fmt::format(". A new one needs --parameter {}=START", name);
      return cause + std::string(observables_.hint_on_covariates());
    }
    if (std::ranges::count(observables_.names, name) == 0) return observables_.describe_unread(name);
    return fmt::format(
        "'{}' is an observed column, but a tie is a formula of parameters and of other columns. {}", name,
        text::suggest(name, model().known_names));
  }

  std::optional<int> names_taken_by(std::string_view function) const override {
    if (function == "yield_in") throw InputError("yield_in serves only --derive");
    return std::nullopt;
  }

 private:
  const Observables& observables_;
};

class TieReader {
 public:
  TieReader(Model& model, const Observables& observables)
      : model_(model),
        layout_(*model.layout),
        rules_(model.rules),
        scope_(model, observables),
        tied_(rules_.size()) {}

  void read(const Formula& given) {
    const Formula tie = with_known_name(given);
    const std::string context = context_of(tie);
    const auto parameter = model_.find_known(tie.name, context);
    const Node node = scope_.parse(tie.expression, "--tie " + tie.name);
    if (!parameter || scope_.lacks_a_name()) return;
    std::optional<Tie>& earlier = tied_[*parameter];
    if (earlier && earlier->node != node) {
      throw InputError(
          fmt::format("{}: it is already tied to {}; a parameter takes one tie, but several may use it",
                      context, earlier->text));
    }
    earlier = {node, tie.expression, context};
    if (const auto other = equal_to(*parameter)) join(*parameter, *other);
  }

  void read(CovarianceForm form) {
    std::map<std::vector<int>, int> firsts;  // of the Gaussians in each set of columns
    for (const Form& component : model_.forms) {
      for (const Factor& factor : component.factors) {
        if (compiled_place(*factor.shape) == kGaussShape)
          restrict(factor, form, firsts.try_emplace(factor.columns, factor.first).first->second);
      }
    }
  }

  /// Gives each formula to all the parameters that equal its own.
  void finish() {
    for (int p = 0; p < std::ssize(rules_); ++p) {
      if (!tied_[p] || equal_to(p)) continue;
      for (Rule& rule : rules_) {
        if (rule.leader != rules_[p].leader) continue;
        if (rule.fixed || (rule.formula && rule.formula != tied_[p]->node))
          throw InputError(tied_[p]->context +
                           ": --covariance or another tie already sets it; leave one of them out");
        rule.formula = tied_[p]->node;
        rule.tie = tied_[p]->text;
      }
    }
    is_checked_.assign(rules_.size(), false);
    for (int p = 0; p < std::ssize(rules_); ++p) refuse_circles_from(p);
  }

 private:
  struct Tie {
    Node node;
    std::string text;
    std::string context;
  };

  void restrict(const Factor& gauss, CovarianceForm form, int first_of_first) {
    const int columns = static_cast<int>(gauss.columns.size());
    for (int place = columns; place < std::ssize(gauss.parameters); ++place) {
      const int p = gauss.first + place;
      if (form == CovarianceForm::kTied) join(p, first_of_first + place);
      if (form == CovarianceForm::kSpherical && role(p) == Role::kWidth) join(p, gauss.first + columns);
      if ((form == CovarianceForm::kDiagonal || form == CovarianceForm::kSpherical) &&
          role(p) == Role::kCorrelation)
        rules_[p].fixed = Given{0};
    }
  }

  static std::string context_of(const Formula& tie) {
    return "--tie " + text::excerpt(tie.name + "=" + tie.expression);
  }

  /// The option was split at its first equals sign, but a name that comes from a header may hold one itself.
  Formula with_known_name(const Formula& tie) const {
    const std::string whole = tie.name + "=" + tie.expression;
    for (std::size_t sign = tie.name.size(); sign != std::string::npos; sign = whole.find('=', sign + 1)) {
      const std::string_view name = text::trim(std::string_view(whole).substr(0, sign));
      if (text::try_find_name(name, model_.known_names)) return {std::string(name), whole.substr(sign + 1)};
    }
    return tie;
  }

  Role role(int parameter) const { return layout_.parameters[parameter].role; }

  /// The parameter of the same kind that a tied one is said to equal, if that is all that its tie says.
  std::optional<int> equal_to(int parameter) const {
    const expression::Graph::Entry& entry = model_.graph[tied_[parameter]->node];
    const bool is_equality = entry.operation == expression::Operation::kInput &&
                             input::is_parameter(entry.operands[0]) &&
                             role(entry.operands[0]) == role(parameter);
    return is_equality ? std::optional(entry.operands[0]) : std::nullopt;
  }

  void join(int follower, int other) {
    const int old_leader = rules_[follower].leader;
    const int leader = rules_[other].leader;
    for (Rule& rule : rules_) {
      if (rule.leader == old_leader) rule.leader = leader;
    }
  }

  void refuse_circles_from(int parameter) {
    if (is_checked_[parameter]) return;
    const auto earlier = std::ranges::find(path_, parameter);
    if (earlier != path_.end()) {
      throw InputError(fmt::format("--tie: the ties form a cycle, {} from {}; leave one of them out",
                                   fmt::join(model_.names_of({earlier, path_.end()}), " from "),
                                   model_.parameter_names[parameter]));
    }
    path_.push_back(parameter);
    const auto formula = tied_[parameter] ? tied_[parameter]->node : rules_[parameter].formula;
    if (formula) {
      for (const int used : model_.parameters_in({&*formula, 1})) refuse_circles_from(used);
    }
    path_.pop_back();
    is_checked_[parameter] = true;
  }

  Model& model_;
  const Layout& layout_;
  std::vector<Rule>& rules_;
  TieScope scope_;
  std::vector<std::optional<Tie>> tied_;  ///< by parameter
  std::vector<int> path_;                 ///< of the search for circles
  std::vector<bool> is_checked_;
};

}  // namespace

void read_ties(const Spec& spec, const Observables& observables, Model& model) {
  TieReader reader(model, observables);
  for (const Formula& tie : spec.settings.tie) reader.read(tie);
  reader.read(spec.covariance);
  reader.finish();
}

}  // namespace bellfit::model
