#include "model/lowering/lower.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "bellfit/errors.hpp"
#include "model/formulas/write_densities.hpp"
#include "model/lowering/kinds.hpp"
#include "model/lowering/program.hpp"
#include "model/lowering/traits.hpp"
#include "model/mixture.hpp"

namespace bellfit::model {
namespace {

using expression::Node;
using expression::Operation;

class Lowering {
 public:
  explicit Lowering(const Model& model)
      : model_(model),
        rules_(model.rules),
        layout_(std::make_unique<Layout>(*model.layout)),
        nodes_(rules_.size()) {}

  std::shared_ptr<const Layout> lower() {
    Layout& layout = *layout_;
    layout.variable_count = layout.formula_count = layout.constraint_count = 0;
    for (int p = 0; p < layout.parameter_count; ++p) {
      layout.parameters[p].variable = layout.parameters[p].formula = kNone;
      layout.origins[p].source = layout.origins[p].group_column = kNone;
    }
    add_free_parameters();
    if (!layout.extended) add_last_fraction();
    for (int p = 0; p < layout.parameter_count; ++p) classify(p);
    for (const Node root : model_.derived) {
      const int place = static_cast<int>(outputs_.size()) - layout.formula_count;
      outputs_.push_back(
          {.parameter = layout.parameter_count + place,
           .limits = model_.derived_limits.contains(place) ? model_.derived_limits.at(place) : Interval{},
           .is_shown = true});
      output_nodes_.push_back(substitute(root));
    }
    layout.derived_count = static_cast<int>(model_.derived.size());
    for (int k = 0; k < layout.component_count; ++k) describe_component(k);
    describe_traits(model_, layout);
    assign_kinds(model_, layout);
    place_constants(layout);

    TableWriter tables;
    layout.program =
        layout.has_program() ? write_program(layout, graph_, output_nodes_, outputs_, tables) : Program();
    add_group_values(tables);
    if (!model_.kinships.empty()) add_joint_facts(tables);
    if (layout.has_formula_shapes()) write_densities(model_, layout, tables);
    return share_layout(layout, tables.take());
  }

 private:
  void add_variable(int parameter, int copies, Interval range, Given start) {
    Layout& layout = *layout_;
    layout.parameters[parameter].variable = layout.variable_count;
    layout.limits[layout.variable_count] = range;
    layout.starts[layout.variable_count] = start;
    layout.variables[layout.variable_count++] = {parameter, copies};
  }

  void add_free_parameters() {
    int sources = 0;
    for (const int p : model_.visible) {
      const Rule& rule = rules_[p];
      if (rule.constraint) layout_->constraints[layout_->constraint_count++] = *rule.constraint;
      if (!rule.is_free() || rule.leader != p) continue;
      layout_->origins[p].source = sources++;
      if (!rule.is_scanned)
        add_variable(p, static_cast<int>(std::ranges::count(rules_, p, &Rule::leader)), rule.range,
                     rule.start.value_or(Given()));
    }
  }

  /// The rest of 1 is a variable if it can be, since the fitter then treats all fractions alike and holds
  /// each within its bounds exactly. Beside a fraction that is a formula, or that differs by group, it is a
  /// formula too.
  void add_last_fraction() {
    Layout& layout = *layout_;
    expression::Symbol rest(graph_, graph_.constant(1));
    bool has_variable = false;
    layout.balances_fractions = true;
    for (const int p : std::span(layout.terms, layout.term_count - 1)) {
      rest = rest - expression::Symbol(graph_, node_of(p));
      has_variable |= layout.parameters[rules_[p].leader].variable != kNone;
      layout.balances_fractions &= rules_[p].is_free() || graph_.constant_of(node_of(p)).has_value();
    }
    const int last = layout.last_term();
    const auto constant = graph_.constant_of(rest.node());
    nodes_[last] = constant                    ? graph_.constant(std::max(*constant, 0.0))
                   : layout.balances_fractions ? graph_.input(last)
                                               : rest.node();
    if (layout.balances_fractions && has_variable) add_variable(last, 1, {.lo = 0}, {});
  }

  /// The parameter in terms of constants, and of the leaders that are no formulas.
  Node node_of(int p) {
    if (nodes_[p]) return *nodes_[p];
    const Rule& rule = rules_[p];
    const bool is_constant = rule.fixed && rule.fixed->column == kNone;
    const Node node = rule.is_per_event ? graph_.constant(math::kNaN)
                      : rule.formula    ? substitute(*rule.formula)
                      : is_constant     ? graph_.constant(rule.fixed->value)
                                        : graph_.input(rule.leader);
    return *(nodes_[p] = node);
  }

  /// Copies a formula from the model's graph, with each parameter replaced by its node.
  Node substitute(Node root) {
    for (const Node node : model_.graph.needed_by({&root, 1})) {
      if (copies_.contains(node)) continue;
      const expression::Graph::Entry& entry = model_.graph[node];
      std::array<Node, 3> operands{};
      std::ranges::transform(entry.used(), operands.begin(),
                             [&](Node operand) { return copies_.at(operand); });
      const int input = entry.operands[0];
      const Node copy = entry.operation == Operation::kConstant ? graph_.constant(entry.constant)
                        : entry.operation != Operation::kInput
                            ? graph_.apply(entry.operation, operands[0], operands[1], operands[2])
                        : input < kMaxParameters ? node_of(input)
                                                 : graph_.input(input);
      copies_[node] = copy;
    }
    return copies_.at(root);
  }

