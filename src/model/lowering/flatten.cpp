#include "model/lowering/flatten.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "model/lowering/factors.hpp"

namespace bellfit::model {
namespace {

/// A shape or a sum that is multiplied with others, and what begins its parameters' names.
struct Multiplicand {
  const Term* term;
  std::string prefix;
};
using Product = std::vector<Multiplicand>;

Product product_of(const Term& term, const std::string& prefix) {
  if (term.factors.empty()) return {{&term, prefix}};
  Product product;
  for (const Term& factor : term.factors)
    product.push_back({&factor, factor.labelled ? prefix + factor.label + "." : prefix});
  return product;
}

Product::const_iterator first_sum_in(const Product& product) {
  return std::ranges::find_if(product, [](const Multiplicand& own) { return !own.term->parts.empty(); });
}

/// With one of its sum's parts in that sum's place.
Product with_part(const Product& product, const Term& part) {
  const auto sum = first_sum_in(product);
  Product result(product.begin(), sum);
  std::ranges::move(product_of(part, sum->prefix + part.label + "."), std::back_inserter(result));
  result.insert(result.end(), sum + 1, product.end());
  return result;
}

class Flattener {
 public:
  /// The parameters that are no component's go from `first_further` on.
  Flattener(const Observables& observables, const Provisions& provisions, int first_further, Layout& layout,
            Model& model)
      : observables_(observables), provisions_(provisions), layout_(layout), model_(model) {
    layout.component_parameter_count = layout.parameter_count = first_further;
  }

  void add_sum(const Sum& sum) {
    const int parts = static_cast<int>(sum.terms.size());
    Symbol rest(model_.graph, model_.graph.constant(1));
    for (const Term& term : sum.terms) {
      const bool has_prefix = parts > 1 || term.labelled || sum.count || !term.parts.empty();
      const std::string prefix = has_prefix ? term.label + "." : "";
      const int k = layout_.component_count;
      const int amplitude = layout_.terms[layout_.term_count++] =
          add_product(product_of(term, prefix), term.label, term.labelled);
      model_.labels.push_back(term.label);
      const bool is_last = &term == &sum.terms.back();
      if (!provisions_.holds_outer_shares) {
        name(amplitude, prefix + (layout_.extended ? "yield" : "fraction"), layout_.extended || !is_last);
        continue;
      }
      name(amplitude, prefix + "amplitude", /*is_visible=*/false);
      model_.rules[amplitude].fixed = Given{1.0 / parts};
      hold(add_share(term, prefix, k, kNone, is_last, rest), k, parts);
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
          fmt::format("two parameters would be called '{}'. Give a factor a label, as in "
                      "gauss(x)*life:decay(t), or rename a column, as in -c x=Header",
                      text));
    }
    model_.parameter_names[p] = text;
    if (is_visible) model_.visible.push_back(p);
  }
  void hide(int p, const std::string& text) {
    name(p, fmt::format("{} of {}", text, model_.component_labels[layout_.parameters[p].component]),
         /*is_visible=*/false);
  }

  /// A term's parameter that is met again, in another part of a sum that the term multiplies, equals the
  /// first.
  void name_once(int p, const Term& term, int place, const std::string& text, bool is_visible) {
    const auto [first, is_new] = firsts_.try_emplace({&term, place}, p);
    if (is_new) return name(p, text, is_visible);
    hide(p, text);
    if (is_visible) model_.rules[p].leader = first->second;
  }

  Symbol input(int p) { return {model_.graph, model_.graph.input(p)}; }

  /// Returns its amplitude, which is left for the caller to name.
  int add_product(const Product& product, const std::string& path, bool is_labelled) {
    return first_sum_in(product) == product.end() ? add_component(product, path, is_labelled)
                                                  : add_nested_sum(product, path);
  }

  int add_component(const Product& product, const std::string& path, bool is_labelled) {
    const int k = layout_.component_count++;
    const int first = k == 0 ? 0 : layout_.components[k - 1].amplitude() + 1;
    std::vector<const Term*> shapes(product.size());
    std::ranges::transform(product, shapes.begin(), &Multiplicand::term);
    Form& form = model_.forms.emplace_back(
        Form{make_factors(shapes, path, first, observables_, layout_, model_.graph)});
    model_.component_labels.push_back(path);
    form.first_borrowed = form.factors.back().first + static_cast<int>(form.factors.back().parameters.size());
    Component& component = layout_.components[k] = {
        .first = first, .size = form.first_borrowed - first + provisions_.borrowed[k]};
    if (component.size > kMaxShapeParameters) {
      throw InputError(fmt::format("'{}' depends on {} parameters, but a component takes at most {}", path,
                                   component.size, kMaxShapeParameters));
    }
    for (std::size_t i = 0; i < product.size(); ++i) {
      component.is_peak |= form.factors[i].shape->kind == ShapeInfo::kPeak;
      add_factor(form.factors[i], product[i], k);
    }
    for (int p = form.first_borrowed; p < component.amplitude(); ++p)
      hide(place(p, {.role = Role::kPlain, .component = k}), fmt::format("input {}", p - first));
    layout_.identities[k] = {.labelled = is_labelled, .weight = component.amplitude()};
    return place(component.amplitude(), {.role = Role::kAmplitude, .component = k});
  }

