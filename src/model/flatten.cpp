#include "model/flatten.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "model/catalogue.hpp"

namespace bellfit::model {
namespace {

using expression::Symbol;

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

class Flattener {
 public:
  Flattener(Layout& layout, Model& model) : layout_(layout), model_(model) {}

  void add_sum(const Sum& sum) {
    for (const Term& term : sum.terms) layout_.component_parameter_count += count_parameters(term);
    layout_.parameter_count = layout_.component_parameter_count;
    for (const Term& term : sum.terms) {
      const bool has_prefix = sum.terms.size() > 1 || term.labelled || sum.count || !term.parts.empty();
      const std::string prefix = has_prefix ? term.label + "." : "";
      const int amplitude = layout_.terms[layout_.term_count++] = add_term(term, term.label, prefix);
      model_.labels.push_back(term.label);
      name(amplitude, prefix + (layout_.extended ? "yield" : "fraction"),
           layout_.extended || &term != &sum.terms.back());
    }
  }

  void add_user_parameter(const NamedValue& given) {
    const std::string context = fmt::format("--parameter {}={}", given.name, given.value);
    if (given.name.empty() || std::ranges::count(model_.parameter_names, given.name) > 0)
      throw InputError(context + ": the name is empty or taken; choose another, or use --start");
    if (!std::isfinite(given.value)) throw InputError(context + ": the start must be a finite number");
    const int parameter = place(layout_.parameter_count++, {.role = Role::kPlain});
    name(parameter, given.name, /*is_visible=*/true);
    model_.rules[parameter].start = Given{given.value};
  }

 private:
  int count_parameters(const Term& term) const {
    int count = term.parts.empty()
                    ? static_cast<int>(shape_catalogue()[term.shape].parameters(model_.columns).size()) + 1
                    : 0;
    for (const Term& part : term.parts) count += count_parameters(part);
    return count;
  }

  int place(int p, const Parameter& parameter) {
    layout_.parameters[p] = parameter;
    layout_.origins[p].end_component = layout_.component_count;
    model_.parameter_names.resize(layout_.parameter_count);
    model_.rules.resize(layout_.parameter_count);
    model_.rules[p].leader = p;
    return p;
  }

  void name(int p, const std::string& text, bool is_visible) {
    if (std::ranges::count(model_.parameter_names, text) > 0) {
      throw InputError(
          fmt::format("two parameters would be called '{}'; rename a column, as in -c x=Header", text));
    }
    model_.parameter_names[p] = text;
    if (is_visible) model_.visible.push_back(p);
  }

  Symbol input(int p) { return {model_.graph, model_.graph.input(p)}; }

  /// Returns the term's amplitude, which is left for the caller to name.
  int add_term(const Term& term, const std::string& path, const std::string& prefix) {
    return term.parts.empty() ? add_component(term, path, prefix) : add_nested_sum(term, path);
  }

  int add_component(const Term& term, const std::string& path, const std::string& prefix) {
    const ShapeInfo& shape = shape_catalogue()[term.shape];
    check_shape(shape, layout_);
    const std::vector<ParameterInfo> infos = shape.parameters(model_.columns);
    const int k = layout_.component_count++;
    const int first = k == 0 ? 0 : layout_.components[k - 1].amplitude() + 1;
    const Component& component =
        layout_.components[k] = {.shape = term.shape, .first = first, .size = static_cast<int>(infos.size())};
    const auto own = [&](int place) { return place == kNone ? kNone : first + place; };
    for (int i = 0; i < component.size; ++i) {
      const ParameterInfo& info = infos[i];
      place(first + i, {.role = info.role,
                        .has_natural_chart = info.has_natural_chart,
                        .component = k,
                        .column = info.column,
                        .other_column = info.other_column,
                        .partner = own(info.partner),
                        .other_partner = own(info.other_partner)});
      name(first + i, prefix + info.name, /*is_visible=*/true);
    }
    layout_.identities[k] = {.labelled = term.labelled, .weight = component.amplitude()};
    model_.component_labels.push_back(path);
    return place(component.amplitude(), {.role = Role::kAmplitude, .component = k});
  }

  int add_nested_sum(const Term& term, const std::string& path) {
    const int amplitude =
        place(layout_.parameter_count++, {.role = Role::kAmplitude, .component = layout_.component_count});
    Symbol rest = input(amplitude).constant(1);
    for (const Term& part : term.parts) {
      const std::string own_path = path + "." + part.label;
      const int k = layout_.component_count;
      const int own_amplitude = add_term(part, own_path, own_path + ".");
      const int share =
          place(layout_.parameter_count++, {.role = Role::kShare, .component = k, .partner = amplitude});
      const bool is_last = &part == &term.parts.back();
      name(own_amplitude, own_path + ".amplitude", /*is_visible=*/false);
      name(share, own_path + ".fraction", !is_last);
      model_.rules[own_amplitude].formula = scaled(input(amplitude), input(share)).node();
      if (part.parts.empty()) layout_.identities[k].weight = share;
      if (is_last) model_.rules[share].formula = rest.node();
      rest = rest - input(share);
    }
    layout_.origins[amplitude].end_component = layout_.component_count;
    return amplitude;
  }

  Layout& layout_;
  Model& model_;
};

}  // namespace

void flatten(const Sum& sum, std::span<const NamedValue> further, Layout& layout, Model& model) {
  if (further.size() > kMaxUserParameters)
    throw InputError(fmt::format("--parameter is given {} times, but the limit is {}", further.size(),
                                 kMaxUserParameters));
  Flattener flattener(layout, model);
  flattener.add_sum(sum);
  for (const NamedValue& parameter : further) flattener.add_user_parameter(parameter);
}

}  // namespace bellfit::model
