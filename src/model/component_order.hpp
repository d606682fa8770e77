#pragma once

#include "model/layout.hpp"

namespace bellfit::model {

/// The order in which the components that no option tells apart are reported. Labelled ones come narrowest
/// first; others, and those of one width, by their first location; empty ones come last.
class ComponentOrder {
 public:
  /// `least_width(column)` keeps a width of 0 from deciding alone.
  template <class Set, class LeastWidth>
  BELLFIT_HD ComponentOrder(const Layout& layout, const Set& parameters, const LeastWidth& least_width)
      : layout_(layout) {
    const auto key = [&](int k) { return sort_key(source_[k], parameters, least_width); };
    const auto location = [&](int k) { return parameters[place_of(source_[k])]; };
    for (int k = 0; k < layout.component_count; ++k) source_[k] = k;
    for (int k = 0; k < layout.component_count; ++k) {
      const int kind = layout.identities[k].kind;
      for (int later = k + 1; later < layout.component_count && kind != kNone; ++later) {
        if (layout.identities[later].kind != kind) continue;
        const bool is_tie = std::abs(key(later) - key(k)) <= kRounding && layout.identities[k].labelled;
        if (!(is_tie ? location(later) < location(k) : key(later) < key(k))) continue;
        math::swap(source_[k], source_[later]);
        is_unchanged_ = false;
      }
    }
  }

  BELLFIT_HD bool is_unchanged() const { return is_unchanged_; }
  /// The component that takes this one's place.
  BELLFIT_HD int source_component(int k) const { return source_[k]; }
  /// The parameter that takes this one's place.
  BELLFIT_HD int source(int p) const {
    const int k = layout_.parameters[p].component;
    if (p < layout_.component_parameter_count)
      return p - layout_.components[k].first + layout_.components[source_[k]].first;
    return p == layout_.identities[k].weight ? layout_.identities[source_[k]].weight : p;
  }

 private:
  static constexpr double kRounding = 1e-12;

  /// The parameter that says where a component is.
  BELLFIT_HD int place_of(int k) const {
    return layout_.traits[k].first_location != kNone ? layout_.traits[k].first_location
                                                     : layout_.components[k].first;
  }

  template <class Set, class LeastWidth>
  BELLFIT_HD double sort_key(int k, const Set& parameters, const LeastWidth& least_width) const {
    const Component& component = layout_.components[k];
    if (parameters[component.amplitude()] == 0) return math::kInfinity;
    const int weight = layout_.identities[k].weight;
    if (layout_.parameters[weight].formula != kNone && parameters[weight] < 0)
      return math::kInfinity;  // it rests on its limit of 0
    if (!layout_.identities[k].labelled) return parameters[place_of(k)];
    double log_volume = 0;
    for (int p = component.first; p < component.amplitude(); ++p) {
      const int second = layout_.parameters[p].role == Role::kWidth ? layout_.second_width(p) : kNone;
      const double width = parameters[p] + (second != kNone ? parameters[second] : 0);
      if (layout_.parameters[p].role == Role::kWidth)
        log_volume += std::log(math::max<double>(width, least_width(layout_.parameters[p].column)));
    }
    return log_volume;
  }

  const Layout& layout_;
  int source_[kMaxComponents];
  bool is_unchanged_ = true;
};

}  // namespace bellfit::model