  void add_factor(const Factor& factor, const Multiplicand& use, int k) {
    const auto own = [&](int place) { return place == kNone ? kNone : factor.first + place; };
    for (int i = 0; i < std::ssize(factor.parameters); ++i) {
      const ParameterInfo& info = factor.parameters[i];
      const int p =
          place(factor.first + i,
                {.role = info.role,
                 .has_natural_chart = info.has_natural_chart,
                 .component = k,
                 .column = factor.columns[info.column],
                 .other_column = info.role == Role::kCorrelation ? factor.columns[info.other_column] : 0,
                 .partner = own(info.partner),
                 .other_partner = own(info.other_partner)});
      model_.rules[p].is_positive = info.is_positive;
      info.is_hidden ? hide(p, info.name + std::to_string(p))
                     : name_once(p, *use.term, i, use.prefix + info.name, /*is_visible=*/true);
    }
  }

  /// `rest` is what the shares before it leave of 1, and is brought up to date.
  int add_share(const Term& part, const std::string& prefix, int k, int amplitude_of_sum, bool is_last,
                Symbol& rest) {
    const int share =
        place(layout_.parameter_count++, {.role = Role::kShare, .component = k, .partner = amplitude_of_sum});
    name_once(share, part, kNone, prefix + "fraction", !is_last);
    if (is_last) model_.rules[share].formula = rest.node();
    rest = rest - input(share);
    return share;
  }
  void hold(int share, int first_component, int parts) {
    for (Form& form : std::span(model_.forms).subspan(first_component))
      form.inner_shares.push_back({share, parts});
  }

  int add_nested_sum(const Product& product, const std::string& path) {
    const Multiplicand& sum = *first_sum_in(product);
    const int parts = static_cast<int>(sum.term->parts.size());
    const int amplitude =
        place(layout_.parameter_count++, {.role = Role::kAmplitude, .component = layout_.component_count});
    Symbol rest = input(amplitude).constant(1);
    for (const Term& part : sum.term->parts) {
      const std::string own_path = path + "." + part.label;
      const int k = layout_.component_count;
      const int own_amplitude = add_product(with_part(product, part), own_path, part.labelled);
      const int share = add_share(part, sum.prefix + part.label + ".", k, amplitude,
                                  &part == &sum.term->parts.back(), rest);
      name(own_amplitude, own_path + ".amplitude", /*is_visible=*/false);
      if (provisions_.holds_nested_shares) hold(share, k, parts);
      model_.rules[own_amplitude].formula =
          (provisions_.holds_nested_shares ? input(amplitude) / parts
                                           : scaled(input(amplitude), input(share)))
              .node();
      if (own_amplitude == layout_.components[k].amplitude()) layout_.identities[k].weight = share;
    }
    layout_.origins[amplitude].end_component = layout_.component_count;
    return amplitude;
  }

  const Observables& observables_;
  const Provisions& provisions_;
  Layout& layout_;
  Model& model_;
  std::map<std::pair<const Term*, int>, int> firsts_;
};

}  // namespace

void flatten(const Sum& sum, std::span<const NamedValue> further, const Observables& observables,
             const Provisions& provisions, Layout& layout, Model& model) {
  if (further.size() > kMaxUserParameters)
    throw InputError(fmt::format("--parameter is given {} times, but the limit is {}", further.size(),
                                 kMaxUserParameters));
  // A trial, with room for any components, finds where their parameters end.
  const auto trial = std::make_unique<Layout>(layout);
  Model unused;
  Flattener(observables, provisions, kMaxComponents * (kMaxShapeParameters + 1), *trial, unused).add_sum(sum);
  Flattener flattener(observables, provisions, trial->components[trial->component_count - 1].amplitude() + 1,
                      layout, model);
  flattener.add_sum(sum);
  for (const NamedValue& parameter : further) flattener.add_user_parameter(parameter);
}

}  // namespace bellfit::model
