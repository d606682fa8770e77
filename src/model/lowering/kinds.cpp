#include "model/lowering/kinds.hpp"

#include <algorithm>
#include <numeric>

namespace bellfit::model {
namespace {

bool say_the_same(const Rule& a, const Rule& b) {
  const auto centre_and_width = [](const Rule& rule) {
    return rule.constraint ? std::pair(rule.constraint->mean, rule.constraint->deviation)
                           : std::pair(Given{0}, Given{0});
  };
  return !a.is_scanned && !b.is_scanned && a.tie.empty() && b.tie.empty() && a.fixed == b.fixed &&
         a.start == b.start && a.range.lo == b.range.lo && a.range.hi == b.range.hi &&
         centre_and_width(a) == centre_and_width(b);
}

bool have_one_form(const Form& a, const Form& b) {
  const auto are_equal = [](const Factor& one, const Factor& other) {
    return one.shape == other.shape && one.columns == other.columns &&
           one.parameters.size() == other.parameters.size();
  };
  return a.inner_shares.empty() && b.inner_shares.empty() &&
         std::ranges::equal(a.factors, b.factors, are_equal);
}

/// Whether swapping the two components' parameters maps the rules onto themselves.
bool are_alike(const Model& model, const Layout& layout, int first, int second) {
  const Component& a = layout.components[first];
  const Component& b = layout.components[second];
  const Identity& one = layout.identities[first];
  const Identity& other = layout.identities[second];
  const bool is_ordered = a.is_peak || layout.parameters[a.first].role == Role::kScale;
  if (!is_ordered || !have_one_form(model.forms[first], model.forms[second]) || a.size != b.size ||
      one.labelled != other.labelled ||
      layout.parameters[one.weight].partner != layout.parameters[other.weight].partner)
    return false;
  // Each sample is put in order by itself, which must not move what it has in common with the others.
  const auto is_common = [&](int p) { return model.kinships[p].common != kNone; };
  for (int place = 0; place <= a.size && !model.kinships.empty(); ++place) {
    if (is_common(a.first + place) || is_common(b.first + place) || is_common(one.weight) ||
        is_common(other.weight))
      return false;
  }
  const std::vector<Rule>& rules = model.rules;
  std::vector<int> image(rules.size());
  std::iota(image.begin(), image.end(), 0);
  for (int place = 0; place < a.size; ++place) std::swap(image[a.first + place], image[b.first + place]);
  std::swap(image[one.weight], image[other.weight]);
  for (int p = 0; p < std::ssize(rules); ++p) {
    const Rule& swapped = rules[image[p]];
    if (swapped.leader != rules[image[rules[p].leader]].leader) return false;
    if (swapped.leader != rules[p].leader && (!say_the_same(rules[p], swapped) || model.is_used_in_tie(p)))
      return false;
  }
  return true;
}

}  // namespace

void assign_kinds(const Model& model, Layout& layout) {
  Identity* identities = layout.identities;
  for (int later = 0; later < layout.component_count; ++later) {
    identities[later].kind = kNone;
    for (int first = 0; first < later && identities[later].kind == kNone; ++first) {
      if (are_alike(model, layout, first, later)) identities[first].kind = identities[later].kind = first;
    }
  }
}

}  // namespace bellfit::model
