#pragma once

// Which sums over the events a pass takes, and in what order; see chain_rule.hpp.

#include "model/shapes.hpp"

namespace bellfit::model {

constexpr bool has_curvature_rows(const Structure& structure, int component) {
  bool result = false;
  Shapes::visit(structure.components[component].shape,
                [&](auto shape) { result = shape.has_curvature_rows(structure); });
  return result;
}

/// Whether a pass sums the score by a parameter. That by an amplitude also counts the component's events, and
/// a shape with locals of its own draws on them all.
constexpr bool has_summed_score(const Structure& structure, int p) {
  const Component& component = structure.components[structure.parameters[p].component];
  bool is_summed = p == component.amplitude() || !structure.parameters[p].is_fixed();
  Shapes::visit(component.shape,
                [&]<class S>(S) { is_summed |= !std::derived_from<S, LocalsAreParameters>; });
  return is_summed;
}

/// A compiled Gaussian's derivative by a width draws on the locals of its correlations, unless those are 0.
constexpr bool has_summed_products(const Structure& structure, int p) {
  const Parameter& parameter = structure.parameters[p];
  return !parameter.is_fixed() || (structure.components[parameter.component].shape == kGaussShape &&
                                   parameter.role == Role::kCorrelation && !parameter.is_zero());
}

/// As ShapeRows::unwanted.
constexpr unsigned unwanted_locals(const Structure& structure, int component) {
  const Component& own = structure.components[component];
  unsigned unwanted = 0;
  for (int i = 0; i < own.size; ++i) unwanted |= has_summed_score(structure, own.first + i) ? 0 : 1U << i;
  return unwanted;
}

/// Calls `function(kind, first parameter, second parameter, whether the same entry's curvature follows)` for
/// each sum, in order, but for those of masked bins.
template <class Function>
constexpr void each_summed_pair(const Structure& structure, Order order, const Function& function) {
  for (int a = 0; a < structure.component_parameter_count && order != Order::kValue; ++a) {
    const int k = structure.parameters[a].component;
    const Component& component = structure.components[k];
    const bool is_formula = component.shape == kFormulaShape;
    if (order != Order::kScoreProducts && has_summed_score(structure, a))
      function(PairKind::kGradient, a, a, false);
    for (int b = 0; b <= a && order != Order::kGradient; ++b) {
      if (!has_summed_products(structure, a) || !has_summed_products(structure, b)) continue;
      const bool is_own = order == Order::kHessian && b >= component.first && a != component.amplitude();
      const bool is_curved = is_own && (is_formula || has_curvature_rows(structure, k));
      function(is_own && !is_formula ? PairKind::kOwnProduct : PairKind::kScoreProduct, a, b, is_curved);
      if (is_curved) function(PairKind::kCurvature, a, b, false);
    }
  }
}

}  // namespace bellfit::model
