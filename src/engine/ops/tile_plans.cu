#include "engine/ops/passes.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using model::Layout;

bool has_curvature_rows(const Layout& layout, int k) {
  bool result = false;
  model::Shapes::visit(layout.components[k].shape,
                       [&](auto shape) { result = shape.has_curvature_rows(layout); });
  return result;
}

TilePlan place_rows(const Layout& layout, Order order) {
  TilePlan plan{};
  int next = TilePlan::kEventRows + layout.columns + (layout.errors ? math::triangle(layout.columns) : 0);
  const auto take = [&](int rows) { return (next += rows) - rows; };
  plan.terms = take(layout.parameter_count);
  plan.weighted_terms = layout.weighting == Weighting::kNone ? plan.terms : take(layout.parameter_count);
  plan.scores = take(layout.parameter_count);
  plan.is_small = is_small_model(layout, order);
  plan.has_curvature = order == Order::kHessian || order == Order::kFitHessian;
  for (int k = 0; k < layout.component_count && order != Order::kValue; ++k) {
    plan.curvatures[k] = take(has_curvature_rows(layout, k) ? math::triangle(layout.components[k].size) : 0);
    model::Shapes::visit(layout.components[k].shape, [&](auto shape) { take(shape.spare_rows(layout)); });
  }
  plan.row_count = next;
  return plan;
}

/// A width's derivative draws on the locals of its correlations, unless those are 0.
bool is_needed(const Layout& layout, int p, Order order) {
  const model::Parameter& parameter = layout.parameters[p];
  return order == Order::kHessian || parameter.variable != model::kNone ||
         (parameter.role == model::Role::kCorrelation && parameter.fixed_value != 0);
}

struct PairList {
  const Layout& layout;
  std::vector<RowPair> pairs;
  std::vector<Destination> destinations;

  void add(int first_row, int second_row, Destination::Kind kind, int i, int j) {
    pairs.push_back({first_row * Team::kPitch, second_row * Team::kPitch});
    const auto narrow = [](int p) { return static_cast<std::int16_t>(p); };
    const auto amplitude = [&](int p) {
      return narrow(layout.components[layout.parameters[p].component].amplitude());
    };
    destinations.push_back({kind, narrow(i), narrow(j), amplitude(i), amplitude(j)});
  }
};

PairList list_pairs(const Layout& layout, const TilePlan& plan, Order order) {
  PairList list{layout, {}, {}};
  for (int i = 0; i < layout.parameter_count && order != Order::kValue; ++i) {
    if (order != Order::kScoreProducts)
      list.add(plan.terms + i, TilePlan::kWeightRow, Destination::kGradient, i, i);
    const int k = layout.parameters[i].component;
    const model::Component& component = layout.components[k];
    for (int j = 0; j <= i && order != Order::kGradient; ++j) {
      if (!plan.is_small && !(is_needed(layout, i, order) && is_needed(layout, j, order))) continue;
      const int others = order == Order::kScoreProducts ? plan.weighted_terms : plan.terms;
      list.add(plan.weighted_terms + i, others + j, Destination::kScoreProduct, i, j);
      if (!plan.has_curvature || j < component.first || i == component.amplitude()) continue;
      list.add(plan.weighted_terms + i, plan.scores + j, Destination::kCurvature, i, j);
      if (!has_curvature_rows(layout, k)) continue;
      const int row = plan.curvatures[k] + math::lower(i - component.first, j - component.first);
      list.add(plan.weighted_terms + component.amplitude(), row, Destination::kCurvature, i, j);
    }
  }
  return list;
}

}  // namespace

const TilePlan& TilePlans::get(Context& context, Order order) {
  Entry& entry = entries_[static_cast<int>(order)];
  if (entry.layout == context.shared_layout()) return entry.plan;
  entry.layout = nullptr;
  TilePlan& plan = entry.plan = place_rows(context.layout(), order);
  const PairList list = list_pairs(context.layout(), plan, order);
  plan.pair_count = static_cast<int>(list.pairs.size());
  plan.pairs = upload(context.stream, entry.pairs, list.pairs.data(), plan.pair_count);
  plan.destinations = upload(context.stream, entry.destinations, list.destinations.data(), plan.pair_count);
  entry.layout = context.shared_layout();
  return plan;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