  void classify(int p) {
    Layout& layout = *layout_;
    Parameter& parameter = layout.parameters[p];
    const Rule& rule = rules_[p];
    const bool is_rest = !layout.extended && p == layout.last_term();
    if (const auto constant = graph_.constant_of(node_of(p))) {
      if (!rule.tie.empty() && !rule.is_per_event) check_constant(p, *constant);
      parameter.fixed_value = *constant;
    } else if (rule.formula || (is_rest && !layout.balances_fractions)) {
      parameter.fixed_value = math::kNaN;
      parameter.formula = layout.formula_count++;
      const bool is_nested = parameter.role == Role::kAmplitude &&
                             std::ranges::count(std::span(layout.terms, layout.term_count), p) == 0;
      outputs_.push_back({.parameter = p,
                          .limits = is_nested ? nested_limits(p) : rule.range,
                          .is_shown = !rule.tie.empty(),
                          .has_walls = !is_nested});
      output_nodes_.push_back(node_of(p));
    } else {
      parameter.variable = layout.parameters[rule.leader].variable;
      parameter.fixed_value = parameter.variable != kNone ? 0 : math::kNaN;
      layout.origins[p].source = layout.origins[rule.leader].source;
      if (rule.fixed) layout.origins[p].group_column = rule.fixed->column;
    }
  }

  /// A part's amplitude is 0 or more if its term's is.
  Interval nested_limits(int p) const {
    const Rule& term = rules_[layout_->terms[layout_->term_of(layout_->parameters[p].component)]];
    return term.range.lo < 0 || (term.fixed && !(term.fixed->value >= 0)) ? Interval{} : Interval{.lo = 0};
  }

  void check_constant(int p, double value) const {
    const Interval range = rules_[p].range;
    if (std::isfinite(value) && value >= range.lo && value <= range.hi) return;
    throw InputError(fmt::format(
        "--tie {}={}: that is always {}, but must be a number within {}:{}; change the tie or the --limit",
        model_.parameter_names[p], rules_[p].tie, value, range.lo, range.hi));
  }

  std::set<int> variables_behind(int p) {
    const Node node = node_of(p);
    std::set<int> variables;
    for (const int input : graph_.inputs_of({&node, 1}))
      variables.insert(layout_->parameters[input].variable);
    variables.erase(kNone);
    return variables;
  }

  /// A variable that reaches a shape through a formula counts only if no other component helps to determine
  /// it.
  void describe_component(int k) {
    Component& component = layout_->components[k];
    std::set<int> own;
    std::set<int> direct;
    bool has_correlations = false;
    for (int p = component.first; p < component.amplitude(); ++p) {
      const Parameter& parameter = layout_->parameters[p];
      own.merge(variables_behind(p));
      if (parameter.variable != kNone) direct.insert(parameter.variable);
      has_correlations |= parameter.role == Role::kCorrelation && !parameter.is_fixed();
    }
    for (int p = 0; p < layout_->component_parameter_count; ++p) {
      Parameter& parameter = layout_->parameters[p];
      if (p >= component.first && p <= component.amplitude()) {
        parameter.is_coupled = parameter.role == Role::kWidth && has_correlations;
      } else if (parameter.formula == kNone) {
        own.erase(parameter.variable);
      } else {
        for (const int variable : variables_behind(p)) own.erase(variable);
      }
    }
    component.own_size = static_cast<int>(own.size());
    component.free_size = count_to_determine(own, direct);
    for (const int p : model_.common) {
      // Other samples only use a guest's host. They do not determine it.
      if (!model_.kinships[p].is_repeated) continue;
      own.erase(layout_->parameters[p].variable);
      direct.erase(layout_->parameters[p].variable);
    }
    layout_->joint.own_sizes[k] = count_to_determine(own, direct);
  }

  /// A component whose widths are all shared cannot collapse, so its events need determine only what is its
  /// own.
  int count_to_determine(std::set<int> own, const std::set<int>& direct) const {
    const bool has_own_width = std::ranges::any_of(own, [&](int variable) {
      return layout_->parameters[layout_->variables[variable].parameter].role != Role::kLocation;
    });
    if (has_own_width) own.insert(direct.begin(), direct.end());
    return static_cast<int>(own.size());
  }

  /// The shared constraints go last, so that a copy of the layout can leave them out by their number.
  void add_joint_facts(TableWriter& tables) {
    Layout& layout = *layout_;
    std::stable_partition(layout.constraints, layout.constraints + layout.constraint_count,
                          [](const Constraint& constraint) { return !constraint.is_shared; });
    std::vector<int> variables(model_.common.size());
    std::ranges::transform(model_.common, variables.begin(),
                           [&](int p) { return layout.parameters[p].variable; });
    layout.joint.common_count = static_cast<int>(variables.size());
    layout.joint.common_variables = tables.add(variables);
    layout.joint.kinships = tables.add(model_.kinships);
  }

  void add_group_values(TableWriter& tables) {
    const auto& columns = model_.group_values;
    std::vector<double> by_group;
    for (std::size_t group = 0; !columns.empty() && group < columns.front()->size(); ++group) {
      for (const auto& column : columns) by_group.push_back((*column)[group]);
    }
    layout_->group_columns = static_cast<int>(columns.size());
    layout_->group_rows = columns.empty() ? 1 : std::max<std::int64_t>(std::ssize(*columns.front()), 1);
    layout_->group_values = tables.add(by_group);
  }

  const Model& model_;
  const std::vector<Rule>& rules_;
  std::unique_ptr<Layout> layout_;
  expression::Graph graph_;
  std::vector<std::optional<Node>> nodes_;  ///< by parameter
  std::unordered_map<Node, Node> copies_;   ///< from the model's graph to this one
  std::vector<FormulaOutput> outputs_;
  std::vector<Node> output_nodes_;
};

}  // namespace

std::shared_ptr<const Layout> lower(const Model& model) { return Lowering(model).lower(); }

}  // namespace bellfit::model
