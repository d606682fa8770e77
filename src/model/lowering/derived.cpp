// The quantities of --derive.

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "model/lowering/lower.hpp"
#include "model/lowering/mass_formulas.hpp"
#include "model/lowering/parameter_scope.hpp"

namespace bellfit::model {
namespace {

using expression::Node;
using expression::Symbol;

/// Adds the earlier derived quantities and `yield_in` to the parameters.
class DerivedScope final : public ParameterScope {
 public:
  DerivedScope(Model& model, std::span<const std::string> labels) : ParameterScope(model), labels_(labels) {}

  void add(const Formula& formula) {
    if (formula.name.empty() ||
        std::ranges::count(model().known_names, formula.name) + std::ranges::count(names_, formula.name) > 0)
      throw InputError(fmt::format("--derive {}: the name is empty or taken; choose another", formula.name));
    const Node node = parse(formula.expression, "--derive " + formula.name);
    refuse_per_event(node, formula.name);
    model().derived.push_back(lacks_a_name() ? lacking() : node);
    model().parameter_names.push_back(formula.name);
    names_.push_back(formula.name);
  }

  std::optional<Node> find(std::string_view name) override {
    const auto earlier = text::try_find_name(name, names_);
    if (earlier && names_[*earlier] == name) return model().derived[*earlier];
    const std::span own = std::span(model().parameter_names).first(model().layout->parameter_count);
    if (const auto any = std::ranges::find(own, name); any != own.end() && name.ends_with(".fraction"))
      return model().graph.input(static_cast<int>(any - own.begin()));  // also the rest of 1
    const auto parameter = ParameterScope::find(name);
    return parameter || !earlier || name == "pi" ? parameter : model().derived[*earlier];
  }
  std::string describe_unknown(std::string_view name) const override {
    const std::string_view label = name.substr(0, name.rfind('.'));
    if (name.ends_with(".yield") &&
        std::ranges::count(labels_, label) > std::ranges::count(model().labels, label))
      return fmt::format(
          "'{0}' is part of a sum, and has a fraction of its yield. Multiply the two, or use yield_in({0}, "
          "...)",
          label);
    if (names_.empty() || name.ends_with("yield") || name.ends_with("fraction"))
      return ParameterScope::describe_unknown(name);
    std::vector<std::string> all = model().known_names;
    all.insert(all.end(), names_.begin(), names_.end());
    return fmt::format("there is no parameter or earlier --derive '{}'. {}", name, text::suggest(name, all));
  }

  std::optional<int> names_taken_by(std::string_view function) const override {
    return function == "yield_in" ? std::optional(2) : std::nullopt;
  }
  Node call(std::span<const std::string> names, std::span<const Node> numbers) override {
    if (numbers.size() != 2) throw InputError("expected yield_in(LABEL, COLUMN, LO, HI)");
    Model& own = model();
    const std::string& label = labels_[text::find_name(names[0], labels_, "component", "yield_in")];
    const auto column =
        static_cast<int>(text::find_name(names[1], own.columns, "observed column", "yield_in"));
    std::optional<Symbol> sum;
    for (int k = 0; k < own.layout->component_count; ++k) {
      const std::string& path = own.component_labels[k];
      const bool is_nested = own.labels[own.layout->term_of(k)] != path;
      if (path != label && !(is_nested && path.starts_with(label + "."))) continue;
      const Symbol events = events_between(own, k, column, {own.graph, numbers[0]}, {own.graph, numbers[1]});
      sum = sum ? *sum + events : events;
    }
    return sum ? sum->node() : lacking();
  }

 private:
  void refuse_per_event(Node node, const std::string& name) const {
    for (const int p : model().parameters_in({&node, 1})) {
      if (!model().rules[p].is_per_event) continue;
      throw InputError(
          fmt::format("--derive {}: {} differs from event to event; name what its tie uses instead", name,
                      model().parameter_names[p]));
    }
  }

  std::span<const std::string> labels_;
  std::vector<std::string> names_;
};

}  // namespace

void add_derived(Model& model, std::span<const Formula> derive, const Model& largest) {
  std::vector<std::string> labels = largest.labels;
  for (int k = 0; k < largest.layout->component_count; ++k) {  // a nested part, and each sum that it lies in
    const std::size_t outermost = largest.labels[largest.layout->term_of(k)].size();
    for (std::string path = largest.component_labels[k]; path.size() > outermost;
         path.erase(path.rfind('.'))) {
      if (std::ranges::count(labels, path) == 0) labels.push_back(path);
    }
  }
  DerivedScope scope(model, labels);
  for (const Formula& formula : derive) scope.add(formula);
}

Model with_derived(Model model, std::span<const Formula> derive, const Model& largest) {
  if (derive.empty()) return model;
  add_derived(model, derive, largest);
  model.layout = lower(model);
  return model;
}

}  // namespace bellfit::model
