#include "model/variables.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "model/catalogue.hpp"

namespace bellfit::model {
namespace {

void add_variable(Layout& layout, int parameter, int copies, Interval range, double start) {
  layout.parameters[parameter].variable = layout.variable_count;
  layout.limits[layout.variable_count] = range;
  layout.starts[layout.variable_count] = start;
  layout.variables[layout.variable_count++] = {parameter, copies};
}

void assign_visible(Layout& layout, std::span<const Rule> rules) {
  for (int p = 0; p < layout.visible_count(); ++p) {
    const Rule& rule = rules[p];
    if (rule.constraint) layout.constraints[layout.constraint_count++] = *rule.constraint;
    layout.parameters[p].variable = kNone;
    layout.parameters[p].fixed_value = rule.fixed.value_or(0);
    if (rule.fixed || rule.leader != p) continue;
    const auto copies = static_cast<int>(std::ranges::count(rules, p, &Rule::leader));
    add_variable(layout, p, copies, rule.range, rule.start.value_or(math::kNaN));
  }
  for (int p = 0; p < layout.visible_count(); ++p) {
    layout.parameters[p].variable = layout.parameters[rules[p].leader].variable;
  }
}

void assign_hidden_fraction(Layout& layout) {
  const int hidden = layout.parameter_count - 1;
  double rest = 1;
  for (const Component& component : std::span(layout.components, layout.component_count - 1)) {
    const Parameter& fraction = layout.parameters[component.amplitude()];
    if (fraction.variable != kNone) return add_variable(layout, hidden, 1, {.lo = 0}, math::kNaN);
    rest -= fraction.fixed_value;
  }
  layout.parameters[hidden].variable = kNone;
  layout.parameters[hidden].fixed_value = std::max(rest, 0.0);
}

void count_shape_variables(const Layout& layout, Component& component) {
  std::set<int> variables;
  for (int p = component.first; p < component.amplitude(); ++p)
    variables.insert(layout.parameters[p].variable);
  variables.erase(kNone);
  component.free_size = static_cast<int>(variables.size());
  for (int p = 0; p < layout.parameter_count; ++p) {
    if (p < component.first || p > component.amplitude()) variables.erase(layout.parameters[p].variable);
  }
  component.own_size = static_cast<int>(variables.size());
}

bool say_the_same(const Rule& a, const Rule& b) {
  if (a.leader == b.leader) return true;
  const auto centre_and_width = [](const Rule& rule) {
    return rule.constraint ? std::pair(rule.constraint->mean, rule.constraint->deviation)
                           : std::pair(0.0, 0.0);
  };
  return a.fixed == b.fixed && a.start == b.start && a.range.lo == b.range.lo && a.range.hi == b.range.hi &&
         centre_and_width(a) == centre_and_width(b);
}

/// Whether swapping the two components' parameters maps the rules onto themselves.
bool are_alike(const Component& a, const Component& b, std::span<const Rule> rules) {
  if (a.shape != kGaussShape || b.shape != kGaussShape) return false;
  std::vector<int> image(rules.size());
  std::iota(image.begin(), image.end(), 0);
  for (int place = 0; place <= a.size; ++place) std::swap(image[a.first + place], image[b.first + place]);
  for (std::size_t p = 0; p < rules.size(); ++p) {
    const Rule& swapped = rules[image[p]];
    if (!say_the_same(rules[p], swapped) || swapped.leader != rules[image[rules[p].leader]].leader)
      return false;
  }
  return true;
}

void assign_kinds(Layout& layout, std::span<const Rule> rules) {
  Identity* identities = layout.identities;
  for (int later = 0; later < layout.component_count; ++later) {
    identities[later].kind = kNone;
    for (int first = 0; first < later; ++first) {
      if (identities[first].labelled != identities[later].labelled ||
          !are_alike(layout.components[first], layout.components[later], rules))
        continue;
      identities[first].kind = identities[later].kind = first;
      break;
    }
  }
}

}  // namespace

void assign_variables(Layout& layout, std::span<const Rule> rules) {
  layout.variable_count = 0;
  layout.constraint_count = 0;
  assign_visible(layout, rules);
  if (!layout.extended) assign_hidden_fraction(layout);
  const std::span components(layout.components, layout.component_count);
  for (Component& component : components) count_shape_variables(layout, component);
  assign_kinds(layout, rules);
}

}  // namespace bellfit::model
