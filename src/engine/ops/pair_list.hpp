#pragma once

// Which rows a tile has, and which products of them are summed. Both are found at compile time for a known
// structure.

#include "engine/ops/passes.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

constexpr bool has_curvature_rows(const model::Structure& structure, int k) {
  bool result = false;
  model::Shapes::visit(structure.components[k].shape,
                       [&](auto shape) { result = shape.has_curvature_rows(structure); });
  return result;
}

constexpr TilePlan place_rows(const model::Structure& structure, Order order, bool is_small) {
  TilePlan plan{};
  int next =
      TilePlan::kEventRows + structure.columns + (structure.errors ? math::triangle(structure.columns) : 0);
  const auto take = [&](int rows) { return (next += rows) - rows; };
  plan.terms = take(structure.component_parameter_count);
  plan.weighted_terms =
      structure.weighting == Weighting::kNone ? plan.terms : take(structure.component_parameter_count);
  plan.scores = take(structure.component_parameter_count);
  plan.is_small = is_small;
  plan.has_curvature = order == Order::kHessian;
  for (int k = 0; k < structure.component_count && order != Order::kValue; ++k) {
    const model::Component& component = structure.components[k];
    plan.curvatures[k] = take(has_curvature_rows(structure, k) ? math::triangle(component.size) : 0);
    model::Shapes::visit(component.shape, [&](auto shape) { take(shape.spare_rows(structure)); });
  }
  plan.row_count = next;
  return plan;
}

/// A width's derivative draws on the locals of its correlations, unless those are 0.
constexpr bool is_needed(const model::Parameter& parameter) {
  return !parameter.is_fixed() || (parameter.role == model::Role::kCorrelation && !parameter.is_zero());
}

constexpr Destination destination_of(const model::Structure& structure, Destination::Kind kind, int i, int j,
                                     int curvatures) {
  const auto narrow = [](int p) { return static_cast<std::int16_t>(p); };
  const auto amplitude = [&](int p) {
    return narrow(structure.components[structure.parameters[p].component].amplitude());
  };
  return {kind, narrow(i), narrow(j), amplitude(i), amplitude(j), narrow(curvatures)};
}

/// Calls `add(RowPair, Destination)` for each pair, in the order of the sums.
template <class Add>
constexpr void list_pairs(const model::Structure& structure, const TilePlan& plan, Order order,
                          const Add& add) {
  const auto pair = [&](int first_row, int second_row, Destination::Kind kind, int i, int j, int curvatures) {
    add(RowPair{first_row * TileThreads::kPitch, second_row * TileThreads::kPitch},
        destination_of(structure, kind, i, j, curvatures));
  };
  for (int i = 0; i < structure.component_parameter_count && order != Order::kValue; ++i) {
    if (order != Order::kScoreProducts)
      pair(plan.terms + i, TilePlan::kWeightRow, Destination::Kind::kGradient, i, i, 0);
    const int k = structure.parameters[i].component;
    const model::Component& component = structure.components[k];
    for (int j = 0; j <= i && order != Order::kGradient; ++j) {
      if (!plan.is_small && !(is_needed(structure.parameters[i]) && is_needed(structure.parameters[j])))
        continue;
      const bool is_curved = plan.has_curvature && j >= component.first && i != component.amplitude();
      const int curvatures = !is_curved ? 0 : has_curvature_rows(structure, k) ? 2 : 1;
      const int others = order == Order::kScoreProducts ? plan.weighted_terms : plan.terms;
      pair(plan.weighted_terms + i, others + j, Destination::Kind::kScoreProduct, i, j, curvatures);
      if (curvatures > 0)
        pair(plan.weighted_terms + i, plan.scores + j, Destination::Kind::kCurvature, i, j, 0);
      if (curvatures < 2) continue;
      const int row = plan.curvatures[k] + math::lower(i - component.first, j - component.first);
      pair(plan.weighted_terms + component.amplitude(), row, Destination::Kind::kCurvature, i, j, 0);
    }
  }
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
