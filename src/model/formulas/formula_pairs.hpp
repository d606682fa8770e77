#pragma once

#include "model/layout.hpp"

namespace bellfit::model {

/// Calls `function(kind, first parameter, second parameter, whether the same entry's curvature follows)` for
/// each sum of a pass of formulas, in order, but for those of masked bins.
template <class Function>
constexpr void each_formula_pair(const Structure& structure, Order order, const Function& function) {
  for (int a = 0; a < structure.component_parameter_count && order != Order::kValue; ++a) {
    const Component& component = structure.components[structure.parameters[a].component];
    if (order != Order::kScoreProducts && (a == component.amplitude() || !structure.parameters[a].is_fixed()))
      function(PairKind::kGradient, a, a, false);
    for (int b = 0; b <= a && order != Order::kGradient; ++b) {
      if (structure.parameters[a].is_fixed() || structure.parameters[b].is_fixed()) continue;
      const bool is_curved = order == Order::kHessian && b >= component.first && a != component.amplitude();
      function(PairKind::kScoreProduct, a, b, is_curved);
      if (is_curved) function(PairKind::kCurvature, a, b, false);
    }
  }
}

}  // namespace bellfit::model
